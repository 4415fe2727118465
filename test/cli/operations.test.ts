import { cpSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../src/package.ts';
import { startTestEngine, type TestEngine } from '../support/engine.ts';
import { Workspace } from './workspace.ts';

let space: Workspace;
let engine: TestEngine;
const save = (name: string, text: string | Buffer) => writeFileSync(join(space.folder, name), text);

beforeAll(async () => {
  space = new Workspace();
  engine = await startTestEngine({ home: space.home });
});

test('operations take bare words, flags in either spelling, paths and JSON', async () => {
  const { eci } = await space.json('create-pico', 'Freezer');
  const installed = await space.run(
    'install_ruleset',
    packagePath('examples/freezer/freezer.krl'),
    '--eci',
    'Freezer',
    '--config',
    '{"a": 1}',
  );
  expect(installed.stdout).toMatch(/^Installed example.freezer\nNew tools: freezer_reading/);
  expect((await engine.op('list_rulesets', { eci })).rulesets.at(-1).config).toEqual({ a: 1 });

  const [rehearsed, raised, channel] = await Promise.all([
    space.json(
      'raise_event',
      `--eci=${eci}`,
      '--domain',
      'freezer',
      '--name',
      'reading',
      '--attrs',
      '{"celsius": -1}',
      '--dryRun',
      'true',
    ),
    space.run('raise-event', '--eci', eci, 'freezer', 'reading', '{"celsius": -2}'),
    space.json(
      'create_channel',
      '--eci',
      eci,
      '--input',
      `@${packagePath('examples/freezer/agent-channel.json')}`,
      '--tags',
      'a,b',
    ),
  ]);
  expect(rehearsed.dryRun).toBe(true);
  expect(raised.stdout).toMatch(/^fired +example.freezer\/record$/m);
  expect(channel.channel).toMatchObject({ tags: ['a', 'b'], eventPolicy: { deny: [{ name: 'reset' }] } });
  expect((await space.run('eval_krl', '--eci', eci, 'example.freezer', 'ent:readings.length()')).stdout).toBe('1\n');
});

test('a failure exits 1 and says what to change, as JSON if asked', async () => {
  save('bad.krl', Buffer.from('\uFEFFruleset bad {\r\n  global { a = b }\r\n}', 'utf16le'));
  await engine.op('create_channel', { tags: ['open'] });
  const [missing, json, check, install, audit, help] = await Promise.all([
    space.run('query', 'some.rid', '--json'),
    space.run('raise_event', 'a', 'b', '{celsius: 1}'),
    space.run('validate_krl', 'bad.krl'),
    space.run('install_ruleset', 'bad.krl'),
    space.run('audit', '--fail'),
    space.run('raise_event', '--help'),
  ]);
  expect([missing.code, JSON.parse(missing.stdout)]).toMatchObject([
    1,
    { code: 'invalid_arguments', problems: [{ argument: 'name' }] },
  ]);
  expect(json).toMatchObject({ code: 1, stderr: expect.stringContaining('"attrs" is not valid JSON') });
  expect(check).toMatchObject({ code: 1, stdout: expect.stringContaining('global { a = b }') });
  expect(install).toMatchObject({ code: 1, stderr: expect.stringContaining('bad.krl:2:15') });
  expect(audit).toMatchObject({ code: 1, stdout: expect.stringContaining('wildcard') });
  expect(help).toMatchObject({ code: 0, stdout: expect.stringContaining('--dry-run') });
});

test('the environment can name the default pico, and an engine whose process is out of sight', async () => {
  const { eci } = await engine.op('create_pico', { name: 'usual' });
  const outside = new Workspace();
  Object.assign(outside.env, { PICO_ENGINE_BASE_URL: engine.running.localUrl, PICO_ENGINE_UI_ECI: eci });
  expect((await outside.json('describe_pico')).code).toBe('other_engine');
  cpSync(join(space.home, 'internal-token'), join(outside.home, 'internal-token'));
  expect((await outside.json('describe_pico')).name).toBe('usual');
});

test("a pico's name cannot steer the terminal", async () => {
  await engine.op('create_pico', { name: 'red\u001b[31m' });
  expect((await space.run('list_picos')).stdout).toContain('red\uFFFD[31m');
});

test("a line break in a pico's name or in logged text cannot forge a line", async () => {
  const pico = await engine.root.child(
    'one\nFORGED',
    'ruleset noisy { rule r { select when a b always { log info event:attrs{"say"} } } }',
  );
  await pico.event('a:b', { say: 'two\nFORGED' });
  for (const args of [['list_picos'], ['tail_events', pico.eci], ['describe_pico', pico.eci]]) {
    const { stdout } = await space.run(...args);
    expect(stdout).toContain('FORGED');
    expect(stdout).not.toMatch(/^FORGED/m);
  }
});

test('dev installs modules before their users, again on each save, and reports a broken save', async () => {
  const { eci } = await engine.op('create_pico', { name: 'bench' });
  const lamp = (watts: string) =>
    `ruleset lamp { meta { use module units shares watts } global { watts = function() { ${watts} } } }`;
  const watts = async () => (await engine.op('query', { eci, rid: 'lamp', name: 'watts' })).result;
  save('lamp.krl', lamp('units:kilo(1)'));
  save('units.krl', 'ruleset units { meta { provides kilo } global { kilo = function(n) { n * 1000 } } }');
  const dev = space.spawn('dev', 'lamp.krl', 'units.krl', '--eci', 'bench');
  expect(await dev.until(/Watching/)).toMatch(/^Installed units\nInstalled lamp\n/);

  save('lamp.krl', lamp('sixty'));
  expect(await dev.until(/Not installed/)).toContain('sixty');
  expect(await watts()).toBe(1000);

  save('lamp.tmp', lamp('units:kilo(2)'));
  renameSync(join(space.folder, 'lamp.tmp'), join(space.folder, 'lamp.krl'));
  await dev.until(/Installed lamp/);
  expect(await watts()).toBe(2000);
  expect(await dev.end('SIGINT')).toBe(0);
});

test('init adds to a project without replacing anything, and a second run changes nothing', async () => {
  const project = new Workspace();
  const path = (name: string) => join(project.folder, name);
  writeFileSync(path('AGENTS.md'), '# Ours\n');
  writeFileSync(path('.mcp.json'), '{ "mcpServers": ');
  expect((await project.json('init')).code).toBe('invalid_mcp_config');
  expect(readFileSync(path('AGENTS.md'), 'utf8')).toBe('# Ours\n');

  writeFileSync(path('.mcp.json'), '{"mcpServers": {"other": {"command": "x"}}}');
  const actions = async () => (await project.json('init')).files.map((file: any) => file.action);
  expect(await actions()).toEqual(['created', 'extended', 'created', 'extended', 'created', 'created', 'created']);
  expect(readFileSync(path('AGENTS.md'), 'utf8')).toMatch(/^# Ours\n\n# Writing picos/);
  expect(Object.keys(JSON.parse(readFileSync(path('.mcp.json'), 'utf8')).mcpServers)).toEqual(['other', 'picomesh']);
  expect(new Set(await actions())).toEqual(new Set(['kept']));
});
