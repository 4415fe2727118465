// The refusals and lifetimes of /mcp/<eci>, seen over plain HTTP.
import { beforeAll, describe, expect, test } from 'vitest';
import { FakeClock, startTestEngine, type TestEngine, type TestPico } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { ERAS } from './clients.ts';
import { connect, message, OWNER, readUntil, refusal, Wire } from './wire.ts';

const MINUTE_MS = 60_000;

const COUNTER = `ruleset counter {
  meta { shares total, fetched }
  global {
    /** The count. */ total = function() { ent:total.defaultsTo(0) }
    /** Waits on a server. */ fetched = function(url) { http:get(url){"content"} }
  }
  /** Add one. */ rule add { select when counter add always { ent:total := total() + 1 } }
}`;

let engine: TestEngine;
let pico: TestPico;
beforeAll(async () => {
  engine = await startTestEngine({ clock: new FakeClock(), limits: { mcpIdleMs: 10 * MINUTE_MS } });
  pico = await engine.pico(COUNTER);
});

test('an unknown ECI, a missing token and a bad one are told apart', async () => {
  const ask = (eci: string, token?: string) => refusal(new Wire(engine, eci, token).send('tools/list'));
  const challenge = expect.stringContaining(`/.well-known/oauth-protected-resource/mcp/${pico.eci}"`);
  expect(await ask('no-such-channel')).toMatchObject({ status: 404, error: 'Unknown channel ECI' });
  expect(await ask(pico.eci)).toMatchObject({ status: 401, code: 'token_required', challenge });
  for (const token of ['junk', await engine.root.token(), await pico.token({ surface: 'sky' }), engine.internalToken]) {
    expect(await ask(pico.eci, token)).toMatchObject({ status: 401, code: 'invalid_token', challenge });
  }
});

test('UI and family channels, and those that mcpPolicy hides, are not served', async () => {
  const hidden = await pico.channel();
  const token = await hidden.token();
  await engine.engine.updateChannel(hidden.eci, { mcpPolicy: { allow: [{ surface: 'mesh' }], deny: [] } });
  for (const eci of [pico.uiEci, pico.id, engine.engine.pico(pico.id)!.familyEci, hidden.eci]) {
    expect(await refusal(new Wire(engine, eci, token).send('tools/list'))).toMatchObject({
      status: 403,
      error: 'Channel is not exposed to MCP',
    });
  }
});

describe.each(ERAS)('in %s', (era) => {
  test('events need mesh:act, and all else mesh:read', async () => {
    const own = await engine.pico(COUNTER);
    const reader = await connect(engine, own, era, { scopes: ['mesh:read'] });
    const actor = await connect(engine, own, era, { scopes: ['mesh:act'] });
    expect(await refusal(reader.send('tools/call', { name: 'counter_add' }))).toMatchObject({
      status: 403,
      code: 'insufficient_scope',
      challenge: expect.stringContaining('mesh:act'),
    });
    expect([await reader.status(), await reader.status('tools/call', { name: 'counter_total' })]).toEqual([200, 200]);
    expect([
      await actor.status(),
      await actor.status('resources/list'),
      await actor.status('tools/call', { name: 'counter_total' }),
    ]).toEqual([403, 403, 403]);
    expect(await actor.status('tools/call', { name: 'counter_add' })).toBe(200);
    expect(await own.query('counter', 'total')).toBe(1);
  });

  const ENDINGS: [string, (channel: TestPico, grantId: string, parent: TestPico) => Promise<unknown>, number][] = [
    ['its grant is revoked', (_, grantId) => engine.auth.revokeGrant(OWNER, grantId), 401],
    ['its token expires', () => engine.advance(6 * MINUTE_MS), 401],
    ['its channel is deleted', ({ eci }) => engine.engine.deleteChannel(eci), 404],
    [
      'its channel is hidden',
      ({ eci }) => engine.engine.updateChannel(eci, { mcpPolicy: { allow: [], deny: [] } }),
      403,
    ],
    ["its pico's parent is deleted", (_, __, parent) => engine.engine.deletePico(parent.id), 404],
  ];

  test.each(ENDINGS)('a stream ends when %s', async (_, end, status) => {
    const parent = await engine.pico();
    const channel = await parent.child();
    const wire = await connect(engine, channel, era, { expiresIn: 300 });
    const stream = await wire.listen();
    await end(channel, wire.grantId, parent);
    await stream.text();
    expect(await wire.status()).toBe(status);
  });
});

describe('a 2025 session', () => {
  test('is needed, and serves only its own channel and grant', async () => {
    const [wire, other] = [await connect(engine, pico, '2025'), await connect(engine, await pico.channel(), '2025')];
    const sameChannel = await connect(engine, pico, '2025');
    other.session = sameChannel.session = wire.session;
    expect([await wire.status(), await other.status(), await sameChannel.status()]).toEqual([200, 403, 404]);
    expect((await wire.raw('DELETE')).status).toBe(200);
    expect(await refusal(wire.send('tools/list'))).toMatchObject({ status: 404, code: 'unknown_session' });
    wire.session = undefined;
    expect(await refusal(wire.send('tools/list'))).toMatchObject({ status: 400, code: 'session_required' });
  });

  test('cannot slip an event past the scope check in a batch or another content type', async () => {
    const reader = await connect(engine, pico, '2025', { scopes: ['mesh:read'] });
    const add = message('tools/call', { name: 'counter_add' });
    expect((await reader.raw('POST', [message('ping'), add])).status).toBe(403);
    expect((await reader.raw('POST', add, { 'content-type': 'text/plain; as=application/json' })).ok).toBe(false);
    expect(await pico.query('counter', 'total')).toBe(0);
  });

  test('leaves memory when idle, but not while it is used or listening, and carries on', async () => {
    const [idle, used, listening] = await Promise.all([1, 2, 3].map(() => connect(engine, pico, '2025')));
    const stream = await listening!.listen();
    for (let turn = 0; turn < 3; turn++) {
      await engine.advance(8 * MINUTE_MS);
      expect(await used!.status()).toBe(200);
    }
    expect([await idle!.status(), await listening!.status()]).toEqual([200, 200]);
    await stream.body!.cancel();
  });

  test('hears of a change that came before its stream opened', async () => {
    const own = await engine.pico();
    const wire = await connect(engine, own, '2025');
    await own.install(COUNTER);
    await readUntil(await wire.listen(), 'notifications/tools/list_changed');
  });

  test('answers a call that is still running when it ends', async () => {
    const server = await startMockServer(() => undefined);
    const wire = await connect(engine, await engine.pico(COUNTER), '2025');
    const answer = refusal(wire.send('tools/call', { name: 'counter_fetched', arguments: { url: server.url } }));
    await server.received();
    await engine.auth.revokeGrant(OWNER, wire.grantId);
    expect(await answer).toMatchObject({ status: 404, code: 'unknown_session' });
  });
});

test("sessions are bounded, and a greedy client loses its own rather than another's", async () => {
  const small = await startTestEngine({ limits: { mcpSessions: 3 } });
  const modest = await connect(small, small.root, '2025');
  const kept = await modest.listen();
  const token = await small.root.token();
  const greedy: Wire[] = [];
  const streams: Response[] = [];
  for (let i = 0; i < 5; i++) {
    greedy.push(await new Wire(small, small.root.eci, token, '2025').open());
    streams.push(await greedy[i]!.listen());
  }
  await Promise.all(streams.slice(0, 3).map((stream) => stream.text()));
  await small.root.install(COUNTER);
  await readUntil(kept, 'notifications/tools/list_changed');
  for (const wire of greedy) expect(await wire.status()).toBe(200);
});
