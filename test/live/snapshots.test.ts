import { expect, test } from 'vitest';
import { NOTHING } from '../ops/support.ts';
import { FakeClock } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { COUNTER, dump, ROOM, startLive, stranger, TEMPERATURE } from './support.ts';

const MINUTES = 60_000;

test('a restore previews first, then puts back code, state, timers and half-matched events, and can itself be undone', async () => {
  const { engine, op } = await startLive({ backend: undefined, clock: new FakeClock() });
  const pico = await engine.pico(COUNTER);
  for (const name of ['add', 'later', 'left']) await pico.event(`counter:${name}`);
  const { id } = await op('create_snapshot', { eci: pico.eci });
  await pico.event('counter:right');
  await pico.event('counter:later');
  await pico.event('counter:add', { by: 10 });
  await pico.install(`${COUNTER}\n`);
  await pico.install(TEMPERATURE);
  const newer = await pico.child('newer');
  await engine.restart();

  const before = await dump(engine);
  expect(await op('restore_snapshot', { id })).toMatchObject({
    restored: false,
    changes: [
      'test: put back the source, ent:total, ent:both, the timers of counter',
      'test: uninstall lib.temperature',
    ],
    notes: ['test: the newer child "newer" stays'],
  });
  expect(await dump(engine)).toEqual(before);

  const { snapshot } = await op('restore_snapshot', { id, confirm: true });
  expect((await op('restore_snapshot', { id })).changes).toEqual([]);
  expect([await pico.query('counter', 'total'), await pico.query('counter', 'both')]).toEqual([1, 0]);
  await pico.event('counter:right');
  await engine.advance(6 * MINUTES);
  expect([await pico.query('counter', 'total'), await pico.query('counter', 'both')]).toEqual([2, 1]);
  expect(engine.engine.pico(newer.id)).toBeDefined();

  await op('restore_snapshot', { id: snapshot, confirm: true });
  await engine.advance(MINUTES);
  expect(await pico.query('counter', 'total')).toBe(13);
});

test('a deletion and an uninstall are undone from their automatic snapshots', async () => {
  const { engine, op } = await startLive();
  const pico = await engine.pico(COUNTER, TEMPERATURE, ROOM);
  const child = await pico.child('child', COUNTER);
  await child.event('counter:add', { by: 3 });
  await pico.post('counter:add', { by: 7 });
  const deleted = await op('delete_pico', { eci: pico.eci });
  await expect(child.query('counter', 'total')).rejects.toMatchObject({ code: 'unknown_eci' });
  expect(await op('restore_snapshot', { id: deleted.snapshot, confirm: true })).toMatchObject({
    restored: true,
    eci: pico.uiEci,
  });
  expect([await pico.query('counter', 'total'), await child.query('counter', 'total')]).toEqual([7, 3]);
  expect(await engine.root.query('io.picolabs.wrangler', 'children')).toMatchObject([{ name: 'test' }]);

  await expect(op('uninstall_ruleset', { eci: pico.eci, rid: 'lib.temperature' })).rejects.toMatchObject({
    code: 'module_in_use',
  });
  const { snapshot } = await op('uninstall_ruleset', { eci: pico.eci, rid: 'counter' });
  await pico.event('room:reading', { celsius: 10 });
  await op('restore_snapshot', { id: snapshot, confirm: true });
  expect([await pico.query('counter', 'total'), await pico.query('app.room', 'last')]).toEqual([7, 50]);
  expect((await op('list_snapshots')).snapshots.map(({ reason }: any) => reason)).toEqual([
    'uninstall_ruleset',
    'delete_pico',
  ]);
});

test('a pico whose parent has gone too is restored under the pico that is named', async () => {
  const { engine, op } = await startLive();
  const parent = await engine.pico();
  const child = await parent.child('child');
  const { snapshot: id } = await op('delete_pico', { eci: child.eci });
  expect((await op('delete_pico', { eci: parent.eci, permanent: true })).snapshot).toBeUndefined();
  await expect(op('restore_snapshot', { id, confirm: true })).rejects.toThrow('The parent of "child" has been deleted');
  await op('restore_snapshot', { id, confirm: true, eci: engine.root.eci });
  expect(engine.engine.pico(child.id)?.parentId).toBe(engine.root.id);
});

test('a pico that waits on a slow call is still deleted', async () => {
  const { engine, op } = await startLive();
  const server = await startMockServer(() => undefined);
  const pico = await engine.pico(`ruleset slow { rule r { select when a b http:get("${server.url}") } }`);
  await pico.post('a:b');
  await server.received();
  expect((await op('delete_pico', { eci: pico.eci })).snapshot).toBeDefined();
});

