import * as oauth from 'oauth4webapi';
import { beforeAll, describe, expect, test } from 'vitest';
import type { TestEngine, TestPico } from '../support/engine.ts';
import {
  bearer,
  CALLBACK,
  CodeFlow,
  DAY,
  HOUR,
  invited,
  MINUTE,
  newLamp,
  oauthRefusal,
  openMcp,
  postForm,
  questionOf,
  read,
  refusal,
  signedIn,
  startWithFakeClock,
  Visitor,
} from './support.ts';

let engine: TestEngine;
let lamp: TestPico;
let owner: Visitor;
beforeAll(async () => {
  engine = await startWithFakeClock();
  lamp = await newLamp(engine.root);
  owner = await signedIn(engine);
});

const newFlow = (metadata?: object) => CodeFlow.register(engine, lamp.mcpUrl, metadata);
const statusWith = async (token: string) => (await openMcp(engine, lamp.eci, token)).status;
const INVALID_GRANT = oauthRefusal(400, 'invalid_grant');

test.each(['none', 'client_secret_basic', 'client_secret_post'] as const)(
  'oauth4webapi discovers, registers with %s, signs in, refreshes and revokes',
  async (method) => {
    const http = { [oauth.allowInsecureRequests]: true };
    const resourceUrl = new URL(lamp.mcpUrl);
    const resource = await oauth.processResourceDiscoveryResponse(
      resourceUrl,
      await oauth.resourceDiscoveryRequest(resourceUrl, http),
    );
    const issuer = new URL(resource.authorization_servers![0]!);
    const server = await oauth.processDiscoveryResponse(
      issuer,
      await oauth.discoveryRequest(issuer, { ...http, algorithm: 'oauth2' }),
    );
    const metadata = { redirect_uris: [CALLBACK], token_endpoint_auth_method: method };
    const client = await oauth.processDynamicClientRegistrationResponse(
      await oauth.dynamicClientRegistrationRequest(server, metadata, http),
    );
    const proofs = {
      none: oauth.None,
      client_secret_basic: oauth.ClientSecretBasic,
      client_secret_post: oauth.ClientSecretPost,
    };
    const proof = proofs[method](client.client_secret as string);

    const flow = new CodeFlow(engine, client.client_id, resource.resource);
    const reply = oauth.validateAuthResponse(server, client, await owner.consent(await flow.query()), 'a b&c');
    const issued = await oauth.authorizationCodeGrantRequest(
      server,
      client,
      proof,
      reply,
      CALLBACK,
      flow.verifier,
      http,
    );
    const first = await oauth.processAuthorizationCodeResponse(server, client, issued);
    expect(first).toMatchObject({ scope: 'mesh:read mesh:act', expires_in: method === 'none' ? 3600 : 86_400 });
    const presented = new Request(resourceUrl, { headers: bearer(first.access_token) });
    expect(await oauth.validateJwtAccessToken(server, presented, lamp.mcpUrl, http)).toMatchObject({
      client_id: client.client_id,
    });
    expect(await statusWith(first.access_token)).toBe(200);

    const refreshed = await oauth.refreshTokenGrantRequest(server, client, proof, first.refresh_token!, http);
    const second = await oauth.processRefreshTokenResponse(server, client, refreshed);
    expect([await statusWith(first.access_token), await statusWith(second.access_token)]).toEqual([401, 200]);
    await oauth.processRevocationResponse(
      await oauth.revocationRequest(server, client, proof, second.refresh_token!, http),
    );
    expect(await statusWith(second.access_token)).toBe(401);
  },
);

test("each channel's 401 points to metadata of its own", async () => {
  for (const { eci, mcpUrl } of [lamp, await lamp.channel()]) {
    const path = `/.well-known/oauth-protected-resource/mcp/${eci}`;
    const challenge = (await fetch(mcpUrl, { method: 'POST' })).headers.get('www-authenticate');
    expect(challenge).toBe(`Bearer resource_metadata="${engine.baseUrl}${path}", scope="mesh:read mesh:act"`);
    const document = await read(
      await fetch(engine.baseUrl + path, { headers: { origin: 'https://inspector.example' } }),
    );
    expect([document.body.resource, document.headers.get('access-control-allow-origin')]).toEqual([mcpUrl, '*']);
  }
  expect((await engine.fetch('/.well-known/oauth-protected-resource/mcp/nothing')).status).toBe(404);
  expect((await owner.get(`/.well-known/openid-configuration/mcp/${lamp.eci}`)).body.issuer).toBe(engine.baseUrl);
});

