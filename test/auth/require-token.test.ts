// A token is the only key: `requireToken`, and what holds for a token on every route.
import { beforeAll, describe, expect, test } from 'vitest';
import type { TestEngine, TestPico } from '../support/engine.ts';
import { official } from './hosts.ts';
import {
  bearer,
  CodeFlow,
  LAMP_POLICY,
  MINUTE,
  newLamp,
  questionOf,
  read,
  refusal,
  signedIn,
  startWithFakeClock,
} from './support.ts';

let engine: TestEngine;
beforeAll(async () => {
  engine = await startWithFakeClock({ rateLimits: { token: 9999, registration: 9999, grant: 40 } });
});

const READS = ['/c/$/query/lamp/isOn', '/sky/query/$/lamp/isOn', '/sky/cloud/$/lamp/isOn.txt'];
const DOCUMENTS = ['/c/$/openapi.json', '/c/$/llms.txt'];
const ACTS = [
  '/c/$/event/lamp/on',
  '/c/$/event-wait/lamp/on',
  '/c/$/event/lamp/on/query/lamp/isOn',
  '/sky/event/$/none/lamp/on',
];
const ROUTES = [...READS, ...DOCUMENTS, ...ACTS];

const get = async (route: string, { eci }: TestPico, token?: string, headers = {}) =>
  read(await engine.fetch(route.replace('$', eci), { headers: { ...(token && bearer(token)), ...headers } }));
async function statuses(routes: string[], lamp: TestPico, token?: string): Promise<number[]> {
  return [...new Set((await Promise.all(routes.map((route) => get(route, lamp, token)))).map(({ status }) => status))];
}
const isOn = async ({ uiEci: eci }: TestPico) => (await engine.op('query', { eci, rid: 'lamp', name: 'isOn' })).result;
const newToken = ({ eci }: TestPico, request = {}) => engine.op('create_token', { eci, ...request });
const callsOf = async (id: string) => (await engine.op('grant_calls', { id })).calls.toReversed();

async function lockedLamp(tags = ['agent']): Promise<TestPico> {
  return (await newLamp(engine.root)).channel({ tags, ...LAMP_POLICY, requireToken: true });
}

