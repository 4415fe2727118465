// Grants for `/mcp/mesh/<eci>`, the MCP URL of a subtree.
import { beforeAll, expect, test } from 'vitest';
import type { Surface } from '../../src/auth/api.ts';
import type { TestEngine, TestPico } from '../support/engine.ts';
import {
  bearer,
  CodeFlow,
  invited,
  newLamp,
  oauthRefusal,
  openMcp,
  postForm,
  questionOf,
  signedIn,
  startWithFakeClock,
} from './support.ts';

let engine: TestEngine;
let site: TestPico;
let lamp: TestPico;
let url: string;
beforeAll(async () => {
  engine = await startWithFakeClock();
  site = await (await engine.root.child('North')).channel({ tags: ['oauth-webhook'] });
  lamp = await newLamp(site, ['oauth-webhook']);
  url = `${engine.baseUrl}/mcp/mesh/${site.eci}`;
});

async function opens(token: string, { eci }: { eci: string }, surface: Surface): Promise<boolean> {
  const { status } = await (surface === 'sky'
    ? engine.fetch(`/sky/query/${eci}/io.picolabs.wrangler/name`, { headers: bearer(token) })
    : openMcp(engine, surface === 'mesh' ? `mesh/${eci}` : eci, token));
  expect([200, 401]).toContain(status);
  return status === 200;
}

test("a mesh token opens only its own URL, and a channel's token or secret does not open that", async () => {
  const made = await engine.op('create_token', { eci: site.eci, surface: 'mesh' });
  expect(made.url).toBe(url);
  expect(await opens(made.access_token, site, 'mesh')).toBe(true);
  for (const [pico, surface] of [
    [site, 'mcp'],
    [site, 'sky'],
    [lamp, 'mesh'],
    [lamp, 'mcp'],
    [engine.root, 'mesh'],
  ] as const) {
    expect(await opens(made.access_token, pico, surface)).toBe(false);
  }
  const credentials = await engine.post(`/oauth/channels/${site.eci}/credentials`, {}, engine.ownerHeaders);
  const { access_token } = (await postForm(engine, '/oauth/token', credentials)).body;
  for (const token of [await site.token(), await site.token({ surface: 'sky' }), access_token]) {
    expect(await opens(token, site, 'mesh')).toBe(false);
  }
  const widened = await postForm(engine, '/oauth/token', { ...credentials, resource: url });
  expect(widened).toMatchObject(oauthRefusal(400, 'invalid_target'));
});

test('a pico can be named in place of a channel, and the grant is listed for the picos under it', async () => {
  const { access_token, grantId, warnings } = await engine.op('create_token', { eci: 'North', surface: 'mesh' });
  expect([await opens(access_token, { eci: site.uiEci }, 'mesh'), warnings]).toEqual([true, []]);
  const listedFor = async ({ uiEci }: TestPico) =>
    (await engine.op('list_grants', { eci: uiEci })).grants.some(({ id }: any) => id === grantId);
  expect([await listedFor(lamp), await listedFor(engine.root)]).toEqual([true, false]);
});

test('a client that has only the mesh URL finds its metadata and is granted the subtree by its owner', async () => {
  const challenge = (await fetch(url, { method: 'POST' })).headers.get('www-authenticate')!;
  expect(await (await fetch(/resource_metadata="(.*?)"/.exec(challenge)![1]!)).json()).toMatchObject({ resource: url });
  const [flow, owner] = [await CodeFlow.register(engine, url), await signedIn(engine)];
  expect((await (await invited(engine)).guest.authorize(await flow.query())).status).toBe(403);
  expect((await owner.authorize(await flow.query())).body).toContain('This covers the whole subtree: North and all');
  const code = await flow.code(owner);
  expect(await flow.redeem(code, { resource: site.mcpUrl })).toMatchObject(oauthRefusal(400, 'invalid_target'));
  const { access_token } = (await flow.redeem(code, { resource: url })).body;
  expect([await opens(access_token, site, 'mesh'), await opens(access_token, site, 'mcp')]).toEqual([true, false]);
});

test('the channels under a mesh grant that need no token are warned of, and closed if the box is ticked', async () => {
  const top = await engine.root.child('East');
  const mcpPolicy = { allow: [{ surface: 'mesh' }], deny: [] };
  const inner = await top.child('Inner');
  const [open, hidden] = [await inner.channel({ mcpPolicy }), await inner.channel()];
  await inner.channel({ mcpPolicy, requireToken: true });
  const made = await engine.op('create_token', { eci: 'East', surface: 'mesh' });
  expect(made.warnings).toEqual([expect.stringContaining('1 channel that they reach')]);

  const [flow, owner] = [await CodeFlow.register(engine, made.url), await signedIn(engine)];
  const needTokens = () => [open, hidden].map(({ eci }) => engine.engine.channel(eci)?.requireToken === true);
  for (const requireTokenInside of [false, true]) {
    const page = await owner.authorize(await flow.query());
    expect(page.body).toContain('Require a token on 1 channel that it reaches');
    await owner.post('/oauth/approve', { question: questionOf(page), decision: 'allow', requireTokenInside });
    expect(needTokens()).toEqual([requireTokenInside, false]);
  }
  expect((await engine.op('create_token', { eci: 'East', surface: 'mesh' })).warnings).toEqual([]);
});
