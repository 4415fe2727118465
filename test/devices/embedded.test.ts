// The engine as an MQTT broker: who may connect, and what becomes of what they publish.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { memoryBackend } from '../../src/store/index.ts';
import { tempFolder } from '../support/cleanup.ts';
import { FakeClock, startTestEngine, type TestEngine } from '../support/engine.ts';
import { describeWith } from '../support/programs.ts';
import { device, FREEZER, keptLog, MOSQUITTO, run, SENSOR, until } from './support.ts';

const log = keptLog();
const clock = new FakeClock();
let engine: TestEngine;

beforeAll(async () => {
  const limits = { mqttPacketBytes: 10_000, mailboxLength: 20 };
  engine = await startTestEngine({ mqtt: { port: 0 }, backend: memoryBackend(), logger: log.logger, clock, limits });
});

const portOf = ({ running }: TestEngine) => new URL(running.mqttUrl!).port;
const field = (text: string) => [0, text.length, ...Buffer.from(text)];
const packet = (type: number, body: number[]) => [type, body.length, ...body];

/** A client that sends the bytes it is given, in a session that is kept. */
async function rawClient(eci: string) {
  const socket = connect(Number(portOf(engine)), '127.0.0.1').setNoDelay();
  const received: number[] = [];
  socket.on('data', (chunk) => received.push(...chunk));
  const exchange = async (bytes: number[], answerLength: number) => {
    for (const byte of bytes) await new Promise((resolve) => socket.write(Buffer.from([byte]), resolve));
    await until(() => expect(received.length).toBeGreaterThanOrEqual(answerLength));
    return received.splice(0);
  };
  await exchange(packet(0x10, [...field('MQTT'), 4, 0x80, 0, 0, ...field('raw'), ...field(eci)]), 4);
  return { socket, exchange };
}

test('a JSON object is the attributes, and any other payload is `value`', async () => {
  const pico = await engine.pico(FREEZER);
  const { send } = await device(engine, pico.eci);
  const payloads = [
    '{"a": 1, "_headers": {"x": "y"}}',
    '21.5',
    'ON',
    '[1]',
    '"a"',
    '',
    '{"cut',
    '1e999',
    Buffer.from([255, 0]),
  ];
  for (const payload of payloads) expect(await send('test/note', payload)).toBe(true);
  const values = [21.5, 'ON', [1], 'a', '', '{"cut', '1e999'].map((value) => ({ value }));
  expect(await pico.query('freezer', 'heard')).toEqual([{ a: 1 }, ...values, { value: '/wA=', encoding: 'base64' }]);
});

test('PUBACK waits for the disk', async () => {
  const backend = memoryBackend();
  let gate: Promise<void> | undefined;
  let [open, held] = [() => {}, 0];
  const write: typeof backend.write = async (batch) => {
    if (gate) held++;
    await gate;
    return backend.write(batch);
  };
  const own = await startTestEngine({ mqtt: { port: 0 }, backend: { ...backend, write } });
  const pico = await own.pico(FREEZER);
  const { mqtt, send } = await device(own, pico.eci);
  await own.idle();
  gate = new Promise((resolve) => (open = resolve));
  let isAcknowledged = false;
  const sent = send('freezer/reading', { celsius: 1 }).then((result) => (isAcknowledged = result));
  await until(() => expect(held).toBe(1));
  // The broker answers this without the disk, so an early PUBACK would have come before it.
  await mqtt.subscribeAsync('other');
  expect(isAcknowledged).toBe(false);
  open();
  expect(await sent).toBe(true);
});

test.each([
  ['the policy', 'test/note', {}, 'policy_denied', /policy/],
  ['the schema', 'freezer/reading', { celsius: 'ERR' }, 'invalid_arguments', /"celsius" must be a number/],
  ['a bare value', 'freezer/reading', '3', 'invalid_arguments', /"celsius" is required/],
  ['its topic', 'a/freezer/reading', { celsius: 1 }, 'invalid_topic', /<domain>\/<name>/],
  ['its size', 'freezer/reading', 'x'.repeat(20_000), 'body_too_large', /mqttPacketBytes/],
])(
  'a message that is refused for %s is not acknowledged, and its sender is told why',
  async (_, topic, body, code, why) => {
    const pico = await engine.pico(FREEZER);
    const { eci } = await pico.channel(SENSOR);
    const [sender, neighbour] = [await device(engine, eci), await device(engine, eci)];
    for (const { mqtt } of [sender, neighbour]) await mqtt.subscribeAsync('$error');
    const sent = [sender.send('freezer/reading', { celsius: '2' }), sender.send(topic, body)];
    expect(await Promise.all(sent)).toEqual([true, false]);
    expect(JSON.parse(sender.heard[0]!.replace('$error', ''))).toMatchObject({
      code,
      error: expect.stringMatching(why),
    });
    expect(await neighbour.send('freezer/reading', { celsius: 4 })).toBe(true);
    expect(neighbour.heard).toEqual([]);
    expect(await pico.query('freezer', 'readings')).toEqual([2, 4]);
  },
);

