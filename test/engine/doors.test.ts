// What a pico, or a stranger who holds one of its channels, must not be able to reach.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { PERMIT_ALL } from '../../src/policy/index.ts';
import { tempFolder } from '../support/cleanup.ts';
import { startTestEngine, TestPico } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';

const WRANGLER = 'io.picolabs.wrangler';
const SUBSCRIPTION = 'io.picolabs.subscription';
const only = (domain: string) => ({
  eventPolicy: { allow: [{ domain, name: '*' }], deny: [] },
  queryPolicy: { allow: [{ rid: 'relay', name: '*' }], deny: [] },
});

const RELAY = `ruleset relay {
  meta { shares ask }
  global { ask = function(eci, rid, name) { ctx:query(eci || ctx:parent, rid, name) } }
  rule tell {
    select when relay tell
    ctx:event(event:attr("eci") || ctx:parent, event:attr("domain"), event:attr("name"), event:attr("attrs"))
  }
  rule open { select when relay open ctx:newChannel(event:attr("tags")) }
  rule bear { select when relay bear ctx:newPico([], event:attr("ceiling")) }
}`;

async function confinedChild() {
  const host = await startTestEngine();
  const { pico } = await host.engine.createPico(host.root.id, { name: 'confined', policyCeiling: only('relay') });
  const child = await TestPico.open(host, pico.id, only('relay'));
  await child.install(RELAY);
  return { host, child };
}

test.each([[['discovery']], [['engine', 'ui']], [['didcomm', 'ingress']]])(
  'the tags %j do not lift a ceiling',
  async (tags) => {
    const { child } = await confinedChild();
    await expect(child.event('relay:open', { tags })).rejects.toMatchObject({
      code: 'exceeds_ceiling',
      body: { example: { kind: 'event' } },
    });
  },
);

test('a child inherits the ceiling and cannot be given a wider one', async () => {
  const { host, child } = await confinedChild();
  await expect(child.event('relay:bear', { ceiling: only('other') })).rejects.toMatchObject({
    code: 'exceeds_ceiling',
  });
  await child.event('relay:bear');
  expect(host.engine.children(child.id).map(({ ceiling }) => ceiling)).toEqual([only('relay')]);
});

test('a child under a narrower ceiling cannot manage its parent, but may talk to it', async () => {
  const { host, child } = await confinedChild();
  const sibling = host.engine.pico((await host.pico()).id)!;
  const tell = (domain: string, name: string, attrs = {}) => child.event('relay:tell', { domain, name, attrs });
  for (const name of ['install_ruleset_request', 'new_channel_request', 'new_child_request', 'subscription']) {
    await expect(tell('wrangler', name)).rejects.toMatchObject({ code: 'policy_denied' });
  }
  await expect(tell('wrangler', 'child_deletion_request', { eci: sibling.familyEci })).rejects.toMatchObject({
    code: 'policy_denied',
  });
  await expect(child.query('relay', 'ask', { rid: WRANGLER, name: 'channels' })).rejects.toMatchObject({
    code: 'policy_denied',
  });
  await tell('app', 'hello');
  await host.idle();
  expect(host.engine.log(host.root.id)[0]?.title).toBe('app:hello');
});

test("a child under a narrower ceiling gets its parent's inline source only when the parent sends it", async () => {
  const { host, child } = await confinedChild();
  await host.root.install('ruleset vault { global { key = "secret" } }');
  await host.root.install(RELAY);
  const eci = host.engine.pico(child.id)!.familyEci;
  const request = { domain: 'wrangler', name: 'install_ruleset_request', attrs: { url: 'inline:vault' } };
  for (const [sender, to, isInstalled] of [
    [child, child.id, false],
    [host.root, eci, true],
  ] as const) {
    await sender.event('relay:tell', { ...request, eci: to });
    await host.idle();
    expect(host.engine.pico(child.id)!.rids.includes('vault')).toBe(isInstalled);
  }
});

