import { decodeJwt } from 'jose';
import { beforeAll, describe, expect, test } from 'vitest';
import type { TestEngine, TestPico } from '../support/engine.ts';
import { Authenticator } from './authenticator.ts';
import {
  CodeFlow,
  invited,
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

const warnings: string[] = [];
let engine: TestEngine;
let lamp: TestPico;
let owner: Visitor;
beforeAll(async () => {
  const quiet = () => {};
  const warn = (fields: object, message: string) => void warnings.push(JSON.stringify(fields) + message);
  const logger = { debug: quiet, info: quiet, error: quiet, warn };
  engine = await startWithFakeClock({ logger, allowedHosts: ['picos.test'] });
  [lamp, owner] = [await newLamp(engine.root, ['oauth-webhook']), await signedIn(engine)];
});

const newSecret = () => engine.post(`/oauth/channels/${lamp.eci}/credentials`, {}, engine.ownerHeaders);
const statusWith = async (token: string) => (await openMcp(engine, lamp.eci, token)).status;

test.each([
  ['https://stranger.example/back', { response_type: 'token' }],
  ['https://stranger.example/back', { code_challenge: '' }],
  ['https://stranger.example/back', { scope: 'root' }],
  ['stranger://back', { resource: 'junk' }],
])('a faulty link to %s with %j shows a page instead of sending the owner there', async (redirect_uri, changes) => {
  const flow = await CodeFlow.register(engine, lamp.mcpUrl, { redirect_uris: [redirect_uri] });
  const page = await owner.authorize(await flow.query({ redirect_uri, ...changes }));
  expect([page.status, page.headers.get('location')]).toEqual([400, null]);
  expect(page.body).toContain(`<a href="${redirect_uri}?error=`);
});

test.each([
  '127.0.0.1',
  '127.8.9.10',
  '[::1]',
  '[::ffff:127.0.0.1]',
  '0.0.0.0',
  '2130706433',
  'localhost.',
  'a.localhost',
  'picos.test',
])('a redirect URI may not name the engine as %s', async (host) => {
  const statusAt = async (port: number) => {
    const redirect_uri = `http://${host}:${port}/c/${lamp.uiEci}/event/lamp/smash`;
    const { body } = await owner.post('/oauth/apps', { name: 'App', redirect_uris: [redirect_uri] });
    return (await owner.authorize(await new CodeFlow(engine, body.client_id, lamp.mcpUrl).query({ redirect_uri })))
      .status;
  };
  expect([await statusAt(engine.running.config.port), await statusAt(9)]).toEqual([400, 200]);
});

describe('revocation', () => {
  const revoke = (fields: Record<string, string>) => postForm(engine, '/oauth/revoke', fields);

  test("refuses a wrong or missing client secret, and another client's token", async () => {
    const { body: app } = await owner.post('/oauth/apps', {
      name: 'App',
      redirect_uris: ['http://127.0.0.1/callback'],
      public_client: false,
    });
    const { client_id, client_secret } = app;
    const flow = new CodeFlow(engine, client_id, lamp.mcpUrl);
    const token = (await flow.redeem(await flow.code(owner), { client_secret })).body.access_token;
    const basic = async (secret: string) => {
      const headers = { authorization: `Basic ${btoa(`${client_id}:${secret}`)}` };
      return read(
        await engine.fetch('/oauth/revoke', { method: 'POST', headers, body: new URLSearchParams({ token }) }),
      );
    };
    for (const answer of [
      await revoke({ token, client_id, client_secret: 'wrong' }),
      await revoke({ token, client_id }),
      await revoke({ token, client_secret: 'wrong' }),
      await revoke({ token: 'unknown', client_id, client_secret: 'wrong' }),
      await basic('wrong'),
    ]) {
      expect(answer).toMatchObject(oauthRefusal(401, 'invalid_client'));
    }
    const { clientId } = await CodeFlow.register(engine, lamp.mcpUrl);
    expect(await revoke({ token, client_id: clientId })).toMatchObject(oauthRefusal(400, 'invalid_grant'));
    expect(await statusWith(token)).toBe(200);
    expect([(await basic(client_secret)).status, await statusWith(token)]).toEqual([200, 401]);
  });

  test("checks a channel's secret too, and takes a token alone", async () => {
    const credentials = await newSecret();
    const token = (await postForm(engine, '/oauth/token', credentials)).body.access_token;
    expect((await revoke({ ...credentials, token, client_secret: 'wrong' })).status).toBe(401);
    expect([await statusWith(token), (await revoke({ token })).status, await statusWith(token)]).toEqual([
      200, 200, 401,
    ]);
  });
});

test("a passkey's user handle must be that of its account", async () => {
  const passkey = new Authenticator(engine.baseUrl);
  const { body: options } = await owner.post('/auth/credentials/options');
  await owner.post('/auth/credentials/verify', passkey.create(options));
  const signIn = async (userHandle: string) => {
    const visitor = new Visitor(engine);
    const answer: any = passkey.get((await visitor.post('/auth/login/options')).body);
    return visitor.post('/auth/login/verify', { ...answer, response: { ...answer.response, userHandle } });
  };
  const { accountId } = (await (await invited(engine)).guest.get('/auth/session')).body;
  expect(await signIn(Buffer.from(accountId).toString('base64url'))).toMatchObject(refusal(401, 'passkey_refused'));
  expect((await signIn(options.user.id)).status).toBe(200);
});

test('a secret in the query string works, with a warning to both sides that does not repeat it', async () => {
  const credentials = await newSecret();
  const response = await engine.fetch(`/oauth/token?${new URLSearchParams(credentials).toString()}`, {
    method: 'POST',
  });
  expect([response.status, response.headers.get('warning')]).toEqual([200, expect.stringContaining('client_secret')]);
  expect(warnings).toEqual([expect.stringContaining('client_secret in its query string')]);
  for (const secret of Object.values(credentials)) expect(warnings[0]).not.toContain(secret);
  expect((await postForm(engine, '/oauth/token', credentials)).headers.get('warning')).toBeNull();
});

test('a token with no end still has the exp that RFC 9068 demands', async () => {
  const made = await engine.op('create_token', { eci: lamp.eci, expiresIn: 0 });
  const fetched = (await postForm(engine, '/oauth/token', { ...(await newSecret()), expires_in: 'never' })).body;
  for (const { access_token, expires_in } of [made, fetched]) {
    expect(expires_in).toBeUndefined();
    expect(new Date(decodeJwt(access_token).exp! * 1000).getFullYear()).toBeGreaterThan(new Date().getFullYear() + 90);
  }
});

test.each([
  ['allow', 'deny', 'You have already allowed access', 1],
  ['read', 'allow', 'You have already allowed read-only access', 1],
  ['deny', 'allow', 'You have already denied access', 0],
])('after %s, a second click on %s changes nothing and is told the truth', async (first, second, told, grants) => {
  const flow = await CodeFlow.register(engine, lamp.mcpUrl);
  const question = questionOf(await owner.authorize(await flow.query()));
  const click = (decision: string) =>
    owner.send('POST', '/oauth/approve', { question, decision }, { origin: engine.baseUrl, accept: 'text/html' });
  const reply = new URL((await click(first)).headers.get('location')!);
  const again = await click(second);
  expect(again).toMatchObject({ status: 200, body: expect.stringContaining(told) });
  expect(again.body).toContain('If the client is still waiting');
  const listed = (await engine.op('list_grants')).grants.filter((grant: any) => grant.clientId === flow.clientId);
  expect(listed).toHaveLength(grants);
  if (grants === 0) return;
  await flow.redeem(reply.searchParams.get('code')!);
  // A code that reached its client twice would revoke the grant.
  expect((await click(second)).body).not.toContain('code=');
});
