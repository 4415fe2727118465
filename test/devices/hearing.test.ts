// What a client of the embedded broker hears: its pico's messages, kept for it if it asks, and watched queries.
import { beforeAll, expect, test } from 'vitest';
import { FakeClock, startTestEngine, type TestEngine, type TestPico } from '../support/engine.ts';
import { device, FREEZER, SENSOR, until } from './support.ts';

const DAY_MS = 86_400_000;
let engine: TestEngine;

beforeAll(async () => {
  engine = await startTestEngine({ mqtt: { port: 0 }, clock: new FakeClock(), limits: { mqttMessages: 50 } });
});

const say = (pico: TestPico, topic: string, payload: unknown, more = {}) =>
  pico.event('test:say', { topic, payload, ...more });
const published = () => until(async () => expect((await engine.op('list_tasks')).tasks).toEqual([]));
const storedKeys = async (pico: TestPico) =>
  (await engine.store.scan({ prefix: 'ops/mqtt/' })).filter(([key]) => key.includes(pico.id));

async function listener(eci: string, filters: string | string[], options = {}) {
  const client = await device(engine, eci, options);
  await client.mqtt.subscribeAsync(filters, { qos: 1 });
  return client;
}

test('a client hears only what its own pico publishes to its channel', async () => {
  const [pico, stranger] = [await engine.pico(FREEZER), await engine.pico(FREEZER)];
  const [sensor, display] = [await pico.channel(SENSOR), await pico.channel({ ...SENSOR, tags: ['display'] })];
  const everything = ['#', '$SYS/#', '+/+'];
  const [own, sibling] = [await listener(sensor.eci, everything), await listener(display.eci, everything)];
  const [far, narrow] = [await listener(stranger.eci, 'cmd/#'), await listener(sensor.eci, 'cmd/+')];

  await narrow.mqtt.publishAsync('freezer/reading', '{"celsius": 1}', { qos: 1, retain: true });
  await say(pico, 'cmd/defrost', { minutes: 5 }, { channel: 'sensor' });
  await say(pico, 'cmd/a/b', 'text', { channel: sensor.eci, qos: 0 });
  await expect(say(stranger, 'cmd/x', 'forged', { channel: sensor.eci })).rejects.toThrow("this pico's own channels");
  await expect(say(pico, 'cmd/#', 'x')).rejects.toThrow('topic may have no');
  for (const channel of ['sensor', 'display']) await say(pico, 'cmd/end', 1, { channel });
  await say(stranger, 'cmd/end', 2);

  await until(() => {
    expect(own.heard).toEqual(['cmd/defrost {"minutes":5}', 'cmd/a/b text', 'cmd/end 1']);
    expect(narrow.heard).toEqual(['cmd/defrost {"minutes":5}', 'cmd/end 1']);
    expect([sibling.heard, far.heard]).toEqual([['cmd/end 1'], ['cmd/end 2']]);
  });
});

test('a persistent session and retained messages outlive a restart, and what was acknowledged does not come again', async () => {
  const pico = await engine.pico(FREEZER);
  const session = { clientId: 'door', clean: false };
  await (await listener(pico.eci, 'cmd/#', session)).mqtt.endAsync();
  const numbers = [...Array(52).keys()];
  for (const n of numbers) await say(pico, 'cmd/n', n);
  for (const [topic, payload] of [
    ['a', 'old'],
    ['a', 'new'],
    ['b', 'gone'],
    ['b', null],
  ]) {
    await say(pico, `state/${topic}`, payload, { retain: true });
  }
  await published();
  await engine.restart();

  const back = await device(engine, pico.eci, session);
  expect(back.connack.sessionPresent).toBe(true);
  // The queue holds 50.
  await until(() => expect(back.heard).toEqual(numbers.slice(2).map((n) => `cmd/n ${n}`)));
  await until(async () => expect(await storedKeys(pico)).toHaveLength(2));
  await back.mqtt.endAsync();
  const again = await listener(pico.eci, 'state/+', session);
  await say(pico, 'cmd/n', 'last');
  await until(() => expect(again.heard).toEqual(['state/a new', 'cmd/n last']));

  await engine.op('delete_channel', { eci: pico.eci });
  await until(async () => expect(await storedKeys(pico)).toEqual([]));
});

test('a message that a session did not acknowledge comes again, until the session is cleaned or expires', async () => {
  const pico = await engine.pico(FREEZER);
  const deaf = await listener(pico.eci, 'cmd', { clientId: 'a', clean: false });
  deaf.mqtt.handleMessage = () => deaf.mqtt.stream.destroy();
  await (await listener(pico.eci, 'cmd', { clientId: 'b', clean: false })).mqtt.endAsync();
  await say(pico, 'cmd', 'open');
  await deaf.closed;
  const back = await device(engine, pico.eci, { clientId: 'a', clean: false });
  await until(() => expect(back.heard).toEqual(['cmd open']));

  expect((await device(engine, pico.eci, { clientId: 'a' })).connack.sessionPresent).toBe(false);
  expect(await storedKeys(pico)).toHaveLength(2);
  await engine.advance(31 * DAY_MS);
  await until(async () => expect(await storedKeys(pico)).toEqual([]));
});

test('a subscription to a watched query hears its value now and at each change, while the channel permits it', async () => {
  const pico = await engine.pico(FREEZER);
  await pico.event('freezer:reading', { celsius: 1 });
  const permit = (name: string) => ({ queryPolicy: { allow: [{ rid: 'freezer', name }], deny: [] } });
  const narrow = await pico.channel(permit('latest'));
  const [wild, exact] = [await listener(narrow.eci, '#'), await listener(pico.eci, 'query/freezer/last?count=2')];
  for (const topic of ['query/freezer/last', 'query/freezer/readings']) {
    await expect(wild.mqtt.subscribeAsync(topic)).rejects.toThrow('Subscribe error');
  }
  await expect(exact.mqtt.subscribeAsync('query/freezer/readings')).rejects.toThrow('Subscribe error');
  await expect(exact.mqtt.subscribeAsync('query/freezer/last?count=x')).rejects.toThrow('Subscribe error');
  await until(() => expect([wild.heard.length, exact.heard.length]).toEqual([1, 1]));

  await pico.event('freezer:reading', { celsius: 2 });
  await until(() => expect(wild.heard).toEqual(['query/freezer/latest 1', 'query/freezer/latest 2']));
  const late = await listener(narrow.eci, 'query/freezer/latest');
  await until(() => expect(late.heard).toEqual(['query/freezer/latest 2']));
  await until(() => expect(exact.heard).toEqual(['[1]', '[2,1]'].map((list) => `query/freezer/last?count=2 ${list}`)));

  await engine.op('update_channel', { eci: narrow.eci, ...permit('last') });
  await pico.event('freezer:reading', { celsius: 3 });
  await until(() => expect(wild.heard.at(-1)).toBe('query/freezer/last [3]'));
  expect([...wild.heard, ...late.heard]).not.toContain('query/freezer/latest 3');
});

test('a message for a broker that is not configured is kept as a failed task that says what to set', async () => {
  const plain = await startTestEngine();
  const pico = await plain.pico(FREEZER);
  await say(pico, 'a', 1);
  await say(pico, 'a', 1, { broker: 'plant' });
  await until(async () => {
    const { tasks } = await plain.op('list_tasks', { state: 'failed', kind: 'mqtt' });
    expect(tasks.map(({ error }: any) => error.error).sort()).toEqual([
      expect.stringMatching(/No broker named "plant".*mqtt\.brokers/),
      expect.stringMatching(/not an MQTT broker.*"port"/),
    ]);
  });
});
