// Clients that prove themselves with `private_key_jwt`, and how their documents are fetched.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:net';
import { once } from 'node:events';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import * as oauth from 'oauth4webapi';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { TestEngine } from '../support/engine.ts';
import {
  CALLBACK,
  CodeFlow,
  DAY,
  HOUR,
  MINUTE,
  oauthRefusal,
  openMcp,
  postForm,
  signedIn,
  startWithFakeClock,
  type Visitor,
} from './support.ts';

const INVALID_CLIENT = oauthRefusal(401, 'invalid_client');
const published = new Map<string, { document: object; headers: Record<string, string> }>();
const fetched: string[] = [];
let engine: TestEngine;
let owner: Visitor;

beforeAll(async () => {
  engine = await startWithFakeClock({
    async fetcher({ url }) {
      fetched.push(url);
      const found = published.get(url);
      if (!found) throw new Error('no such host');
      return { status: 200, statusText: '', headers: found.headers, body: Buffer.from(JSON.stringify(found.document)) };
    },
  });
  owner = await signedIn(engine);
});

function publish(metadata: object, headers = {}): CodeFlow {
  const url = `https://agent.example/${randomUUID()}.json`;
  published.set(url, { document: { client_id: url, redirect_uris: [CALLBACK], ...metadata }, headers });
  return new CodeFlow(engine, url, engine.root.mcpUrl);
}

async function newKey() {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  return { privateKey, jwks: { keys: [await exportJWK(publicKey)] } };
}

function claimsFor({ clientId }: CodeFlow) {
  const exp = Math.floor(engine.engine.clock.now() / 1000) + 60;
  return { iss: clientId, sub: clientId, aud: `${engine.baseUrl}/oauth/token`, exp, jti: randomUUID() };
}

const asProof = (client_assertion: string) => ({
  client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
  client_assertion,
});

async function proof(flow: CodeFlow, { privateKey }: Awaited<ReturnType<typeof newKey>>, changes = {}) {
  const claims = { ...claimsFor(flow), ...changes };
  return asProof(await new SignJWT(claims).setProtectedHeader({ alg: 'ES256' }).sign(privateKey));
}

describe('private_key_jwt', () => {
  const SIGNS = { token_endpoint_auth_method: 'private_key_jwt' };

  test.each(['a document', 'registration'])('works for oauth4webapi, with keys from %s', async (source) => {
    const { privateKey, jwks } = await newKey();
    const flow =
      source === 'a document'
        ? publish({ token_endpoint_auth_methods_supported: ['private_key_jwt'], jwks })
        : await CodeFlow.register(engine, engine.root.mcpUrl, { ...SIGNS, jwks });
    const server = (await owner.get('/.well-known/oauth-authorization-server')).body;
    expect(server.token_endpoint_auth_methods_supported).toContain('private_key_jwt');
    const client = { client_id: flow.clientId, [oauth.clockSkew]: (engine.engine.clock.now() - Date.now()) / 1000 };
    const [signed, http] = [oauth.PrivateKeyJwt(privateKey), { [oauth.allowInsecureRequests]: true }];
    const reply = oauth.validateAuthResponse(server, client, await owner.consent(await flow.query()), 'a b&c');
    const issued = await oauth.authorizationCodeGrantRequest(
      server,
      client,
      signed,
      reply,
      CALLBACK,
      flow.verifier,
      http,
    );
    const { refresh_token } = await oauth.processAuthorizationCodeResponse(server, client, issued);

    expect(await flow.refresh(refresh_token!)).toMatchObject(INVALID_CLIENT);
    const refreshed = await oauth.refreshTokenGrantRequest(server, client, signed, refresh_token!, http);
    const { access_token } = await oauth.processRefreshTokenResponse(server, client, refreshed);
    const unsigned = await postForm(engine, '/oauth/revoke', { token: access_token, client_id: flow.clientId });
    expect(unsigned).toMatchObject(INVALID_CLIENT);
    expect((await openMcp(engine, engine.root.eci, access_token)).status).toBe(200);
    await oauth.processRevocationResponse(await oauth.revocationRequest(server, client, signed, access_token, http));
    expect((await openMcp(engine, engine.root.eci, access_token)).status).toBe(401);
  });

  test('refuses an assertion that is missing, foreign, stale, endless, unsigned or used', async () => {
    const key = await newKey();
    const flow = publish({ ...SIGNS, jwks: key.jwks });
    const code = await flow.code(owner);
    const { exp } = claimsFor(flow);
    const changes = [{ aud: 'https://other.example' }, { iss: 'x' }, { sub: 'x' }, { exp: exp - 600 }];
    for (const fields of [
      {},
      await proof(flow, await newKey()),
      ...(await Promise.all(
        [...changes, { exp: undefined }, { exp: exp + 86_400 }].map((each) => proof(flow, key, each)),
      )),
      asProof(new UnsecuredJWT(claimsFor(flow)).encode()),
      asProof('junk'),
    ]) {
      expect(await flow.redeem(code, fields)).toMatchObject(INVALID_CLIENT);
    }
    const good = await proof(flow, key);
    const { refresh_token } = (await flow.redeem(code, { ...good, client_id: '' })).body;
    expect((await flow.refresh(refresh_token, good)).body.error_description).toContain('used before');
  });

  test('follows a new key at jwks_uri, and keeps the grant while the keys cannot be fetched', async () => {
    const [old, next] = [await newKey(), await newKey()];
    const jwks_uri = 'https://agent.example/keys.json';
    published.set(jwks_uri, { document: old.jwks, headers: {} });
    const flow = await CodeFlow.register(engine, engine.root.mcpUrl, { ...SIGNS, jwks_uri });
    await flow.refresh('ort_guess', await proof(flow, old));
    expect(fetched).not.toContain(jwks_uri);
    const first = (await flow.redeem(await flow.code(owner), await proof(flow, old))).body;

    published.delete(jwks_uri);
    const refresh = async () => flow.refresh(first.refresh_token, await proof(flow, next));
    expect(await refresh()).toMatchObject(oauthRefusal(503, 'temporarily_unavailable'));
    published.set(jwks_uri, { document: { keys: [...old.jwks.keys, ...next.jwks.keys] }, headers: {} });
    expect((await refresh()).status).toBe(200);
  });

  test('is optional for a client that also offers none, but is checked when used', async () => {
    const key = await newKey();
    const flow = publish({ ...SIGNS, token_endpoint_auth_methods_supported: ['none'], jwks: key.jwks });
    const { refresh_token } = await flow.tokens(owner);
    expect(await flow.refresh(refresh_token, await proof(flow, await newKey()))).toMatchObject(INVALID_CLIENT);
    expect((await flow.refresh(refresh_token, await proof(flow, key))).status).toBe(200);
  });

  test.each([{}, { jwks_uri: 'http://agent.example/keys' }, { jwks: { keys: [{ kty: 'oct', k: 'c2ho' }] } }])(
    'cannot be registered with %j',
    async (keys) => {
      const answer = await owner.post('/oauth/register', { redirect_uris: [CALLBACK], ...SIGNS, ...keys });
      expect(answer).toMatchObject(oauthRefusal(400, 'invalid_client_metadata'));
    },
  );
});

