import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { callTool } from '../../src/mcp/dev/calls.ts';
import { OperationClient } from '../../src/ops/client/index.ts';
import { sha256 } from '../../src/engine/ids.ts';
import { canonicalJson } from '../../src/large-json/write.ts';
import { NOTHING } from '../ops/support.ts';
import { tempFolder } from '../support/cleanup.ts';
import { FakeClock, TestPico } from '../support/engine.ts';
import { COUNTER, dump, type Live, startLive, stranger, TEMPERATURE } from './support.ts';

let from: Live;
let to: Live;
let sample: any;

async function exported() {
  const pico = await from.engine.pico(COUNTER);
  const child = await pico.child('child', COUNTER);
  for (const name of ['add', 'later', 'left']) await child.event(`counter:${name}`);
  return { pico, child, archive: (await from.op('export_pico', { eci: pico.eci })).archive };
}

beforeAll(async () => {
  [from, to] = [await startLive({ clock: new FakeClock() }), await startLive({ clock: new FakeClock() })];
  sample = (await exported()).archive;
});

test('a subtree moves with its ECIs, state, timers and half-matched events', async () => {
  const { pico, child, archive } = await exported();
  expect(await to.op('import_pico', { archive })).toMatchObject({ eci: pico.uiEci, name: 'test', picos: 2 });
  const moved = new TestPico(to.engine, child.id, child.eci);
  await moved.event('counter:right');
  await to.engine.advance(6 * 60_000);
  expect([await moved.query('counter', 'total'), await moved.query('counter', 'both')]).toEqual([2, 1]);
  await expect(to.op('import_pico', { archive })).rejects.toThrow(`The pico "test" (${pico.id}) already exists`);
});

test('a root can be imported, as a child', async () => {
  const { op } = await startLive();
  await op('create_pico', { name: 'below' });
  const { eci } = await to.op('import_pico', { archive: (await op('export_pico')).archive });
  expect((await to.op('query', { eci, rid: 'io.picolabs.wrangler', name: 'children' })).result).toMatchObject([
    { name: 'below' },
  ]);
  expect((await to.op('delete_pico', { eci })).deleted).toBe(2);
});

test('a clash in the last pico, or a channel wider than the ceiling, leaves nothing behind', async () => {
  const { pico, child, archive } = await exported();
  const policyCeiling = { eventPolicy: { allow: [{ domain: 'counter', name: '*' }], deny: [] }, queryPolicy: NOTHING };
  const { eci } = await to.op('create_pico', { name: 'fenced', policyCeiling });
  await to.engine.root.channel({ id: child.eci });
  const before = await dump(to.engine);
  await expect(to.op('import_pico', { archive })).rejects.toThrow(
    `The ECI ${child.eci} of the pico "child" is already in use`,
  );
  await expect(to.op('import_pico', { archive, eci })).rejects.toThrow(
    `The channel ${pico.eci} of "test" cannot be made`,
  );
  expect(await dump(to.engine)).toEqual(before);

  const plain = await from.op('export_pico', { eci: await from.picoWith(COUNTER) });
  const inside = await to.op('import_pico', { archive: plain, eci });
  await expect(to.op('create_channel', { eci: inside.eci, tags: ['wide'] })).rejects.toMatchObject({
    code: 'exceeds_ceiling',
  });
});

const counterOf = (archive: any) => archive.picos[1].rulesets.at(-1);

test.each<[string, (archive: any) => unknown, string]>([
  ['an altered value', (archive) => (counterOf(archive).entities.total = 99), 'checksum'],
  ['a later version', (archive) => (archive.version = 2), 'version 2'],
  ['another format', (archive) => delete archive.format, '"format"'],
])('%s is refused', async (_, damage, words) => {
  const archive = structuredClone(sample);
  damage(archive);
  await expect(to.op('import_pico', { archive })).rejects.toThrow(words);
});

