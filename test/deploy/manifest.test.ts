import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../../src/package.ts';
import { memoryBackend } from '../../src/store/index.ts';
import { startForOperations } from '../ops/support.ts';
import { brief, coldChain, counter, project } from './support.ts';

const NARROW = '{eventPolicy: {allow: [{domain: counter, name: "*"}]}, queryPolicy: {allow: []}}';

test('one apply builds the cold chain, and a second changes nothing', async () => {
  const { engine, op } = await startForOperations();
  const { file } = coldChain();
  const planned = await op('plan', { file });
  expect(planned.changes.filter((change: any) => change.kind === 'pico')).toHaveLength(19);
  expect(planned.warnings).toEqual([expect.stringMatching(/^mesh.yaml:\d+:\d+: The secret "pager" is not set/)]);
  expect((await op('list_picos')).total).toBe(1);

  const [first, second] = await Promise.all([op('apply', { file }), op('apply', { file })]);
  expect(brief([...first.changes, ...second.changes])).toEqual(brief(planned.changes));
  await op('raise_event', { eci: 'North/f1', domain: 'freezer', name: 'reading', attrs: { celsius: 3 } });
  await engine.idle();
  expect((await op('query', { eci: '/Acme', rid: 'cold.company', name: 'alarms' })).result).toHaveProperty([
    'North/f1',
  ]);
  await engine.restart();
  expect((await op('apply', { file, prune: true })).changes).toEqual([]);

  const schema = JSON.parse(readFileSync(packagePath('schema/manifest.schema.json'), 'utf8'));
  const fits = new Ajv2020().compile(schema);
  expect([fits(parse(readFileSync(file, 'utf8'))), fits({ picos: { A: { ruleset: [] } } })]).toEqual([true, false]);
});

test('changes of source, config and policy keep the state and the ECIs', async () => {
  const { op } = await startForOperations();
  const manifest = (config: string, event: string) => `picos:
  A:
    rulesets: [{source: user.krl}, {source: krl/counter.krl, config: ${config}}]
    channels:
      In: {eventPolicy: {allow: [{domain: counter, name: ${event}}]}, queryPolicy: {allow: []}}`;
  const user = 'ruleset user { meta { use module counter } }';
  const { file, write } = project({
    'mesh.yaml': manifest('{a: 1}', 'add'),
    'krl/counter.krl': counter(),
    'user.krl': user,
  });
  const { eci } = (await op('apply', { file })).changes.at(-1);
  await op('raise_event', { eci, domain: 'counter', name: 'add', attrs: { by: 2 } });
  write({ 'mesh.yaml': manifest('{a: 2}', '"*"'), 'krl/counter.krl': counter('2') });
  expect((await op('apply', { file })).changes).toEqual([
    { action: 'update', kind: 'ruleset', path: '/A', name: 'counter', detail: 'source 1 to 2, config' },
    { action: 'update', kind: 'channel', path: '/A', name: 'In', detail: 'eventPolicy', eci },
  ]);
  const { result } = await op('eval_krl', { eci: 'A', rid: 'counter', expression: '[total(), config()]' });
  expect(result).toEqual([2, { a: 2 }]);
  expect((await op('plan', { file })).changes).toEqual([]);
});

