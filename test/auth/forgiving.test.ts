// Getting in: what a client may leave out or spell in its own way, and what it may not.
import { beforeAll, describe, expect, test } from 'vitest';
import type { TestEngine, TestPico } from '../support/engine.ts';
import { send } from '../http/support.ts';
import {
  CALLBACK,
  CodeFlow,
  invited,
  newLamp,
  oauthRefusal,
  openMcp,
  questionOf,
  signedIn,
  startWithFakeClock,
  type Visitor,
} from './support.ts';

let engine: TestEngine;
let lamp: TestPico;
let owner: Visitor;
beforeAll(async () => {
  engine = await startWithFakeClock({ allowedHosts: ['picos.test'] });
  [lamp, owner] = [await newLamp(engine.root), await signedIn(engine)];
});

const codeIn = ({ headers }: { headers: Headers }) => new URL(headers.get('location')!).searchParams.get('code')!;
const statusWith = async ({ body }: { body: any }, { eci } = lamp) =>
  (await openMcp(engine, eci, body.access_token)).status;

describe('a client that names no resource', () => {
  test.each(['', 'the base URL'])('(%j) gets the channel that the owner picks, and no other', async (named) => {
    const resource = named && `${engine.baseUrl}/`;
    const flow = await CodeFlow.register(engine, resource);
    const page = await owner.authorize(await flow.query());
    expect(page.body).toContain(`name="resource" value="${lamp.mcpUrl}"`);
    expect(page.body).toContain('lamp_on, lamp_wipe, lamp_isOn.');
    expect(page.body).not.toContain(lamp.uiEci);
    const form = { question: questionOf(page), decision: 'allow', resource: lamp.mcpUrl };
    const tokens = await flow.redeem(codeIn(await owner.post('/oauth/approve', form)), { resource });
    expect([await statusWith(tokens), await statusWith(tokens, engine.root)]).toEqual([200, 401]);
  });

  test('is asked about again until the pick is a usable channel of the owner', async () => {
    const [flow, { root }] = [await CodeFlow.register(engine, ''), await invited(engine)];
    const page = await owner.authorize(await flow.query());
    expect(page.body).not.toContain(root.eci);
    const pick = (other: string) =>
      owner.post('/oauth/approve', { question: questionOf(page), decision: 'read', other });
    for (const other of ['', 'mistyped', root.eci, lamp.uiEci, 'https://example.com/mcp/x', `${engine.baseUrl}/sky`]) {
      expect(await pick(other)).toMatchObject({ status: 400, body: expect.stringContaining('role="alert"') });
    }
    expect(await statusWith(await flow.redeem(codeIn(await pick(` ${lamp.eci} `))))).toBe(200);
  });
});

test('redirect_uri may be left out where it is known, and must match where it is given', async () => {
  const flow = await CodeFlow.register(engine, lamp.mcpUrl);
  const reply = await owner.consent(await flow.query({ redirect_uri: '' }));
  expect(reply.origin + reply.pathname).toBe(CALLBACK);
  const code = reply.searchParams.get('code')!;
  expect(await flow.redeem(code, { redirect_uri: `${CALLBACK}/x` })).toMatchObject(oauthRefusal(400, 'invalid_grant'));
  expect(await statusWith(await flow.redeem(code, { redirect_uri: '' }))).toBe(200);
  expect(await statusWith(await flow.redeem(await flow.code(owner), { redirect_uri: '' }))).toBe(200);

  const several = await CodeFlow.register(engine, lamp.mcpUrl, { redirect_uris: [CALLBACK, 'cursor://agent/back'] });
  const page = await owner.authorize(await several.query({ redirect_uri: '' }));
  expect(page).toMatchObject({ status: 400, body: expect.stringContaining('registered several') });
});

test.each([
  (url: string) => `${url}/`,
  (url: string) => `${url}?transport=http#tools`,
  (url: string) => url.replace('http://localhost', 'HTTP://LOCALHOST'),
  (url: string) => url.replace('localhost', '[::1]'),
  (url: string) => url.replace('localhost', 'picos.test'),
])('the resource may be spelled as by %s, beside parameters and scopes of its own', async (respell) => {
  const flow = await CodeFlow.register(engine, respell(lamp.mcpUrl), { software_id: 'x', scope: 'claudeai' });
  const code = await flow.code(owner, { scope: 'claudeai', prompt: 'consent', audience: 'x' });
  expect(await statusWith(await flow.redeem(code, { resource: flow.resource, state: 'x' }))).toBe(200);
});

test("metadata follows the host name that was typed, but never a proxy's upstream or a stranger's", async () => {
  const resourceAt = async (at: TestEngine, host: string) => {
    const headers = { host: `${host}:${at.running.config.port}` };
    const challenge = (await send(at, `/sky/query/${at.root.eci}/a/b`, { headers })).headers['www-authenticate'];
    return new URL(/resource_metadata="(.*?)"/.exec(challenge!)![1]!).hostname;
  };
  const [direct, proxied] = await Promise.all([
    startWithFakeClock({ wildcardSkyRequireBearer: true, allowedHosts: ['picos.test'] }),
    startWithFakeClock({ wildcardSkyRequireBearer: true, baseUrl: 'https://picos.example' }),
  ]);
  const hosts = ['127.0.0.1', 'picos.test', 'localhost', 'stranger.example'];
  expect(await Promise.all(hosts.map((host) => resourceAt(direct, host)))).toEqual([...hosts.slice(0, 3), 'localhost']);
  expect(await resourceAt(proxied, '127.0.0.1')).toBe('picos.example');
});
