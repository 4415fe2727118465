import { expect, test } from 'vitest';
import { startForOperations } from '../ops/support.ts';
import { counter } from './support.ts';

const WAITER = 'ruleset waiter { rule wait { select when pico wait gate:wait() } }';

async function start() {
  const gate = { open: () => {}, reached: () => {} };
  const wait = () => new Promise((resolve) => ((gate.open = () => resolve(null)), gate.reached()));
  const modules = { gate: { wait: { kind: 'action', effect: 'outside', params: [], run: wait } } } as const;
  const { engine, op } = await startForOperations({ modules });
  const site = { children: { 'f{n}': { count: 3, rulesets: [counter()] } } };
  await op('apply', { manifest: { picos: { Acme: { children: { North: site, South: site } } } } });
  const add = (eci: string, by: number) => op('raise_event', { eci, domain: 'counter', name: 'add', attrs: { by } });
  const totals = (more: object = {}) =>
    op('query', { select: { rid: 'counter' }, rid: 'counter', name: 'total', ...more });
  return { engine, op, add, totals, gate };
}

const paths = ({ results }: any) => results.map((row: any) => row.path);

test('a path or a unique ending names a pico, and follows renames, deletions and restores', async () => {
  const { op } = await start();
  const pathOf = async (eci: string) => (await op('describe_pico', { eci })).path;
  for (const given of ['/Acme/North/f1', 'North/f1', 'Acme/North/f1', '/Acme/North/f1/'])
    expect(await pathOf(given)).toBe('/Acme/North/f1');
  expect(await pathOf('/')).toBe('/');
  await expect(pathOf('f1')).rejects.toMatchObject({
    code: 'ambiguous_name',
    body: { paths: ['/Acme/North/f1', '/Acme/South/f1'] },
  });
  await expect(pathOf('/Acme/Nroth/f1')).rejects.toThrow('/Acme has no child "Nroth". Did you mean "North"?');
  await expect(pathOf('/North')).rejects.toMatchObject({ status: 404, code: 'unknown_eci' });

  await op('update_pico', { eci: 'North', name: 'East' });
  expect(await pathOf('East/f2')).toBe('/Acme/East/f2');
  await expect(pathOf('North/f2')).rejects.toMatchObject({ code: 'unknown_eci' });
  const { snapshot, path } = await op('delete_pico', { eci: 'East' });
  expect([path, await pathOf('f1')]).toEqual(['/Acme/East', '/Acme/South/f1']);
  await op('restore_snapshot', { id: snapshot, confirm: true });
  expect(await pathOf('East/f2')).toBe('/Acme/East/f2');
  await expect(op('query', { eci: 'East/f2', rid: 'none', name: 'x' })).rejects.toMatchObject({
    message: expect.stringContaining('/Acme/East/f2'),
    body: { path: '/Acme/East/f2' },
  });
});

test('every path that is shown leads back to its pico, whatever the names', async () => {
  const { engine, op } = await startForOperations();
  const top = await op('create_pico', { name: 'a/b' });
  for (const name of ['twin', 'twin', '100%', 'x%2Fy', 'x/y', '~', '..', 'nameless'])
    await op('create_pico', { eci: top.eci, name });
  const nameless = await op('describe_pico', { eci: 'nameless' });
  await engine.engine.install(nameless.id, {
    source: 'ruleset blank { rule r { select when wrangler ruleset_installed ctx:setName("") } }',
  });
  const { result: picos } = await op('list_picos');
  expect(picos.at(-1).path).toBe(`/a%2Fb/~${nameless.id}`);
  for (const { path, id } of picos) expect((await op('describe_pico', { eci: path })).id, path).toBe(id);
  expect((await op('describe_pico', { eci: 'a/b' })).path).toBe('/a%2Fb');
  await expect(op('describe_pico', { eci: '/a%2Fb/twin' })).rejects.toMatchObject({ code: 'ambiguous_name' });
});

