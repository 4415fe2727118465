import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { startForOperations } from '../ops/support.ts';
import { counter, project } from './support.ts';

/** Multiplies the total by ten in one rule, and in a second faults if it had been 13. */
const migrating = (version: string, extra = '') =>
  counter(
    version,
    `rule migrate { select when engine ruleset_upgraded where event:attrs{"rid"} == meta:rid
      always { ent:total := total() * 10; ent:heard := event:attrs; raise counter event "migrated" } }
    rule check { select when counter migrated pre { x = total() == 130 => (1)() | 0 } }
    ${extra}`,
  );

async function start(totals: Record<string, number>) {
  const { engine, op } = await startForOperations();
  const picos = Object.fromEntries(Object.keys(totals).map((name) => [name, { rulesets: ['counter.krl'] }]));
  const { folder, file, write } = project({ 'counter.krl': counter(), 'mesh.yaml': JSON.stringify({ picos }) });
  await op('apply', { file });
  const add = (eci: string, by: number) => op('raise_event', { eci, domain: 'counter', name: 'add', attrs: { by } });
  for (const [eci, by] of Object.entries(totals)) await add(eci, by);
  const read = async (expression: string) =>
    (await op('eval_krl', { select: { rid: 'counter' }, rid: 'counter', expression })).results.map(
      (row: any) => row.result,
    );
  const url = pathToFileURL(join(folder, 'counter.krl')).href;
  return { engine, op, add, read, file, url, save: (source: string) => write({ 'counter.krl': source }) };
}

type Mesh = Awaited<ReturnType<typeof start>>;
const STATE = '[ctx:rid_version, total()]';

const WAYS: Record<string, (mesh: Mesh) => Promise<unknown>> = {
  async install({ op, url }) {
    for (const eci of ['A', 'B']) await op('install_ruleset', { eci, url });
  },
  flush: ({ op, url }) => op('flush_ruleset', { url }),
  apply: ({ op, file }) => op('apply', { file }),
  async wrangler({ op, url }) {
    for (const eci of ['A', 'B'])
      await op('raise_event', { eci, domain: 'wrangler', name: 'install_ruleset_request', attrs: { url } });
  },
};

test.each(Object.keys(WAYS))('%s runs the migration once, or keeps the old code and state', async (way) => {
  const mesh = await start({ A: 13, B: 2 });
  mesh.save(migrating('2'));
  await expect(WAYS[way]!(mesh)).rejects.toThrow('A rule for engine:ruleset_upgraded failed');
  expect(await mesh.read(STATE)).toEqual([
    ['1', 13],
    ['1', 2],
  ]);

  await mesh.add('A', 1);
  await WAYS[way]!(mesh);
  await WAYS[way]!(mesh);
  expect(await mesh.read(STATE)).toEqual([
    ['2', 140],
    ['2', 20],
  ]);
  expect((await mesh.read('ent:heard'))[1]).toEqual({ rid: 'counter', fromVersion: '1', toVersion: '2' });
});

test('a first install is no upgrade, and `error` refuses one', async () => {
  const { op, picoWith } = await startForOperations();
  const eci = await picoWith(migrating('1'));
  const refusing = counter('2', 'rule no { select when engine ruleset_upgraded always { error error "Not yet." } }');
  await expect(op('install_ruleset', { eci, source: refusing })).rejects.toThrow('Not yet.');
  const { result } = await op('eval_krl', { eci, rid: 'counter', expression: '[ctx:rid_version, ent:heard]' });
  expect(result).toEqual(['1', null]);
});

test('before a revert the newer code hears of it, and its fault stops the revert', async () => {
  const { op, read } = await start({ A: 1, B: 7 });
  const back = `rule back { select when engine ruleset_reverting pre { x = total() == 70 => (1)() | 0 }
    always { ent:total := total() / 10; ent:heard := event:attrs } }`;
  const select = { rid: 'counter' };
  await op('install_ruleset', { select, source: migrating('2', back) });
  const { results } = await op('revert_ruleset', { select, rid: 'counter' });
  expect(results[1].error).toContain('A rule for engine:ruleset_reverting failed');
  expect(await read(STATE)).toEqual([
    ['1', 1],
    ['2', 70],
  ]);
  expect((await read('ent:heard'))[0]).toEqual({ rid: 'counter', fromVersion: '2', toVersion: '1' });
});

