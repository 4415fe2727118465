import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { resolveConfig } from '../../src/config/index.ts';
import { concealer } from '../../src/engine/net/placeholders.ts';
import { tempFolder } from '../support/cleanup.ts';
import { FakeClock, startTestEngine, type TestEngineOptions } from '../support/engine.ts';
import { type MockHandler, startMockServer } from '../support/mock-server.ts';
import { counter, project, storedText } from './support.ts';

const CORE = 'Zq81xK';
const VALUE = `sk/${CORE}+a&b="c d\\`;

const CALLER = `ruleset caller {
  meta { shares key }
  global { key = meta:rulesetConfig{"key"} }
  rule send { select when caller send
    pre { r = event:attrs.encode().replace(re#KEY#g, key).decode() }
    every {
      http:post(r{"url"}, qs = r{"qs"}, headers = r{"headers"}, auth = r{"auth"}, json = r{"json"}, form = r{"form"},
        body = r{"body"}) setting(answer);
      send_directive("answer", answer.klog("answer"))
    } }
  rule page { select when page send
    http:post(event:attrs{"url"}, headers = {"x-key": key}, retry = true) }
}`;

const echo: MockHandler = (request, response) => {
  response.setHeader('x-seen', request.headers['x-key'] ?? '');
  return request;
};

afterEach(() => vi.unstubAllEnvs());

async function start(options: TestEngineOptions = {}) {
  const [engine, server, other] = await Promise.all([
    startTestEngine(options),
    startMockServer(echo),
    startMockServer(echo),
  ]);
  const pico = await engine.pico();
  await pico.install(CALLER, { key: { $secret: 'pager' } });
  const hosts = [`127.0.0.1:${server.port}`];
  const set = (value = VALUE) => engine.op('set_secret', { name: 'pager', value, hosts });
  const send = async (request: object = {}) =>
    (await pico.event('caller:send', { url: server.url, headers: { 'x-key': 'KEY' }, ...request })).directives[0]
      .options;
  return { engine, server, other, pico, hosts, set, send };
}

test('the value is put into each part of a request, and masked in the answer', async () => {
  const { server, pico, set, send } = await start();
  await set();
  const answers = [
    await send({ url: `${server.url}/a/KEY?x=KEY`, qs: { y: 'KEY' }, json: { key: 'KEY' } }),
    await send({ auth: { username: 'me', password: 'KEY' }, form: { key: 'KEY' } }),
    await send({ url: server.url.replace('//', '//me:KEY@'), body: 'is KEY' }),
  ];
  const [first, second, third] = server.requests;
  const { pathname, searchParams } = new URL(first!.url, server.url);
  expect([decodeURIComponent(pathname), ...searchParams.values()]).toEqual([`/a/${VALUE}`, VALUE, VALUE]);
  expect([first!.headers['x-key'], JSON.parse(first!.body).key]).toEqual([VALUE, VALUE]);
  const login = btoa(`me:${VALUE}`);
  expect([second!.headers.authorization, third!.headers.authorization]).toEqual([`Basic ${login}`, `Basic ${login}`]);
  expect([new URLSearchParams(second!.body).get('key'), third!.body]).toEqual([VALUE, `is ${VALUE}`]);

  const placeholder = await pico.query('caller', 'key');
  expect(answers[0].headers['x-seen']).toBe(placeholder);
  expect(JSON.parse(JSON.parse(answers[0].content).body)).toEqual({ key: placeholder });
  for (const told of [CORE, login.slice(0, 20)]) expect(JSON.stringify(answers)).not.toContain(told);
  server.serve('/later', `it was ${VALUE}`);
  expect((await send({ url: `${server.url}/later`, headers: {} })).content).toBe(`it was ${placeholder}`);
});

test('any value is masked however it is escaped', () => {
  const spellings = [
    String,
    JSON.stringify,
    encodeURIComponent,
    (text: string) => JSON.stringify(JSON.stringify(text)),
  ];
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme', maxLength: 600, size: 'max' }), (rest) => {
      const value = `${rest}${CORE}`;
      const conceal = concealer(value, '@');
      for (const spell of spellings)
        expect(conceal(Buffer.from(spell(value)).toString('latin1'))).toMatch(/^["\\]*@+["\\]*$/);
    }),
    { seed: 14, numRuns: 15 },
  );
});

