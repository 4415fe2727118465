import { readFileSync } from 'node:fs';
import { decodeJwt, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { beforeAll, describe, expect, test } from 'vitest';
import type { TestEngine, TestPico } from '../support/engine.ts';
import {
  bearer,
  CodeFlow,
  DAY,
  invited,
  newLamp,
  oauthRefusal,
  openMcp,
  postForm,
  read,
  refusal,
  signedIn,
  startWithFakeClock,
} from './support.ts';

const OAUTH = 'io.picolabs.oauth';
const INVALID_TOKEN = refusal(401, 'invalid_token');

let engine: TestEngine;
beforeAll(async () => {
  engine = await startWithFakeClock();
});

const sky = async (path: string, token?: string) =>
  read(await engine.fetch(`/sky/${path}`, { headers: token ? bearer(token) : {} }));
const ask = ({ eci }: TestPico, token?: string) => sky(`query/${eci}/lamp/isOn`, token);
const newWebhook = () => newLamp(engine.root, ['oauth-webhook']);
const newSecret = ({ eci }: TestPico) => engine.post(`/oauth/channels/${eci}/credentials`, {}, engine.ownerHeaders);
const exchange = (fields: Record<string, string>) => postForm(engine, '/oauth/token', fields);

describe("an owner's token", () => {
  test('opens its own URL and no other', async () => {
    const lamp = await newWebhook();
    const { access_token, url } = await engine.op('create_token', { eci: lamp.eci });
    expect(url).toBe(`${engine.baseUrl}/mcp/${lamp.eci}`);
    expect((await openMcp(engine, lamp.eci, access_token)).status).toBe(200);
    expect(await openMcp(engine, (await lamp.channel()).eci, access_token)).toMatchObject(INVALID_TOKEN);
    expect(await ask(lamp, access_token)).toMatchObject(INVALID_TOKEN);
    expect(await openMcp(engine, lamp.eci, await lamp.token({ surface: 'sky' }))).toMatchObject(INVALID_TOKEN);
    await expect(engine.post('/api/ops/list_picos', {}, bearer(access_token))).rejects.toMatchObject({ status: 401 });
  });

  test('cannot be altered, unsigned or signed by another key', async () => {
    const token = await engine.root.token({ scopes: ['mesh:read'] });
    const claims = { ...decodeJwt(token), scope: 'mesh:read mesh:act' };
    const forgeries = [
      token.replace(/\..*\./, `.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.`),
      new UnsecuredJWT(claims).encode(),
      await new SignJWT(claims)
        .setProtectedHeader({ alg: 'ES256', typ: 'at+jwt' })
        .sign((await generateKeyPair('ES256')).privateKey),
      'nonsense',
    ];
    for (const forged of forgeries) {
      const answer = await openMcp(engine, engine.root.eci, forged);
      expect(answer).toMatchObject(INVALID_TOKEN);
      expect(answer.headers.get('www-authenticate')).toContain('error="invalid_token"');
    }
  });

  test('lasts as long as was asked', async () => {
    const tokens = [
      await engine.root.token({ expiresIn: 5 }),
      await engine.root.token(),
      await engine.root.token({ expiresIn: 0 }),
    ];
    const statuses = () =>
      Promise.all(tokens.map(async (token) => (await openMcp(engine, engine.root.eci, token)).status));
    expect(await statuses()).toEqual([200, 200, 200]);
    await engine.advance(5000);
    expect(await statuses()).toEqual([401, 200, 200]);
    await engine.advance(30 * DAY);
    expect(await statuses()).toEqual([401, 401, 200]);
  });

  test('is not made for a UI channel or an unknown scope', async () => {
    await expect(engine.op('create_token', { eci: engine.root.uiEci })).rejects.toMatchObject({
      code: 'channel_not_exposed',
    });
    await expect(engine.op('create_token', { eci: engine.root.eci, scopes: ['root'] })).rejects.toThrow(/scopes/);
  });
});

describe('a grant', () => {
  test('holds to its scope, and its calls can be read after a restart and after revocation', async () => {
    const lamp = await newWebhook();
    const { access_token, grantId: id } = await engine.op('create_token', {
      eci: lamp.eci,
      surface: 'sky',
      scopes: ['mesh:read'],
      label: 'Report',
    });
    expect(await ask(lamp, access_token)).toMatchObject({ status: 200, body: false });
    expect(await sky(`event/${lamp.eci}/none/lamp/on`, access_token)).toMatchObject({
      status: 403,
      body: { error: 'insufficient_scope', scope: 'mesh:act' },
    });
    await engine.restart();
    const [listed] = (await engine.op('list_grants', { eci: lamp.uiEci })).grants;
    expect(listed).toMatchObject({ id, clientName: 'Report', eci: lamp.eci, lastUsedAt: engine.engine.clock.now() });

    await engine.op('revoke_grant', { id });
    expect(await ask(lamp, access_token)).toMatchObject(INVALID_TOKEN);
    expect((await engine.op('list_grants', { channel: lamp.eci })).grants).toEqual([]);
    expect((await engine.op('list_grants', { channel: lamp.eci, ended: true })).grants).toMatchObject([{ id }]);
    expect((await engine.op('grant_calls', { id })).calls).toMatchObject([
      { kind: 'event', name: 'lamp:on', error: 'insufficient_scope' },
      { kind: 'query', name: 'lamp/isOn' },
    ]);
  });

  test('keeps only its latest calls', async () => {
    const { grantId: id } = await engine.op('create_token', { eci: engine.root.eci });
    for (let n = 1; n <= 250; n++)
      engine.auth.recordCall(id, { eci: engine.root.eci, kind: 'event', name: `call:${n}` });
    const { calls } = await engine.op('grant_calls', { id });
    expect([calls.length, calls[0].name]).toEqual([200, 'call:250']);
  });

  test('ends with its pico, and neither it nor the secret returns with a restored ECI', async () => {
    const lamp = await newWebhook();
    const [token, credentials] = [await lamp.token(), await newSecret(lamp)];
    const image = await engine.engine.exportSubtree(lamp.id);
    await engine.engine.deletePico(lamp.id);
    await engine.idle();
    await engine.engine.restoreSubtree(image, { meshId: engine.root.id, parentId: engine.root.id });
    expect(await openMcp(engine, lamp.eci, token)).toMatchObject(INVALID_TOKEN);
    expect(await exchange(credentials)).toMatchObject(oauthRefusal(401, 'invalid_client'));
    expect((await openMcp(engine, lamp.eci, await lamp.token())).status).toBe(200);
  });

  test('ends with its channel, even if the engine stopped before it heard', async () => {
    const [heard, unheard] = [await engine.root.channel(), await engine.root.channel()];
    await Promise.all([heard.token(), unheard.token()]);
    const liveOn = async ({ eci }: TestPico) => (await engine.op('list_grants', { channel: eci })).grants.length;
    await engine.engine.deleteChannel(heard.eci);
    engine.auth.close();
    await engine.engine.deleteChannel(unheard.eci);
    expect([await liveOn(heard), await liveOn(unheard)]).toEqual([0, 1]);
    await engine.restart();
    expect(await liveOn(unheard)).toBe(0);
  });
});

describe('client credentials', () => {
  test('open one channel, and end with their secret', async () => {
    const [lamp, other] = [await newWebhook(), await newWebhook()];
    expect(await ask(lamp)).toMatchObject(refusal(401, 'token_required'));
    const credentials = await newSecret(lamp);
    const [first, second] = [(await exchange(credentials)).body, await engine.post('/oauth/token', credentials)];
    expect(first).toMatchObject({ token_type: 'Bearer', expires_in: 86_400 });
    expect((await ask(lamp, first.access_token)).status).toBe(200);
    expect((await openMcp(engine, lamp.eci, second.access_token)).status).toBe(200);
    expect(await ask(other, first.access_token)).toMatchObject(INVALID_TOKEN);
    expect(await exchange({ ...credentials, client_id: other.eci })).toMatchObject(oauthRefusal(401, 'invalid_client'));
    expect(await exchange({ ...credentials, resource: other.mcpUrl })).toMatchObject(
      oauthRefusal(400, 'invalid_target'),
    );
    expect((await engine.op('list_grants', { channel: lamp.eci })).grants).toHaveLength(1);

    await newSecret(lamp);
    expect(await ask(lamp, first.access_token)).toMatchObject(INVALID_TOKEN);
    expect(await exchange(credentials)).toMatchObject(oauthRefusal(401, 'invalid_client'));
  });

  test('take a lifetime and a resource', async () => {
    const lamp = await newWebhook();
    const credentials = await newSecret(lamp);
    const issue = async (fields: object) => (await exchange({ ...credentials, ...fields })).body;
    for (const expires_in of ['299', '7776001', 'soon'])
      expect((await issue({ expires_in })).error).toBe('invalid_request');
    expect(await ask(lamp, (await issue({ resource: lamp.mcpUrl })).access_token)).toMatchObject(INVALID_TOKEN);
    const [endless, short] = [await issue({ expires_in: 'never' }), await issue({ expires_in: '300' })];
    await engine.advance(301_000);
    expect([(await ask(lamp, endless.access_token)).status, (await ask(lamp, short.access_token)).status]).toEqual([
      200, 401,
    ]);
  });

  test('outlive the revocation of their tokens, but not of their grant', async () => {
    const lamp = await newWebhook();
    const credentials = await newSecret(lamp);
    const { access_token } = (await exchange(credentials)).body;
    await engine.fetch(`/oauth/channels/${lamp.eci}/tokens`, { method: 'DELETE', headers: engine.ownerHeaders });
    expect((await exchange(credentials)).status).toBe(200);
    expect(await ask(lamp, access_token)).toMatchObject(INVALID_TOKEN);
    await engine.op('revoke_grant', { id: (await engine.op('list_grants', { channel: lamp.eci })).grants[0].id });
    expect(await exchange(credentials)).toMatchObject(oauthRefusal(401, 'invalid_client'));
  });

  test('need the tag oauth-webhook, now as well as then', async () => {
    await expect(newSecret(engine.root)).rejects.toMatchObject({ code: 'channel_not_eligible' });
    const lamp = await newWebhook();
    const credentials = await newSecret(lamp);
    await engine.engine.updateChannel(lamp.eci, { tags: ['plain'] });
    expect(await exchange(credentials)).toMatchObject(oauthRefusal(400, 'unauthorized_client'));
  });
});

describe(OAUTH, () => {
  const install = (pico: TestPico) =>
    engine.op('install_ruleset', { eci: pico.eci, url: `${engine.baseUrl}/krl/${OAUTH}.krl` });

  test('on a root closes the mesh, and lets an app ask for all of it', async () => {
    const { guest, root } = await invited(engine);
    const [lamp, exempt, outside] = [
      await newLamp(root),
      await newLamp(root, ['mesh-oauth-exempt']),
      await newWebhook(),
    ];
    const flow = await CodeFlow.register(engine, '');
    expect(await guest.authorize(await flow.query({ resource: `${engine.baseUrl}/sky` }))).toMatchObject({
      status: 403,
      body: expect.stringContaining(OAUTH),
    });
    expect((await ask(lamp)).status).toBe(200);

    await install(root);
    expect((await guest.get('/api/oauth/mesh-enabled')).body).toEqual({ meshOAuthEnabled: true });
    expect([(await ask(lamp)).status, (await ask(exempt)).status]).toEqual([401, 200]);
    const { access_token } = await flow.tokens(guest);
    expect((await ask(lamp, access_token)).status).toBe(200);
    expect(await ask(outside, access_token)).toMatchObject(INVALID_TOKEN);
    expect(await openMcp(engine, lamp.eci, access_token)).toMatchObject(INVALID_TOKEN);
    expect(
      (await sky(`query/${root.uiEci}/io.picolabs.wrangler/channels`, access_token)).status,
    ).toBeGreaterThanOrEqual(401);
    const context = async (token: string) => read(await engine.fetch('/api/mesh-context', { headers: bearer(token) }));
    expect((await context(access_token)).body).toMatchObject({ baseUrl: engine.baseUrl, rootUiEci: root.uiEci });
    expect(await context(await lamp.token({ surface: 'sky' }))).toMatchObject(INVALID_TOKEN);
  });

  test('manages secrets below its pico only, and not from the console or a read-only token', async () => {
    const { root } = await invited(engine);
    const { eci } = await newLamp(root, ['oauth-webhook']);
    await install(root);
    const query = async (name: string, args = { eci }) =>
      (await engine.op('query', { eci: root.uiEci, rid: OAUTH, name, args })).result;
    expect([await query('meshEnabled'), await query('meshRequiresOAuth')]).toEqual([true, true]);
    await expect(query('createChannelSecret', await newWebhook().then(({ eci }) => ({ eci })))).rejects.toThrow(
      /descendants/,
    );
    await expect(
      engine.op('eval_krl', { eci: root.uiEci, rid: OAUTH, expression: `createChannelSecret("${eci}")` }),
    ).rejects.toThrow();
    const readOnly = await root.token({ surface: 'sky', scopes: ['mesh:read'] });
    expect(
      (await sky(`query/${root.eci}/${OAUTH}/createChannelSecret?eci=${eci}`, readOnly)).status,
    ).toBeGreaterThanOrEqual(400);
    expect(await query('channelStatus')).toEqual({ eligible: true, enabled: false, hasSecret: false });

    const credentials = await query('createChannelSecret');
    expect((await exchange(credentials)).status).toBe(200);
    await query('revokeChannelSecret');
    expect((await exchange(credentials)).status).toBe(401);
  });

  test('serves a rule as a module, under the usual alias', async () => {
    const { root } = await invited(engine);
    const { eci } = await newLamp(root, ['oauth-webhook']);
    await install(root);
    await root.install(`ruleset enrol {
      meta { use module io.picolabs.oauth alias oauth }
      rule device { select when device enrol  send_directive("secret", oauth:createChannelSecret(event:attrs{"eci"})) }
    }`);
    const { directives } = await engine.op('raise_event', {
      eci: root.uiEci,
      domain: 'device',
      name: 'enrol',
      attrs: { eci },
    });
    expect((await exchange(directives[0].options)).status).toBe(200);
  });

  test('removes itself from a pico that is not a root', async () => {
    const child = await engine.pico();
    await install(child);
    await engine.idle();
    expect(engine.engine.pico(child.id)!.rids).not.toContain(OAUTH);
  });
});

test('credentials survive a restart, and neither the store nor the log holds one', async () => {
  const [lamp, owner] = [await newWebhook(), await signedIn(engine)];
  const flow = await CodeFlow.register(engine, lamp.mcpUrl);
  const code = await flow.code(owner);
  const { access_token, refresh_token } = (await flow.redeem(code)).body;
  const credentials = await newSecret(lamp);
  const [link, invite] = [await engine.op('create_sign_in_link'), await engine.op('create_invite')];
  await engine.restart({ logLevel: 'debug' });

  expect((await owner.get(`/auth/invites/${invite.token}`)).body.valid).toBe(true);
  expect((await owner.get('/auth/session')).body.authenticated).toBe(true);
  expect((await openMcp(engine, lamp.eci, access_token)).status).toBe(200);
  expect((await exchange(credentials)).status).toBe(200);
  let kept = readFileSync(engine.running.config.logFile, 'utf8');
  for await (const entry of engine.store.dump()) kept += entry.join();
  const secrets = [
    ...owner.cookies.values(),
    new URL(link.url).hash.slice(1),
    invite.token,
    credentials.client_secret,
    decodeJwt(access_token).jti,
  ];
  for (const secret of [...secrets, code.split('.')[1], ...refresh_token.split('.').slice(1)])
    expect(kept).not.toContain(secret);
  expect((await flow.refresh(refresh_token)).status).toBe(200);
});
