import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../src/package.ts';
import { tempFolder } from '../support/cleanup.ts';
import { FREEZER, startForOperations } from './support.ts';

let { op, picoWith } = {} as Awaited<ReturnType<typeof startForOperations>>;
beforeAll(async () => void ({ op, picoWith } = await startForOperations()));

const rid = 'example.freezer';

test('validate_krl gives each error with its place, a frame and a hint', async () => {
  const source = 'ruleset a {\n  global { total = 1 b = totl }\n}';
  const { ok, errors } = await op('validate_krl', { source, filename: 'a.krl' });
  expect(ok).toBe(false);
  expect(errors).toMatchObject([
    { code: 'undefined_name', line: 2, file: 'a.krl', hint: expect.stringContaining('total') },
  ]);
  expect(errors[0].frame).toContain('b = totl');
});

const guide = readFileSync(packagePath('docs/agent-guide.md'), 'utf8');
const PLANT = /```krl\n(.*?)```/s.exec(guide)![1]!;

test.each([
  ['the freezer', FREEZER],
  ['the starter', readFileSync(packagePath('examples/starter/hello.krl'), 'utf8')],
  ["the agent guide's ruleset", PLANT],
])('%s has no errors and no warnings', async (_, source) => {
  expect(await op('validate_krl', { source })).toMatchObject({ ok: true, errors: [], warnings: [] });
});

test("the agent guide's ruleset and timer rule do what it says", async () => {
  const source = PLANT.replace(/\}\s*$/, `${/```\n(rule start.*?)```/s.exec(guide)![1]}}`);
  const eci = await picoWith(source);
  await op('install_ruleset', { eci, source });
  expect((await op('list_timers', { eci })).timers).toMatchObject([
    { rid: 'home.plant', record: { timespec: '0 * * * *' } },
  ]);
  const dry = () => op('raise_event', { eci, domain: 'plant', name: 'moisture', attrs: { percent: 5 } });
  expect((await dry()).directives).toMatchObject([{ name: 'water_me', options: { text: 'The soil is at 5%' } }]);
  expect((await dry()).directives).toEqual([]);
});

test('an install gives its warnings and the tools that came and went', async () => {
  const { eci } = await op('create_pico');
  const first = await op('install_ruleset', { eci, source: FREEZER, config: { unit: 'C' } });
  expect(first).toMatchObject({ rid, warnings: [], tools: { removed: [] } });
  expect(first.tools.added).toEqual(expect.arrayContaining(['freezer_reading', 'example_freezer_alarm']));
  expect((await op('list_rulesets', { eci })).rulesets.at(-1)).toMatchObject({
    rid,
    config: { unit: 'C' },
    annotated: true,
    bundled: false,
  });

  const edited = FREEZER.replace('freezer acknowledge', 'freezer silence').replace('@destructive', '@destrutive');
  const second = await op('install_ruleset', { eci, source: edited });
  expect(second.tools).toEqual({ added: ['freezer_silence'], removed: ['freezer_acknowledge'] });
  expect(second.warnings).toMatchObject([{ frame: expect.stringContaining('@destrutive') }]);

  expect((await op('uninstall_ruleset', { eci, rid })).tools.removed).toContain('freezer_reading');
  await expect(op('uninstall_ruleset', { eci, rid })).rejects.toMatchObject({ code: 'unknown_ruleset' });
  await expect(op('install_ruleset', { eci })).rejects.toThrow('"url" or "source" is required');
});

test('a broken install or flush says where, and leaves the old version running', async () => {
  const file = join(tempFolder(), 'lamp.krl');
  const url = pathToFileURL(file).href;
  const save = (value: string) =>
    writeFileSync(file, `ruleset lamp {\n  meta { shares watts }\n  global { watts = ${value} }\n}`);
  const { eci } = await op('create_pico');
  const watts = async () => (await op('query', { eci, rid: 'lamp', name: 'watts' })).result;
  save('40');
  await op('install_ruleset', { eci, url });

  save('sixty');
  for (const name of ['install_ruleset', 'flush_ruleset'])
    await expect(op(name, { eci, url })).rejects.toMatchObject({
      message: expect.stringContaining('lamp.krl:3'),
      body: { errors: [{ line: 3 }] },
    });
  const request = { eci, domain: 'wrangler', name: 'install_ruleset_request', attrs: { url } };
  await expect(op('raise_event', request)).rejects.toMatchObject({
    code: 'install_failed',
    body: { errors: [{ line: 3 }] },
  });
  expect(await watts()).toBe(40);

  save('60');
  const unused = join(tempFolder(), 'unused.krl');
  writeFileSync(unused, 'ruleset lamp {}');
  expect((await op('flush_ruleset', { url: pathToFileURL(unused).href })).picos).toBe(0);
  expect(await op('flush_ruleset', { eci, url })).toMatchObject({ rid: 'lamp', url, picos: 1 });
  expect(await watts()).toBe(60);
});

test("a ruleset's source, schema and documentation can be read back", async () => {
  const eci = await picoWith(FREEZER);
  expect(await op('get_ruleset', { eci, rid })).toMatchObject({ source: FREEZER, schema: { rid } });
  expect((await op('ruleset_schema', { eci, rid })).result.queries).toHaveLength(4);
  expect(await op('ruleset_schema', { eci, rid: 'absent' })).toEqual({ result: null });
  expect((await op('pico_schema', { eci })).events).toContainEqual(
    expect.objectContaining({ domain: 'freezer', name: 'reset' }),
  );
  expect((await op('pico_schema', { eci, format: 'jsonschema' })).tools).toContainEqual(
    expect.objectContaining({ name: 'freezer_reset' }),
  );
  expect((await op('ruleset_docs', { eci, rid })).result).toContain('## Operations');
  expect((await op('ruleset_docs', { eci, rid, format: 'html' })).result).toContain('<table');
  expect((await op('list_channels', { eci })).rulesets.at(-1)).toMatchObject({ rid, meta: { krl: FREEZER } });
});

test('a bundled ruleset installs from the URL that is listed for it', async () => {
  const { eci } = await op('create_pico');
  const { rulesets } = await op('list_bundled_rulesets');
  const { url } = rulesets.find((ruleset: any) => ruleset.rid === 'io.picolabs.pds');
  expect((await op('install_ruleset', { eci, url })).rid).toBe('io.picolabs.pds');
});

test('the manual is read by page name, and nothing outside it is', async () => {
  expect((await op('read_docs')).result.split('\n')).toContain('reference/operations');
  expect((await op('read_docs', { page: 'agent-guide' })).result).toBe(guide);
  await expect(op('read_docs', { page: '../README' })).rejects.toMatchObject({ code: 'unknown_page' });
});
