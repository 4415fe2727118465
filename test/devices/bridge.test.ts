// The engine as a client of a broker that its users already run.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import type { MqttBrokerConfig } from '../../src/config/config.generated.ts';
import { resolveConfig } from '../../src/config/index.ts';
import { tempFolder } from '../support/cleanup.ts';
import { startTestEngine, TestPico } from '../support/engine.ts';
import { describeWith } from '../support/programs.ts';
import { client, FREEZER, keptLog, MOSQUITTO, run, SENSOR, startMosquitto, until } from './support.ts';

const ECI = 'north-channel';
const READINGS = { topic: 'cold/+site/+sensor', pico: '/{site}', channel: 'sensor', event: 'freezer:reading' };
const CALLS = { topic: 'picos/north/#', channel: ECI };

async function bridged(config: MqttBrokerConfig) {
  const log = keptLog();
  const engine = await startTestEngine({ logger: log.logger });
  const north = await engine.root.child('North', FREEZER);
  await north.channel(SENSOR);
  await north.channel({ id: ECI, strict: true });
  const restart = async (changes = {}) => {
    log.lines.length = 0;
    await engine.restart({ mqtt: { brokers: { plant: { ...config, ...changes } } } });
    await subscribed();
  };
  const subscribed = (times = 1) => until(() => expect(log.said('subscribed to an MQTT broker')).toHaveLength(times));
  await restart();
  return { engine, north, log, restart, subscribed };
}