describe('requireToken', () => {
  test('is set and cleared by the operations, is listed, and survives other changes and a restart', async () => {
    const { uiEci } = await newLamp(engine.root);
    const { eci } = await engine.op('create_channel', { eci: uiEci, tags: ['a'], ...LAMP_POLICY, requireToken: true });
    await engine.op('update_channel', { eci, tags: ['b'] });
    await engine.restart();
    const listed = async () => (await engine.op('list_channels', { eci, tag: 'b' })).channels;
    expect(await listed()).toMatchObject([{ requireToken: true, needsToken: true }]);
    await engine.op('update_channel', { eci, requireToken: false });
    expect(await listed()).toMatchObject([{ requireToken: false, needsToken: false }]);
    await expect(engine.op('update_channel', { eci, requireToken: 'perhaps' })).rejects.toThrow(/requireToken/);
  });

  test('leaves the ECI alone nothing to open, whatever its tags', async () => {
    const lamp = await lockedLamp(['mesh-oauth-exempt']);
    for (const route of [...ROUTES, '/mcp/$', '/c/$/query/lamp/__testing']) {
      expect(await get(route, lamp)).toMatchObject(refusal(401, 'token_required'));
    }
    expect(await statuses(ROUTES, lamp, 'junk')).toEqual([401]);
    expect(await isOn(lamp)).toBe(false);
  });

  test("cannot be got round through wrangler's relay or another mesh's rules", async () => {
    const lamp = await lockedLamp();
    const relay = await engine.root.channel({
      eventPolicy: { allow: [], deny: [] },
      queryPolicy: { allow: [{ rid: 'io.picolabs.wrangler', name: 'picoQuery' }], deny: [] },
    });
    const relayed = await relay
      .query('io.picolabs.wrangler', 'picoQuery', { eci: lamp.eci, mod: 'lamp', func: 'isOn' })
      .catch((error) => error.body);
    expect(JSON.stringify(relayed)).toContain('token');
    const stranger = await engine.engine.createRoot('Stranger');
    const source = `ruleset poke { rule poke { select when poke now  ctx:event("${lamp.eci}", "lamp", "on") } }`;
    await engine.engine.install(stranger.id, { source });
    await engine.op('raise_event', { eci: stranger.uiEci, domain: 'poke', name: 'now' }).catch(() => undefined);
    await engine.idle();
    expect(await isOn(lamp)).toBe(false);
  });

  test("takes the channel's MCP token on /c and /sky, while the channel is open to MCP", async () => {
    const lamp = await lockedLamp();
    const token = await lamp.token();
    expect(await statuses(ROUTES, lamp, token)).toEqual([200]);
    expect(await statuses(ROUTES, await lockedLamp(), token)).toEqual([401]);
    expect(await statuses(ROUTES, lamp, await lamp.token({ surface: 'mesh' }))).toEqual([401]);
    await engine.op('update_channel', { eci: lamp.eci, mcpPolicy: { allow: [], deny: [] } });
    expect(await statuses([...READS, ...ACTS], lamp, token)).toEqual([401]);
  });

  test.each([true, false])('follows the box on the consent page (ticked: %s)', async (isTicked) => {
    const [lamp, owner] = [await newLamp(engine.root), await signedIn(engine)];
    const flow = await CodeFlow.register(engine, lamp.mcpUrl);
    const answer = async (decision: string) => {
      const page = await owner.authorize(await flow.query());
      expect(page.body).toContain('name="requireToken" value="true" checked');
      const form = { question: questionOf(page), decision, ...(isTicked && { requireToken: 'true' }) };
      await Promise.all([owner.post('/oauth/approve', form), owner.post('/oauth/approve', form)]);
      return statuses(ACTS, lamp);
    };
    expect(await answer('deny')).toEqual([200]);
    expect(await answer('read')).toEqual([isTicked ? 401 : 200]);
    expect((await engine.op('list_grants', { channel: lamp.eci })).grants).toHaveLength(1);
    expect((await owner.authorize(await flow.query())).body.includes('requireToken')).toBe(!isTicked);
  });

  test('is asked for by create_token, and by audit once a client knows the ECI', async () => {
    const lamp = await newLamp(engine.root);
    const audited = async () =>
      (await engine.op('audit', { eci: lamp.uiEci })).channels.flatMap(({ eci, findings }: any) =>
        findings.some(({ kind }: any) => kind === 'token_not_required') ? [eci] : [],
      );
    expect(await audited()).toEqual([]);
    const { grantId: id, warnings } = await newToken(lamp);
    expect(warnings).toEqual([expect.stringContaining('requireToken')]);
    await engine.op('revoke_grant', { id });
    expect(await audited()).toEqual([lamp.eci]);
    await engine.op('update_channel', { eci: lamp.eci, requireToken: true });
    expect([(await newToken(lamp)).warnings, await audited()]).toEqual([[], []]);

    const shared = await lamp.channel({ ...LAMP_POLICY, mcpPolicy: { allow: [{ surface: 'mesh' }], deny: [] } });
    expect(await audited()).toEqual([]);
    await newToken(lamp, { surface: 'mesh' });
    expect(await audited()).toEqual([shared.eci]);
  });
});