test('a query runs on many picos, filtered, ordered and paged', async () => {
  const { op, add, totals } = await start();
  await Promise.all([add('North/f2', 10), add('South/f1', 9), add('South/f3', 2)]);
  const top = await totals({ where: 'result > 0', orderBy: 'result', descending: true, limit: 2 });
  expect(top).toMatchObject({ total: 3, failed: 0, next: 2 });
  expect(top.results).toEqual([
    { path: '/Acme/North/f2', eci: (await op('describe_pico', { eci: 'North/f2' })).eci, result: 10 },
    { path: '/Acme/South/f1', eci: expect.any(String), result: 9 },
  ]);
  expect(paths(await totals({ offset: 4 }))).toEqual(['/Acme/South/f2', '/Acme/South/f3']);
  expect(paths(await totals({ select: { name: 'f1' } }))).toEqual(['/Acme/North/f1', '/Acme/South/f1']);
  expect(await totals({ select: { name: 'N*h' } })).toMatchObject({ total: 1, failed: 1 });
  const site = await op('eval_krl', { select: { under: 'South' }, rid: 'counter', expression: 'ent:total' });
  expect(site.results.map((row: any) => row.code ?? row.result)).toEqual(['unknown_ruleset', 9, null, 2]);
});

test.each([
  [{ where: 'result >' }, '"where" must be a KRL expression'],
  [{ orderBy: 'reslt' }, '"orderBy" must be a KRL expression'],
  [{ where: 'true } (1) || function() { 1' }, '"where" must be a KRL expression'],
  [{ select: { undr: 'North' } }, '"select" has no key "undr"'],
  [{ select: { under: '/Nowhere' } }, 'No pico has the path'],
  [{ select: undefined, where: 'result' }, '"where" needs "select"'],
])('a query with %j is refused', async (given, words) => {
  await expect((await start()).totals(given)).rejects.toThrow(words);
});

test('where sees only the result', async () => {
  const { totals } = await start();
  for (const where of ['ent:total', 'ctx:channels', 'http:get("http://engine.invalid")'])
    expect((await totals({ where, limit: 1 })).results[0].error).toContain('sees only `result`');
  expect((await totals({ where: 'math:abs(result - 1) == 1' })).total).toBe(6);
});

test('a stuck pico costs only its own row', async () => {
  const { op, totals, gate } = await start();
  await op('install_ruleset', { eci: 'North/f1', source: WAITER });
  const reached = new Promise<void>((resolve) => (gate.reached = resolve));
  const stuck = op('raise_event', { eci: 'North/f1', domain: 'pico', name: 'wait' });
  await reached;
  const page = await totals({ timeoutMs: 300 });
  expect(page).toMatchObject({ total: 6, failed: 1 });
  expect(page.results[0]).toMatchObject({ path: '/Acme/North/f1', code: 'pico_timeout' });
  gate.open();
  await stuck;
});

test('an event reaches every selected pico once, however its results are paged', async () => {
  const { op, totals } = await start();
  const event = { select: { rid: 'counter' }, domain: 'counter', name: 'add', attrs: { by: 1 }, limit: 4 };
  await expect(op('raise_event', { ...event, offset: 4 })).rejects.toMatchObject({ code: 'results_gone' });
  await op('raise_event', { ...event, dryRun: true });
  const first = await op('raise_event', event);
  expect(first).toMatchObject({ total: 6, failed: 0, next: 4 });
  expect(first.results[0].result.changes).toMatchObject([{ name: 'total', after: 1 }]);
  expect(paths(await op('raise_event', { ...event, offset: 4 }))).toHaveLength(2);
  expect((await totals({ where: 'result == 1' })).total).toBe(6);
  const logs = await op('tail_events', { select: { name: 'f3' }, limit: 1 });
  expect(logs.results.map((row: any) => row.result.map((entry: any) => entry.title))).toEqual([
    ['counter:add'],
    ['counter:add'],
  ]);
});
