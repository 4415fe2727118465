import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from 'vitest';
import { startTestEngine, type TestEngine, type TestPico } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { type Sent, send, signIn, WAITER, WEB } from './support.ts';

let engine: TestEngine;
let pico: TestPico;

beforeAll(async () => {
  engine = await startTestEngine({ pagesUrl: 'http://pages.test', limits: { bodyBytes: 200_000, mailboxLength: 5 } });
  pico = await engine.pico(WEB);
});

const query = (rest: string, sent?: Sent) => send(engine, `/c/${pico.eci}/query/web/${rest}`, sent);
const go = (attrs: object) => send(engine, `/sky/event/${pico.eci}/none/web/go`, { body: JSON.stringify(attrs) });

describe('routes', () => {
  test('each event route gives its own answer', async () => {
    expect(await pico.post('web:note')).toEqual(expect.any(String));
    expect(await pico.event('web:note')).toMatchObject({ eid: expect.any(String), directives: [] });
    expect(await engine.post(`/c/${pico.eci}/event/web/note/query/web/seen`, { n: 2 })).toMatchObject({ n: 2 });
  });

  test.each([
    ['mine/web/note', 'mine'],
    ['mine/web/note?__eid=given', 'given'],
    ['none/web/note/', undefined],
    ['a%2Fb/web/note', 'a/b'],
  ])('/sky/event/<eci>/%s sets __eid to %s', async (rest, eid) => {
    await send(engine, `/sky/event/${pico.eci}/${rest}`);
    expect((await pico.query('web', 'seen')).__eid).toBe(eid);
  });

  test.each(['GET', 'POST', 'PUT', 'DELETE'])('%s reaches every query route', async (method) => {
    for (const prefix of [`/c/${pico.eci}/query`, `/sky/query/${pico.eci}`, `/sky/cloud/${pico.eci}`]) {
      expect((await send(engine, `${prefix}/web/echo?a=1`, { method })).json).toEqual(['1', null]);
    }
  });

  test('requests sent together on one connection are each answered whole, in order', async () => {
    const { hostname, port, host } = new URL(engine.running.localUrl);
    const request = (method: string, a: string, more = '') =>
      `${method} /c/${pico.eci}/query/web/echo?a=${a} HTTP/1.1\r\nHost: ${host}\r\n${more}\r\n`;
    const socket = connect(Number(port), hostname);
    socket.write(request('GET', 'one') + request('HEAD', 'two') + request('GET', 'three', 'Connection: close\r\n'));
    const answers = (await text(socket)).split('HTTP/1.1 200').slice(1);
    expect(answers.map((answer) => answer.split('\r\n\r\n')[1])).toEqual(['["one",null]', '', '["three",null]']);
  });

  test('any page may call, and a preflight runs nothing', async () => {
    const headers = { origin: 'https://app.example', host: 'any.example' };
    await pico.event('web:note', { n: 'before' });
    const preflight = await send(engine, `/c/${pico.eci}/event-wait/web/note`, { method: 'OPTIONS', headers });
    expect(preflight.headers['access-control-allow-headers']).toContain('Authorization');
    const seen = await query('seen', { headers });
    expect(seen.json.n).toBe('before');
    for (const answer of [preflight, seen, await query('missing', { headers })]) {
      expect(answer.headers['access-control-allow-origin']).toBe('*');
      expect(answer.headers['access-control-allow-credentials']).toBeUndefined();
    }
  });
});