test('KRL cannot use a UI channel, its own or through wrangler', async () => {
  const host = await startTestEngine();
  const [pico, other] = [await host.pico(RELAY), await host.pico()];
  const refused = { code: 'ui_channel' };
  await expect(pico.event('relay:tell', { eci: pico.uiEci, domain: 'engine_ui', name: 'box' })).rejects.toMatchObject(
    refused,
  );
  const query = { eci: other.uiEci, mod: 'io.picolabs.pico-engine-ui', func: 'pico' };
  await expect(pico.query(WRANGLER, 'picoQuery', query)).rejects.toMatchObject(refused);
});

test('a child whose ceiling is narrower only in its mcpPolicy is confined too', async () => {
  const host = await startTestEngine();
  const policyCeiling = { ...PERMIT_ALL, mcpPolicy: { allow: [], deny: [] } };
  const child = await TestPico.open(
    host,
    (await host.engine.createPico(host.root.id, { name: 'c', policyCeiling })).pico.id,
  );
  await child.install(RELAY);
  await expect(child.event('relay:tell', { domain: 'wrangler', name: 'new_channel_request' })).rejects.toMatchObject({
    code: 'policy_denied',
  });
});

test("wrangler's picoQuery lends the pico's rights only to a caller who may install code", async () => {
  const host = await startTestEngine();
  const [pico, other, server] = [await host.pico(), await host.pico(), await startMockServer()];
  const reader = await pico.channel({ eventPolicy: { allow: [], deny: [] } });
  const guarded = await other.channel({ tags: ['oauth-webhook'] });
  const parent = await pico.query(WRANGLER, 'parent_eci');
  const ask = (through: TestPico, eci: string, more = {}) =>
    through.query(WRANGLER, 'picoQuery', { eci, mod: WRANGLER, func: 'name', ...more });

  await expect(ask(reader, parent)).rejects.toMatchObject({ code: 'family_channel' });
  await expect(ask(reader, guarded.eci)).rejects.toMatchObject({ code: 'token_required' });
  await expect(ask(reader, 'any', { _host: server.url })).rejects.toMatchObject({ code: 'policy_denied' });
  expect(server.requests).toEqual([]);
  expect([await ask(reader, other.eci), await ask(pico, parent), await ask(pico, guarded.eci)]).toEqual([
    'test',
    'Pico',
    'test',
  ]);

  const locked = await pico.channel({ tags: ['oauth-webhook'] });
  const authorization = `Bearer ${await locked.token({ scopes: ['mesh:read'], surface: 'sky' })}`;
  const query = { eci: parent, mod: WRANGLER, func: 'channels' };
  await expect(
    host.post(`/sky/query/${locked.eci}/${WRANGLER}/picoQuery`, query, { authorization }),
  ).rejects.toMatchObject({
    code: 'family_channel',
  });
});

test("a channel that demands a token is closed to another mesh's KRL, which may still subscribe", async () => {
  const host = await startTestEngine();
  const target = await host.pico();
  const guest = await TestPico.open(host, (await host.engine.createRoot('guest')).id);
  await guest.install(RELAY);
  const wellKnown_Tx = (await target.query(SUBSCRIPTION, 'wellKnown_Rx')).id;
  await host.engine.install(host.root.id, { url: 'bundled:io.picolabs.oauth' });
  const ask = (eci: string) => guest.query('relay', 'ask', { eci, rid: WRANGLER, name: 'name' });
  await expect(ask(target.eci)).rejects.toMatchObject({ status: 422, code: 'token_required' });

  await guest.event('wrangler:subscription', { wellKnown_Tx, Id: 'pair' });
  await host.op('raise_event', {
    eci: target.uiEci,
    domain: 'wrangler',
    name: 'pending_subscription_approval',
    attrs: { Id: 'pair' },
  });
  const [bus] = await guest.query(SUBSCRIPTION, 'established');
  expect(await ask(bus.Tx)).toBe('test');
});

