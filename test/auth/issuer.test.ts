import { exportJWK, type GenerateKeyPairResult, generateKeyPair, SignJWT } from 'jose';
import { beforeAll, expect, test } from 'vitest';
import type { TestEngine } from '../support/engine.ts';
import { type MockServer, startMockServer } from '../support/mock-server.ts';
import { invited, MINUTE, openMcp, read, startWithFakeClock } from './support.ts';

let engine: TestEngine;
let issuer: MockServer;
let broken: MockServer;
let keys: GenerateKeyPairResult;

beforeAll(async () => {
  [issuer, broken, keys] = await Promise.all([startMockServer(), startMockServer(), generateKeyPair('ES256')]);
  const jwks_uri = issuer.serve('/keys', { keys: [await exportJWK(keys.publicKey)] });
  issuer.serve('/.well-known/openid-configuration', { issuer: issuer.url, jwks_uri });
  engine = await startWithFakeClock({
    trustedIssuers: [{ issuer: issuer.url, subjects: ['ada', 'bob'] }, { issuer: broken.url }],
  });
});

function issue(changes: object = {}, key = keys.privateKey): Promise<string> {
  const iat = Math.floor(engine.engine.clock.now() / 1000);
  const usual = {
    iss: issuer.url,
    sub: 'ada',
    aud: engine.root.mcpUrl,
    client_id: 'agent',
    scope: 'mesh:read',
    jti: '1',
    iat,
    exp: iat + 120,
  };
  return new SignJWT({ ...usual, ...changes }).setProtectedHeader({ alg: 'ES256', typ: 'at+jwt' }).sign(key);
}

const statusWith = async (token: string, eci = engine.root.eci) => (await openMcp(engine, eci, token)).status;

test("a trusted issuer's token opens its audience until it expires, and shows as a grant", async () => {
  const token = await issue();
  expect(await statusWith(token)).toBe(200);
  expect(await statusWith(token, (await engine.root.channel()).eci)).toBe(401);
  expect((await engine.op('list_grants')).grants).toMatchObject([
    { kind: 'issuer', clientId: 'agent', scopes: ['mesh:read'] },
  ]);
  const { body } = await read(await engine.fetch(`/.well-known/oauth-protected-resource/mcp/${engine.root.eci}`));
  expect(body.authorization_servers).toContain(issuer.url);
  await engine.advance(2 * MINUTE);
  expect(await statusWith(token)).toBe(401);
  expect(issuer.requests.filter(({ path }) => path === '/keys')).toHaveLength(1);
});

test('a token with another issuer, subject or key, or without a scope, is refused', async () => {
  expect(await statusWith(await issue({ iss: `${issuer.url}/other` }))).toBe(401);
  expect(await statusWith(await issue({ sub: 'eve' }))).toBe(401);
  expect(await statusWith(await issue({}, (await generateKeyPair('ES256')).privateKey))).toBe(401);
  expect(await statusWith(await issue({ scope: 'email' }))).toBe(401);
});

test("it does not open another account's mesh", async () => {
  const { root } = await invited(engine);
  expect(await statusWith(await issue({ aud: root.mcpUrl }), root.eci)).toBe(401);
});

test('revoking refuses the tokens issued so far, also once a newer one is in use', async () => {
  const earlier = await issue({ sub: 'bob', client_id: 'revoked' });
  expect(await statusWith(earlier)).toBe(200);
  const { id } = (await engine.op('list_grants')).grants.find((grant: any) => grant.clientId === 'revoked');
  await engine.op('revoke_grant', { id });
  expect(await statusWith(earlier)).toBe(401);
  await engine.advance(2000);
  expect(await statusWith(await issue({ sub: 'bob', client_id: 'revoked' }))).toBe(200);
  expect(await statusWith(earlier)).toBe(401);
});

test('an issuer that is down is not asked again for every token', async () => {
  for (const jti of ['1', '2', '3']) expect(await statusWith(await issue({ iss: broken.url, jti }))).toBe(401);
  expect(broken.requests).toHaveLength(2);
});
