// Strict channels, idempotency keys and batches, over HTTP.
import { beforeAll, describe, expect, test } from 'vitest';
import { FakeClock, startTestEngine, type TestEngine } from '../support/engine.ts';
import { FREEZER, SENSOR } from './support.ts';

const HOUR_MS = 3_600_000;
let engine: TestEngine;

beforeAll(async () => {
  engine = await startTestEngine({ clock: new FakeClock() });
});

async function get(path: string) {
  const response = await engine.fetch(path);
  return { status: response.status, body: (await response.json()) as any };
}

const keyed = (path: string, body: unknown, key: string) => engine.post(path, body, { 'idempotency-key': key });
const reading = (celsius: unknown, key?: string) => ({ domain: 'freezer', name: 'reading', attrs: { celsius }, key });

describe('a strict channel', () => {
  test.each([
    '/c/ECI/event/freezer/reading',
    '/c/ECI/event-wait/freezer/reading',
    '/sky/event/ECI/1/freezer/reading',
    '/c/ECI/event/freezer/reading/query/freezer/latest',
  ])('converts what fits and names what does not, at %s', async (route) => {
    const pico = await engine.pico(FREEZER);
    const path = route.replace('ECI', (await pico.channel({ strict: true })).eci);
    const mistakes = {
      'celsius=ERR': 'celsius',
      'celsius=': 'celsius',
      'celsius=1e999': 'celsius',
      'sensor=a': 'celsius',
      'celsius=1&celsius=2': 'celsius',
      'celsius=1&sensr=a': 'sensr',
    };
    for (const [search, argument] of Object.entries(mistakes)) {
      const refusal = {
        code: 'invalid_arguments',
        error: expect.stringContaining(`"${argument}"`),
        problems: [{ argument }],
      };
      expect(await get(`${path}?${search}`)).toMatchObject({ status: 400, body: refusal });
    }
    expect((await get(`${path}?celsius=-3.5&battery=low`)).status).toBe(200);
    expect(await pico.query('freezer', 'readings')).toEqual([-3.5]);
  });

  test("checks a query's arguments, leaves refusals to the policy, and can be switched", async () => {
    const pico = await engine.pico(FREEZER);
    const readings = `/c/${pico.eci}/event-wait/freezer/reading`;
    await get(`${readings}?celsius=ERR`);
    await engine.op('update_channel', { eci: pico.eci, strict: true });
    await engine.restart();
    expect((await get(`${readings}?celsius=ERR`)).status).toBe(400);
    await get(`${readings}?celsius=2`);
    expect((await get(`/sky/query/${pico.eci}/freezer/last?count=2`)).body).toEqual([2, 'ERR']);
    expect((await get(`/sky/query/${pico.eci}/freezer/last?count=all`)).body.error).toContain('"count"');
    const sensor = await pico.channel(SENSOR);
    expect((await get(`/c/${sensor.eci}/query/freezer/last?count=all`)).body.code).toBe('policy_denied');
  });
});

