import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/package.ts';
import { Workspace } from '../cli/workspace.ts';
import { startForOperations } from '../ops/support.ts';
import { counter, project } from './support.ts';

const TICKER = counter(
  '1',
  `rule start { select when tick start always { schedule counter event "add" repeat "0 * * * *" attributes {"by": 1} } }
  rule later { select when tick later always { schedule tick event "oops" at time:add(time:now(), {"minutes": 1}) } }
  rule oops { select when tick oops pre { x = (1)() } }
  rule page { select when tick page http:post("https://pager.example/", retry = true) }
  rule ask { select when tick ask
    send_directive("weather", http:get("https://weather.example/now", parseJSON = true){"content"}) }`,
);
const FILES = { 'counter.krl': TICKER, 'mesh.yaml': 'picos: {A: {rulesets: [counter.krl]}}' };

test("engine test runs the cold chain's scenarios, which cover it", async () => {
  const space = new Workspace();
  const junit = join(space.folder, 'report.xml');
  const report = await space.json(
    'test',
    packagePath('examples/cold-chain'),
    '--min-coverage',
    '100',
    '--junit',
    junit,
  );
  expect(report).toMatchObject({ ok: true, failed: 0 });
  expect(report.scenarios.length).toBeGreaterThanOrEqual(2);
  expect(readFileSync(junit, 'utf8')).toContain('<testcase classname="scenarios" name="alarms roll up');
});

test('a run below the floor fails, and one without tests says so and fails on request', async () => {
  const space = new Workspace();
  const { folder, write } = project(FILES);
  expect(await space.run('test', folder)).toMatchObject({ code: 0, stdout: expect.stringContaining('No tests') });
  expect((await space.run('test', folder, '--require-tests')).code).toBe(1);
  write({ 'a.scenario.yaml': 'mesh: mesh.yaml\nsteps: [{send: {pico: A, event: "tick:start"}}]' });
  expect(await space.run('test', folder, '--min-coverage', '50')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Coverage is 16.6%, below the floor of 50%'),
  });
});

async function run(text: string) {
  const { op } = await startForOperations();
  const { folder } = project({ ...FILES, 'a.scenario.yaml': `mesh: mesh.yaml\n${text}` });
  const { scenarios } = await op('run_scenario', { file: join(folder, 'a.scenario.yaml') });
  expect((await op('list_picos')).total).toBe(1);
  return scenarios[0];
}

test('the clock is simulated, and outside calls get canned answers', async () => {
  const result = await run(`start: 2027-03-01T10:30:00Z
answers: [{url: "https://weather.example/", result: {content: {sky: clear}}}]
steps:
  - send: {pico: A, event: "tick:start"}
  - advance: 1d 45m
  - expect: {pico: A, rid: counter, that: 'total() == 25 && time:now() == "2027-03-02T11:15:00.000Z"'}
  - send: {pico: A, event: "tick:ask"}
  - expect: {that: 'directives[0]{["options", "sky"]} == "clear"'}
  - answers: [{call: "http:get", result: {content: {sky: grey}}}]
  - send: {pico: A, event: "tick:ask"}
  - expect: {that: 'directives[0]{["options", "sky"]} == "grey" && outsideCalls.length() == 2'}`);
  expect(result).toEqual({ name: 'a', file: expect.any(String), status: 'passed', steps: 8, coverage: 50 });
});

test('a request with retry needs no answer, and the report says that it had none', async () => {
  const result = await run(`steps:
  - send: {pico: A, event: "tick:page"}
  - expect: {that: "outsideCalls.length() == 1"}`);
  expect(result).toMatchObject({ status: 'passed', assumed: ['http:post to https://pager.example/'] });
});

test.each([
  ['  - expect: {pico: A, rid: counter, that: "total() == 1"}', 'Expected total() == 1, but total() is 0.'],
  ['  - advance: 2m', 'tick:oops failed on /A: '],
  ['  - send: {pico: A, event: "tick:ask"}', 'It calls outside (http:get to https://weather.example/now)'],
  ['  - send: {pico: /B, event: "a:b"}', 'No pico has the path "/B"'],
  ['  - send: {pico: A, event: "a:b", fails: denied}', 'but it succeeded'],
  ['  - advance: 10', 'must be a time with its unit'],
  ['  - advance: 1M', 'must be a time with its unit'],
  ['  - expcet: {that: "true"}', 'Did you mean "expect"?'],
  ['coverage: 90', 'its floor is 90%'],
])('a scenario fails at the line of %s', async (line, words) => {
  const result = await run(`steps:\n  - send: {pico: A, event: "tick:later"}\n${line}`);
  expect(result).toMatchObject({ status: 'failed', line: 4, message: expect.stringContaining(words) });
});
