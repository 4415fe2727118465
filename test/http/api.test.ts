import { get, type IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { homePaths } from '../../src/config/index.ts';
import { STUCK_MS } from '../../src/engine/busy-picos.ts';
import { restoreBackup } from '../../src/store/backup.ts';
import { cleanUpLater, tempFolder } from '../support/cleanup.ts';
import { startTestEngine, type TestEngine, TestPico } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { send, signIn, WAITER, WEB } from './support.ts';

let engine: TestEngine;
let other: TestPico;

beforeAll(async () => {
  engine = await startTestEngine();
  other = await TestPico.open(engine, (await engine.engine.createRoot('Other')).id);
});

test('ui-context gives each account its own root', async () => {
  const context = async (headers = {}) => (await send(engine, '/api/ui-context', { headers })).json;
  expect(await context()).toEqual({
    version: expect.any(String),
    hasRoots: true,
    allowSelfSignup: false,
    needsAuthMigration: false,
    session: { authenticated: false },
  });
  expect((await context(engine.ownerHeaders)).eci).toBe(engine.root.uiEci);
  expect(await context(await signIn(engine, other.id))).toMatchObject({
    eci: other.uiEci,
    session: { authenticated: true },
  });
});

test("a flush reaches only the caller's mesh", async () => {
  const mock = await startMockServer();
  const version = (n: number) => mock.serve('/v.krl', `ruleset v { meta { shares n } global { n = ${n} } }`);
  const url = version(1);
  for (const pico of [engine.root, other]) await engine.engine.install(pico.id, { url });
  version(2);
  const { json } = await send(engine, `/api/flush?url=${url}`, { headers: await signIn(engine, other.id) });
  expect(json).toMatchObject({ url, rid: 'v', compiler: { warnings: [] } });
  expect([await engine.root.query('v', 'n'), await other.query('v', 'n')]).toEqual([1, 2]);
});

test('each bundled ruleset is served at the URL that is listed for it', async () => {
  const { sources } = (await send(engine, '/api/krl-sources')).json;
  expect(sources).toContainEqual(expect.objectContaining({ rid: 'io.picolabs.oauth', rootOnly: true }));
  for (const { rid, url } of sources) expect(await (await fetch(url)).text()).toContain(`ruleset ${rid}`);

  const fresh = await startTestEngine();
  await fresh.op('install_ruleset', { url: `${fresh.baseUrl}/krl/io.picolabs.oauth.krl` });
  await expect(fresh.root.event('a:b')).rejects.toMatchObject({ code: 'token_required' });
});

test('health and metrics show a stuck pico to its owner alone', async () => {
  const [silent, pico] = [await startMockServer(() => undefined), await engine.root.child('slow "one"', WAITER)];
  await pico.post('waiter:wait', { url: silent.url });
  await silent.received();
  await pico.post('a:b');
  const now = performance.now.bind(performance);
  const later = vi.spyOn(performance, 'now').mockImplementation(() => now() + STUCK_MS);
  cleanUpLater(() => later.mockRestore());

  const headers = engine.ownerHeaders;
  expect((await send(engine, '/api/health', { headers })).json).toMatchObject({
    status: 'degraded',
    picos: [{ picoId: pico.id, state: 'stuck', queued: 1, running: 'waiter:wait' }],
  });
  const { text } = await send(engine, '/metrics', { headers });
  expect(text).toContain(`picomesh_pico_queued{pico="${pico.id}",name="slow \\"one\\""} 1\n`);
  expect(text).toContain('picomesh_stuck_picos 1\n');
  for (const line of text.trim().split('\n')) expect(line).toMatch(/^(# (HELP|TYPE) .+|\w+(\{.+\})? [\d.e+-]+)$/);

  expect((await send(engine, '/api/health')).json).toEqual({ status: 'ok', version: expect.any(String) });
  for (const path of ['/api/health', '/metrics']) {
    expect((await send(engine, path, { headers: await signIn(engine, other.id) })).text).not.toContain(pico.id);
  }
});

test('a backup taken under load restores to a working engine', async () => {
  const pico = await engine.pico(WEB);
  await pico.event('web:note', { n: 'kept' });
  const load = Promise.all(Array.from({ length: 20 }, () => pico.event('web:go')));
  const home = tempFolder();
  await restoreBackup(
    (await engine.fetch('/api/backup', { headers: engine.ownerHeaders })).body!,
    homePaths(home).store,
  );
  await load;
  const copy = await startTestEngine({ home });
  expect(await copy.post(`/c/${pico.eci}/query/web/seen`)).toMatchObject({ n: 'kept' });
});

describe('/api/live', () => {
  const open = (on: TestEngine, headers: Record<string, string>) =>
    new Promise<IncomingMessage>((resolve) => get(`${on.running.localUrl}/api/live`, { headers }, resolve));

  test("tells of the owner's mesh only, until the session ends", async () => {
    const headers = await signIn(engine, other.id);
    const lines = createInterface(await open(engine, headers));
    const notices: any[] = [];
    lines.on('line', (line) => line.startsWith('data: ') && notices.push(JSON.parse(line.slice(6))));
    const ended = new Promise((resolve) => lines.on('close', resolve));
    await engine.root.event('secret:one');
    await other.event('mine:one');
    await engine.idle();
    await send(engine, '/auth/logout', { method: 'POST', headers });
    await other.event('mine:two');
    await ended;
    expect(notices.map(({ entry }) => entry.title)).toEqual(['mine:one']);
  });

  test('streams are counted, and a reader that falls behind is dropped', async () => {
    const small = await startTestEngine({
      limits: { liveStreams: 1, liveBufferBytes: 1_000, logEntrySize: 2_000_000 },
    });
    const stalled = (await open(small, small.ownerHeaders)).on('error', () => {});
    const status = async () => (await send(small, '/api/live', { headers: small.ownerHeaders })).status;
    expect(await status()).toBe(429);
    const text = 'x'.repeat(1_000_000);
    for (let n = 0; n < 100 && (await status()) === 429; n++) await small.root.event('a:b', { text });
    await expect.poll(status, { timeout: 30_000 }).toBe(200);
    stalled.destroy();
  });
});