test('a stranger cannot bloat the lists of subscription requests', async () => {
  const host = await startTestEngine();
  const pico = await host.pico();
  const stranger = new TestPico(host, pico.id, (await pico.query(SUBSCRIPTION, 'wellKnown_Rx')).id);
  const long = 'x'.repeat(60_000);
  const refused = { code: 'request_too_large' };
  await expect(stranger.event('wrangler:subscription', { wellKnown_Tx: 'any', long })).rejects.toMatchObject(refused);
  await expect(stranger.event('wrangler:new_subscription_request', { Tx: long })).rejects.toMatchObject(refused);
  expect([await pico.query(SUBSCRIPTION, 'held'), await pico.query(SUBSCRIPTION, 'inbound')]).toEqual([[], []]);
});

test('anyone is told where a fault was, and only the owner the calls that led there', async () => {
  const host = await startTestEngine();
  const pico = await host.pico(
    'ruleset broken { meta { shares f } global { g = function(n) { n(1) } f = function() { g(5) } } }',
  );
  const { body } = await pico.query('broken', 'f').catch((refusal) => refusal);
  expect(body).toMatchObject({ rid: 'broken', function: 'g', line: 1 });
  expect(body).not.toHaveProperty('stack');
  await expect(host.op('query', { eci: pico.uiEci, rid: 'broken', name: 'f' })).rejects.toMatchObject({
    body: { stack: [{ function: 'g' }, { function: 'f' }] },
  });
});

function krlFile(folder: string, rid: string, body = ''): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${rid}.krl`), `ruleset ${rid} { ${body} }`);
  return pathToFileURL(join(folder, `${rid}.krl`)).href;
}

test('KRL installs files only from the configured roots and the folders the owner has used', async () => {
  const base = tempFolder();
  const [open, own, secret] = ['open', 'own', 'open-not'].map((name) => join(base, name)) as [string, string, string];
  const host = await startTestEngine({ rulesetRoots: [open] });
  const install = (url: string) => host.root.event('wrangler:install_ruleset_request', { url });
  const refused = { body: { errors: [{ code: 'file_not_allowed' }] } };
  await install(krlFile(join(open, 'deeper'), 'offered'));
  await expect(install(krlFile(secret, 'hidden'))).rejects.toMatchObject(refused);
  symlinkSync(join(secret, 'hidden.krl'), join(open, 'link.krl'));
  await expect(install(pathToFileURL(join(open, 'link.krl')).href)).rejects.toMatchObject(refused);

  await expect(install(krlFile(own, 'sibling'))).rejects.toMatchObject(refused);
  await host.engine.install(host.root.id, { url: krlFile(own, 'main') });
  await install(krlFile(own, 'sibling'));
  expect(host.engine.pico(host.root.id)?.rids.slice(4)).toEqual(['offered', 'main', 'sibling']);

  writeFileSync(join(own, '.env'), 'PASSWORD=hunter2');
  const refusal = await install(pathToFileURL(join(own, '.env')).href).catch((error) => error);
  expect(refusal.message).toContain('holds no ruleset');
  expect(JSON.stringify(refusal.body)).not.toMatch(/PASSWORD|hunter2/);

  const guest = await host.engine.createRoot('guest');
  await expect(host.engine.install(guest.id, { url: krlFile(own, 'main') })).rejects.toMatchObject({
    details: refused.body,
  });
});

test("a flush reaches only the caller's mesh", async () => {
  const folder = tempFolder();
  const host = await startTestEngine({ rulesetRoots: [folder] });
  const edition = (n: number) => krlFile(folder, 'book', `meta { shares edition } global { edition = ${n} }`);
  const picos = [
    await host.pico(),
    await host.pico(),
    await TestPico.open(host, (await host.engine.createRoot('guest')).id),
  ];
  for (const pico of picos) await host.engine.install(pico.id, { url: edition(1) });
  await host.engine.flush(picos[0]!.id, edition(2));
  expect(await Promise.all(picos.map((pico) => pico.query('book', 'edition')))).toEqual([2, 2, 1]);
});