test.each<[object, RegExp]>([
  [{ url: 'http://a' }, /url" must be a URL like "mqtts:/],
  [{ routes: [{ topic: 'a/#/b', channel: 'c' }] }, /routes\[0\]\.topic" must be a topic filter/],
  [{ routes: [{ topic: 'a' }] }, /routes\[0\]\.channel" is missing/],
  [{ routes: [{ ...READINGS, pico: '/{room}' }] }, /uses \{room\}, but its topic has no wildcard \+room/],
  [{ routes: [{ ...READINGS, channel: '{site}' }] }, /wildcard in its "channel"/],
  [{ routes: [{ ...READINGS, event: 'reading' }] }, /an event like "freezer:reading"/],
  [{ routes: [READINGS, { ...CALLS, topic: 'cold/#' }] }, /overlap, "cold\/\+site\/\+sensor" and "cold\/#"/],
  [{ routes: [null, 3] }, /routes\[1\]" must be an object/],
  [{ route: [] }, /Did you mean "mqtt\.brokers\.plant\.routes"/],
])('a mistake in the config is named: %j', (mistake, message) => {
  expect(() => resolveConfig({ mqtt: { brokers: { plant: { url: 'mqtt://127.0.0.1', ...mistake } } } })).toThrow(
    message,
  );
});

describeWith([...MOSQUITTO, 'mosquitto_passwd'], 'through mosquitto', () => {
  test.each([5, 4])(
    'wildcards become attributes and pico paths, and rubbish holds up nothing (protocol %i)',
    async (protocolVersion) => {
      const broker = await startMosquitto('max_inflight_messages 2');
      const outside = await client(broker.url);
      await outside.mqtt.publishAsync('cold/North/old', '{"celsius": 99}', { qos: 1, retain: true });
      await outside.mqtt.subscribeAsync('refused');
      const notes = { topic: 'notes/+name/#rest', channel: ECI, event: 'test:{name}' };
      const { north } = await bridged({
        url: broker.url,
        protocolVersion,
        errorTopic: 'refused',
        routes: [READINGS, notes],
      });

      await outside.send('cold/North/a', { celsius: 'ERR' });
      for (const site of ['Nowhere', '']) await outside.send(`cold/${site}/a`, { celsius: 1 });
      await outside.send('notes/note/a/b', { rest: 'forged', n: 1 });
      await run('mosquitto_pub', broker.port, '-q', '1', '-t', 'cold/North/a', '-m', '{"celsius": "-18"}');

      await until(async () => expect(await north.query('freezer', 'readings')).toEqual([-18]));
      expect(await north.query('freezer', 'heard')).toEqual([{ name: 'note', rest: 'a/b', n: 1 }]);
      await until(() => expect(outside.heard).toHaveLength(3));
      expect(outside.heard.map((line) => JSON.parse(line.replace('refused', '')))).toMatchObject([
        { topic: 'cold/North/a', payload: '{"celsius":"ERR"}', error: expect.stringContaining('"celsius"') },
        { code: 'unknown_pico' },
        { code: 'unknown_pico' },
      ]);
    },
  );

  test('events and queries with a response topic are answered through the broker', async () => {
    const broker = await startMosquitto();
    const { north, log } = await bridged({ url: broker.url, routes: [CALLS], responseTopics: 'replies/#' });
    const ask = async (topic: string, payload: string, ...args: string[]) => {
      const request = ['-t', `picos/north/${topic}`, '-e', 'replies/1', '-m', payload, '-q', '1', ...args];
      return JSON.parse((await run('mosquitto_rr', broker.port, ...request)).output);
    };
    const key = ['-D', 'publish', 'user-property', 'Idempotency-Key', 'k1'];
    const first = await ask('freezer/reading', '{"celsius": "4"}', ...key);
    expect(first.directives).toMatchObject([{ name: 'stored', options: { celsius: 4 } }]);
    expect(await ask('freezer/reading', '{"celsius": "4"}', ...key)).toEqual(first);
    expect(await ask('query/freezer/last', '{"count": "5"}')).toEqual({ result: [4] });
    expect(await ask('freezer/reading', '{"celsius": "ERR"}')).toMatchObject({ code: 'invalid_arguments' });
    expect(await ask('test/fail', '{}')).toMatchObject({ rid: 'freezer', rule: 'fail' });

    const { mqtt } = await client(broker.url, { protocolVersion: 5 });
    await mqtt.subscribeAsync('replies/2');
    const answer = new Promise((resolve) =>
      mqtt.once('message', (_topic, _payload, packet) => resolve(packet.properties)),
    );
    await mqtt.publishAsync('picos/north/test/note', '1', { qos: 1, properties: { responseTopic: 'valves/open' } });
    const properties = { responseTopic: 'replies/2', correlationData: Buffer.from([0, 255]) };
    await mqtt.publishAsync('picos/north/query/freezer/latest', '', { properties });
    expect(await answer).toMatchObject({ correlationData: properties.correlationData });
    expect(log.lines).toContainEqual(expect.objectContaining({ error: expect.stringContaining('under replies/#') }));
    expect(await north.query('freezer', 'heard')).toEqual([]);
  });

  test('what is published while the engine is away arrives once, even when the routes have changed', async () => {
    const broker = await startMosquitto();
    const { engine, north, restart } = await bridged({ url: broker.url, routes: [READINGS] });
    const outside = await client(broker.url);
    await engine.stop();
    for (const celsius of [1, 2, 3]) await outside.send('cold/North/a', { celsius });
    await restart({ routes: [{ ...READINGS, topic: 'cold/+site/#sensor' }] });
    for (const celsius of [4, 5]) await outside.send('cold/North/a', { celsius });
    await until(async () => expect(await north.query('freezer', 'readings')).toEqual([1, 2, 3, 4, 5]));
  });

  test('mqtt:publish waits for a broker that is down, across a restart, and keeps its order', async () => {
    const broker = await startMosquitto();
    const { engine, north, subscribed } = await bridged({ url: broker.url, routes: [CALLS] });
    const listen = ['-c', '-i', 'valve', '-q', '1', '-t', 'picos/#'];
    await run('mosquitto_sub', broker.port, ...listen, '-E');
    await broker.stop();
    for (const payload of [1, 2, 3])
      await north.event('test:say', { broker: 'plant', topic: 'picos/north/test/note', payload });
    await until(async () =>
      expect((await engine.op('list_tasks')).tasks[0]).toMatchObject({
        kind: 'mqtt',
        error: { error: expect.stringContaining('out of reach') },
      }),
    );
    await engine.restart();
    await broker.start();
    await subscribed(2);
    expect((await run('mosquitto_sub', broker.port, ...listen, '-C', '3')).output).toBe('1\n2\n3');
    await until(async () => expect((await engine.op('list_tasks')).tasks).toEqual([]));
    expect(await north.query('freezer', 'heard')).toEqual([]);
  });

  test("the password comes from the environment, and both the broker's rules and the config's bind a publisher", async () => {
    const [passwords, rules] = ['passwords', 'rules'].map((name) => join(tempFolder(), name)) as [string, string];
    execFileSync('mosquitto_passwd', ['-b', '-c', passwords, 'engine', 'sesame']);
    writeFileSync(rules, 'user engine\ntopic readwrite picos/#\n');
    const broker = await startMosquitto(`password_file ${passwords}`, `acl_file ${rules}`);
    const plant = { url: broker.url, username: 'engine', passwordEnv: 'PLANT_PASSWORD', routes: [CALLS] };
    await expect(startTestEngine({ mqtt: { brokers: { plant } } })).rejects.toThrow('PLANT_PASSWORD');
    vi.stubEnv('PLANT_PASSWORD', 'sesame');
    const { engine, north } = await bridged(plant);
    const guest = await TestPico.open(engine, (await engine.engine.createRoot('Guest')).id);
    await guest.install(FREEZER);

    await north.event('test:say', { broker: 'plant', topic: 'valves/open' });
    await north.event('test:say', { broker: 'plant', topic: 'picos/fine' });
    await guest.event('test:say', { broker: 'plant', topic: 'picos/fine' });
    const tasksOf = async ({ eci }: TestPico) => (await engine.op('list_tasks', { eci })).tasks;
    await until(async () => {
      expect(await tasksOf(north)).toMatchObject([{ state: 'failed', error: { code: 'mqtt_refused' } }]);
      expect(await tasksOf(guest)).toMatchObject([{ state: 'failed', error: { code: 'broker_not_allowed' } }]);
    });
  });
});