test.each(['living', 'deleted'])(
  'restoring a %s pico revives no revoked grant or deleted channel, and widens none',
  async (state) => {
    const { engine, op } = await startLive();
    const pico = await engine.pico(COUNTER);
    const guarded = await pico.channel({ tags: ['oauth-webhook'] });
    const [gone, narrowed, reused] = [
      await pico.channel(),
      await pico.channel(),
      await pico.channel({ id: 'a-chosen-channel-id' }),
    ];
    const token = await op('create_token', { eci: guarded.eci, surface: 'sky' });
    const withToken = () =>
      engine.post(`/c/${guarded.eci}/query/counter/total`, {}, { authorization: `Bearer ${token.access_token}` });
    expect(await withToken()).toBe(0);
    const { id } = await op('create_snapshot', { eci: pico.eci });

    await op('revoke_grant', { id: token.grantId });
    await op('delete_channel', { eci: gone.eci });
    await op('update_channel', { eci: narrowed.eci, queryPolicy: NOTHING });
    await op('delete_channel', { eci: reused.eci });
    await pico.channel({ id: reused.eci, queryPolicy: NOTHING });
    if (state === 'deleted') await op('delete_pico', { eci: pico.eci });
    await op('restore_snapshot', { id, confirm: true });

    expect(await pico.query('counter', 'total')).toBe(0);
    await expect(withToken()).rejects.toMatchObject({ status: 401 });
    await expect(gone.query('counter', 'total')).rejects.toMatchObject({ code: 'unknown_eci' });
    for (const channel of [narrowed, reused])
      await expect(channel.query('counter', 'total')).rejects.toMatchObject({ code: 'policy_denied' });
  },
);

test('a token that ended with its pico stays ended when the deletion is undone', async () => {
  const { engine, op } = await startLive();
  const guarded = await (await engine.pico(COUNTER)).channel({ tags: ['oauth-webhook'] });
  const authorization = `Bearer ${await guarded.token({ surface: 'sky' })}`;
  const { snapshot: id } = await op('delete_pico', { eci: guarded.eci });
  await op('restore_snapshot', { id, confirm: true });
  await expect(engine.post(`/c/${guarded.eci}/query/counter/total`, {}, { authorization })).rejects.toMatchObject({
    status: 401,
  });
});

test('restoring a root does not turn its demand for tokens off', async () => {
  const { engine, op } = await startLive();
  const { id } = await op('create_snapshot');
  await op('install_ruleset', { url: 'bundled:io.picolabs.oauth' });
  await op('restore_snapshot', { id, confirm: true });
  await expect(engine.root.query('io.picolabs.wrangler', 'children')).rejects.toMatchObject({ status: 401 });
});

test('snapshots are sealed by mesh, even when the pico has moved to another', async () => {
  const { engine, op } = await startLive();
  const asStranger = await stranger(engine);
  const pico = await engine.pico(COUNTER);
  const { archive } = await op('export_pico', { eci: pico.eci });
  const { snapshot: id } = await op('delete_pico', { eci: pico.eci });
  expect((await asStranger('list_snapshots')).snapshots).toEqual([]);
  for (const name of ['restore_snapshot', 'delete_snapshot'])
    await expect(asStranger(name, { id })).rejects.toMatchObject({ code: 'unknown_snapshot' });
  await asStranger('import_pico', { archive });
  await pico.event('counter:add');
  await expect(op('restore_snapshot', { id, confirm: true })).rejects.toMatchObject({ code: 'id_clash' });
  expect(await pico.query('counter', 'total')).toBe(1);
});

test('snapshots are bounded in number and size, and automatic ones do not crowd out requested ones', async () => {
  const { engine, op } = await startLive({ limits: { snapshots: 3, archiveBytes: 20_000 } });
  const { id } = await op('create_snapshot', { label: 'keep' });
  for (let n = 0; n < 4; n++) await op('delete_pico', { eci: (await engine.pico()).eci });
  const { snapshots } = await op('list_snapshots');
  expect(snapshots.map(({ label }: any) => label)).toEqual([undefined, undefined, 'keep']);
  await op('delete_snapshot', { id });
  await engine.idle();
  const images = (await dump(engine)).flatMap(([key]) => /^image\/\w+\/\w+/.exec(key) ?? []);
  expect(new Set(images).size).toBe(2);

  const large = await engine.pico(COUNTER);
  await large.event('counter:add', { by: 'x'.repeat(30_000) });
  await expect(op('delete_pico', { eci: large.eci })).rejects.toThrow('permanent');
  expect((await op('delete_pico', { eci: large.eci, permanent: true })).deleted).toBe(1);
});
