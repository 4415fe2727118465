import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeEach, expect, test, vi } from 'vitest';
import { LARGE_SOURCES } from '../../bench/large-sources.ts';
import { lex } from '../../src/krl/syntax/lex.ts';
import { packagePath } from '../../src/package.ts';
import { channelToolbox } from '../../src/tools/index.ts';
import { tempFolder } from '../support/cleanup.ts';
import { startTestEngine } from '../support/engine.ts';

// All that reads KRL starts at the lexer. A worker thread has modules of its own, so the spy sees only this thread.
vi.mock('../../src/krl/syntax/lex.ts', { spy: true });
const readHere = () => vi.mocked(lex).mock.calls.filter(([source]) => source.startsWith('ruleset big')).length;
beforeEach(() => void vi.mocked(lex).mockClear());

const SIZE = 30_000;
const BIG = LARGE_SOURCES['annotated rules']!('big', SIZE);

test('no operation on a large source reads it on the main thread', async () => {
  const engine = await startTestEngine();
  const pico = await engine.pico();
  const op = (name: string, input: object) => engine.op(name, { eci: pico.uiEci, ...input });
  const event = { domain: 'big', name: 'e0', attrs: { id: 'a', n: 1 } };

  expect(await engine.op('validate_krl', { source: BIG })).toMatchObject({ ok: true, rid: 'big' });
  expect(await op('install_ruleset', { source: BIG, dryRun: true })).toMatchObject({ rid: 'big' });
  expect((await op('install_ruleset', { source: BIG })).tools.added.length).toBeGreaterThan(50);
  expect((await op('raise_event', { ...event, dryRun: true })).directives).toMatchObject([{ options: { total: 1 } }]);
  expect(JSON.stringify(await op('trace_event', event))).toContain('total');
  expect((await op('get_ruleset', { rid: 'big' })).testing.queries).toEqual([{ name: 'answer', args: [] }]);
  expect((await op('find_emitters', { domain: 'big:e7' })).emitters[0]).toMatchObject({ rule: 'r6' });
  expect((await op('find_references', { rid: 'big', name: 'answer' })).references).toHaveLength(2);
  expect((await op('event_flow', {})).result).toContain('big:e7');
  expect((await op('run_tests', { rid: 'big' })).failed).toBe(0);
  const { names } = await op('krl_completions', { source: BIG, offset: BIG.indexOf('total > 3') });
  expect(names).toContainEqual(expect.objectContaining({ label: 'total' }));
  const renaming = { kind: 'function', rid: 'big', from: 'answer', to: 'reply' };
  await op('rename', { ...renaming, hash: (await op('rename', renaming)).hash });
  expect(await pico.query('big', 'reply')).toBe(42);
  expect(readHere()).toBe(0);
});

test('nor does its first use after a restart', async () => {
  const engine = await startTestEngine();
  const pico = await engine.pico(BIG);
  const uses = [
    async () => expect(await pico.query('big', 'answer')).toBe(42),
    async () => expect((await pico.event('big:e0', { id: 'a', n: 1 })).directives).toHaveLength(1),
    async () =>
      expect((await engine.op('find_handlers', { domain: 'big:e7' })).handlers).toMatchObject([{ rule: 'r7' }]),
    async () => expect((await channelToolbox(engine.engine, pico.eci).list()).length).toBeGreaterThan(50),
  ];
  for (const use of uses) {
    await engine.restart();
    await use();
  }
  expect(readHere()).toBe(0);
});

test('errors, at install and at run time, have their places', async () => {
  const pico = await (await startTestEngine()).pico();
  await expect(pico.install(BIG.replace('{ 42 }', '{ nope }'))).rejects.toThrow(/Undefined name `nope` at 4:26/);
  await pico.install(BIG.replace('{ 42 }', '{ 42() }'));
  await expect(pico.query('big', 'answer')).rejects.toThrow(/function answer, line 4, column 26/);
});

test('picos take turns with more large code than the cache holds, all at once', async () => {
  const engine = await startTestEngine({ limits: { cacheSize: 10_000 } });
  const shapes = Object.values(LARGE_SOURCES);
  const picos = await Promise.all(shapes.map((make, index) => engine.pico(make(`big${index}`, SIZE))));
  const answers = await Promise.all(picos.map((pico, index) => pico.query(`big${index}`, 'answer')));
  expect(answers).toEqual(shapes.map(() => 42));
});

test('the library still compiles at once, and gives the tree', async () => {
  const { engine } = await startTestEngine();
  const { compiled } = await engine.compileAsync(BIG);
  expect(engine.compile(BIG).compiled).toBe(compiled);
  expect({ ...compiled }.ast?.rules[7]?.name.text).toBe('r7');
  expect(engine.compile(BIG.replace('big', 'other')).compiled?.rid).toBe('other');
});

test('the built command waits for its thread, and then ends by itself', async () => {
  const file = join(tempFolder(), 'big.krl');
  writeFileSync(file, BIG);
  const { stdout } = await promisify(execFile)(process.execPath, [
    packagePath('dist/bin/engine.js'),
    'validate_krl',
    file,
  ]);
  expect(stdout).toContain('big is valid');
});