test.each<[string, (archive: any) => unknown, string]>([
  ['a pico id with a slash', (archive) => (archive.picos[1].id = 'aaaaaaaaaaaaaaaa/e'), '/picos/1/id'],
  ['an ECI with a slash', (archive) => (archive.picos[1].channels[3].id += '/x'), '/picos/1/channels/3/id'],
  ['a rid with a slash', (archive) => (counterOf(archive).rid = 'a/b'), '/rid'],
  ['a variable with a slash', (archive) => (counterOf(archive).entities['a/b'] = 1), '(a/b)'],
  ['a timer id with a slash', (archive) => (counterOf(archive).timers[0].id += '/x'), '/timers/0/id'],
  ['an unknown kind of channel', (archive) => (archive.picos[1].channels[3].kind = 'owner'), '/kind'],
  ['altered source', (archive) => (archive.sources[counterOf(archive).hash] += ' '), 'source of counter'],
  ['source that claims to be bundled', (archive) => (counterOf(archive).url = 'bundled:counter'), 'URL of counter'],
  ['a pico without its parent', (archive) => archive.picos.reverse(), 'no parent before it'],
  ['no pico', (archive) => (archive.picos = []), 'no pico'],
])('%s is refused even with a right checksum', async (_, damage, words) => {
  const image = structuredClone(sample);
  damage(image);
  const before = await dump(to.engine);
  const content = { ...image, checksum: undefined };
  const archive = { ...content, checksum: sha256(canonicalJson(content)) };
  await expect(to.op('import_pico', { archive })).rejects.toMatchObject({
    code: 'archive_damaged',
    message: expect.stringContaining(words),
  });
  expect(await dump(to.engine)).toEqual(before);
});

test('a large archive passes the request limit, and reaches an MCP client as a file', async () => {
  const small = await startLive({ limits: { bodyBytes: 10_000 } });
  const pico = await from.engine.pico(COUNTER);
  await pico.event('counter:add', { by: 'é'.repeat(200_000) });
  const client = new OperationClient(async () => ({
    url: from.engine.running.localUrl,
    token: from.engine.internalToken,
  }));
  const { structuredContent } = await callTool({ client, home: tempFolder(), resultSize: 40_000 }, 'export_pico', {
    eci: pico.eci,
  });
  const { file } = structuredContent as { file: string };
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await small.op('import_pico', { archive: JSON.parse(readFileSync(file, 'utf8')) });
  await to.op('import_pico', { file });
  for (const { op } of [small, to])
    expect((await op('query', { eci: pico.eci, rid: 'counter', name: 'total' })).result).toHaveLength(200_001);

  await expect(from.op('export_pico', { eci: pico.eci, file })).rejects.toMatchObject({ code: 'file_exists' });
  writeFileSync(file, readFileSync(file).subarray(0, 5_000));
  await expect(to.op('import_pico', { file })).rejects.toThrow('cut short');
});

test('export_rulesets writes live source to where it came from, and keeps edits that were never installed', async () => {
  const folder = tempFolder();
  const file = join(folder, 'my counter.krl');
  writeFileSync(file, COUNTER);
  const eci = await from.picoWith(TEMPERATURE);
  await from.op('install_ruleset', { eci, url: pathToFileURL(file).href });
  const rename = { eci, kind: 'rule', rid: 'counter', from: 'pair', to: 'couple' };
  await from.op('rename', { ...rename, hash: (await from.op('rename', rename)).hash });
  expect((await from.op('export_rulesets', { eci, folder })).files).toMatchObject([
    { file: join(folder, 'lib.temperature.krl'), status: 'written' },
    { file, status: 'written' },
  ]);
  expect(readFileSync(file, 'utf8')).toBe(COUNTER.replace('pair', 'couple'));

  writeFileSync(file, '// a draft');
  await expect(from.op('export_rulesets', { eci, folder })).rejects.toThrow('never installed');
  const { files } = await from.op('export_rulesets', { eci, folder, overwrite: true });
  expect(files.map(({ status }: any) => status)).toEqual(['unchanged', 'written']);
});

test('only the operator may name a file', async () => {
  const asStranger = await stranger(from.engine);
  const file = join(tempFolder(), 'a.json');
  for (const [name, input] of Object.entries({
    export_pico: { file },
    import_pico: { file },
    export_rulesets: { folder: file },
  }))
    await expect(asStranger(name, input)).rejects.toMatchObject({ code: 'operator_only' });
  await asStranger('install_ruleset', { source: COUNTER });
  expect((await asStranger('export_rulesets')).files).toMatchObject([{ file: 'counter.krl', source: COUNTER }]);
});

// Never edit that file: it is what the release wrote.
test('an archive of the first release opens whole', async () => {
  const { op, engine } = await startLive({ clock: new FakeClock('2099-12-31T23:59:00Z') });
  const file = fileURLToPath(new URL('cases/archive-1.json', import.meta.url));
  const { eci, picos } = await op('import_pico', { file });
  await op('raise_event', { eci, domain: 'keep', name: 'second' });
  await engine.advance(120_000);
  const ask = async (rid: string, name: string) => (await op('query', { eci, rid, name })).result;
  expect(picos).toBe(2);
  expect(await ask('keeper', 'state')).toEqual({
    entries: 300,
    last: 'k1',
    heard: ['paired', 'due'],
    config: { unit: 'C' },
  });
  expect(await ask('io.picolabs.subscription', 'established')).toMatchObject([{ Id: 'pair' }]);
});