describe('the consent page', () => {
  test('names the client, the pico and the very tools, as text, and cannot be framed', async () => {
    const page = await owner.authorize(await (await newFlow({ client_name: '<img src=x> \u202eAgent' })).query());
    expect([...page.body.matchAll(/<li><code>(\w+)/g)].map((match) => match[1])).toEqual([
      'lamp_isOn',
      'lamp_on',
      'lamp_wipe',
    ]);
    expect(page.body).toContain('Let <strong>&#60;img src=x&#62; Agent</strong> use <strong>Hall lamp</strong>');
    expect(page.body).toContain('destructive</span><p>Forget &#60;b&#62;everything');
    expect(page.headers.get('content-security-policy')).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  });

  test('grants read only when told to, and a refresh cannot widen that', async () => {
    const flow = await newFlow();
    const { scope, refresh_token } = await flow.tokens(owner, 'read');
    expect(scope).toBe('mesh:read');
    expect(await flow.refresh(refresh_token, { scope: 'mesh:act' })).toMatchObject(oauthRefusal(400, 'invalid_scope'));
    expect((await flow.refresh(refresh_token, { scope: 'mesh:read mesh:act' })).body.scope).toBe('mesh:read');
  });

  test('offers and grants no more than was asked', async () => {
    const flow = await newFlow();
    expect((await owner.authorize(await flow.query({ scope: 'mesh:read' }))).body).not.toContain('lamp_on');
    expect((await flow.redeem(await flow.code(owner, { scope: 'mesh:read offline_access' }))).body.scope).toBe(
      'mesh:read',
    );
  });

  test('tells the client of a refusal', async () => {
    const { searchParams } = await owner.consent(await (await newFlow()).query(), 'deny');
    expect([searchParams.get('error'), searchParams.get('state'), searchParams.get('code')]).toEqual([
      'access_denied',
      'a b&c',
      null,
    ]);
  });

  test('sends a visitor to sign in and come back', async () => {
    const location = new URL(
      (await new Visitor(engine).authorize(await (await newFlow()).query())).headers.get('location')!,
    );
    expect(location.origin + location.pathname).toBe(`${engine.baseUrl}/`);
    expect((await owner.get(location.searchParams.get('oauth_return')!)).body).toContain('Hall lamp');
  });

  test('is answered only once, from our own page, by the account that was asked', async () => {
    const form = { question: questionOf(await owner.authorize(await (await newFlow()).query())), decision: 'allow' };
    const { guest } = await invited(engine);
    expect((await new Visitor(engine).post('/oauth/approve', form)).status).toBe(401);
    expect(await guest.post('/oauth/approve', form)).toMatchObject(oauthRefusal(403, 'stale_consent'));
    expect(await owner.post('/oauth/approve', { ...form, question: 'guess' })).toMatchObject(
      oauthRefusal(403, 'stale_consent'),
    );
    expect(await owner.send('POST', '/oauth/approve', form, { origin: 'null' })).toMatchObject(
      oauthRefusal(403, 'foreign_origin'),
    );
    expect((await owner.get(`/oauth/approve?${new URLSearchParams(form).toString()}`)).status).toBe(404);
    expect((await owner.post('/oauth/approve', form)).status).toBe(303);
    expect(await owner.post('/oauth/approve', form)).toMatchObject(oauthRefusal(403, 'stale_consent'));
  });

  test("is not shown for another mesh's channel, a UI channel or one closed to MCP", async () => {
    const flow = await newFlow();
    const closed = await lamp.channel({ mcpPolicy: { allow: [], deny: [] } });
    const { root } = await invited(engine);
    for (const [eci, code] of [
      [root.eci, 'other_mesh'],
      [lamp.uiEci, 'channel_not_exposed'],
      [closed.eci, 'channel_not_exposed'],
    ]) {
      const page = await owner.authorize(await flow.query({ resource: `${engine.baseUrl}/mcp/${eci}` }));
      expect(page).toMatchObject({ status: 403, body: expect.stringContaining(code!) });
    }
  });
});

describe('an authorization request', () => {
  test.each([
    [{ code_challenge_method: 'plain' }, 'invalid_request'],
    [{ code_challenge: '' }, 'invalid_request'],
    [{ response_type: 'token' }, 'unsupported_response_type'],
    [{ scope: 'root' }, 'invalid_scope'],
    [{ resource: 'https://example.com/mcp/x' }, 'invalid_target'],
  ])('with %j goes back with %s, but never redirects a stranger', async (changes, error) => {
    const query = await (await newFlow()).query(changes);
    expect(new URL((await owner.authorize(query)).headers.get('location')!).searchParams.get('error')).toBe(error);
    expect((await new Visitor(engine).authorize(query)).status).toBe(400);
  });

  test.each([
    ['http://localhost/back', 'http://localhost:49731/back', 200],
    ['http://127.0.0.1:1/back', 'http://127.0.0.1:2/back', 200],
    ['http://[::1]/back', 'http://[::1]:49731/back', 200],
    ['cursor://agent/back', 'cursor://agent/back', 200],
    ['http://localhost/back', 'http://127.0.0.1/back', 400],
    ['http://localhost/back', 'http://localhost:1/back/', 400],
    ['http://localhost/back', 'http://localhost:1/back?x=1', 400],
    ['http://localhost/back', 'http://localhost:1@example.com/back', 400],
    ['http://localhost/back', 'http://localhost:99999/back', 400],
    ['https://app.example/back', 'https://app.example:8443/back', 400],
  ])('registered for %s and naming %s gives %i', async (registered, used, status) => {
    const flow = await newFlow({ redirect_uris: [registered] });
    expect((await owner.authorize(await flow.query({ redirect_uri: used }))).status).toBe(status);
  });

  test('may not send the browser on to the engine itself, nor come from an unknown client', async () => {
    const uri = `${engine.baseUrl}/c/${lamp.uiEci}/event/lamp/smash`;
    const flow = await newFlow({ redirect_uris: [uri] });
    expect((await owner.authorize(await flow.query({ redirect_uri: uri }))).status).toBe(400);
    expect((await owner.authorize(await flow.query({ client_id: 'app_nobody' }))).status).toBe(400);
  });
});

