import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { homePaths } from '../../src/config/index.ts';
import { checkKrl, memoryBackend, startEngine } from '../../src/index.ts';
import { keys, openLevelBackend } from '../../src/store/index.ts';
import { cleanUpLater, tempFolder } from '../support/cleanup.ts';
import { startTestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { send, WAITER } from './support.ts';

test('the library starts an engine with a custom module', async () => {
  const source = 'ruleset shout { meta { shares loud } global { loud = function(text) { sound:up(text) } } }';
  expect(checkKrl(source)).toMatchObject({ ok: true, rid: 'shout' });
  const running = await startEngine({
    home: tempFolder(),
    port: 0,
    modules: {
      sound: { up: { kind: 'function', effect: 'read', params: ['text'], run: ({ text }) => `${text as string}!` } },
    },
  });
  cleanUpLater(() => running.close());
  await running.call('install_ruleset', { source });
  const { eci } = await running.call('create_channel', { tags: ['t'] });
  expect(await (await fetch(`${running.baseUrl}/c/${eci}/query/shout/loud?text=hi`)).json()).toBe('hi!');
  await expect(startEngine({ prot: 0 } as object)).rejects.toThrow('Did you mean "port"?');
  const bare = { home: tempFolder(), port: 0, modules: { sound: { up: (text: string) => text } } };
  await expect(startEngine(bare as object)).rejects.toThrow('sound:up must be an object with `kind`');
});

test('the home holds a fresh private token, and says where the engine is while it runs', async () => {
  const engine = await startTestEngine();
  const paths = homePaths(engine.home);
  const { baseUrl, localUrl, internalToken } = engine.running;
  expect(JSON.parse(readFileSync(paths.runFile, 'utf8'))).toEqual({ pid: process.pid, baseUrl, localUrl });
  expect(readFileSync(paths.internalToken, 'utf8')).toBe(internalToken);
  expect([statSync(paths.internalToken).mode & 0o777, statSync(paths.store).mode & 0o777]).toEqual([0o600, 0o700]);

  await engine.stop();
  expect([existsSync(paths.runFile), await engine.running.closed]).toEqual([false, undefined]);
  await engine.restart();
  expect(engine.engine.roots().map(({ id }) => id)).toEqual([engine.root.id]);
  expect((await send(engine, '/metrics', { headers: { 'x-pico-internal': internalToken } })).status).toBe(401);
});

test('a second engine on one home is refused, and disturbs nothing', async () => {
  const first = await startTestEngine();
  const paths = homePaths(first.home);
  await expect(startTestEngine({ home: first.home })).rejects.toMatchObject({ code: 'home_in_use' });
  expect(readFileSync(paths.internalToken, 'utf8')).toBe(first.internalToken);
  expect(existsSync(paths.runFile)).toBe(true);
});

test('a port in use is named, and the home is released', async () => {
  const [{ port }, home] = [await startMockServer(), tempFolder()];
  await expect(startTestEngine({ home, port })).rejects.toThrow(`Port ${port} is in use`);
  await expect(startTestEngine({ home })).resolves.toBeDefined();
});

test('a store of a newer format is refused and left as it is', async () => {
  const home = tempFolder();
  const before = await openLevelBackend(homePaths(home).store);
  await before.write(new Map([[keys.format, '999']]));
  await before.close();
  await expect(startTestEngine({ home })).rejects.toMatchObject({ code: 'store_format_newer' });

  const after = await openLevelBackend(homePaths(home).store);
  const entries = [];
  for await (const entry of after.scan({ prefix: '' })) entries.push(entry);
  await after.close();
  expect(entries).toEqual([[keys.format, '999']]);
});

test('in a new home the log has the name that pico-engine gives it', async () => {
  const engine = await startTestEngine();
  expect(readFileSync(join(engine.home, 'pico-engine.log'), 'utf8')).toContain('listening');
});

test("pico-engine's files in the home stay untouched", async () => {
  const home = tempFolder();
  const theirs = ['db/CURRENT', 'rulesets-db/CURRENT', 'pico-engine.log'].map((name) => join(home, name));
  for (const path of theirs) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, 'theirs');
  }
  await (await startTestEngine({ home })).stop();
  expect(theirs.map((path) => readFileSync(path, 'utf8'))).toEqual(['theirs', 'theirs', 'theirs']);
  expect([readdirSync(join(home, 'db')), readdirSync(join(home, 'rulesets-db'))]).toEqual([['CURRENT'], ['CURRENT']]);
});

test('a failed write acknowledges nothing and stops the engine', async () => {
  const memory = memoryBackend();
  let full = false;
  const engine = await startTestEngine({
    backend: { ...memory, write: (batch) => (full ? Promise.reject(new Error('disk full')) : memory.write(batch)) },
  });
  await engine.idle();
  full = true;
  await expect(engine.root.post('a:b')).rejects.toMatchObject({ status: 503 });
  expect(await engine.running.closed).toMatchObject({
    code: 'store_failed',
    message: expect.stringContaining('disk full'),
  });
  await expect(engine.fetch('/api/health')).rejects.toThrow();
});

test('stopping answers the request in progress and refuses new ones', async () => {
  const engine = await startTestEngine({ limits: { drainMs: 50_000 } });
  let release!: (answer: string) => void;
  const held = new Promise((resolve) => (release = resolve));
  const [mock, pico] = [await startMockServer(() => held), await engine.pico(WAITER)];
  const answer = pico.event('waiter:wait', { url: mock.url });
  await mock.received();

  const stopped = engine.stop();
  await expect(pico.post('a:b')).rejects.toMatchObject({ status: 503, code: 'engine_stopping' });
  release('late');
  expect((await answer).directives[0].options.content).toBe('late');
  await stopped;
  await engine.restart();
  expect(await pico.query('waiter', 'done')).toBe(true);
});

test("the log holds KRL's lines and stays bounded", async () => {
  const engine = await startTestEngine({ limits: { logFileBytes: 2_000 } });
  const pico = await engine.pico('ruleset talker { rule talk { select when a b always { log info "hello" } } }');
  for (let n = 0; n < 50; n++) await pico.event('a:b');
  await engine.stop();
  const { log } = homePaths(engine.home);
  const lines = readFileSync(`${log}.1`, 'utf8').trim().split('\n');
  expect(JSON.parse(lines.at(-1)!)).toMatchObject({ level: 'info', picoId: pico.id, rid: 'talker', msg: 'hello' });
  expect(statSync(log).size + statSync(`${log}.1`).size).toBeLessThan(5_000);
});
