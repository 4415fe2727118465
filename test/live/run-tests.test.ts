import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../src/package.ts';
import { Workspace } from '../cli/workspace.ts';
import { tempFolder } from '../support/cleanup.ts';
import { startMockServer } from '../support/mock-server.ts';
import { dump, type Live, startLive, stranger, TEMPERATURE } from './support.ts';

const LAMP = `ruleset lamp {
  meta { shares label, level provides half }
  global {
    /** @example "dark at first" {}
     * @expect result == 0 */
    level = function() { ent:level.defaultsTo(0) }
    /** @returns String
     * @example "wrong type" {} */
    label = function() { level() > 5 => "bright" | 0 }
    /** @example "provided" { "n": 8 }
     * @expect result == 4 */
    half = function(n) { n / 2 }
  }
  /** @example "up" { "by": 7 }
   * @expect fired && level() == 7 && directives[0]{"name"} == "set" && label() == "bright"
   * @example "adds up" { "by": 1 }
   * @expect fired && level() == 1
   * @example "later" { "by": "<amount>" }
   * @expect false */
  rule turn {
    select when lamp turn where event:attr("mode") == "step"
    if event:attr("by") > 0 then send_directive("set")
    fired { ent:level := level() + event:attr("by") }
  }
  /** @example "fault" {} */
  rule burn { select when lamp burn pre { x = ent:nothing() } }
  /** @example "sequence" {} */
  rule blink { select when lamp on before lamp off }
}`;

const FORECAST = `ruleset app.forecast {
  meta { use module lib.temperature alias t shares warm }
  global {
    /** @example "configured" {}
     * @expect result == 50 */
    warm = function() { t:convert(meta:rulesetConfig{"celsius"}) }
  }
}`;

const rule = (example: string, body: string) =>
  `ruleset one {\n/** @example "it" ${example}\n*/\nrule it { select when a b ${body} }\nrule next { select when a c pre { x = ent:nothing() } } }`;

let live: Live;
beforeAll(async () => {
  live = await startLive();
});

const firstTest = async (input: object) => (await live.op('run_tests', input)).rulesets[0].tests[0];

test('examples run in source order on one pico, and only they count for coverage', async () => {
  const before = await dump(live.engine);
  const report = await live.op('run_tests', { source: LAMP, junit: true });
  expect(report).toMatchObject({ ok: false, passed: 3, failed: 3, skipped: 2 });
  const [{ tests, coverage }] = report.rulesets;
  expect(tests.map(({ name, status, message }: any) => [name, status, message])).toEqual([
    ['dark at first', 'passed', undefined],
    ['wrong type', 'failed', 'It declares @returns String, but gave the Number 0.'],
    ['provided', 'passed', undefined],
    ['up', 'passed', undefined],
    ['adds up', 'failed', 'Expected fired && level() == 1, but level() is 8.'],
    ['later', 'skipped', 'It has the placeholder "<amount>".'],
    ['fault', 'failed', expect.stringContaining('rule burn, line 26')],
    ['sequence', 'skipped', 'No single named event selects this rule.'],
  ]);
  expect(coverage.rules).toMatchObject({ covered: 1, total: 3, missed: [{ label: 'burn' }, { label: 'blink' }] });
  expect(coverage.branches.missed[0]).toEqual({ line: 9, label: '`level() > 5` is true' });
  expect(report.junit).toContain('<testsuites tests="8" failures="3" errors="0" skipped="2">');
  expect(report.junit).toContain('<skipped message="It has the placeholder &#34;&#60;amount&#62;&#34;."/>');
  expect(await dump(live.engine)).toEqual(before);
});