describe('the token endpoint', () => {
  test('gives a code only to its client, with its verifier, redirect and resource', async () => {
    const flow = await newFlow();
    const code = await flow.code(owner);
    expect(await flow.redeem(code, { code_verifier: oauth.generateRandomCodeVerifier() })).toMatchObject(INVALID_GRANT);
    expect(await flow.redeem(code, { code_verifier: '' })).toMatchObject(oauthRefusal(400, 'invalid_request'));
    expect(await flow.redeem(code, { redirect_uri: 'http://127.0.0.1:10/callback' })).toMatchObject(INVALID_GRANT);
    expect(await flow.redeem(code, { client_id: (await newFlow()).clientId })).toMatchObject(INVALID_GRANT);
    expect(await flow.redeem(`${code}x`)).toMatchObject(INVALID_GRANT);
    expect(await flow.redeem(code, { resource: engine.root.mcpUrl })).toMatchObject(
      oauthRefusal(400, 'invalid_target'),
    );
    const answer = await flow.redeem(code, { resource: lamp.mcpUrl });
    expect([answer.status, answer.headers.get('cache-control')]).toEqual([200, 'no-store']);
  });

  test('revokes the grant when a code is used twice', async () => {
    const flow = await newFlow();
    const code = await flow.code(owner);
    const { access_token } = (await flow.redeem(code)).body;
    expect(await flow.redeem(code)).toMatchObject(INVALID_GRANT);
    expect(await statusWith(access_token)).toBe(401);
  });

  test('revokes the grant when any earlier refresh token is used after its grace, but not for a guess', async () => {
    const flow = await newFlow();
    const first = await flow.tokens(owner);
    const second = (await flow.refresh(first.refresh_token)).body;
    expect(await flow.refresh(`${second.refresh_token.split('.')[0]}.guess.guess`)).toMatchObject(INVALID_GRANT);
    expect(await (await newFlow()).refresh(second.refresh_token)).toMatchObject(INVALID_GRANT);
    const third = (await flow.refresh(second.refresh_token)).body;
    expect(await statusWith(third.access_token)).toBe(200);

    await engine.advance(MINUTE);
    expect(await flow.refresh(first.refresh_token)).toMatchObject(INVALID_GRANT);
    expect(await statusWith(third.access_token)).toBe(401);
    expect(await flow.refresh(third.refresh_token)).toMatchObject(INVALID_GRANT);
  });

  test('lets only one of two racing redemptions of a code through', async () => {
    const flow = await newFlow();
    const code = await flow.code(owner);
    const answers = await Promise.all([flow.redeem(code), flow.redeem(code)]);
    expect(answers.filter(({ status }) => status === 200)).toHaveLength(1);
  });

  test("demands a confidential client's secret", async () => {
    const flow = await newFlow({ token_endpoint_auth_method: 'client_secret_post' });
    const code = await flow.code(owner);
    for (const client_secret of ['', 'wrong'])
      expect(await flow.redeem(code, { client_secret })).toMatchObject(oauthRefusal(401, 'invalid_client'));
  });

  test('refuses GET, unknown grant types and bodies it cannot read', async () => {
    expect((await engine.fetch('/oauth/token?grant_type=client_credentials')).status).toBe(405);
    expect(await postForm(engine, '/oauth/token', { grant_type: 'password' })).toMatchObject(
      oauthRefusal(400, 'unsupported_grant_type'),
    );
    for (const body of [
      '{"client_secret": oops',
      '[]',
      '{"client_id": {}}',
      JSON.stringify({ code: 'x'.repeat(70_000) }),
    ]) {
      const response = await engine.fetch('/oauth/token', {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body,
      });
      expect(await read(response)).toMatchObject(oauthRefusal(400, 'invalid_request'));
    }
  });
});

test('codes, access tokens and refresh tokens each expire', async () => {
  const own = await startWithFakeClock();
  const [flow, visitor] = [await CodeFlow.register(own, own.root.mcpUrl), await signedIn(own)];
  const [code, first] = [await flow.code(visitor), await flow.tokens(visitor)];
  await own.advance(10 * MINUTE);
  expect(await flow.redeem(code)).toMatchObject(INVALID_GRANT);
  expect((await openMcp(own, own.root.eci, first.access_token)).status).toBe(200);
  await own.advance(HOUR - 9 * MINUTE);
  expect(await openMcp(own, own.root.eci, first.access_token)).toMatchObject(refusal(401, 'invalid_token'));
  const second = await flow.refresh(first.refresh_token);
  expect(second.status).toBe(200);
  await own.advance(90 * DAY);
  expect(await flow.refresh(second.body.refresh_token)).toMatchObject(INVALID_GRANT);
});
