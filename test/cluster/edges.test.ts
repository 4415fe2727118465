// Three engines, with each request going to the next, as behind a round-robin balancer.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, expect, test, vi } from 'vitest';
import { Authenticator } from '../auth/authenticator.ts';
import { bearer, CodeFlow, openMcp, signedIn, Visitor } from '../auth/support.ts';
import { WEB } from '../http/support.ts';
import { Agent, ERAS } from '../mcp/clients.ts';
import { tempFolder } from '../support/cleanup.ts';
import type { TestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import {
  add,
  COUNTER,
  count,
  describeOnPostgres,
  equip,
  idOf,
  meshOn,
  SOON,
  startBalancer,
  startCluster,
} from './support.ts';

describeOnPostgres('any engine answers anything', (postgres) => {
  let engines: TestEngine[];
  let balanced: TestEngine;

  beforeAll(async () => {
    vi.stubEnv('PICO_ENGINE_SECRET_KEY', 'one key for every engine');
    const { url, targets } = await startBalancer();
    engines = await startCluster(await postgres().database(), 3, { baseUrl: url });
    targets.push(...engines.map(({ running }) => running.localUrl));
    let turn = 0;
    balanced = Object.create(engines[0]!);
    balanced.fetch = (path, init) => fetch(url + path, { redirect: 'manual', ...init });
    balanced.op = (name, input) => engines[turn++ % 3]!.op(name, input);
  });

  test('channels and operations, by ECI, by name and by id', async () => {
    const { root, eci } = await meshOn(engines[1]!, COUNTER, 'Acme');
    await balanced.op('create_pico', { eci: root, name: 'Only here' });
    for (const engine of engines) {
      await add(engine, eci);
      await engine.post(`/sky/event/${eci}/none/counter/add`);
      await engine.op('raise_event', { eci, domain: 'counter', name: 'add' });
      expect((await engine.op('describe_pico', { eci: 'Only here' })).name).toBe('Only here');
      expect((await engine.fetch(`/c/${eci}/llms.txt`)).status).toBe(200);
      await expect(count(engine, 'no-such-channel')).rejects.toMatchObject({ status: 404, code: 'unknown_eci' });
      const { id } = await engine.op('create_snapshot', { eci: root });
      await balanced.op('delete_snapshot', { id });
    }
    expect(await count(balanced, eci)).toBe(9);
  });

  test('the operator lists every mesh, a page at a time, and selects in any', async () => {
    const { root } = await meshOn(engines[2]!, COUNTER, 'Listed');
    for (const name of ['one', 'two']) await balanced.op('create_pico', { eci: root, name });
    const { result: all, total } = await balanced.op('list_picos');
    expect(all.slice(-3).map(({ name }: any) => name)).toEqual(['Listed', 'one', 'two']);
    const paged = [];
    for (let offset = 0; offset !== undefined; ) {
      const page = await balanced.op('list_picos', { offset, limit: 2 });
      expect(page.total).toBe(total);
      paged.push(...page.result);
      offset = page.next;
    }
    expect(paged).toEqual(all);
    expect(await balanced.op('audit', { fail: true, limit: 1 })).toMatchObject({ ok: false, next: 1 });
    const names = { select: { under: root }, rid: 'io.picolabs.wrangler', name: 'name' };
    expect(await balanced.op('query', names)).toMatchObject({ total: 3, failed: 0 });
    expect((await engines[2]!.op('engine_stats')).load).toContainEqual(expect.objectContaining({ path: '/two' }));
  });

  test.each(ERAS)('a %s MCP client calls, is asked, and is told of changes while its mesh moves', async (era) => {
    const { root, eci } = await meshOn(engines[0]!, COUNTER);
    const grant = await balanced.op('create_token', { eci });
    const agent = await Agent.at(era, grant, () => ({ action: 'accept', content: {} }));
    await agent.tools();
    await agent.call('counter_leap');
    await balanced.op('install_ruleset', { eci, source: COUNTER.replaceAll('counter', 'other') });
    await vi.waitFor(() => expect(agent.notices).toBeGreaterThan(0), SOON);
    for (const engine of engines.toReversed()) {
      await balanced.op('move_mesh', { eci: root, engine: await idOf(engine) });
      await agent.call('counter_add');
    }
    expect([agent.questions.length, await count(balanced, eci)]).toEqual([1, 13]);
    expect((await balanced.op('grant_calls', { id: grant.grantId })).calls[0]).toMatchObject({ tool: 'counter_add' });
  });

  test('a held event and a secret move with their mesh', async () => {
    const [server, { root, eci }] = await Promise.all([startMockServer(() => ({})), meshOn(engines[1]!, COUNTER)]);
    await balanced.op('set_secret', { eci: root, name: 'key', value: 'hunter22', hosts: [`127.0.0.1:${server.port}`] });
    const source = `ruleset caller { rule call { select when counter leap
      http:post("${server.url}", headers = {"x-key": meta:rulesetConfig{"key"}}) } }`;
    await balanced.op('install_ruleset', { eci, source, config: { key: { $secret: 'key' } } });
    await balanced.post(`/c/${eci}/event-wait/counter/leap`);
    await balanced.op('move_mesh', { eci: root, engine: await idOf(engines[2]!) });
    const { approvals } = await balanced.op('list_approvals');
    expect(approvals).toMatchObject([{ name: 'leap' }]);
    await balanced.op('decide_approval', { id: approvals[0].id, approve: true });
    expect([await count(balanced, eci), server.requests.at(-1)?.headers['x-key']]).toEqual([10, 'hunter22']);
  });

  test('each engine takes only its own internal token, and nobody can pass for an engine', async () => {
    const [a, b] = engines as [TestEngine, TestEngine];
    const { root, eci } = await meshOn(b, WEB);
    const box = `/c/${root}/query/io.picolabs.pico-engine-ui/box`;
    expect((await a.fetch(box, { headers: a.ownerHeaders })).status).toBe(200);
    expect((await a.fetch(box, { headers: b.ownerHeaders })).status).toBe(401);
    const forged = {
      'x-pico-peer': `${Buffer.from(`{"isInternal":true,"at":${Date.now()}}`).toString('base64url')}.AA`,
    };
    await expect(b.post(box, {}, forged)).rejects.toMatchObject({ code: 'not_a_peer' });
    await expect(b.post('/cluster/call', {}, b.ownerHeaders)).rejects.toMatchObject({ code: 'not_a_peer' });
    const seen = await a.post(`/c/${eci}/query/web/headers`, {}, { 'x-mine': '1' });
    expect(Object.keys(seen).filter((name) => name.startsWith('x-'))).toEqual(['x-mine']);
  });

  test('a guest signs up with a passkey, and lets a client in; revoking it binds everywhere', async () => {
    const guest = new Visitor(balanced);
    const passkey = new Authenticator(balanced.baseUrl);
    const { token: invite } = await balanced.op('create_invite');
    const { uiECI } = (await guest.enrol('register', passkey, { invite, displayName: 'Guest' })).body;
    await guest.post('/auth/logout');
    expect((await guest.signIn(passkey)).status).toBe(200);
    await balanced.op('move_mesh', { eci: uiECI, engine: await idOf(engines[2]!) });
    const eci = await equip(balanced, uiECI, COUNTER);

    const flow = await CodeFlow.register(balanced, `${balanced.baseUrl}/mcp/${eci}`);
    const { access_token: token } = (await flow.refresh((await flow.tokens(guest)).refresh_token)).body;
    const opened = await openMcp(balanced, eci, token);
    const headers = {
      ...bearer(token),
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      'mcp-session-id': opened.headers.get('mcp-session-id')!,
    };
    const { tools } = await rpc('tools/list', {});
    async function rpc(method: string, params: object) {
      const body = JSON.stringify({ jsonrpc: '2.0', id: 2, method, params });
      const text = await (await balanced.fetch(`/mcp/${eci}`, { method: 'POST', headers, body })).text();
      return JSON.parse(/\{.*\}/.exec(text)![0]).result;
    }
    const { name } = tools.find((tool: any) => /counter.*add/.test(tool.name));
    for (const engine of engines) {
      await rpc('tools/call', { name, arguments: {} });
      await balanced.op('move_mesh', { eci, engine: await idOf(engine) });
    }
    expect((await guest.op('query', { eci, rid: 'counter', name: 'count' })).body.result).toBe(3);

    const stream = await engines[1]!.fetch(`/mcp/${eci}`, { headers });
    expect(stream.status).toBe(200);
    await balanced.post('/oauth/revoke', { token, client_id: flow.clientId });
    await stream.text();
    for (const engine of engines) expect((await openMcp(engine, eci, token)).status).toBe(401);
  });

  test("only the first mesh has the operator's rights", async () => {
    const { root } = await meshOn(engines[1]!, COUNTER);
    const tenant = new Visitor(balanced);
    await tenant.redeem((await balanced.op('create_sign_in_link', { eci: root })).url);
    const operator = await signedIn(balanced);
    const file = join(tempFolder(), 'private.krl');
    writeFileSync(file, 'ruleset private {}');
    const calls = [
      ['install_ruleset', { url: pathToFileURL(file).href }],
      ['create_mesh', { name: 'Mine' }],
      ['move_mesh', { eci: engines[0]!.root.eci, engine: await idOf(engines[0]!) }],
      ['describe_pico', { eci: engines[0]!.root.eci }],
    ] as const;
    for (const [name, input] of calls) {
      expect([name, (await tenant.op(name, input)).status < 400]).toEqual([name, false]);
      expect([name, (await operator.op(name, input)).status]).toEqual([name, 200]);
    }
    expect((await tenant.op('cluster_status')).body.meshes).toMatchObject([{ eci: root }]);
  });

  test('a live stream on one engine hears a mesh on another, before and after it moves', async () => {
    const [a, b, c] = engines as [TestEngine, TestEngine, TestEngine];
    const { eci } = await meshOn(b, COUNTER);
    const response = await a.fetch('/api/live', { headers: a.ownerHeaders });
    const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
    for (const engine of [b, c, a]) {
      await a.op('move_mesh', { eci, engine: await idOf(engine) });
      await add(balanced, eci);
      for (let text = ''; !text.includes('counter:add'); ) text += (await reader.read()).value;
    }
    await reader.cancel();
  });

  test('of two engines that change one grant at once, the revocation stands', async () => {
    const { eci } = await meshOn(engines[1]!, COUNTER);
    const { grantId } = await balanced.op('create_token', { eci });
    const grantsOf = (engine: TestEngine) => (engine.auth.tokens as any).grants;
    await vi.waitFor(() => engines.forEach((engine) => expect(engine.auth.isLive(grantId)).toBe(true)), SOON);
    grantsOf(engines[1]!).revoke(grantId, 'owner');
    grantsOf(engines[0]!).save({ ...grantsOf(engines[0]!).get(grantId), clientName: 'renewed' });
    const merged = { clientName: 'renewed', revokedAt: expect.any(Number) };
    await vi.waitFor(
      () => engines.forEach((engine) => expect(grantsOf(engine).get(grantId)).toMatchObject(merged)),
      SOON,
    );
  });
});
