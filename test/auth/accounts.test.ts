import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { tempFolder } from '../support/cleanup.ts';
import type { TestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { Authenticator } from './authenticator.ts';
import {
  DAY,
  HOUR,
  invited,
  LAMP,
  MINUTE,
  newLamp,
  refusal,
  signedIn,
  startWithFakeClock,
  Visitor,
} from './support.ts';

let engine: TestEngine;
beforeAll(async () => {
  engine = await startWithFakeClock();
});

const newPasskey = (id?: string) => new Authenticator(engine.baseUrl, id);
const isSignedIn = async (visitor: Visitor) => (await visitor.get('/auth/session')).body.authenticated;

describe('a sign-in link', () => {
  test('survives a GET, signs in to the first mesh once, and names where to land', async () => {
    const { url } = await engine.op('create_sign_in_link', { path: '/#/engine' });
    const visitor = new Visitor(engine);
    expect((await visitor.get(new URL(url).pathname)).status).toBe(200);
    expect(await isSignedIn(visitor)).toBe(false);

    const answer = await visitor.redeem(url);
    expect(answer.body).toMatchObject({ rootPicoId: engine.root.id, uiECI: engine.root.uiEci, path: '/#/engine' });
    expect(answer.headers.get('set-cookie')).toMatch(/^pico-session-\d+=.*HttpOnly; SameSite=Lax$/);
    expect(await isSignedIn(visitor)).toBe(true);
    expect(await new Visitor(engine).redeem(url)).toMatchObject(refusal(401, 'invalid_link'));
  });

  test('expires after an hour', async () => {
    const { url } = await engine.op('create_sign_in_link');
    await engine.advance(HOUR);
    expect(await new Visitor(engine).redeem(url)).toMatchObject(refusal(401, 'invalid_link'));
  });

  test.each(['//example.com', '/\\example.com', 'https://example.com', '/\t/example.com'])(
    'cannot land on %j',
    async (path) => {
      await expect(engine.op('create_sign_in_link', { path })).rejects.toMatchObject({ code: 'invalid_path' });
    },
  );

  test("cannot be redeemed by another site's page", async () => {
    const token = new URL((await engine.op('create_sign_in_link')).url).hash.slice(1);
    const answer = await new Visitor(engine).send('POST', '/auth/link', { token }, { origin: 'https://example.com' });
    expect(answer).toMatchObject(refusal(403, 'foreign_origin'));
  });

  test('is the only way to the first mesh', async () => {
    const stranger = new Visitor(await startWithFakeClock());
    expect(await stranger.post('/auth/register/options')).toMatchObject(refusal(403, 'invite_required'));
    expect(await stranger.post('/auth/claim/options')).toMatchObject(refusal(403, 'link_required'));
    expect(await stranger.post('/auth/credentials/options')).toMatchObject(refusal(401, 'owner_required'));
  });
});

describe('a session', () => {
  test.each([
    ['nothing about its origin', {}],
    ['another origin', { origin: 'http://localhost:1' }],
    ['a sandboxed page', { origin: 'null' }],
    ["another site's link", { 'sec-fetch-site': 'cross-site' }],
    ["another port's page", { 'sec-fetch-site': 'same-site' }],
    ['the address bar', { 'sec-fetch-site': 'none' }],
    ['another referer', { referer: 'http://example.com/' }],
    ['KRL', { 'sec-fetch-site': 'same-origin', 'x-pico-call': 'x' }],
  ])('is not the owner in a request that shows %s', async (_, from) => {
    const owner = await signedIn(engine);
    expect((await owner.get('/oauth/apps')).status).toBe(200);
    expect(await owner.send('GET', '/oauth/apps', undefined, from)).toMatchObject(refusal(401, 'owner_required'));
  });

  test('is the owner by its referer where the browser says nothing else', async () => {
    const answer = await (await signedIn(engine)).send('GET', '/oauth/apps', undefined, {
      referer: `${engine.baseUrl}/`,
    });
    expect(answer.status).toBe(200);
  });

  test('ends at sign-out, even for someone who kept the cookie, and after 30 days', async () => {
    const [leaving, staying] = [await signedIn(engine), await signedIn(engine)];
    const { cookie } = leaving;
    await leaving.post('/auth/logout');
    expect((await leaving.send('GET', '/auth/session', undefined, { cookie })).body).toEqual({ authenticated: false });
    await engine.advance(30 * DAY - MINUTE);
    expect(await isSignedIn(staying)).toBe(true);
    await engine.advance(MINUTE);
    expect(await isSignedIn(staying)).toBe(false);
  });

  test('has a Secure cookie behind HTTPS', async () => {
    const proxied = await startWithFakeClock({ baseUrl: 'https://picos.example' });
    const answer = await new Visitor(proxied).redeem((await proxied.op('create_sign_in_link')).url);
    expect(answer.headers.get('set-cookie')).toMatch(/^pico-session=.*; Secure/);
  });

  test('is not made by a wrong internal token', async () => {
    const answer = await new Visitor(engine).send('GET', '/oauth/apps', undefined, {
      'x-pico-internal': `${engine.internalToken}x`,
    });
    expect(answer).toMatchObject(refusal(401, 'owner_required'));
  });
});

describe('passkeys', () => {
  test('a lost one is replaced through a link, and removing it ends the sessions it opened', async () => {
    const [lost, fresh] = [newPasskey(), newPasskey()];
    const first = await signedIn(engine);
    await first.enrol('credentials', lost, { label: 'Old phone' });
    expect(await first.send('DELETE', `/auth/credentials/${lost.id}`)).toMatchObject(refusal(409, 'last_passkey'));
    await engine.restart();
    const finder = new Visitor(engine);
    expect((await finder.signIn(lost)).body).toMatchObject({ verified: true, rootPicoId: engine.root.id });

    const owner = await signedIn(engine);
    await owner.enrol('credentials', fresh, { label: 'New phone' });
    expect((await owner.send('DELETE', `/auth/credentials/${lost.id}`)).status).toBe(200);
    expect((await owner.get('/auth/session')).body.credentials).toMatchObject([{ id: fresh.id, label: 'New phone' }]);
    expect(await isSignedIn(finder)).toBe(false);
    expect(await finder.signIn(lost)).toMatchObject(refusal(401, 'unknown_passkey'));
  });

  test('a wrong key, a wrong origin, a replay, a late answer and nonsense are refused', async () => {
    const passkey = newPasskey();
    await (await signedIn(engine)).enrol('credentials', passkey);
    const visitor = new Visitor(engine);
    const answerChallenge = async () => passkey.get((await visitor.post('/auth/login/options')).body);

    expect(await visitor.signIn(newPasskey(passkey.id))).toMatchObject(refusal(401, 'passkey_refused'));
    passkey.origin = 'https://example.com';
    expect(await visitor.signIn(passkey)).toMatchObject(refusal(401, 'passkey_refused'));
    passkey.origin = engine.baseUrl;
    await answerChallenge();
    expect(await visitor.post('/auth/login/verify', { id: passkey.id, response: 7 })).toMatchObject(
      refusal(401, 'passkey_refused'),
    );
    const late = await answerChallenge();
    await engine.advance(5 * MINUTE);
    expect(await visitor.post('/auth/login/verify', late)).toMatchObject(refusal(400, 'stale_challenge'));
    expect(await isSignedIn(visitor)).toBe(false);

    const good = await answerChallenge();
    expect((await visitor.post('/auth/login/verify', good)).status).toBe(200);
    expect(await visitor.post('/auth/login/verify', good)).toMatchObject(refusal(400, 'stale_challenge'));
  });

  test("an account can neither take over nor remove another's", async () => {
    const passkey = newPasskey();
    await (await signedIn(engine)).enrol('credentials', passkey);
    const { guest } = await invited(engine);
    expect(await guest.enrol('credentials', newPasskey(passkey.id))).toMatchObject(refusal(409, 'passkey_in_use'));
    expect(await guest.send('DELETE', `/auth/credentials/${passkey.id}`)).toMatchObject(
      refusal(404, 'unknown_passkey'),
    );
  });
});

describe('invites', () => {
  test('one makes one account, with its own mesh and the bootstrap ruleset as it was checked', async () => {
    const web = await startMockServer();
    const bootstrapUrl = web.serve('/lamp.krl', LAMP);
    const { body: invite } = await (await signedIn(engine)).post('/auth/invites', { label: 'Ada', bootstrapUrl });
    web.serve('/lamp.krl', 'changed since');
    const [ada, late] = [new Visitor(engine), new Visitor(engine)];
    expect((await ada.get(`/auth/invites/${invite.token}`)).body).toMatchObject({
      valid: true,
      label: 'Ada',
      bootstrapRid: 'lamp',
    });

    const lateOptions = await late.post('/auth/register/options', { invite: invite.token });
    const { body } = await ada.enrol('register', newPasskey(), { invite: invite.token, displayName: 'Ada' });
    expect(body.rootPicoId).not.toBe(engine.root.id);
    expect((await ada.op('query', { eci: body.uiECI, rid: 'lamp', name: 'isOn' })).body).toEqual({ result: false });
    expect(await late.post('/auth/register/verify', newPasskey().create(lateOptions.body))).toMatchObject(
      refusal(403, 'invalid_invite'),
    );
    expect((await ada.get(`/auth/invites/${invite.token}`)).body).toEqual({ valid: false });
  });

  test('one that is revoked or a week old is refused, and lists hold no token', async () => {
    const [revoked, old] = [await engine.op('create_invite'), await engine.op('create_invite')];
    await engine.op('revoke_invite', { id: revoked.id });
    expect((await engine.op('list_invites')).invites).toEqual([
      { id: old.id, createdAt: old.createdAt, expiresAt: old.expiresAt },
    ]);
    const signUp = ({ token }: { token: string }) =>
      new Visitor(engine).enrol('register', newPasskey(), { invite: token });
    expect(await signUp(revoked)).toMatchObject(refusal(403, 'invalid_invite'));
    await engine.advance(7 * DAY);
    expect(await signUp(old)).toMatchObject(refusal(403, 'invalid_invite'));
  });

  test('a bootstrap ruleset may not be broken', async () => {
    const bootstrapUrl = (await startMockServer()).serve('/bad.krl', 'ruleset bad {\n rule }');
    await expect(engine.op('create_invite', { bootstrapUrl })).rejects.toThrow(/line 2/);
  });

  test('allowSelfSignup needs none, and still never gives the first mesh away', async () => {
    const open = await startWithFakeClock({ allowSelfSignup: true });
    const { body } = await new Visitor(open).enrol('register', new Authenticator(open.baseUrl));
    expect(open.engine.roots().map(({ id }) => id)).toEqual([open.root.id, body.rootPicoId]);
  });
});

test("an account reaches none of another's credentials", async () => {
  const lamp = await newLamp(engine.root, ['oauth-webhook']);
  const { grantId } = await engine.op('create_token', { eci: lamp.eci });
  const invite = await engine.op('create_invite');
  const app = await engine.post(
    '/oauth/apps',
    { name: 'Mine', redirect_uris: ['https://app.example/back'] },
    engine.ownerHeaders,
  );
  const { guest } = await invited(engine);

  for (const name of ['create_token', 'create_sign_in_link', 'list_grants']) {
    expect(await guest.op(name, { eci: lamp.eci })).toMatchObject(refusal(403, 'other_mesh'));
  }
  for (const name of ['revoke_grant', 'grant_calls'])
    expect(await guest.op(name, { id: grantId })).toMatchObject(refusal(404, 'unknown_grant'));
  expect(await guest.op('revoke_invite', { id: invite.id })).toMatchObject(refusal(404, 'unknown_invite'));
  expect((await guest.op('list_grants', { channel: lamp.eci })).body).toEqual({ grants: [] });
  expect((await guest.op('list_invites')).body).toEqual({ invites: [] });
  expect((await guest.get('/oauth/apps')).body).toEqual({ apps: [] });
  expect(await guest.send('DELETE', `/oauth/apps/${app.client_id}`)).toMatchObject(refusal(404, 'unknown_app'));
  for (const [method, path] of [
    ['GET', 'status'],
    ['POST', 'credentials'],
    ['DELETE', 'credentials'],
    ['DELETE', 'tokens'],
  ] as const) {
    expect(await guest.send(method, `/oauth/channels/${lamp.eci}/${path}`)).toMatchObject(refusal(403, 'other_mesh'));
    expect(await new Visitor(engine).send(method, `/oauth/channels/${lamp.eci}/${path}`)).toMatchObject(
      refusal(401, 'owner_required'),
    );
  }
});

test("only the first account may install the host's files", async () => {
  const file = join(tempFolder(), 'lamp.krl');
  writeFileSync(file, LAMP);
  const url = pathToFileURL(file).href;
  const { guest, root } = await invited(engine);
  const tryAsGuest = async () => {
    expect((await guest.op('install_ruleset', { url })).status).toBeGreaterThanOrEqual(400);
    expect((await guest.op('create_invite', { bootstrapUrl: url })).status).toBe(403);
    await guest.post(`/c/${root.uiEci}/event-wait/engine_ui/install`, { url });
    expect(engine.engine.pico(root.id)!.rids).not.toContain('lamp');
  };
  await tryAsGuest();
  expect((await (await signedIn(engine)).op('install_ruleset', { url })).body).toMatchObject({ rid: 'lamp' });
  await tryAsGuest();
});

test('sign-in, token and registration requests are limited for a minute', async () => {
  const limited = await startWithFakeClock({ rateLimits: { signIn: 2, token: 2, registration: 2 } });
  const visitor = new Visitor(limited);
  for (const path of ['/auth/link', '/oauth/token', '/oauth/register']) {
    expect([(await visitor.post(path)).status, (await visitor.post(path)).status]).toEqual([400, 400]);
    const third = await visitor.send('POST', path, {}, { 'x-forwarded-for': '203.0.113.9' });
    expect([third.status, third.headers.get('retry-after')]).toEqual([429, '60']);
  }
  expect(await visitor.post('/auth/login/options')).toMatchObject(refusal(429, 'rate_limited'));
  await limited.advance(MINUTE);
  expect((await visitor.post('/auth/login/options')).status).toBe(200);
});