describe('a token', () => {
  test.each([
    ['that requires one', lockedLamp],
    ['that needs none', () => newLamp(engine.root)],
  ])('on a channel %s is held to its scope, and refused once it has ended', async (_kind, make) => {
    const lamp = await make();
    const { access_token, grantId: id } = await newToken(lamp, { scopes: ['mesh:read'] });
    expect(await statuses([...READS, ...DOCUMENTS], lamp, access_token)).toEqual([200]);
    expect(await statuses(ACTS, lamp, access_token)).toEqual([403]);
    expect((await get(ACTS[0]!, lamp, access_token, engine.ownerHeaders)).status).toBe(403);
    expect(await statuses([...READS, ...DOCUMENTS], lamp, await lamp.token({ scopes: ['mesh:act'] }))).toEqual([403]);

    const brief = await lamp.token({ expiresIn: 1 });
    await engine.op('revoke_grant', { id });
    await engine.advance(2000);
    for (const token of [access_token, brief]) expect(await statuses(ROUTES, lamp, token)).toEqual([401]);
    expect(await isOn(lamp)).toBe(false);
    const ended = (status: string) => engine.op('list_grants', { channel: lamp.eci, status });
    expect((await ended('ended')).grants).toMatchObject([{ status: 'expired' }, { id, endReason: 'owner' }]);
    expect((await ended('revoked')).grants).toMatchObject([{ id }]);
  });

  test("of someone else's, such as a webhook sends, is passed over where none is needed", async () => {
    const lamp = await newLamp(engine.root);
    const foreign = await (await startWithFakeClock()).root.token({ scopes: ['mesh:read'] });
    for (const token of ['a-secret-of-the-sender', foreign]) expect(await statuses(ROUTES, lamp, token)).toEqual([200]);
  });

  test('tells rules its grant, but only on the channel it was made for', async () => {
    const pico = await engine.pico(
      'ruleset who { meta { shares who } global { who = function() { ctx:caller{"grant"} } } }',
    );
    const ask = async (token?: string) => (await get('/sky/query/$/who/who', pico, token)).body;
    const { access_token, grantId: id } = await newToken(pico, { label: 'Night shift' });
    expect(await ask(access_token)).toEqual({ id, label: 'Night shift', subject: 'owner' });
    expect([await ask(), await ask(await engine.root.token())]).toEqual([null, null]);
  });
});

describe('a grant', () => {
  test('lists its refused calls, over MCP, /c and /sky', async () => {
    const [lamp, owner] = [await lockedLamp(), await signedIn(engine)];
    const host = await official('2026')(lamp.mcpUrl, ({ searchParams }) =>
      owner.consent(Object.fromEntries(searchParams), 'read'),
    );
    await host.call('lamp_isOn');
    await expect(host.call('lamp_on')).rejects.toThrow();
    const [{ id }] = (await engine.op('list_grants', { channel: lamp.eci })).grants;
    expect(await callsOf(id)).toMatchObject([{ tool: 'lamp_isOn' }, { tool: 'lamp_on', error: 'insufficient_scope' }]);

    const { access_token, grantId } = await newToken(lamp, { scopes: ['mesh:read'] });
    await get('/c/$/event/lamp/on', lamp, access_token);
    await get('/sky/query/$/io.picolabs.wrangler/channels', lamp, access_token);
    await get(READS[0]!, await lockedLamp(), access_token);
    const codes = (await callsOf(grantId)).map(({ error }: any) => error);
    expect(codes).toEqual(['insufficient_scope', 'policy_denied', 'invalid_token']);
  });

  test('has a rate limit of its own, over all routes, for a minute', async () => {
    const lamp = await lockedLamp();
    const { access_token, grantId } = await newToken(lamp);
    expect(await statuses(Array(40).fill(READS[0]), lamp, access_token)).toEqual([200]);
    const refused = await get(ACTS[1]!, lamp, access_token);
    expect(refused).toMatchObject(refusal(429, 'rate_limited'));
    expect([refused.headers.get('retry-after'), refused.body.error]).toEqual([
      '60',
      expect.stringContaining('rateLimits.grant'),
    ]);
    const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'lamp_on' } };
    const headers = { ...bearer(access_token), 'content-type': 'application/json' };
    expect(
      (await engine.fetch(`/mcp/${lamp.eci}`, { method: 'POST', headers, body: JSON.stringify(call) })).status,
    ).toBe(429);
    expect((await callsOf(grantId)).slice(40)).toMatchObject([{ error: 'rate_limited' }, { error: 'rate_limited' }]);
    expect([await isOn(lamp), await statuses(READS, lamp, await lamp.token())]).toEqual([false, [200]]);
    await engine.advance(MINUTE);
    expect(await statuses(ACTS, lamp, access_token)).toEqual([200]);
  });
});
