import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { startTestEngine, type TestEngine } from '../support/engine.ts';
import { send, signIn, WAITER, WEB } from './support.ts';

let engine: TestEngine;
let uiQuery: string;

beforeAll(async () => {
  engine = await startTestEngine({
    allowLocalhostChannelBypass: true,
    allowedHosts: ['picos.test'],
    allowedOrigins: ['https://inspector.test'],
    logLevel: 'debug',
  });
  uiQuery = `/c/${engine.root.uiEci}/query/io.picolabs.pico-engine-ui/uiECI`;
});

describe('the local bypass', () => {
  const tryAll = async (headers: Record<string, string>, on = engine) => [
    (await send(on, `/c/${on.root.uiEci}/query/io.picolabs.pico-engine-ui/uiECI`, { headers })).status,
    (await send(on, '/api/dev/local', { headers })).status,
    (await send(on, '/api/ui-context', { headers })).json.eci,
  ];

  test('opens UI channels to a program on this machine', async () => {
    expect(await tryAll({})).toEqual([200, 200, engine.root.uiEci]);
  });

  test('is off by default', async () => {
    expect(await tryAll({}, await startTestEngine())).toEqual([401, 403, undefined]);
  });

  test.each<Record<string, string>>([
    { 'x-forwarded-for': '127.0.0.1' },
    { 'x-real-ip': '127.0.0.1' },
    { forwarded: 'for=127.0.0.1' },
    { host: 'picos.test' },
    { host: 'localhost:1' },
    { origin: 'https://evil.test' },
    { origin: 'http://localhost:1' },
    { origin: 'null' },
    { referer: 'https://evil.test/' },
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site' },
    { 'x-pico-call': '' },
  ])('never applies with %j', async (headers) => {
    expect(await tryAll(headers)).toEqual([401, 403, undefined]);
  });

  test('opens neither the operations nor the console', async () => {
    expect((await send(engine, '/api/ops/list_picos', { method: 'POST' })).status).toBe(401);
    const path = `/c/${engine.root.uiEci}/query/io.picolabs.wrangler/__consoleEval?expr=1`;
    expect((await send(engine, path)).status).toBe(401);
    expect((await send(engine, path.replace('?', '.txt?'))).status).toBe(401);
    expect((await send(engine, path, { headers: engine.ownerHeaders })).status).toBe(200);
  });

  test("KRL is neither local nor the owner, even with the owner's token", async () => {
    const pico = await engine.pico(WAITER);
    for (const url of [engine.baseUrl + uiQuery, engine.running.localUrl + uiQuery, `${engine.baseUrl}/api/backup`]) {
      const { directives } = await pico.event('waiter:wait', { url, headers: engine.ownerHeaders });
      expect(directives[0].options.status_code).toBe(401);
    }
  });
});

describe('tokens on channel routes', () => {
  test('a token is held to its channel, surface and scopes, and its calls are recorded', async () => {
    const pico = await (await engine.pico(WEB)).channel({ tags: ['oauth-webhook'] });
    const call = async (rest: string, token?: string) => {
      const headers = { 'x-forwarded-for': '192.0.2.1', ...(token && { authorization: `Bearer ${token}` }) };
      return send(engine, `/c/${pico.eci}/${rest}`, { headers });
    };
    const refused = await call('query/web/echo');
    expect([refused.status, refused.headers['www-authenticate']]).toEqual([401, expect.stringMatching(/^Bearer /)]);
    expect((await call('query/web/echo', await pico.token({ surface: 'mcp' }))).status).toBe(401);
    expect((await call('query/web/echo', await engine.root.token({ surface: 'sky' }))).status).toBe(401);

    const reader = await pico.token({ surface: 'sky', scopes: ['mesh:read'] });
    expect((await call('query/web/echo', reader)).status).toBe(200);
    expect((await call('event/web/note', reader)).json.code).toBe('insufficient_scope');
    expect((await call('event/web/note/query/web/seen', reader)).json.code).toBe('insufficient_scope');

    const owner = { kind: 'internal' } as const;
    const grant = engine.auth.listGrants(owner, { eci: pico.eci }).find(({ surfaces }) => surfaces.includes('sky'))!;
    expect(engine.auth.grantCalls(owner, grant.id)).toContainEqual(expect.objectContaining({ name: 'web/echo' }));
    expect(engine.auth.grantCalls(owner, grant.id)).toContainEqual(
      expect.objectContaining({ error: 'insufficient_scope' }),
    );
    await engine.auth.revokeGrant(owner, grant.id);
    expect((await call('query/web/echo', reader)).status).toBe(401);
  });
});