describe('an Idempotency-Key', () => {
  test('gets the first answer and runs nothing: at once, after a restart, and for 48 hours', async () => {
    const pico = await engine.pico(FREEZER);
    const path = `/c/${pico.eci}/event-wait/freezer/reading`;
    const answers = await Promise.all([1, 2, 3, 4].map(() => keyed(path, { celsius: 1, at: { a: 1, b: 2 } }, 'k')));
    expect(answers).toEqual(
      Array(4).fill({ ...answers[0], directives: [expect.objectContaining({ name: 'stored' })] }),
    );
    await engine.restart();
    await engine.advance(47 * HOUR_MS);
    expect(await keyed(path, { at: { b: 2, a: 1 }, celsius: 1 }, 'k')).toEqual(answers[0]);
    await expect(keyed(path, { celsius: 2 }, 'k')).rejects.toMatchObject({
      status: 409,
      code: 'idempotency_key_reused',
    });
    expect(await pico.query('freezer', 'readings')).toEqual([1]);

    await keyed(path.replace(pico.eci, (await pico.channel()).eci), { celsius: 2 }, 'k');
    await engine.advance(2 * HOUR_MS);
    await keyed(path, { celsius: 3 }, 'k');
    expect(await pico.query('freezer', 'readings')).toEqual([1, 2, 3]);
  });

  test('holds across the routes of its channel', async () => {
    const pico = await engine.pico(FREEZER);
    const eid = await keyed(`/c/${pico.eci}/event/freezer/reading`, { celsius: 1 }, 'k');
    expect(await keyed(`/c/${pico.eci}/event/freezer/reading`, { celsius: 1 }, 'k')).toBe(eid);
    expect(await keyed(`/sky/event/${pico.eci}/x/freezer/reading`, { celsius: 1 }, 'k')).toEqual({
      eid,
      directives: [],
    });
    expect(await engine.post(`/c/${pico.eci}/events`, [reading(1, 'k')])).toMatchObject([{ status: 200, eid }]);
    expect(await pico.query('freezer', 'readings')).toEqual([1]);
  });

  test('is used up by a fault, and not by a refusal', async () => {
    const pico = await engine.pico(FREEZER);
    const { eci } = await pico.channel({ strict: true });
    const fault = () =>
      keyed(`/c/${eci}/event-wait/test/fail`, {}, 'f').catch(({ status, body }) => ({ status, ...body }));
    const first = await fault();
    expect(first).toMatchObject({ status: 422, eid: expect.any(String) });
    expect(await fault()).toEqual(first);
    const path = `/c/${eci}/event-wait/freezer/reading`;
    await expect(keyed(path, { celsius: 'ERR' }, 'k')).rejects.toMatchObject({ status: 400 });
    await expect(keyed(path, { celsius: 1 }, 'k'.repeat(256))).rejects.toMatchObject({ code: 'bad_idempotency_key' });
    await keyed(path, { celsius: 1 }, 'k');
    expect(await pico.query('freezer', 'readings')).toEqual([1]);
  });
});

describe('a batch of events', () => {
  test('runs in order, and one that is refused stops no other', async () => {
    const pico = await engine.pico(FREEZER);
    const path = `/c/${(await pico.channel(SENSOR)).eci}/events`;
    const rubbish = [
      { domain: 'test', name: 'note' },
      7,
      { ...reading(9), attrs: [] },
      { ...reading(9), attributes: {} },
    ];
    const answers = await engine.post(path, [
      reading('1', 'a'),
      reading('ERR'),
      ...rubbish,
      reading(1, 'a'),
      reading(5, 'a'),
      reading(2),
    ]);
    expect(answers.map(({ status }: any) => status)).toEqual([200, 400, 403, 400, 400, 400, 200, 409, 200]);
    expect(answers[0].directives).toMatchObject([{ options: { celsius: 1 } }]);
    expect(answers[1].error).toContain('"celsius"');
    expect(answers[6]).toEqual(answers[0]);
    expect(await pico.query('freezer', 'readings')).toEqual([1, 2]);
  });

  test('can be repeated under one key, has a size, and needs what its channel needs', async () => {
    const pico = await engine.pico(FREEZER);
    const path = `/c/${pico.eci}/events`;
    const numbers = [...Array(50).keys()];
    const batch = numbers.map((n) => reading(n));
    expect(await keyed(path, batch, 'k')).toEqual(await keyed(path, batch, 'k'));
    expect(await engine.post(path, [])).toEqual([]);
    await expect(engine.post(path, reading(1))).rejects.toThrow('POST an array');
    await expect(engine.post(path, Array(1_001).fill(reading(1)))).rejects.toMatchObject({ status: 413 });
    const authorization = `Bearer ${await pico.token({ scopes: ['mesh:read'] })}`;
    await expect(engine.post(path, batch, { authorization })).rejects.toMatchObject({ code: 'insufficient_scope' });
    expect(await pico.query('freezer', 'readings')).toEqual(numbers);
  });
});