test('only prune deletes, and only what the manifest made', async () => {
  const { op } = await startForOperations();
  await op('create_pico', { name: 'Adopted' });
  const { file, write, folder } = project({
    'counter.krl': counter(),
    'other.yaml': 'picos: {Other: {}}',
    'mesh.yaml': `picos:
  Adopted: {rulesets: [counter.krl], channels: {in: ${NARROW}}}
  Kept: {relationships: [{to: /Adopted, role: hub, peerRole: spoke}], children: {Gone: {children: {Below: }}}}
  Host: {children: {Spare: }}`,
  });
  await op('apply', { file });
  await op('apply', { file: join(folder, 'other.yaml') });
  await op('create_pico', { eci: 'Host', name: 'Guest' });
  await op('create_channel', { eci: 'Adopted', tags: ['mine'] });
  await op('install_ruleset', { eci: 'Adopted', source: 'ruleset mine {}' });
  write({ 'mesh.yaml': 'picos: {Kept: }' });

  const gentle = await op('apply', { file });
  expect([gentle.changes, (await op('list_picos')).total]).toEqual([[], 9]);
  const { changes, warnings } = await op('apply', { file, prune: true });
  expect(brief(changes)).toEqual(brief(gentle.prunable));
  expect(brief(changes)).toEqual([
    'delete channel /Adopted in',
    'delete ruleset /Adopted counter',
    'delete relationship /Kept /Adopted',
    'delete pico /Kept/Gone',
    'delete pico /Host/Spare',
  ]);
  expect(warnings).toEqual(['/Host stays, because the manifest did not make /Host/Guest.']);
  const left = (await op('list_picos')).result.map((pico: any) => pico.path);
  expect(left).toEqual(['/', '/Adopted', '/Kept', '/Host', '/Host/Guest', '/Other']);
  expect((await op('list_channels', { eci: 'Adopted', tag: 'mine' })).total).toBe(1);
  expect((await op('mesh_map')).relationships).toEqual([]);
  expect((await op('plan', { file, prune: true })).changes).toEqual([]);
  await op('restore_snapshot', { id: changes[3].snapshot, confirm: true });
  expect((await op('describe_pico', { eci: 'Below' })).path).toBe('/Kept/Gone/Below');
});

test('the manifest of a live mesh changes nothing there, and builds the same elsewhere', async () => {
  const { op } = await startForOperations();
  const { file, folder } = project({
    'counter.krl': counter(),
    'mesh.yaml': `templates:
  unit: {rulesets: [{source: counter.krl, config: {number: "no. {n}"}}]}
root: {rulesets: [counter.krl]}
picos:
  Hub:
    ceiling: {eventPolicy: {allow: [{domain: "*", name: "*"}], deny: [{domain: a, name: b}]}, queryPolicy: {allow: []}}
    children:
      unit: {template: unit, count: 2}
      unit2: {channels: {extra: ${NARROW}}}
      "spoke{n}": {count: 3, relationships: [{to: .., role: spoke, peerRole: hub}]}
      007:`,
  });
  await op('apply', { file });
  for (const tags of [[], ['extra'], ['extra']]) await op('create_channel', { eci: '/', tags });
  expect((await op('query', { eci: 'unit2', rid: 'counter', name: 'config' })).result).toEqual({ number: 'no. 2' });
  expect((await op('describe_pico', { eci: 'Hub' })).relationships).toMatchObject(
    Array.from({ length: 3 }, () => ({ status: 'established', role: 'hub', peerRole: 'spoke' })),
  );

  const { manifest } = await op('export_manifest');
  expect(parse(manifest).picos.Hub.children).toMatchObject({ 'spoke{n}': { count: 3 }, '007': {} });
  expect((await op('plan', { manifest })).changes).toEqual([]);
  const copy = join(folder, 'copy', 'mesh.yaml');
  await op('export_manifest', { file: copy });
  await expect(op('export_manifest', { eci: 'Hub', file: copy })).rejects.toMatchObject({ code: 'file_exists' });
  const other = await startForOperations();
  await other.op('apply', { file: copy });
  expect(parse((await other.op('export_manifest')).manifest)).toEqual(parse(manifest));
});