describe('Host and Origin', () => {
  test.each([
    ['evil.test', 403],
    ['localhost.evil.test', 403],
    ['PICOS.test:8443', 200],
    ['192.0.2.1:3000', 200],
    ['[::1]:3000', 200],
  ])('Host %s gets %i', async (host, status) => {
    expect((await send(engine, '/api/health', { headers: { host } })).status).toBe(status);
  });

  test("a session counts only on the engine's own pages", async () => {
    const { cookie, origin } = await signIn(engine);
    const status = async (path: string, headers: object) =>
      (await send(engine, path, { method: 'POST', headers: { cookie, via: 'proxy', ...headers } })).status;
    for (const path of ['/api/ops/list_picos', uiQuery]) {
      expect(await status(path, { origin })).toBe(200);
      for (const headers of [
        {},
        { origin: 'null' },
        { origin: 'http://localhost:1' },
        { origin: 'https://inspector.test' },
      ]) {
        expect([401, 403]).toContain(await status(path, headers));
      }
    }
  });

  test('/mcp serves only listed origins', async () => {
    const path = `/mcp/${engine.root.eci}`;
    const from = (origin: string, method: string) => send(engine, path, { method, headers: { origin } });
    expect((await from('https://evil.test', 'POST')).json.code).toBe('origin_not_allowed');
    expect((await from('https://evil.test', 'OPTIONS')).status).toBe(403);
    const allowed = { 'access-control-allow-origin': 'https://inspector.test' };
    expect(await from('https://inspector.test', 'OPTIONS')).toMatchObject({ status: 200, headers: allowed });
    expect(await from('https://inspector.test', 'POST')).toMatchObject({ status: 401, headers: allowed });
  });

  test('X-Forwarded-For splits a rate limit only behind a trusted proxy', async () => {
    for (const [trustedProxies, second] of [
      [[], 429],
      [['127.0.0.1'], 200],
    ] as [string[], number][]) {
      const proxied = await startTestEngine({ trustedProxies, rateLimits: { signIn: 1 } });
      const from = (address: string) => send(proxied, '/auth/invites/x', { headers: { 'x-forwarded-for': address } });
      expect([(await from('192.0.2.1')).status, (await from('192.0.2.2')).status]).toEqual([200, second]);
    }
  });
});

test('an operation never runs on GET', async () => {
  const answer = await send(engine, '/api/ops/create_pico?name=x', { headers: engine.ownerHeaders });
  expect(answer).toMatchObject({ status: 405, headers: { allow: 'POST' } });
});

test.each([
  '/assets/..%2F..%2F..%2Fpackage.json',
  '/docs/..%2Fpackage.json',
  '/docs/../package.json',
  '/krl/..%2Fexamples%2Ffreezer%2Ffreezer.krl',
])('%s reads no file', async (path) => expect((await send(engine, path)).status).toBe(404));

test('no credential reaches the log', async () => {
  const [token, { cookie, origin }] = [await engine.root.token(), await signIn(engine)];
  const headers = { ...engine.ownerHeaders, authorization: `Bearer ${token}`, cookie, origin };
  for (const path of [
    `/c/${engine.root.eci}/event-wait/a/b`,
    `/mcp/${engine.root.eci}`,
    '/oauth/token',
    '/nothing',
    uiQuery,
  ]) {
    await send(engine, `${path}?code=${token}`, { headers, body: '{}' });
  }
  const log = readFileSync(engine.running.config.logFile, 'utf8');
  expect(log).toContain('"route":"/mcp/:eci"');
  for (const secret of [token, cookie.split('=')[1]!, engine.internalToken, engine.root.eci, engine.root.uiEci]) {
    expect(log).not.toContain(secret);
  }
});
