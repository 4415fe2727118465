// A large body is parsed in pieces and never copied, and must still mean what a small one does.
import { expect, test } from 'vitest';
import { Agent, ERAS } from '../mcp/clients.ts';
import { startTestEngine } from '../support/engine.ts';

const KEYS = 20_000;
const MANY = Object.fromEntries(Array.from({ length: KEYS }, (_, n) => [`k${n}`, String(n)]));

const KEEPER = `ruleset keeper {
  meta { shares kept, echo }
  global {
    kept = function() { ent:kept }
    /** @param k7 String */ echo = function(k7) { k7 }
  }
  /** Keep some of it.
   * @attr k7 Number optional
   * @attr humidity Any optional */
  rule keep {
    select when keeper keep
    pre { seen = ["k7", "q", "7", ["_headers", "x-a"]].map(function(path) { event:attrs{path} }) }
    always { ent:kept := ent:kept.defaultsTo([]).append([[event:attrs.length()].append(seen)]) }
  }
}`;

async function keeper() {
  const engine = await startTestEngine();
  const pico = await engine.pico(KEEPER);
  const { eci: strict } = await engine.op('create_channel', { eci: pico.eci, tags: ['strict'], strict: true });
  return { engine, pico, strict, kept: () => pico.query('keeper', 'kept') };
}

test('one that is queued has the same attributes after a restart', async () => {
  const { engine, pico, strict, kept } = await keeper();
  await engine.op('pause_pico', { eci: pico.eci });
  const body = { _headers: { 'x-a': 'forged' }, ...MANY };
  for (const eci of [pico.eci, strict])
    await engine.post(`/c/${eci}/event/keeper/keep?q=1&k7=lost`, body, { 'x-a': 'real' });
  await engine.post(`/c/${pico.eci}/event/keeper/keep?q=2`, Object.keys(MANY), { 'x-a': 'real' });
  await engine.restart();
  await engine.op('resume_pico', { eci: pico.eci });
  expect(await kept()).toEqual([
    [KEYS + 2, '7', '1', null, 'real'],
    [KEYS + 2, 7, '1', null, 'real'],
    [KEYS + 2, null, '2', 'k7', 'real'],
  ]);
});

test('a strict channel converts it for each call, and refuses a wrong type or a misspelling', async () => {
  const { engine, strict, kept } = await keeper();
  const path = `/c/${strict}/event/keeper/keep`;
  const few = { k7: '7', text: 'x'.repeat(200_000) };
  for (const wrong of [{ k7: 'seven' }, { humidty: 1 }])
    await expect(engine.post(path, { ...few, ...wrong })).rejects.toMatchObject({ code: 'invalid_arguments' });
  expect(await engine.post(`${path}/query/keeper/echo`, few)).toBe('7');
  expect(await kept()).toEqual([[3, 7, null, null, null]]);
});

test('its idempotency key counts it once, and refuses another body or query string', async () => {
  const { engine, pico, kept } = await keeper();
  const send = (search: string, body: object, header: string) =>
    engine.post(`/c/${pico.eci}/event-wait/keeper/keep?${search}`, body, { 'idempotency-key': 'a', 'x-a': header });
  const first = await send('q=1', MANY, 'first');
  expect(await send('q=1', MANY, 'second')).toEqual(first);
  await expect(send('q=2', MANY, 'first')).rejects.toMatchObject({ code: 'idempotency_key_reused' });
  await expect(send('q=1', { ...MANY, k9: 0 }, 'first')).rejects.toMatchObject({ code: 'idempotency_key_reused' });
  expect(await kept()).toHaveLength(1);
});

test('in a batch it cannot forge its headers', async () => {
  const { engine, strict, kept } = await keeper();
  const event = { domain: 'keeper', name: 'keep', attrs: { ...MANY, _headers: { 'x-a': 'forged' } }, key: 'a' };
  await engine.post(`/c/${strict}/events`, [event, event], { 'x-a': 'real' });
  expect(await kept()).toEqual([[KEYS + 1, 7, null, null, 'real']]);
});

test.each(ERAS)('a %s client can give a tool large arguments', async (era) => {
  const { pico, kept } = await keeper();
  const agent = await Agent.connect(era, pico);
  expect((await agent.call('keeper_keep', { k7: 'seven', humidity: MANY })).json.kind).toBe('input');
  await agent.call('keeper_keep', { k7: '7', humidity: MANY });
  expect((await kept()).map(([, k7]: unknown[]) => k7)).toEqual([7]);
});