test('no query, console, log, dry run, export or store has the value, and a retried task keeps the placeholder', async () => {
  const { engine, server, pico, set, send } = await start({ clock: new FakeClock() });
  const url = server.serve('/down', (request, response) => void response.writeHead(503).end(request.headers['x-key']));
  const on = { eci: pico.uiEci };
  const page = { ...on, domain: 'page', name: 'send', attrs: { url } };
  const results = [
    await set(),
    await send(),
    await engine.op('raise_event', { ...page, follow: true }),
    await engine.op('raise_event', { ...page, dryRun: true }),
    await engine.op('eval_krl', { ...on, rid: 'caller', expression: '[key, meta:rulesetConfig, ctx:rulesets]' }),
    await engine.op('get_ruleset', { ...on, rid: 'caller' }),
  ];
  const readers = 'list_secrets list_rulesets describe_pico tail_events list_tasks export_pico export_manifest';
  for (const name of readers.split(' ')) results.push(await engine.op(name, on));
  expect(JSON.stringify(results)).not.toContain(CORE);
  const stored = await storedText(engine);
  const keyFile = join(engine.home, 'secret-key');
  expect(stored).toContain(await pico.query('caller', 'key'));
  for (const told of [CORE, readFileSync(keyFile, 'utf8').trim()]) expect(stored).not.toContain(told);
  expect(readFileSync(engine.running.config.logFile, 'utf8')).not.toContain(CORE);
  expect(statSync(keyFile).mode & 0o777).toBe(0o600);

  await set('the-next-key');
  await engine.restart();
  await engine.advance(60_000);
  expect((await server.received(3))[2]!.headers['x-key']).toBe('the-next-key');
});

test('it goes to no other host, not even by a redirect', async () => {
  const { engine, server, other, set, send } = await start();
  await set();
  const refused = { code: 'secret_not_allowed' };
  await expect(send({ url: other.url })).rejects.toThrow(`only to 127.0.0.1:${server.port}, and not to ${other.url}`);
  await expect(send({ headers: { 'x-key': 'KEY', host: 'other.example' } })).rejects.toMatchObject(refused);
  const redirect = (status: number) =>
    server.serve('/away', ({ url }, response) => void response.writeHead(status, { location: other.url + url }).end());
  await expect(send({ url: redirect(307), body: 'KEY' })).rejects.toMatchObject(refused);
  await expect(send({ url: `${redirect(302)}?x=KEY` })).rejects.toMatchObject(refused);
  expect(other.requests).toEqual([]);
  await send({ url: redirect(302) });
  expect(other.requests.map(({ headers }) => headers['x-key'])).toEqual([undefined]);

  await engine.op('set_secret', { name: 'pager', value: VALUE, hosts: ['localhost', '127.0.0.1'] });
  await expect(send({ url: `${engine.baseUrl}/api/health` })).rejects.toThrow('never sent to this engine');
});

test('a secret may be a whole URL, which no error shows', async () => {
  const { server, set, send } = await start();
  await set(`${server.url}/hooks/${CORE}?k=1`);
  await send({ url: 'KEY', headers: {} });
  expect(server.requests[0]!.url).toBe(`/hooks/${CORE}?k=1`);
  await server.close();
  await expect(send({ url: 'KEY', headers: {} })).rejects.toThrow(/POST __secret_pager_\w+ failed/);
});

test('each mesh has its own, and text that only looks like a placeholder stays text', async () => {
  const { engine, server, pico, hosts, set, send } = await start();
  await set();
  const stranger = await engine.engine.createRoot('Stranger');
  const on = { eci: stranger.uiEci };
  expect((await engine.op('list_secrets', on)).secrets).toEqual([]);
  await engine.op('install_ruleset', { ...on, source: CALLER, config: { key: await pico.query('caller', 'key') } });
  await engine.op('raise_event', { ...on, domain: 'caller', name: 'send', attrs: { url: server.url, body: 'KEY' } });
  await send({ headers: {}, body: '__secret_pager_0123456789abcdef__' });
  expect(JSON.stringify(server.requests)).not.toContain(CORE);

  expect((await engine.op('list_secrets')).secrets).toMatchObject([{ name: 'pager', hosts, source: 'store' }]);
  await expect(engine.op('delete_secret', { name: 'pagr' })).rejects.toThrow('Did you mean "pager"?');
  await engine.op('delete_secret', { name: 'pager' });
  await expect(send()).rejects.toThrow('The secret "pager" is not set. set_secret sets it.');
});

test.each([
  [{ name: 'a b' }, /name must be/],
  [{ hosts: [] }, /hosts/],
  [{ hosts: ['*'] }, /must be a host/],
  [{ hosts: ['example.com/api'] }, /with no path/],
  [{ value: 'x'.repeat(20_000) }, /at most 16384/],
])('set_secret refuses bad input (%#)', async (wrong, message) => {
  const engine = await startTestEngine();
  await expect(engine.op('set_secret', { name: 'a', value: 'b', hosts: ['c'], ...wrong })).rejects.toThrow(message);
});

