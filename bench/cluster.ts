// Engines on PostgreSQL: their speed, what an event costs the database, and the takeover of a large mesh.
import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { PERMIT_ALL } from '../src/policy/index.ts';
import { type EngineProcess, spawnWithConfig } from '../test/support/engine-process.ts';
import { POSTGRES_FOLDER, type Postgres, sql, startPostgres } from '../test/support/postgres.ts';
import {
  cpuMs,
  median,
  printTable,
  type Rounds,
  requestsPerSecond,
  residentMb,
  rounded,
  type Side,
  turnAbout,
} from './load.ts';

const RULESET = `ruleset bench {
  rule add { select when bench add always { ent:total := ent:total.defaultsTo(0) + 1 } }
  rule crunch {
    select when bench crunch
    always {
      ent:sum := 1.range(20).reduce(function(sum, round) {
        sum + 1.range(20000).map(function(n) { n * n % (round + 1) }).reduce(function(a, b) { a + b }, 0)
      }, 0)
    }
  }
}`;

type Spawn = (store?: string) => Promise<EngineProcess>;

/** The server syncs each commit, as the embedded store does. */
async function withPostgres(work: (postgres: Postgres, spawn: Spawn) => Promise<void>): Promise<void> {
  if (!POSTGRES_FOLDER) throw new Error('This benchmark starts a PostgreSQL server of its own. Install one.');
  const postgres = await startPostgres({ fsync: true });
  const engines: EngineProcess[] = [];
  try {
    await work(postgres, async (store) => {
      const engine = await spawnWithConfig({ store, baseUrl: 'http://localhost:8' });
      engines.push(engine);
      return engine;
    });
  } finally {
    await Promise.all(engines.map((engine) => engine.end()));
    await postgres.remove();
  }
}

/** A new mesh on the given engine. Gives a channel of its root. */
async function meshOn(engine: EngineProcess): Promise<string> {
  const { eci } = await engine.op('create_mesh', { name: 'bench' });
  await engine.op('move_mesh', { eci, engine: (await engine.op('cluster_status')).self });
  await engine.op('install_ruleset', { eci, source: RULESET });
  return (await engine.op('create_channel', { eci, tags: ['bench'], ...PERMIT_ALL })).eci;
}

function events(engine: EngineProcess, eci: string, name: string, connections: number): Side {
  return { url: `${engine.url}/c/${eci}/event-wait/bench/${name}`, body: () => ({}), connections };
}

/** The CPU time of the server's processes, the bytes of its log, and the batches that engines have written. */
async function databaseTotals(postgres: Postgres, store: string): Promise<number[]> {
  const [{ bytes, batches }] = await sql(
    store,
    `select pg_current_wal_lsn() - '0/0' as bytes, sum(last_batch) as batches from picomesh.meshes`,
  );
  const pids = readFileSync(`/proc/${postgres.pid()}/task/${postgres.pid()}/children`, 'utf8').trim().split(' ');
  const cpuMicros = 1_000 * pids.reduce((sum, pid) => sum + (cpuMs(Number(pid)) || 0), 0);
  return [cpuMicros, Number(bytes), Number(batches)];
}

export function cluster(rounds: Rounds): Promise<void> {
  return withPostgres(async (postgres, spawn) => {
    const store = await postgres.database();
    const [embedded, first] = await Promise.all([spawn(), spawn(store)]);
    const [alone, eci] = await Promise.all([meshOn(embedded), meshOn(first)]);
    const sides = [events(embedded, alone, 'add', 32), events(first, eci, 'add', 32)];
    const [onDisk, inDatabase] = (await turnAbout(sides, rounds)).map(({ rate }) => rate) as [number, number];

    const costs = [['Connections to one mesh', 'Database CPU µs for each event', 'Log bytes', 'Commits']];
    for (const connections of [1, 32]) {
      const requests = Math.round(inDatabase * (connections === 1 ? 0.5 : 3));
      const before = await databaseTotals(postgres, store);
      await requestsPerSecond({ ...events(first, eci, 'add', connections), requests });
      const after = await databaseTotals(postgres, store);
      costs.push([String(connections), ...after.map((total, i) => rounded((total - before[i]!) / requests))]);
    }

    // Each mesh's callers go to both engines, as behind a balancer, so half of the requests are passed on.
    const second = await spawn(store);
    const [neighbour, apart] = [await meshOn(first), await meshOn(second)];
    const work = async (ecis: string[], engines: EngineProcess[]) => {
      const loads = ecis.flatMap((each) => engines.map((engine) => events(engine, each, 'crunch', 8 / engines.length)));
      const rates = await Promise.all(loads.map((load) => requestsPerSecond({ ...load, seconds: rounds.seconds })));
      return rates.reduce((sum, rate) => sum + rate);
    };
    const [onOne, onTwo]: [number[], number[]] = [[], []];
    for (let round = 0; round <= rounds.rounds; round++) {
      onOne.push(await work([eci, neighbour], [first]));
      onTwo.push(await work([eci, apart], [first, second]));
    }
    const [one, two] = [median(onOne.slice(1)), median(onTwo.slice(1))];

    const row = (label: string, a: number, b: number) => [label, rounded(a), rounded(b), `${rounded(a / b)}x`];
    printTable([
      ['Events per second', 'Measured', 'Against', 'Ratio'],
      row('A counter at 32 connections: PostgreSQL against the embedded store', inDatabase, onDisk),
      row('Two compute-bound meshes: two engines against one', two, one),
    ]);
    console.log();
    printTable(costs);
  });
}

/** All the picos are children of the root, and the engine that takes over has never read one of them. */
export function takeover(picos: number): Promise<void> {
  return withPostgres(async (postgres, spawn) => {
    const store = await postgres.database();
    const first = await spawn(store);
    const root = await meshOn(first);
    const url = `${first.url}/c/${root}/event-wait/wrangler/new_child_request`;
    await requestsPerSecond({ url, body: (n) => ({ name: `child ${n}` }), connections: 16, requests: picos - 1 });
    const { eci: last } = await first.op('create_pico', { eci: root, name: 'last' });
    const madeMb = residentMb(first.child.pid, 'VmHWM');

    const second = await spawn(store);
    const ask = () => second.op('query', { eci: last, rid: 'io.picolabs.wrangler', name: 'name' });
    const killedAt = performance.now();
    await first.end('SIGKILL');
    while (!(await ask().catch(() => undefined))) await pause(20);
    const answeredMs = performance.now() - killedAt;
    const tookOverMb = residentMb(second.child.pid, 'VmRSS');

    const startedAt = performance.now();
    const everyPico = { eci: root, select: { name: '*' }, rid: 'io.picolabs.wrangler', name: 'name', limit: 1 };
    const { total, failed } = await second.op('query', everyPico);
    if (total < picos || failed > 0) throw new Error(`${total - failed} of ${picos} picos answered.`);
    printTable([
      [`With ${rounded(picos)} picos in one mesh`, 'Measured'],
      ['From `kill -9` to an answer, with a lease of 5 s', `${rounded(answeredMs / 1000)} s`],
      ['Resident memory of the engine that made them, at its peak', madeMb],
      ['Resident memory of the engine that took over', tookOverMb],
      ['A query to every pico, just after the takeover', `${rounded((performance.now() - startedAt) / 1000)} s`],
      ['Resident memory at its peak during that', residentMb(second.child.pid, 'VmHWM')],
    ]);
  });
}
