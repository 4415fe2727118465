import { beforeAll, describe, expect, test } from 'vitest';
import type { OutsideRequest } from '../../src/engine/options.ts';
import type { TestEngine } from '../support/engine.ts';
import {
  CALLBACK,
  CodeFlow,
  invited,
  oauthRefusal,
  openMcp,
  signedIn,
  startWithFakeClock,
  Visitor,
} from './support.ts';

const documents = new Map<string, { status: number; text: string }>();
const fetched: OutsideRequest[] = [];
let engine: TestEngine;
let owner: Visitor;

beforeAll(async () => {
  engine = await startWithFakeClock({
    async fetcher(request) {
      fetched.push(request);
      const document = documents.get(request.url);
      if (!document) throw new Error('no such host');
      return { status: document.status, statusText: '', headers: {}, body: Buffer.from(document.text) };
    },
  });
  owner = await signedIn(engine);
});

describe('a client with a metadata document', () => {
  function publish(changes: object | string = {}, status = 200): CodeFlow {
    const url = `https://agent.example/client-${documents.size}.json`;
    const usual = { client_id: url, client_name: 'Agent', redirect_uris: ['http://127.0.0.1/callback'] };
    documents.set(url, {
      status,
      text: typeof changes === 'string' ? changes : JSON.stringify({ ...usual, ...changes }),
    });
    return new CodeFlow(engine, url, engine.root.mcpUrl);
  }

  test('signs in without registering, and is fetched once and only for someone signed in', async () => {
    const flow = publish();
    expect((await new Visitor(engine).authorize(await flow.query())).headers.get('location')).toContain('oauth_return');
    expect(fetched).toEqual([]);
    expect((await owner.authorize(await flow.query())).body).toContain('Published by <strong>agent.example</strong>');
    const { body } = await flow.refresh((await flow.tokens(owner)).refresh_token);
    expect((await openMcp(engine, engine.root.eci, body.access_token)).status).toBe(200);
    expect(fetched).toMatchObject([{ url: flow.clientId, followRedirects: false }]);
  });

  test.each([
    [{ client_id: 'https://other.example/client.json' }, 200, 'other than its own URL'],
    [{ client_secret: 'shh' }, 200, 'public client'],
    [{ token_endpoint_auth_method: 'private_key_jwt' }, 200, 'public client'],
    [{ redirect_uris: ['https://agent.example/back'] }, 200, 'not one that this client registered'],
    [{ redirect_uris: 'x' }, 200, 'must be a list'],
    ['<html>', 200, 'not a JSON object'],
    [{}, 302, 'status 302'],
  ])('is refused when it holds %j with status %i', async (changes, status, reason) => {
    const page = await owner.authorize(await publish(changes, status).query());
    expect(page).toMatchObject({ status: 400, body: expect.stringContaining(reason) });
  });

  test.each([
    ['https://gone.example/client.json', 'could not be fetched'],
    ['https://agent.example/', 'plain https URL'],
    ['https://agent.example/a/../client-0.json', 'plain https URL'],
    ['https://user@agent.example/client-0.json', 'plain https URL'],
    ['http://agent.example/client-0.json', 'not registered'],
  ])('is refused at %s', async (clientId, reason) => {
    const page = await owner.authorize(await new CodeFlow(engine, clientId, engine.root.mcpUrl).query());
    expect(page).toMatchObject({ status: 400, body: expect.stringContaining(reason) });
  });
});

describe('dynamic registration', () => {
  test.each([
    [undefined],
    [[]],
    [['/relative']],
    [['javascript:alert(1)']],
    [['http://app.example/back']],
    [['http://localhost.example/back']],
    [['https://app.example/back#x']],
    [Array(11).fill(CALLBACK)],
  ])('refuses the redirect URIs %j', async (redirect_uris) => {
    expect(await owner.post('/oauth/register', { redirect_uris })).toMatchObject(
      oauthRefusal(400, 'invalid_redirect_uri'),
    );
  });

  test('forgets the oldest unused client in a flood, and never one that holds a grant', async () => {
    const [used, unused] = [
      await CodeFlow.register(engine, engine.root.mcpUrl),
      await CodeFlow.register(engine, engine.root.mcpUrl),
    ];
    const { refresh_token } = await used.tokens(owner);
    await Promise.all(Array.from({ length: 500 }, () => engine.auth.clients.register({ redirect_uris: [CALLBACK] })));
    expect((await used.refresh(refresh_token)).status).toBe(200);
    expect((await owner.authorize(await unused.query())).status).toBe(400);
  });
});

test("an owner's app works in that mesh only, and removing it ends its grants", async () => {
  const { body: app } = await owner.post('/oauth/apps', {
    name: 'Dashboard',
    redirect_uris: [CALLBACK],
    public_client: false,
  });
  const { client_secret, ...listed } = app;
  expect((await owner.get('/oauth/apps')).body).toEqual({ apps: [listed] });
  const { guest, root } = await invited(engine);
  expect((await guest.authorize(await new CodeFlow(engine, app.client_id, root.mcpUrl).query())).status).toBe(403);

  const flow = new CodeFlow(engine, app.client_id, engine.root.mcpUrl);
  const { access_token } = (await flow.redeem(await flow.code(owner), { client_secret })).body;
  expect((await openMcp(engine, engine.root.eci, access_token)).status).toBe(200);
  await owner.send('DELETE', `/oauth/apps/${app.client_id}`);
  expect((await openMcp(engine, engine.root.eci, access_token)).status).toBe(401);
});