describe('attributes', () => {
  const typed = (type: string, body: string | Buffer, more = {}) => ({
    body,
    headers: { 'content-type': type, ...more },
  });

  test.each<[string, string, Sent, unknown]>([
    ['repeats and brackets', '?a=1&a=2&b[c]=3', {}, [['1', '2'], { c: '3' }]],
    ['escapes', '?a=x+y%26&b=%zz', {}, ['x y&', '%zz']],
    ['a body over the query string', '?a=1&b=2', { body: '{"b": {"c": [1]}}' }, ['1', { c: [1] }]],
    ['a form', '', typed('application/x-www-form-urlencoded', 'a=1&a=2&b=x+y'), [['1', '2'], 'x y']],
    ['JSON as octets', '', typed('application/octet-stream', '{"a": 1}'), [1, null]],
    ['another type, which is ignored', '', typed('text/plain', '{"a": 1}'), [null, null]],
    ['a byte-order mark', '', { body: '\ufeff{"a": 1}' }, [1, null]],
    ['a charset', '', typed('application/json; charset=utf-16le', Buffer.from('{"a": "é"}', 'utf16le')), ['é', null]],
    ['gzip', '', typed('application/json', gzipSync('{"a": 1}'), { 'content-encoding': 'gzip' }), [1, null]],
    ['brackets in a string', '', { body: JSON.stringify({ a: `"${'['.repeat(300)}` }) }, [`"${'['.repeat(300)}`, null]],
    ['__proto__, which is only a key', '', { body: '{"__proto__": {"a": 1}}' }, [null, null]],
  ])('%s', async (_title, search, sent, expected) => {
    expect((await query(`echo${search}`, sent)).json).toEqual(expected);
  });

  test('_headers holds no credential and cannot be forged', async () => {
    const { cookie } = await signIn(engine);
    const secrets = { authorization: 'Bearer x', 'x-pico-call': 'c', ...engine.ownerHeaders };
    const headers = { ...secrets, cookie: `${cookie}; a=1; pico-ceremony=2; b=3`, 'x-trace': 't' };
    const { json } = await query('headers?_headers=forged', { headers, body: '{"_headers": "forged"}' });
    expect(json).toMatchObject({ cookie: 'a=1; b=3', 'x-trace': 't' });
    for (const name of Object.keys(secrets)) expect(json).not.toHaveProperty(name);
  });
});

describe('pages', () => {
  test('a page is sandboxed unless it comes from the pagesUrl, which serves nothing else', async () => {
    const page = await query('page.html');
    expect([page.text, page.headers['content-type']]).toEqual(['<p>café</p>', 'text/html; charset=utf-8']);
    expect(page.headers['content-security-policy']).toMatch(/^sandbox allow-scripts(?!.*allow-same-origin)/);

    const headers = { host: 'pages.test' };
    expect((await query('page.html', { headers })).headers['content-security-policy']).toBeUndefined();
    for (const path of ['/', '/api/ui-context', '/auth/link']) {
      expect((await send(engine, path, { headers })).json.code).toBe('unknown_route');
    }
  });

  test('.txt is raw, another suffix is JSON, and a map is no page', async () => {
    expect((await query('page.txt')).headers['content-type']).toBe('text/plain; charset=utf-8');
    expect((await query('page.json')).json).toBe('<p>café</p>');
    expect((await query('pair.html')).json.code).toBe('not_text');
  });

  test('_cookie and _redirect shape only /sky/event', async () => {
    const attrs = { cookies: ['a=1; Path=/', 'b=2'], to: '/café?x=a b\r\nx-evil: 1' };
    const { status, headers } = await go(attrs);
    expect([status, headers.location]).toEqual([302, '/caf%C3%A9?x=a%20b%0D%0Ax-evil:%201']);
    expect(headers['set-cookie']).toEqual(attrs.cookies);
    expect((await pico.event('web:go', attrs)).directives).toHaveLength(3);
  });

  test("_cookie cannot set the engine's cookies", async () => {
    const cookies = ['pico-session=x', ' pico-session-3000 =x', '=pico-session=x', 'pico-ceremony=x', 'a=1', 'b=2'];
    const { json, headers } = await go({ cookies });
    expect([json.directives.length, headers['set-cookie']]).toEqual([6, ['a=1', 'b=2']]);
  });
});

