// Every name here resolves to loopback, and link-local addresses meet only the pure guard, so a broken guard reaches nothing.
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { DEFAULT_LIMITS } from '../../src/config/index.ts';
import { addressGuard, guardedLookup } from '../../src/engine/net/guard.ts';
import { requestFrom } from '../../src/engine/net/http-message.ts';
import { createFetcher } from '../../src/engine/net/index.ts';
import type { OutsideRequest } from '../../src/engine/options.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { type MockHandler, startMockServer } from '../support/mock-server.ts';

function fetcherWith({ limits = {}, blockedRanges = [] as string[], addresses = ['127.0.0.1'], localUrl = '' } = {}) {
  const resolve = async () => addresses;
  const fetcher = createFetcher({ limits: { ...DEFAULT_LIMITS, ...limits }, blockedRanges, resolve, localUrl });
  cleanUpLater(() => fetcher.close());
  return async (url: string, request: Partial<OutsideRequest> = {}, signal?: AbortSignal) => {
    const response = await fetcher({ method: 'GET', url, headers: {}, followRedirects: true, ...request }, { signal });
    return { ...response, text: Buffer.from(response.body).toString() };
  };
}

const redirect =
  (location: string, status = 302): MockHandler =>
  (_request, response) =>
    response.writeHead(status, { location }).end();

const encoded =
  (encoding: string, bytes: Buffer): MockHandler =>
  (_request, response) =>
    response.writeHead(200, { 'content-encoding': encoding }).end(bytes);

describe('addresses', () => {
  test.each([
    '169.254.0.1',
    '::ffff:169.254.0.1',
    '::ffff:a9fe:1',
    '0:0:0:0:0:FFFF:A9FE:1',
    '::169.254.0.1',
    '64:ff9b::a9fe:1',
    '2002:a9fe:1::1',
    'fe80::1',
    'fe80::1%eth0',
  ])('%s is link-local', (address) => expect(addressGuard([])(address)).toContain('link-local'));

  test('a range covers its mapped forms, and loopback covers the unspecified address', () => {
    const refusal = addressGuard(['10.0.0.0/8', '127.0.0.0/8', 'fd00::/8']);
    for (const address of ['10.1.2.3', '::ffff:10.1.2.3', 'fd12::1', '0.0.0.0', '::']) {
      expect(refusal(address)).toContain('blockedRanges');
    }
    for (const address of ['11.0.0.1', '2001:db8::1']) expect(refusal(address)).toBeUndefined();
  });

  test('a socket is given only the permitted addresses of a name', async () => {
    const lookup = guardedLookup(async () => ['169.254.0.1', '127.0.0.1'], addressGuard([]));
    const given = await new Promise((resolve) => lookup('mixed.test', { all: true }, (_error, all) => resolve(all)));
    expect(given).toEqual([{ address: '127.0.0.1', family: 4 }]);
  });

  test.each(['mock.test', '127.0.0.1', '127.1', '0x7f000001', '[::ffff:127.0.0.1]'])(
    '%s is refused when blocked',
    async (host) => {
      const mock = await startMockServer();
      const fetch = fetcherWith({ blockedRanges: ['127.0.0.0/8'] });
      await expect(fetch(`http://${host}:${mock.port}/`)).rejects.toMatchObject({ code: 'address_blocked' });
      await expect(fetch(`https://${host}:${mock.port}/`)).rejects.toMatchObject({ code: 'address_blocked' });
      expect(mock.requests).toEqual([]);
    },
  );

  test("each redirect is checked, and only the engine's own address is exempt", async () => {
    const [own, inner] = [await startMockServer(), await startMockServer()];
    const fetch = fetcherWith({ blockedRanges: ['127.0.0.1'], localUrl: own.url });
    for (const target of [inner.url, `http://inner.test:${inner.port}`]) {
      await expect(fetch(own.serve('/go', redirect(target)))).rejects.toMatchObject({ code: 'address_blocked' });
    }
    await expect(fetch(own.serve('/go', redirect('file:///x')))).rejects.toMatchObject({ code: 'invalid_url' });
    expect([own.requests.length, inner.requests.length]).toEqual([3, 0]);
  });
});