test('a rename is an upgrade, on all picos or none, and warns of the query and tool that go', async () => {
  const { op, add, read } = await start({ A: 1, B: 1, C: 1 });
  const documented = (source: string) => source.replace('config = ', '/** Its config. */ config = ');
  await op('install_ruleset', { select: { rid: 'counter' }, source: documented(migrating('2')) });
  await op('install_ruleset', { eci: 'C', source: counter('3') });
  await add('B', 3);
  const renaming = { kind: 'function', rid: 'counter', from: 'config', to: 'settings' };
  const { hash, warnings } = await op('rename', renaming);
  expect(warnings.join(' ')).toMatch(/query counter\/config is gone.*The tool \w*config goes/);
  await expect(op('rename', { ...renaming, hash })).rejects.toThrow('On the pico "B"');
  expect(await read('[total(), config()]')).toEqual([
    [10, {}],
    [13, {}],
    [10, {}],
  ]);
  await add('B', 1);
  await op('rename', { ...renaming, hash });
  expect(await read('[total(), settings()]')).toEqual([
    [100, {}],
    [140, {}],
    [10, {}],
  ]);
});

test('a config stays until another is given, and {} clears it', async () => {
  const { op, read, url } = await start({ A: 0 });
  await op('install_ruleset', { eci: 'A', url, config: { a: 1 } });
  await op('install_ruleset', { eci: 'A', source: counter('2') });
  await op('revert_ruleset', { eci: 'A', rid: 'counter' });
  await op('install_ruleset', { eci: 'A', url });
  expect(await read('config()')).toEqual([{ a: 1 }]);
  await op('install_ruleset', { eci: 'A', url, config: {} });
  expect(await read('config()')).toEqual([{}]);
});

test('a flush reports what it breaks on other picos, and with select reaches only those', async () => {
  const { op, read, save, url } = await start({ A: 0, B: 0 });
  save(counter('2'));
  expect(await op('flush_ruleset', { url, select: { name: 'B' } })).toMatchObject({ total: 1, failed: 0 });
  expect(await read('ctx:rid_version')).toEqual(['1', '2']);
  save('ruleset counter { meta { shares total, config } global { total = 0 config = 0 } }');
  expect(await op('flush_ruleset', { url })).toMatchObject({
    picos: 2,
    breaks: [{ kind: 'call', message: 'The event counter:add is gone.', path: expect.stringMatching(/^\/[AB]$/) }],
  });
});

test.each([
  ['pre { x = (1)() }', 'rule setup'],
  ['always { raise wrangler event "install_ruleset_request" attributes {"url": "inline:absent"} }', 'inline:absent'],
])('an install rule that fails with %s is reported, by a dry run too', async (body, words) => {
  const { op } = await startForOperations();
  const source = counter('1', `rule setup { select when wrangler ruleset_installed ${body} }`);
  await expect(op('install_ruleset', { source, dryRun: true })).rejects.toThrow(words);
  expect((await op('describe_pico')).rulesets).toHaveLength(4);
  await expect(op('install_ruleset', { source })).rejects.toMatchObject({
    message: expect.stringContaining(words),
    body: { applied: true },
  });
});

test("a manifest's ruleset may install the file beside it", async () => {
  const { op } = await startForOperations();
  const { file } = project({
    'mesh.yaml': 'picos: {A: {rulesets: [main.krl]}}',
    'counter.krl': counter(),
    'main.krl': `ruleset main { rule setup { select when wrangler ruleset_installed where event:attrs{"rids"} >< meta:rid
      always { raise wrangler event "install_ruleset_request" attributes {"absoluteURL": meta:rulesetURI, "rid": "counter"} } } }`,
  });
  await op('apply', { file });
  expect((await op('query', { eci: 'A', rid: 'counter', name: 'total' })).result).toBe(0);
});
