import { spawnSync } from 'node:child_process';
import { lstatSync, readFileSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { krlCheck } from '../../src/cli/krl/check.ts';
import { packagePath } from '../../src/package.ts';
import { folderWith, LAMP, run } from './support.ts';

const BROKEN = 'ruleset broken {\n  global { a = lenght }\n}';
const WARNED = 'ruleset warned { global { a = time:nwo() } }';
const BARE =
  'ruleset bare {\r\n\tmeta { name "é" }\r\n\trule r { select when door open pre { who = event:attrs{"who"} } }\r\n}';

const check = (args: string[], input?: string) => run(krlCheck, args, input);

test('the built command is silent on the bundled rulesets, and exits 1 on an error or a bad option', () => {
  const command = (args: string[], input = '') =>
    spawnSync(process.execPath, [packagePath('dist/bin/krl-check.js'), ...args], { input, encoding: 'utf8' });
  expect(command([packagePath('rulesets'), packagePath('examples')])).toMatchObject({
    status: 0,
    stdout: '',
    stderr: '',
  });
  expect(command([], BROKEN)).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(/^error: Undefined name `lenght` at 2:15\n/),
  });
  expect(command(['--fromat=json'])).toMatchObject({
    status: 1,
    stderr: 'krl-check: There is no option --fromat. Did you mean `--format`?\n',
  });
});

test("one file's JSON has pico-engine's shape", async () => {
  const good = JSON.parse((await check(['--schema'], LAMP)).stdout);
  expect(good).toEqual({
    ok: true,
    rid: 'lamp',
    rulesetSchema: expect.objectContaining({ rid: 'lamp' }),
    errors: [],
    warnings: [],
  });
  const bad = JSON.parse((await check(['--json'], BROKEN)).stdout);
  expect(bad).toMatchObject({
    ok: false,
    rid: null,
    rulesetSchema: null,
    errors: [{ severity: 'error', line: 2, column: 15, code: 'undefined_name', file: '<stdin>' }],
  });
});

test('folders and globs find each ruleset once, and a missing file does not stop the rest', async () => {
  const path = folderWith({
    'a.krl': LAMP,
    'deep/b.krl': BROKEN,
    'notes.txt': '?',
    'node_modules/c.krl': '?',
    '.git/d.krl': '?',
  });
  const files = async (...args: string[]) =>
    JSON.parse((await check(['--json', ...args])).stdout).files.map((each: any) => [each.file, each.errors[0]?.code]);
  const both = [
    [path('a.krl'), undefined],
    [path('deep/b.krl'), 'undefined_name'],
  ];
  expect(await files(path(), path('a.krl'))).toEqual(both);
  expect(await files(path('**/*'))).toEqual(both);
  expect(await files(path('gone.krl'), path())).toEqual([[path('gone.krl'), 'unreadable_file'], ...both]);
  await expect(check([path('*.kr')])).rejects.toThrow(/no \.krl file/);
});

test('warnings fail the run only past --max-warnings', async () => {
  expect((await check([], WARNED)).status).toBe(0);
  expect((await check(['--max-warnings', '1'], WARNED)).status).toBe(0);
  expect(await check(['--max-warnings', '0'], WARNED)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Too many warnings'),
  });
  await expect(check(['--max-warnings', 'few'], WARNED)).rejects.toThrow(/whole number/);
});

test('SARIF doubles the braces in a message', async () => {
  const path = folderWith({ 'open.krl': 'ruleset open { global { x = 1 ' });
  const [{ results }] = JSON.parse((await check(['-f', 'sarif', path()])).stdout).runs;
  expect(results[0].message.text).toContain('`}}`');
  expect(results[0].message.text.replace(/\{\{|\}\}/g, '')).not.toMatch(/[{}]/);
});

test('SARIF and GitHub count columns from 1', async () => {
  const path = folderWith({ 'a, b.krl': BROKEN });
  const [{ tool, results }] = JSON.parse((await check(['-f', 'sarif', path()])).stdout).runs;
  expect(tool.driver.rules[results[0].ruleIndex].id).toBe('undefined_name');
  expect(results[0].locations[0].physicalLocation).toEqual({
    artifactLocation: { uri: expect.stringMatching(/^file:.*a,%20b\.krl$/) },
    region: { startLine: 2, startColumn: 16, endLine: 2, endColumn: 22 },
  });
  expect((await check(['-f', 'github', path()])).stdout).toBe(
    `::error file=${path('a%2C b.krl')},line=2,col=16,endLine=2,endColumn=21,title=undefined_name::Undefined name \`lenght\`. Did you mean \`length\`?\n`,
  );
});

test.each([
  ['utf8', ''],
  ['utf8', '\uFEFF'],
  ['utf16le', '\uFEFF'],
  ['latin1', ''],
] as const)('--fix keeps a file in %s %j, and has nothing to do the second time', async (encoding, mark) => {
  const path = folderWith({ 'real.txt': Buffer.from(mark + BARE, encoding) });
  symlinkSync(path('real.txt'), path('bare.krl'));
  expect(await check(['--fix', '--max-warnings', '0', path('bare.krl')])).toMatchObject({ status: 0 });
  const fixed = readFileSync(path('real.txt'), encoding);
  expect(fixed).toContain('\r\n\t * @attr who Any optional\r\n');
  expect(fixed.replace(/\/\*\*[^]*\*\/\r\n\t/, '')).toBe(mark + BARE);
  expect(lstatSync(path('bare.krl')).isSymbolicLink()).toBe(true);
  expect(await check(['--fix', path('bare.krl')])).toEqual({ status: 0, stdout: '', stderr: '' });
});

test('--fix leaves alone a file with damaged bytes or a syntax error', async () => {
  const files = {
    'damaged.krl': Buffer.concat([Buffer.from(`${BARE} // `), Buffer.of(0xff)]),
    'open.krl': Buffer.from(BARE.slice(0, -1)),
  };
  const path = folderWith(files);
  expect(await check(['--fix', path()])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('unwritable_file'),
  });
  for (const [name, bytes] of Object.entries(files)) expect(readFileSync(path(name))).toEqual(bytes);
});

test('--fix prints standard input back with its annotations', async () => {
  expect((await check(['--fix'], BARE)).stdout).toContain('@attr who');
});