describe('requests', () => {
  test('any status is a result, and the connection is kept', async () => {
    const ports = new Set();
    const mock = await startMockServer(({ body }, response) => {
      ports.add(response.socket?.remotePort);
      return response.writeHead(418, { 'x-kind': 'pot' }).end(body);
    });
    const fetch = fetcherWith();
    for (const body of ['café', 'thé']) {
      const answer = await fetch(`http://mock.test:${mock.port}/`, {
        method: 'POST',
        body,
        headers: { 'content-length': '1' },
      });
      expect(answer).toMatchObject({ status: 418, text: body, headers: { 'x-kind': 'pot' } });
    }
    expect(ports.size).toBe(1);
    expect(mock.requests[0]?.headers['x-pico-call']).toBe('1');
  });

  test('credentials and the call id follow a redirect only within the origin', async () => {
    const [first, other] = [await startMockServer(), await startMockServer(() => 'end')];
    first.serve('/b', redirect(other.url));
    const secrets = { authorization: 'Bearer s', cookie: 'a=s', 'x-api-key': 's', 'x-pico-call': 'call-7' };
    await fetcherWith()(first.serve('/a', redirect('/b')), { headers: { ...secrets, 'x-trace': 't' } });
    expect(first.requests[1]?.headers).toMatchObject(secrets);
    const { headers } = other.requests[0]!;
    expect(headers).toMatchObject({ 'x-trace': 't', 'x-pico-call': '1' });
    expect([headers.authorization, headers.cookie, headers['x-api-key']]).toEqual([undefined, undefined, undefined]);
  });

  test.each([
    [302, 'GET '],
    [303, 'GET '],
    [307, 'POST hi'],
  ])('a POST redirected by %i arrives as %j', async (status, seen) => {
    const mock = await startMockServer(({ method, body }) => `${method} ${body}`);
    const url = mock.serve('/a', redirect('/b', status));
    expect((await fetcherWith()(url, { method: 'POST', body: 'hi' })).text).toBe(seen);
    expect((await fetcherWith()(url, { followRedirects: false })).status).toBe(status);
  });

  test('compressed answers are decoded, empty ones too', async () => {
    const mock = await startMockServer();
    const fetch = fetcherWith();
    expect((await fetch(mock.serve('/g', encoded('gzip', gzipSync('hi'))))).text).toBe('hi');
    expect((await fetch(mock.serve('/b', encoded('br', brotliCompressSync('hi'))))).text).toBe('hi');
    expect((await fetch(`${mock.url}/g`, { method: 'HEAD' })).text).toBe('');
  });

  test.each([
    ['deflate', deflateSync('hi')],
    ['deflate', deflateRawSync('hi')],
    ['gzip, br', brotliCompressSync(gzipSync('hi'))],
    ['Deflate,identity, GZIP', gzipSync(deflateRawSync('hi'))],
    ['UTF-8', Buffer.from('hi')],
  ])('an answer in %s is decoded (%#)', async (encoding, bytes) => {
    expect((await fetcherWith()((await startMockServer()).serve('/', encoded(encoding, bytes)))).text).toBe('hi');
  });

  test('an answer that is not in its coding, or grows too large through two, is refused', async () => {
    const mock = await startMockServer();
    const fetch = fetcherWith({ limits: { outsideBytes: 1_000 } });
    await expect(fetch(mock.serve('/a', encoded('gzip', Buffer.from('plain text'))))).rejects.toThrow(/not valid gzip/);
    const bomb = encoded('gzip, gzip', gzipSync(gzipSync(Buffer.alloc(100_000))));
    await expect(fetch(mock.serve('/b', bomb))).rejects.toThrow(/outsideBytes/);
  });

  test('a Location in UTF-8 is encoded once', async () => {
    const mock = await startMockServer();
    mock.serve('/K%C3%BCche', (request, response) => response.end(request.url));
    const url = mock.serve('/moved', redirect(Buffer.from('/Küche?q=é').toString('latin1')));
    expect((await fetcherWith()(url)).text).toBe('/K%C3%BCche?q=%C3%A9');
    expect((await fetcherWith()(url, { followRedirects: false })).headers.location).toBe('/K%C3%BCche?q=%C3%A9');
  });

  test.each([
    ['/a#top', '/a?n=1'],
    ['/a?m=0#top', '/a?m=0&n=1'],
    ['/a#/route?x', '/a?n=1'],
  ])('qs reaches the server from %s', async (path, seen) => {
    const mock = await startMockServer();
    mock.serve('/a', (request, response) => response.end(request.url));
    expect((await fetcherWith()(requestFrom('get', mock.url + path, { qs: { n: 1 } }).url)).text).toBe(seen);
  });

  test('HTTP_PROXY is not used, as the manual says', async () => {
    const [proxy, target] = [await startMockServer(), await startMockServer()];
    for (const name of ['HTTP_PROXY', 'http_proxy']) vi.stubEnv(name, proxy.url);
    cleanUpLater(() => void vi.unstubAllEnvs());
    expect((await fetcherWith()(target.serve('/', (_request, response) => response.end('direct')))).text).toBe(
      'direct',
    );
  });

  test('a failure names the target and the cause, and no secret', async () => {
    const mock = await startMockServer((_request, response) => {
      response.writeHead(200, { 'content-length': 9 }).write('half', () => response.destroy());
    });
    const failure = fetcherWith()(`http://me:secret@127.0.0.1:${mock.port}/a?key=secret`);
    await expect(failure).rejects.toThrow(`GET ${mock.url}/a failed: the server closed the connection`);
    await expect(fetcherWith({ addresses: [] })('http://nowhere.test/')).rejects.toThrow('the host name is unknown');
    await expect(fetcherWith()('nonsense')).rejects.toMatchObject({ code: 'invalid_url' });
  });
});

describe('limits', () => {
  test.each<[string, MockHandler]>([
    ['outsideMs', () => undefined],
    ['outsideMs', (_request, response) => void response.write('never ends')],
    ['outsideBytes', () => 'x'.repeat(2_000)],
    ['outsideBytes', encoded('gzip', gzipSync(Buffer.alloc(500_000)))],
    ['redirects', redirect('/')],
  ])('%s stops a call', async (name, handler) => {
    const mock = await startMockServer(handler);
    const fetch = fetcherWith({ limits: name === 'outsideMs' ? { outsideMs: 50 } : { outsideBytes: 1_000 } });
    await expect(fetch(mock.url)).rejects.toThrow(`limits.${name}`);
  });

  test('a call can be cancelled', async () => {
    const mock = await startMockServer(() => undefined);
    const stop = new AbortController();
    const call = fetcherWith()(mock.url, {}, stop.signal);
    await mock.received();
    stop.abort();
    await expect(call).rejects.toThrow('cancelled');
  });
});