test("an installed ruleset is tested with the pico's modules and its config", async () => {
  const eci = await live.picoWith(TEMPERATURE);
  await live.op('install_ruleset', { eci, source: FORECAST, config: { celsius: 10 } });
  expect(await live.op('run_tests', { eci })).toMatchObject({ ok: true, passed: 2 });
  expect(await live.op('run_tests', { eci, rid: 'app.forecast', config: { celsius: 0 } })).toMatchObject({ failed: 1 });
  expect((await live.op('run_tests', { source: FORECAST })).rulesets[0].error).toContain(
    'uses the module lib.temperature',
  );
});

test('a bad annotation, and a fault in an event that the example sent, are failures', async () => {
  expect(await live.op('run_tests', { source: rule('{oops}', '') })).toMatchObject({ ok: false, failed: 1 });
  const source = rule('{}', 'event:send({"eci": meta:eci, "domain": "a", "name": "c"})');
  expect(await firstTest({ source })).toMatchObject({
    status: 'failed',
    message: expect.stringContaining('a:c, which it set off'),
  });
});

test('nothing calls outside: the example is skipped, or given its answer', async () => {
  const server = await startMockServer();
  const source = rule(
    '{}\n* @expect ent:got == "sun"',
    `http:get("${server.url}/now") setting(r) always { ent:got := r{"content"} }`,
  );
  expect(await firstTest({ url: server.serve('/one.krl', source) })).toMatchObject({ status: 'skipped' });
  expect(await firstTest({ source, answers: [{ call: 'http:get', result: { content: 'sun' } }] })).toMatchObject({
    status: 'passed',
  });
  expect(server.requests.map(({ path }) => path)).toEqual(['/one.krl']);
});

test("neither a URL nor an example reads the operator's files for another account", async () => {
  const file = join(tempFolder(), 'private.txt');
  writeFileSync(file, 'not for them');
  const url = pathToFileURL(file).href;
  const asStranger = await stranger(live.engine);
  await expect(asStranger('run_tests', { url })).rejects.toMatchObject({ code: 'file_not_allowed' });
  const report = await asStranger('run_tests', {
    source: rule(JSON.stringify({ url }), 'ctx:install(event:attr("url"))'),
  });
  expect(report.rulesets[0].tests[0].message).toContain('outside the folders');
});

test('the bundled rulesets and the examples pass `engine test`', async () => {
  const space = new Workspace();
  const folders = ['rulesets', 'examples'].map((folder) => packagePath(folder));
  const report = await space.json('test', ...folders);
  expect(
    report.rulesets.filter(({ error, tests }: any) => error || tests.some(({ status }: any) => status === 'failed')),
  ).toEqual([]);
  expect(report.passed).toBeGreaterThan(30);
  expect(space.pid()).toBeUndefined();
});

test('`engine test` finds a module beside the file, writes JUnit and exits 1 on a failure', async () => {
  const space = new Workspace();
  mkdirSync(join(space.folder, 'krl'));
  writeFileSync(join(space.folder, 'krl/z.krl'), `\uFEFF${TEMPERATURE.replaceAll('\n', '\r\n')}`);
  writeFileSync(join(space.folder, 'krl/forecast.krl'), FORECAST);
  const good = await space.run('test', 'krl/forecast.krl', '--ruleset-config', '{"celsius": 10}');
  expect([good.code, good.stdout]).toEqual([0, expect.stringContaining('1 passed, 0 failed, 0 skipped')]);
  const bad = await space.run(
    'test',
    'krl',
    'missing.krl',
    '--ruleset-config',
    '{"celsius": 0}',
    '--junit',
    'out/junit.xml',
  );
  expect([bad.code, bad.stdout]).toEqual([1, expect.stringMatching(/but result is 32[^]*Cannot read missing.krl/)]);
  expect(readFileSync(join(space.folder, 'out/junit.xml'), 'utf8')).toContain('<testsuites tests="3" failures="2"');
});

test('the test-first example prints its transcript', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [packagePath('examples/test-first/replay.mjs')]);
  expect(stdout).toBe(readFileSync(packagePath('examples/test-first/transcript.md'), 'utf8'));
});
