// Three engines, with each request going to the next, as behind a round-robin balancer.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, expect, test, vi } from 'vitest';
import { Authenticator } from '../auth/authenticator.ts';
import { bearer, CodeFlow, openMcp, signedIn, Visitor } from '../auth/support.ts';
import { WEB } from '../http/support.ts';
import { tempFolder } from '../support/cleanup.ts';
import type { TestEngine } from '../support/engine.ts';
import {
  add,
  BASE_URL,
  COUNTER,
  count,
  describeOnPostgres,
  equip,
  idOf,
  meshOn,
  SOON,
  startCluster,
} from './support.ts';

describeOnPostgres('any engine answers anything', (postgres) => {
  let engines: TestEngine[];
  let balanced: TestEngine;

  beforeAll(async () => {
    engines = await startCluster(await postgres().database(), 3);
    let turn = 0;
    balanced = Object.create(engines[0]!);
    balanced.fetch = (path, init) => engines[turn++ % 3]!.fetch(path, init);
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
    const passkey = new Authenticator(BASE_URL);
    const { token: invite } = await balanced.op('create_invite');
    const { uiECI } = (await guest.enrol('register', passkey, { invite, displayName: 'Guest' })).body;
    await guest.post('/auth/logout');
    expect((await guest.signIn(passkey)).status).toBe(200);
    await balanced.op('move_mesh', { eci: uiECI, engine: await idOf(engines[2]!) });
    const eci = await equip(balanced, uiECI, COUNTER);

    const flow = await CodeFlow.register(balanced, `${BASE_URL}/mcp/${eci}`);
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