test('an install says when a secret is not set, and refuses a reference that is none', async () => {
  const engine = await startTestEngine();
  const install = (key: object) => engine.op('install_ruleset', { source: CALLER, config: { key } });
  expect((await install({ $secret: 'pager' })).hint).toContain('"pager" is not set');
  await expect(install({ $secret: 'a b' })).rejects.toThrow("must be a secret's name");
  await expect(install([{ $secret: 'pager', hosts: [] }])).rejects.toThrow('takes no other key');
  const manifest = { picos: { A: { rulesets: [{ source: CALLER, config: { key: { $secret: 5 } } }] } } };
  await expect(engine.op('plan', { manifest })).rejects.toMatchObject({ code: 'invalid_manifest' });
});

test('a store without its key says so, and the environment can give the key', async () => {
  const { engine, server, set, send } = await start();
  await set();
  const keyFile = join(engine.home, 'secret-key');
  const key = readFileSync(keyFile, 'utf8');
  rmSync(keyFile);
  await engine.restart();
  await expect(send()).rejects.toMatchObject({ code: 'secret_unreadable' });
  expect((await engine.op('list_secrets')).secrets[0].problem).toContain('PICO_ENGINE_SECRET_KEY');
  vi.stubEnv('PICO_ENGINE_SECRET_KEY', key);
  await engine.restart();
  await send();
  expect(server.requests[0]!.headers['x-key']).toBe(VALUE);
});

test('the config names secrets from the environment or a file', async () => {
  const file = join(tempFolder(), 'key');
  const hosts = ['127.0.0.1'];
  const { engine, server, set, send } = await start({ secrets: { pager: { env: 'TEST_PAGER_KEY', hosts } } });
  await expect(send()).rejects.toThrow('Start the engine with TEST_PAGER_KEY');
  vi.stubEnv('TEST_PAGER_KEY', 'from-the-environment');
  await send();
  await expect(set()).rejects.toMatchObject({ code: 'secret_in_config' });
  const stranger = await engine.engine.createRoot('Stranger');
  expect((await engine.op('list_secrets', { eci: stranger.uiEci })).secrets).toEqual([]);
  writeFileSync(file, '\uFEFFfrom-a-file\r\n');
  await engine.restart({ secrets: { pager: { file, hosts } } });
  await send();
  expect(server.requests.map(({ headers }) => headers['x-key'])).toEqual(['from-the-environment', 'from-a-file']);
  expect(() => resolveConfig({ secrets: { pager: { hosts } } })).toThrow('needs either "env" or "file"');
  expect(() => resolveConfig({ secrets: { pager: CORE as never } })).toThrow('must be an object, in { }, not a key.');
});

test.each(['install_ruleset', 'select', 'apply'])(
  "a password in a ruleset's URL is sent, and kept as a secret for flushes (%s)",
  async (way) => {
    const engine = await startTestEngine();
    let source = counter('1', '/* p@ss-word */');
    const server = await startMockServer(({ headers }, response) =>
      headers.authorization === `Basic ${btoa('me:p@ss-word')}` ? source : void response.writeHead(401).end(),
    );
    const plain = `${server.url}/app/counter.krl`;
    const url = plain.replace('//', '//me:p%40ss-word@');
    const { file } = project({ 'mesh.yaml': `picos: {}\nroot: {rulesets: ["${url}"]}` });
    const install = (dryRun: boolean) =>
      way === 'apply'
        ? engine.op(dryRun ? 'plan' : 'apply', { file })
        : engine.op('install_ruleset', { url, dryRun, ...(way === 'select' && { select: {} }) });
    await expect(engine.op('install_ruleset', { url: plain })).rejects.toThrow('Give a user name and password');
    await expect(engine.op('install_ruleset', { url: url.replace('word', 'typo') })).rejects.toThrow('401');
    const results = [await install(true)];
    expect((await engine.op('list_secrets')).secrets).toEqual([]);
    results.push(await install(false), await engine.op('list_rulesets'), await engine.op('tail_events'));
    expect(JSON.stringify(results) + (await storedText(engine))).not.toMatch(/p%40ss|me:p@ss/);
    expect((await engine.op('list_secrets')).secrets).toMatchObject([{ loginFor: `${server.url}/app/` }]);

    source = source.replace('"1"', '"2"');
    await engine.restart();
    await engine.op('flush_ruleset', { url: plain });
    expect(engine.engine.rulesets(engine.root.id).at(-1)).toMatchObject({ url: plain, source });
    await expect(engine.op('install_ruleset', { url: `${server.url}/elsewhere.krl` })).rejects.toThrow('401');
  },
);