test('a full mailbox slows a device, and its readings keep their order', async () => {
  const pico = await engine.pico(FREEZER);
  await engine.op('pause_pico', { eci: pico.eci });
  const { send } = await device(engine, pico.eci);
  const numbers = [...Array(300).keys()];
  let acknowledged = 0;
  const sent = numbers.map((celsius) => send('freezer/reading', { celsius }).then((is) => is && acknowledged++));
  await until(() => expect(acknowledged).toBe(20));
  await engine.op('resume_pico', { eci: pico.eci });
  expect(await Promise.all(sent)).toEqual(numbers);
  await engine.idle();
  expect(await pico.query('freezer', 'readings')).toEqual(numbers);
});

test('a repeat runs nothing if it has a key, or is a QoS 2 message that was not yet released', async () => {
  const pico = await engine.pico(FREEZER);
  const { send } = await device(engine, pico.eci);
  for (const n of [1, 1, 2]) expect(await send('test/note', { n, _idempotencyKey: n })).toBe(true);
  expect(await send('test/note', { n: 9, _idempotencyKey: 1 })).toBe(false);

  const publish = packet(0x34, [...field('test/note'), 0, 7, ...Buffer.from('3')]);
  const first = await rawClient(pico.eci);
  expect(await first.exchange(publish, 4)).toEqual([0x50, 2, 0, 7]);
  first.socket.destroy();
  const second = await rawClient(pico.eci);
  expect(await second.exchange(publish, 4)).toEqual([0x50, 2, 0, 7]);
  expect(await second.exchange([0x62, 2, 0, 7], 4)).toEqual([0x70, 2, 0, 7]);
  await second.exchange(publish, 4);
  second.socket.destroy();
  expect(await pico.query('freezer', 'heard')).toEqual([{ n: 1 }, { n: 2 }, { value: 3 }, { value: 3 }]);
});

test('the user name is an ECI, and the password a token where the channel needs one', async () => {
  const pico = await engine.pico(FREEZER);
  const [guarded, other] = [await pico.channel({ requireToken: true }), await pico.channel({ requireToken: true })];
  const codeFor = (eci: string, password?: string) =>
    device(engine, eci, { password }).then(
      () => 0,
      (error) => error.code,
    );
  expect(await codeFor(pico.eci, 'anything')).toBe(0);
  expect(await codeFor(guarded.eci, await guarded.token())).toBe(0);
  for (const password of [undefined, 'wrong', await other.token()])
    expect(await codeFor(guarded.eci, password)).toBe(4);
  for (const eci of ['nobody', '']) expect(await codeFor(eci)).toBe(4);
  for (const eci of [pico.uiEci, pico.id]) expect(await codeFor(eci, engine.internalToken)).toBe(5);

  const reader = await device(engine, guarded.eci, { password: await guarded.token({ scopes: ['mesh:read'] }) });
  expect(await reader.send('freezer/reading', { celsius: 1 })).toBe(false);
  const actor = await device(engine, guarded.eci, { password: await guarded.token({ scopes: ['mesh:act'] }) });
  await expect(actor.mqtt.subscribeAsync('#')).rejects.toThrow('Subscribe error');
  expect(await actor.send('freezer/reading', { celsius: 2 })).toBe(true);
  expect(await pico.query('freezer', 'readings')).toEqual([2]);
});

test.each<[string, (eci: string, grantId: string) => Promise<unknown>]>([
  ['its token is revoked', (_, id) => engine.op('revoke_grant', { id })],
  ['its token expires', () => engine.advance(61_000)],
  ['its channel is deleted', (eci) => engine.op('delete_channel', { eci })],
  ['its pico is deleted', (eci) => engine.op('delete_pico', { eci })],
])('a silent client is disconnected when %s', async (_, revoke) => {
  const { eci } = await (await engine.pico()).channel({ requireToken: true });
  const { access_token: password, grantId } = await engine.op('create_token', { eci, expiresIn: 60 });
  const { closed } = await device(engine, eci, { password });
  await revoke(eci, grantId);
  await closed;
  await expect(device(engine, eci, { password })).rejects.toMatchObject({ code: 4 });
});

