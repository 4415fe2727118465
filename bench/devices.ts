// Many MQTT devices on the embedded broker, against the same readings over HTTP.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { spawnWithConfig } from '../test/support/engine-process.ts';
import { freePort } from '../test/support/postgres.ts';
import { median, printTable, type Rounds, requestsPerSecond, residentMb, rounded } from './load.ts';

const PICOS = 200;
const BUSY = 32;
const CONNECT = 0x10;
const PUBLISH_QOS_1 = 0x32;
const PUBACK = 0x40;

const SENSOR = `ruleset sensor {
  meta { shares count }
  global { count = function() { ent:count.defaultsTo(0) } }
  /** @attr celsius Number "the temperature" */
  rule record { select when sensor reading always { ent:count := count() + 1; ent:celsius := event:attrs{"celsius"} } }
}`;

const text = (value: string) => [0, value.length, ...Buffer.from(value)];

/** Every packet here is shorter than 128 bytes, so its length takes one. */
const packet = (type: number, body: number[]) => Buffer.from([type, body.length, ...body]);

const READING = packet(PUBLISH_QOS_1, [...text('sensor/reading'), 0, 1, ...Buffer.from('{"celsius":-18}')]);

async function connectDevice(port: number, eci: string, serial: number): Promise<Socket> {
  const socket = connect({ host: '127.0.0.1', port, noDelay: true });
  // MQTT 3.1.1, a user name, a clean session, and no keep-alive.
  socket.write(packet(CONNECT, [...text('MQTT'), 4, 0x82, 0, 0, ...text(`device${serial}`), ...text(eci)]));
  const [connack] = await once(socket, 'data');
  if (connack[3] !== 0) throw new Error(`The broker refused a device with code ${connack[3]}.`);
  return socket;
}

/** Each device sends a reading and waits for its PUBACK, as each HTTP connection waits for its answer. */
async function publish(devices: Socket[], seconds: number): Promise<number> {
  const until = performance.now() + seconds * 1000;
  let taken = 0;
  const device = (socket: Socket) =>
    new Promise<void>((resolve, reject) => {
      socket.removeAllListeners('data').on('data', (answer: Buffer) => {
        if (answer[0] !== PUBACK) return reject(new Error('The broker did not acknowledge a reading.'));
        taken++;
        if (performance.now() < until) socket.write(READING);
        else resolve();
      });
      socket.write(READING);
    });
  await Promise.all(devices.map(device));
  return taken;
}

export async function devices({ rounds, seconds }: Rounds, count: number): Promise<void> {
  const port = await freePort();
  const engine = await spawnWithConfig({ mqtt: { port } });
  const sockets: Socket[] = [];
  try {
    const channel = { strict: true, eventPolicy: { allow: [{ domain: 'sensor', name: 'reading' }] } };
    const picos = { 'f{n}': { count: PICOS, rulesets: [SENSOR], channels: { sensor: channel } } };
    const { changes } = await engine.op('apply', { manifest: { picos } });
    const ecis: string[] = changes.filter(({ kind }: any) => kind === 'channel').map(({ eci }: any) => eci);
    const connecting = performance.now();
    while (sockets.length < count) {
      const serials = Array.from({ length: Math.min(100, count - sockets.length) }, (_, i) => sockets.length + i);
      sockets.push(...(await Promise.all(serials.map((n) => connectDevice(port, ecis[n % PICOS]!, n)))));
    }
    const connectedMs = performance.now() - connecting;

    async function counted(): Promise<number> {
      const { results } = await engine.op('query', {
        select: { rid: 'sensor' },
        rid: 'sensor',
        name: 'count',
        limit: PICOS,
      });
      return results.reduce((sum: number, { result }: any) => sum + result, 0);
    }
    /** The time runs until the rules have counted every reading, not only until it was acknowledged. */
    async function rate(load: () => Promise<unknown>): Promise<number> {
      const before = await counted();
      const start = performance.now();
      await load();
      return (1000 * ((await counted()) - before)) / (performance.now() - start);
    }
    const overHttp = (route: string) => () =>
      requestsPerSecond({
        url: ecis.slice(0, BUSY).map((eci) => `${engine.url}/c/${eci}/${route}/sensor/reading`),
        body: () => ({ celsius: -18 }),
        connections: BUSY,
        seconds,
      });
    const loads: [string, () => Promise<unknown>][] = [
      [`MQTT at QoS 1, all ${rounded(count)} devices sending`, () => publish(sockets, seconds)],
      [`MQTT at QoS 1, ${BUSY} of them sending`, () => publish(sockets.slice(0, BUSY), seconds)],
      [`HTTP \`event\`, ${BUSY} connections`, overHttp('event')],
      [`HTTP \`event-wait\`, ${BUSY} connections`, overHttp('event-wait')],
    ];
    const rates = loads.map((): number[] => []);
    for (let round = 0; round <= rounds; round++) {
      for (const [i, [, load]] of loads.entries()) rates[i]!.push(await rate(load));
    }
    printTable([
      ['Route', 'Readings a second'],
      ...loads.map(([label], i) => [label, rounded(median(rates[i]!.slice(1)))]),
    ]);
    const peak = residentMb(engine.child.pid, 'VmHWM');
    console.log(`\nThey connected in ${rounded(connectedMs / 1000)} s. Peak memory: ${peak}.`);
  } finally {
    for (const socket of sockets) socket.destroy();
    await engine.end();
  }
}