describe('refusals', () => {
  test.each<[string, Sent, number, string]>([
    ['broken JSON', { body: '{"a":' }, 400, 'invalid_json'],
    ['a bare value', { body: '5' }, 400, 'invalid_body'],
    ['a large body', { body: Buffer.alloc(300_000, ' ') }, 413, 'body_too_large'],
    [
      'a large body in chunks',
      { body: Buffer.alloc(300_000, ' '), headers: { 'transfer-encoding': 'chunked' } },
      413,
      'body_too_large',
    ],
    [
      'a small body that unpacks large',
      { body: gzipSync(Buffer.alloc(300_000)), headers: { 'content-encoding': 'gzip' } },
      413,
      'body_too_large',
    ],
    ['a deep body', { body: '['.repeat(100_000) }, 413, 'body_too_deep'],
    [
      'a form of endless fields',
      { body: 'a&'.repeat(20_000), headers: { 'content-type': 'application/x-www-form-urlencoded' } },
      413,
      'body_too_large',
    ],
  ])('%s', async (_title, sent, status, code) => {
    expect(await query('echo', sent)).toMatchObject({ status, json: { code } });
  });

  test('an unknown ECI, a denied call, a fault and a bad path are told apart, with no stack', async () => {
    const closed = await pico.channel({ queryPolicy: { allow: [], deny: [] } });
    const answers = [
      await send(engine, '/c/no-such-channel/query/web/echo'),
      await send(engine, `/c/${closed.eci}/query/web/echo`),
      await query('broken?f=1'),
      await query('%E0'),
      await send(engine, `/c/${pico.eci}/event/web`),
    ];
    expect(answers.map(({ status }) => status)).toEqual([404, 403, 422, 400, 404]);
    expect(new Set(answers.map(({ json }) => json.code)).size).toBe(answers.length);
    for (const { text } of answers) expect(text).not.toMatch(/\.[jt]s:\d/);
  });

  test.each(['/c/did:peer:2x/query/a/b', '/picos/x/did.json', '/identity/resolve'])(
    '%s says that DIDs are out',
    async (path) => {
      expect((await send(engine, path)).json.error).toContain('DIDs and DIDComm are not supported');
    },
  );

  test('a failed install is an error answer', async () => {
    const url = (await startMockServer()).serve('/bad.krl', 'ruleset {');
    const install = pico.event('wrangler:install_ruleset_request', { url });
    await expect(install).rejects.toMatchObject({ status: 422, body: { errors: [expect.any(Object)] } });
  });

  test('a full mailbox answers 429 with Retry-After', async () => {
    const [silent, busy] = [await startMockServer(() => undefined), await engine.pico(WAITER)];
    await busy.post('waiter:wait', { url: silent.url });
    await silent.received();
    const answers = await Promise.all(Array.from({ length: 8 }, () => send(engine, `/c/${busy.eci}/event/a/b`)));
    expect(answers.find(({ status }) => status !== 200)).toMatchObject({
      status: 429,
      headers: { 'retry-after': '1' },
    });
  });

  test('large uploads share one budget, which small ones do not need', async () => {
    const tight = await startTestEngine({ limits: { receivingBytes: 100_000 } });
    const path = `/c/${tight.root.eci}/event/a/b`;
    const large = { body: JSON.stringify({ a: 'x'.repeat(70_000) }) };
    const stop = new AbortController();
    const body = new ReadableStream({ start: (stream) => stream.enqueue(new Uint8Array(60_000)) });
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body, signal: stop.signal };
    const stalled = tight.fetch(path, { ...init, duplex: 'half' } as RequestInit).catch(() => {});

    const status = async () => (await send(tight, path, large)).status;
    await expect.poll(status, { timeout: 30_000 }).toBe(429);
    expect((await send(tight, path, { body: '{}' })).status).toBe(200);
    stop.abort();
    await stalled;
    await expect.poll(status, { timeout: 30_000 }).toBe(200);
  });

  test('legacyErrorStatus answers 200, except to a refused credential', async () => {
    const legacy = await startTestEngine({ legacyErrorStatus: true });
    expect(await send(legacy, '/sky/cloud/nope/a/b')).toMatchObject({ status: 200, json: { code: 'unknown_eci' } });
    expect((await send(legacy, `/c/${legacy.root.uiEci}/query/a/b`)).status).toBe(401);
    expect((await send(legacy, '/api/nothing')).status).toBe(404);
  });
});