test('a client without a token is disconnected when its channel begins to need one, and leaves no will', async () => {
  const pico = await engine.pico(FREEZER);
  const { eci } = await pico.channel();
  const will = (payload: string) => ({ will: { topic: 'test/note', payload: Buffer.from(payload) } });
  const expelled = await device(engine, eci, will('expelled'));
  await engine.op('update_channel', { eci, requireToken: true });
  await expelled.closed;
  await (await device(engine, pico.eci, will('polite'))).mqtt.endAsync();
  (await device(engine, pico.eci, will('lost'))).mqtt.stream.destroy();
  await until(async () => expect(await pico.query('freezer', 'heard')).toEqual([{ value: 'lost' }]));
});

test("a client id takes over a connection on its own channel, and not on another's", async () => {
  const [a, b] = [await engine.pico(FREEZER), await engine.pico(FREEZER)];
  const [first, other] = [
    await device(engine, a.eci, { clientId: 'x' }),
    await device(engine, b.eci, { clientId: 'x' }),
  ];
  const second = await device(engine, a.eci, { clientId: 'x' });
  await first.closed;
  expect([await second.send('test/note', 1), await other.send('test/note', 1)]).toEqual([true, true]);
});

test('what is not MQTT is hung up on, and harms nobody', async () => {
  const pico = await engine.pico(FREEZER);
  for (const bytes of ['GET / HTTP/1.1\r\n\r\n', [0x10, 255, 255, 255, 255], [0x10, 2, 0, 9], [0x10, 255, 255, 127]]) {
    await once(
      connect(Number(portOf(engine)), '127.0.0.1')
        .end(Buffer.from(bytes as never))
        .resume(),
      'close',
    );
  }
  for (const bytes of [[0xf0, 0], [0x30, 2, 0, 9], [0x82, 2, 0, 1], packet(0x30, field('a/#'))]) {
    const { socket } = await rawClient(pico.eci);
    await once(socket.end(Buffer.from(bytes)), 'close');
  }
  expect(await (await device(engine, pico.eci)).send('test/note', 1)).toBe(true);
});

test('a port that is taken, too many clients and a missing certificate are each named', async () => {
  await expect(startTestEngine({ mqtt: { port: Number(portOf(engine)) } })).rejects.toThrow(/in use.*mqtt\.port/);
  const tls = { cert: join(tempFolder(), 'none.pem'), key: 'none' };
  await expect(startTestEngine({ mqtt: { port: 0, tls } })).rejects.toThrow(/mqtt\.tls\.cert.*none\.pem/);
  const small = await startTestEngine({ mqtt: { port: 0 }, limits: { mqttClients: 1 }, backend: memoryBackend() });
  await device(small, small.root.eci);
  await expect(device(small, small.root.eci)).rejects.toMatchObject({ code: 3 });
});

describeWith([...MOSQUITTO, 'openssl'], "with mosquitto's clients", () => {
  test('readings go in at every quality of service, rubbish fails, and a watch comes out', async () => {
    const pico = await engine.pico(FREEZER);
    const { eci } = await pico.channel(SENSOR);
    const publish = (celsius: string, ...args: string[]) =>
      run(
        'mosquitto_pub',
        portOf(engine),
        '-u',
        eci,
        '-t',
        'freezer/reading',
        '-m',
        `{"celsius": "${celsius}"}`,
        ...args,
      );
    for (const qos of ['0', '1', '2']) expect(await publish(qos, '-q', qos)).toEqual({ code: 0, output: '' });
    expect(await publish('3', '-q', '1', '-V', 'mqttv31')).toEqual({ code: 0, output: '' });
    expect((await publish('ERR', '-q', '1')).code).not.toBe(0);
    expect((await publish('5', '-q', '1', '-V', 'mqttv5')).output).toMatch(/Unsupported Protocol Version/i);
    expect(await pico.query('freezer', 'readings')).toEqual([0, 1, 2, 3]);
    const watched = await run('mosquitto_sub', portOf(engine), '-u', pico.eci, '-t', 'query/freezer/latest', '-C', '1');
    expect(watched).toEqual({ code: 0, output: '3' });
  });

  test('with a certificate the port speaks only TLS', async () => {
    const folder = tempFolder();
    const key = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem';
    const command = `req -x509 ${key} -out cert.pem -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1`;
    execFileSync('openssl', command.split(' '), { cwd: folder, stdio: 'ignore' });
    const tls = { cert: join(folder, 'cert.pem'), key: join(folder, 'key.pem') };
    const secure = await startTestEngine({ mqtt: { port: 0, tls }, backend: memoryBackend() });
    const pico = await secure.pico(FREEZER);
    const publish = (...args: string[]) =>
      run('mosquitto_pub', portOf(secure), '-u', pico.eci, '-q', '1', '-t', 'test/note', ...args);
    expect(await publish('-m', 'secret', '--cafile', tls.cert)).toEqual({ code: 0, output: '' });
    expect((await publish('-m', 'plain')).code).not.toBe(0);
    expect(await pico.query('freezer', 'heard')).toEqual([{ value: 'secret' }]);
  });
});
