import { once } from 'node:events';
import http from 'node:http';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { beforeAll } from 'vitest';
import { cleanUpLater, tempFolder } from '../support/cleanup.ts';
import { startTestEngine, type TestEngine, type TestEngineOptions } from '../support/engine.ts';
import { spawnWithConfig } from '../support/engine-process.ts';
import { POSTGRES_FOLDER, type Postgres, startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/programs.ts';

export const BASE_URL = 'http://localhost:8';
export const OPEN = { allow: [{ domain: '*', name: '*' }], deny: [] };

/** `describe` for tests that need PostgreSQL. One server is started for them. */
export function describeOnPostgres(title: string, body: (postgres: () => Postgres) => void): void {
  // Where the programs are found off the path, there is nothing more to ask for.
  describeWith(POSTGRES_FOLDER ? [] : ['postgres', 'initdb'], title, () => {
    let postgres: Postgres;
    beforeAll(async () => {
      postgres = await startPostgres();
      return () => postgres.remove();
    });
    body(() => postgres);
  });
}

/** Engines in this process. Their lease is long, so that a busy machine does not end it. */
export async function startCluster(store: string, count: number, options: TestEngineOptions = {}) {
  const engines: TestEngine[] = [];
  const limits = { leaseMs: 20_000, ...options.limits };
  while (engines.length < count) {
    engines.push(await startTestEngine({ store, baseUrl: BASE_URL, home: tempFolder(), ...options, limits }));
  }
  return engines;
}

/** An engine that goes through a relay needs a process of its own, since its reads can stop the relay's event loop. */
export async function spawnMember(store: string, limits: object = {}, ...flags: string[]) {
  const engine = await spawnWithConfig({ store, baseUrl: BASE_URL, limits: { leaseMs: 20_000, ...limits } }, ...flags);
  cleanUpLater(() => engine.end());
  return engine;
}

type Operating = Pick<TestEngine, 'op'>;

export const SOON = { timeout: 50_000, interval: 25 };

export const idOf = async (engine: Operating): Promise<string> => (await engine.op('cluster_status')).self;

/** Installs the source on a pico, and gives a channel of it that permits everything. */
export async function equip(engine: Operating, eci: string, source: string, more = {}): Promise<string> {
  await engine.op('install_ruleset', { eci, source });
  const queryPolicy = { allow: [{ rid: '*', name: '*' }], deny: [] };
  return (await engine.op('create_channel', { eci, tags: ['test'], eventPolicy: OPEN, queryPolicy, ...more })).eci;
}

/** A new mesh on the given engine, with the source on its root. */
export async function meshOn(engine: Operating, source: string, name = 'mesh') {
  const { eci: root } = await engine.op('create_mesh', { name });
  await engine.op('move_mesh', { eci: root, engine: await idOf(engine) });
  return { root, eci: await equip(engine, root, source) };
}

export const statusOf = (call: Promise<unknown>): Promise<number> =>
  call.then(
    () => 200,
    (error) => error.status ?? Promise.reject(error),
  );

/** Stands between an engine and the database, and can cut, refuse or hold up their connections. */
export async function startRelay(store: string) {
  const url = new URL(store);
  const port = Number(url.port);
  const sockets = new Set<Socket>();
  const relay = {
    url: '',
    isClosed: false,
    /** Called with what an engine sends. The answer waits for the promise that it gives. */
    hold: (_sent: Buffer): Promise<unknown> | undefined => undefined,
    cut: () => sockets.forEach((socket) => socket.destroy()),
  };
  const server = createServer({ noDelay: true }, (near) => {
    if (relay.isClosed) return void near.destroy();
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    let held: Promise<unknown> | undefined;
    near.on('data', (bytes) => {
      held = relay.hold(bytes) ?? held;
      far.write(bytes);
    });
    far.on('data', (bytes) => void (held ? held.then(() => near.write(bytes)) : near.write(bytes)));
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on('error', () => {});
      socket.on('close', () => [near, far].forEach((each) => sockets.delete(each.destroy())));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUpLater(() => {
    server.close();
    relay.cut();
  });
  url.port = String((server.address() as AddressInfo).port);
  relay.url = url.href;
  return relay;
}

export const COUNTER = `ruleset counter {
  meta { shares count }
  global {
    /** The count so far. */
    count = function() { ent:count.defaultsTo(0) }
  }
  /** Count one more. */
  rule add { select when counter add  always { ent:count := count() + 1 } }
  /** Count ten more.
   * @confirm */
  rule leap { select when counter leap  always { ent:count := count() + 10 } }
}`;

type Posting = Pick<TestEngine, 'post'>;
export const add = (engine: Posting, eci: string) => engine.post(`/c/${eci}/event-wait/counter/add`);
export const count = (engine: Posting, eci: string) => engine.post(`/c/${eci}/query/counter/count`);

/** A plain round-robin balancer on loopback. Each request goes to the next of `targets`. */
export async function startBalancer() {
  const targets: string[] = [];
  let turn = 0;
  const server = http.createServer((request, response) => {
    const { method, headers, url } = request;
    const passed = http.request(targets[turn++ % targets.length]! + url, { method, headers }, (answer) => {
      response.writeHead(answer.statusCode!, answer.headers).flushHeaders();
      pipeline(answer, response, () => {});
    });
    request.pipe(passed.on('error', () => response.destroy()));
    response.once('close', () => response.writableFinished || passed.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUpLater(() => server.close().closeAllConnections());
  return { targets, url: `http://localhost:${(server.address() as AddressInfo).port}` };
}