describe('a metadata document', () => {
  test.each([
    [{}, 5 * MINUTE],
    [{ 'cache-control': 'public, max-age=3600' }, HOUR],
    [{ 'cache-control': 'max-age=3600', age: '3540' }, MINUTE],
    [{ 'cache-control': 'max-age=31536000' }, DAY],
    [{ date: 'Fri, 01 Jan 2027 10:00:00 GMT', expires: 'Fri, 01 Jan 2027 11:00:00 GMT' }, HOUR],
    [{ 'cache-control': 'no-store' }, 0],
    [{ 'cache-control': 'no-cache, max-age=60' }, 0],
    [{ expires: 'never' }, 0],
  ])('sent with %j is reused for %i ms', async (headers, keptMs) => {
    const flow = publish({}, headers);
    const fetchesAfter = async (ms: number) => {
      await engine.advance(ms);
      await owner.authorize(await flow.query());
      return fetched.filter((url) => url === flow.clientId).length;
    };
    expect(await fetchesAfter(0)).toBe(1);
    if (keptMs > 0) expect(await fetchesAfter(keptMs - 1)).toBe(1);
    expect(await fetchesAfter(1)).toBe(2);
  });

  test('is fetched from loopback only by an engine that is not public', async () => {
    let connections = 0;
    const server = createServer((socket) => {
      connections++;
      socket.destroy();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const { port } = server.address() as { port: number };
    const pagesOf = async (baseUrl?: string) => {
      const own = await startWithFakeClock({ baseUrl, resolve: async () => ['127.0.0.1'] });
      const visitor = await signedIn(own);
      const flows = ['agent.example', '127.0.0.1', '[::ffff:7f00:1]'].map(
        (host) => new CodeFlow(own, `https://${host}:${port}/client.json`, own.root.mcpUrl),
      );
      return Promise.all(flows.map(async (flow) => (await visitor.authorize(await flow.query())).body));
    };
    expect(await pagesOf('https://picos.example')).toEqual(
      Array(3).fill(expect.stringContaining('Refused to connect')),
    );
    expect(connections).toBe(0);
    await pagesOf();
    expect(connections).toBeGreaterThan(0);
  });
});
