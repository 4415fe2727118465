import { expect, test, vi } from 'vitest';
import { signIn } from '../http/support.ts';
import { tempFolder } from '../support/cleanup.ts';
import { startTestEngine, type TestEngine } from '../support/engine.ts';
import { sql } from '../support/postgres.ts';
import {
  add,
  COUNTER,
  count,
  describeOnPostgres,
  equip,
  idOf,
  meshOn,
  SOON,
  spawnMember,
  startCluster,
  startRelay,
  statusOf,
} from './support.ts';

const loads = async (engine: TestEngine): Promise<number[]> => {
  const { engines, meshes } = await engine.op('cluster_status');
  return engines.map(({ id }: any) => meshes.filter((mesh: any) => mesh.engine === id).length);
};

test('on the embedded store, meshes are made and listed, and only by the operator', async () => {
  const engine = await startTestEngine();
  const { eci } = await engine.op('create_mesh', { name: 'Acme' });
  const status = await engine.op('cluster_status');
  expect(status.meshes).toMatchObject([
    { eci: engine.root.uiEci },
    { eci, name: 'Acme', engine: status.engines[0].id },
  ]);
  expect(await engine.op('move_mesh', { eci, engine: status.self })).toEqual({ eci, engine: status.self });
  await expect(engine.op('move_mesh', { eci, engine: 'other' })).rejects.toMatchObject({ code: 'unknown_engine' });
  const tenant = await signIn(engine, engine.engine.roots()[1]!.id);
  await expect(engine.post('/api/ops/create_mesh', { name: 'x' }, tenant)).rejects.toMatchObject({ status: 403 });
  expect((await engine.post('/api/ops/cluster_status', {}, tenant)).meshes).toMatchObject([{ eci }]);
});

describeOnPostgres('placement', (postgres) => {
  test('engines that start at once make one first mesh, and meshes spread over them', async () => {
    const store = await postgres().database();
    const [a, b] = (await Promise.all([startCluster(store, 1), startCluster(store, 1)])).flat() as [
      TestEngine,
      TestEngine,
    ];
    expect(await (await a.fetch('/oauth/jwks')).json()).toEqual(await (await b.fetch('/oauth/jwks')).json());
    for (let n = 0; n < 5; n++) await [a, b][n % 2]!.op('create_mesh', { name: `mesh ${n}` });
    expect(await loads(a)).toEqual([3, 3]);
    await startCluster(store, 1);
    await vi.waitFor(async () => expect(await loads(b)).toEqual([2, 2, 2]), SOON);
  });

  test('no request fails while a mesh is moved, or while its engine stops', async () => {
    const [a, b, c] = (await startCluster(await postgres().database(), 3)) as [TestEngine, TestEngine, TestEngine];
    const { root, eci } = await meshOn(a, COUNTER);
    let [sent, isDone] = [0, false];
    const callers = [a, a, b, b].map(async (engine) => {
      for (; !isDone; sent++) await add(engine, eci);
    });
    for (const target of [b, a, c]) {
      const engine = await idOf(target);
      await b.op('move_mesh', { eci, engine });
      expect((await a.op('cluster_status')).meshes).toContainEqual({ eci: root, name: 'mesh', engine });
    }
    await c.stop();
    await add(a, eci);
    isDone = true;
    await Promise.all(callers);
    expect(await count(b, eci)).toBe(sent + 1);
    expect(await loads(a)).toHaveLength(2);
  });

  test('an engine that is cut off answers 503, not with old state, and comes back by itself', async () => {
    const store = await postgres().database();
    const relay = await startRelay(store);
    const [b] = (await startCluster(store, 1)) as [TestEngine];
    const a = await spawnMember(relay.url, { leaseMs: 2_500 });
    const { eci } = await meshOn(a, COUNTER);
    await add(a, eci);
    relay.isClosed = true;
    relay.cut();
    const unwritten = statusOf(add(a, eci));
    await vi.waitFor(async () => expect(await loads(b)).toEqual([2]), SOON);
    await add(b, eci);
    expect([await unwritten, await statusOf(count(a, eci)), (await fetch(`${a.url}/api/health`)).status]).toEqual([
      503, 503, 503,
    ]);
    relay.isClosed = false;
    await vi.waitFor(async () => expect(await count(a, eci)).toBe(2), SOON);
  });

  test('the database refuses the write of an engine that has lost its mesh and does not know', async () => {
    const store = await postgres().database();
    const [a] = (await startCluster(store, 1)) as [TestEngine];
    const eci = await equip(a, a.root.uiEci, COUNTER);
    await sql(store, 'update picomesh.meshes set epoch = epoch + 1');
    await expect(add(a, eci)).rejects.toMatchObject({ status: 503, code: 'mesh_moved' });
    expect(await count(a, eci)).toBe(0);
  });

  test('a write whose answer is lost takes effect once', async () => {
    const relay = await startRelay(await postgres().database());
    const a = await spawnMember(relay.url);
    const { eci } = await meshOn(a, COUNTER);
    let cuts = 0;
    relay.hold = (sent) => {
      if (!sent.includes('/counter/count') || cuts++ > 0) return undefined;
      setTimeout(relay.cut, 100);
      return new Promise(() => {});
    };
    await add(a, eci);
    await add(a, eci);
    expect([cuts, await count(a, eci)]).toEqual([3, 2]);
  });

  test('a start is refused with its cause: no database, another baseUrl, a home in use, a newer schema', async () => {
    const store = await postgres().database();
    const [a] = (await startCluster(store, 1)) as [TestEngine];
    const refusalOf = (options: object) =>
      startTestEngine({ store, home: tempFolder(), ...options }).catch((error) => error);
    const missing = await refusalOf({ store: `${store.replace('test@', 'test:hunter2@')}_missing` });
    expect(missing).toMatchObject({ code: 'database_unavailable', message: expect.stringContaining('does not exist') });
    expect(missing.message).not.toContain('hunter2');
    expect(await refusalOf({ baseUrl: 'https://other.example' })).toMatchObject({ code: 'cluster_mismatch' });
    expect(await refusalOf({ home: a.home })).toMatchObject({ code: 'home_in_use' });
    await sql(store, 'update picomesh.cluster set schema_version = 99');
    expect(await refusalOf({})).toMatchObject({ code: 'store_format_newer' });
  });
});
