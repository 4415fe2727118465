import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { operations, runOperation } from '../../src/ops/index.ts';
import { packagePath } from '../../src/package.ts';
import { FREEZER, startForOperations } from './support.ts';

test('picos are created under any pico, listed depth first in pages, and deleted with their descendants', async () => {
  const { op } = await startForOperations();
  const house = await op('create_pico', { name: 'house', backgroundColor: '#112233' });
  await op('create_pico', { name: 'barn' });
  const attic = await op('create_pico', { name: 'attic', eci: house.eci });

  const { result, total } = await op('list_picos');
  expect([result.map((pico: any) => pico.name), total]).toEqual([['Pico', 'house', 'attic', 'barn'], 4]);
  expect(result[1]).toMatchObject({
    eci: house.eci,
    parent: result[0].eci,
    children: [attic.eci],
    backgroundColor: '#112233',
    x: 100,
  });
  expect(await op('list_picos', { offset: 1, limit: 2 })).toMatchObject({
    result: [{ name: 'house' }, { name: 'attic' }],
    next: 3,
  });
  expect((await op('list_picos', { name: 'ATT' })).result).toHaveLength(1);
  expect((await op('describe_pico', { eci: attic.eci })).ancestors.map((pico: any) => pico.name)).toEqual([
    'Pico',
    'house',
  ]);

  expect(await op('delete_pico', { eci: house.eci })).toMatchObject({ name: 'house', deleted: 2 });
  await expect(op('describe_pico', { eci: attic.eci })).rejects.toMatchObject({ status: 404, code: 'unknown_eci' });
  await expect(op('delete_pico', { eci: result[0].eci })).rejects.toThrow(/root/);
});

test('a name stands for a pico only while no other has it', async () => {
  const { op } = await startForOperations();
  const first = await op('create_pico', { name: 'shed' });
  expect((await op('describe_pico', { eci: 'shed' })).eci).toBe(first.eci);

  const second = await op('create_pico', { name: 'shed' });
  await expect(op('delete_pico', { eci: 'shed' })).rejects.toMatchObject({
    code: 'ambiguous_name',
    body: { ecis: [first.eci, second.eci] },
  });

  expect(await op('update_pico', { eci: second.eci, name: 'hut', x: 0 })).toMatchObject({ name: 'hut', x: 0, y: 100 });
  expect((await op('describe_pico', { eci: 'hut' })).eci).toBe(second.eci);
});

test("an account's operations reach no other mesh, by ECI or by name", async () => {
  const { engine, picoWith } = await startForOperations();
  const theirs = await picoWith(FREEZER, 'freezer');
  const root = await engine.engine.createRoot('mine');
  const run = (name: string, input: object): Promise<any> =>
    runOperation(engine.running, { kind: 'account', accountId: 'a', meshId: root.id }, name, input);

  expect((await run('list_picos', {})).result.map((pico: any) => pico.name)).toEqual(['mine']);
  expect((await run('engine_status', {})).uiEci).toBe(root.uiEci);
  await expect(run('describe_pico', { eci: 'freezer' })).rejects.toMatchObject({ code: 'unknown_eci' });
  const url = pathToFileURL(packagePath('examples/freezer/freezer.krl')).href;
  for (const name of ['install_ruleset', 'flush_ruleset'])
    await expect(run(name, { url })).rejects.toThrow(/rulesetRoots/);
  const rest = {
    rid: 'example.freezer',
    name: 'status',
    domain: 'freezer',
    url: 'bundled:x',
    expression: '1',
    tags: ['a'],
  };
  for (const { name, input } of operations.filter((operation) => 'eci' in operation.input)) {
    const given = Object.fromEntries(Object.entries(rest).filter(([key]) => key in input));
    const refusal = await run(name, { ...given, eci: theirs }).catch((error) => error);
    expect(['other_mesh', 'invalid_arguments'], name).toContain(refusal.code);
  }
  await expect(run('query', { eci: theirs, rid: 'example.freezer', name: 'status' })).rejects.toMatchObject({
    code: 'other_mesh',
  });
});

test('the map shows a relationship from its request to its approval', async () => {
  const { engine, op } = await startForOperations();
  const [a, b] = [await op('create_pico', { name: 'a' }), await op('create_pico', { name: 'b' })];
  const { wellKnownEci } = await op('describe_pico', { eci: b.eci });
  const attrs = { wellKnown_Tx: wellKnownEci, Rx_role: 'hub', Tx_role: 'lamp', Id: 'link' };
  await op('raise_event', { eci: a.eci, domain: 'wrangler', name: 'subscription', attrs });
  await engine.idle();
  expect((await op('mesh_map')).relationships).toMatchObject([
    { status: 'outbound', picoId: a.id, peerId: b.id },
    { status: 'inbound', picoId: b.id, peerId: a.id },
  ]);

  await op('raise_event', {
    eci: b.eci,
    domain: 'wrangler',
    name: 'pending_subscription_approval',
    attrs: { Id: 'link' },
  });
  await engine.idle();
  const { picos, relationships } = await op('mesh_map');
  expect(picos.map((pico: any) => pico.parentId)).toEqual([null, picos[0].id, picos[0].id]);
  expect(relationships[0]).toMatchObject({
    id: 'link',
    status: 'established',
    role: 'hub',
    peerRole: 'lamp',
    peerId: b.id,
  });
});

test('of very many busy picos, those with the longest queues are listed', async () => {
  const { engine, op } = await startForOperations();
  const longest = new Map([3, 77, 119].map((at, rank) => [at, 9 - rank]));
  const ecis = [];
  for (let at = 0; at < 120; at++) {
    const pico = await engine.pico(FREEZER);
    await op('pause_pico', { eci: pico.eci });
    for (let left = longest.get(at) ?? 2; left > 0; left--) await pico.post('freezer:reading', { celsius: -1 });
    if (longest.has(at)) ecis.push(pico.uiEci);
  }
  const { busy } = await op('engine_stats');
  expect(busy).toHaveLength(50);
  expect(busy.slice(0, 3).map(({ eci }) => eci)).toEqual(ecis);
});

test('a paused pico holds its events, which can be dropped or let through', async () => {
  const { engine, op } = await startForOperations();
  const pico = await engine.pico(FREEZER);
  const { eci } = pico;
  await op('pause_pico', { eci });
  await pico.post('freezer:reading', { celsius: -1 });
  await pico.post('freezer:reading', { celsius: -2 });
  expect(await op('describe_pico', { eci })).toMatchObject({ paused: true, queued: 2 });
  expect((await op('engine_stats')).busy).toMatchObject([{ eci: pico.uiEci, paused: true, queued: 2 }]);

  expect(await op('clear_mailbox', { eci })).toEqual({ dropped: 2 });
  expect((await op('describe_pico', { eci })).paused).toBe(true);
  await pico.post('freezer:reading', { celsius: -3 });
  await op('resume_pico', { eci });
  await engine.idle();
  expect(await pico.query('example.freezer', 'readings')).toMatchObject([{ celsius: -3 }]);
});