test('mistakes are told with their line, and nothing changes', async () => {
  const { op } = await startForOperations();
  const { file, write } = project({
    'bad.krl': 'ruleset bad {\n  rule {',
    'user.krl': 'ruleset user { meta { use module absent } }',
  });
  const cases = [
    ['    ruleset: [a.krl]', 'has no key "ruleset". Did you mean "rulesets"?'],
    ['    rulesets: [missing.krl]', 'there is no such file'],
    ['    rulesets: [bad.krl]', 'There are errors in bad.krl'],
    ['    rulesets: [user.krl]', 'uses the module absent'],
    ['    rulesets: [{source: user.krl, confg: {}}]', 'Did you mean "config"?'],
    ['    rulesets: [{source: user.krl, config: {limit: 1,5}}]', '"5" has no value'],
    ['    rulesets: [“user.krl”]', 'curly quotes'],
    ['    template: frezer', 'There is no template "frezer"'],
    ['    count: many', '"count" must be a number, not text'],
    ['    relationships: [{to: /Nobody}]', 'leads to no pico'],
    ['    channels: {system: }', 'reserved'],
    ['    channels: {a: {eventPolicy: {allow: [{domain: a}]}}}', '"name" is required'],
    [
      `    {ceiling: ${NARROW}, channels: {a: {queryPolicy: {allow: [{rid: a, name: b}]}}}}`,
      'exceeds pico policy ceiling',
    ],
    ['\tcount: 2', 'Tabs are not allowed'],
    ['  Second:', 'must be unique'],
  ];
  for (const [line, words] of cases) {
    write({ 'mesh.yaml': `picos:\n  First:\n  Second:\n${line}\n` });
    await expect(op('apply', { file }), line).rejects.toMatchObject({
      code: 'invalid_manifest',
      body: { errors: [{ file: 'mesh.yaml', line: 4, message: expect.stringContaining(words!) }] },
    });
  }
  write({ 'mesh.yaml': 'templates: {a: {children: {b: {template: a}, c: {template: a}}}}\npicos: {A: {template: a}}' });
  await expect(op('apply', { file })).rejects.toThrow('Does a template hold itself?');
  expect((await op('list_picos')).total).toBe(1);
});

test('whichever write an apply is cut at, the next finishes it, and prune finds all that it made', async () => {
  const link = { to: '/Hub', role: 'spoke', peerRole: 'hub' };
  const spokes = { count: 2, rulesets: [counter()], channels: { in: {} }, relationships: [link] };
  const manifest = {
    root: { rulesets: [counter()], channels: { in: {} } },
    picos: { Hub: { children: { s: spokes } } },
  };
  let cuts = 0;
  for (let isCut = true; isCut; cuts++) {
    const data = new Map<string, string>();
    const disk = memoryBackend(data);
    let writesLeft = Number.POSITIVE_INFINITY;
    const write: typeof disk.write = (batch) =>
      writesLeft-- > 0 ? disk.write(batch) : Promise.reject(new Error('cut'));
    const { engine, op } = await startForOperations({ backend: { ...disk, write } });
    await engine.idle();
    writesLeft = cuts;
    isCut = await op('apply', { manifest }).then(
      () => false,
      () => true,
    );
    await engine.restart({ backend: memoryBackend(data), port: 0 });
    await op('apply', { manifest });
    const { picos, relationships } = await op('mesh_map');
    expect([picos.length, relationships.map((each: any) => each.status)]).toEqual([4, Array(4).fill('established')]);
    expect((await op('list_channels', { eci: 's2', tag: 'in' })).total).toBe(1);
    expect(brief((await op('plan', { manifest: 'picos:', prune: true })).changes), `cut at ${cuts}`).toEqual([
      'delete channel / in',
      'delete ruleset / counter',
      'delete pico /Hub',
    ]);
    await engine.stop();
  }
  expect(cuts).toBeGreaterThan(5);
}, 180_000);

test('more deletions than there is room for snapshots share one', async () => {
  const { op } = await startForOperations({ limits: { snapshots: 4 } });
  const manifest = (count: number) => ({ picos: { Hub: { children: { s: { count, rulesets: [counter()] } } } } });
  await op('apply', { manifest: manifest(6) });
  const select = { rid: 'counter' };
  const { results } = await op('uninstall_ruleset', { select, rid: 'counter' });
  await op('restore_snapshot', { id: results[0].result.snapshot, confirm: true });
  const { changes } = await op('apply', { manifest: manifest(1), prune: true });
  expect(changes).toHaveLength(5);
  await op('restore_snapshot', { id: changes[0].snapshot, confirm: true });
  expect(await op('list_rulesets', { select })).toMatchObject({ total: 6, failed: 0 });
});
