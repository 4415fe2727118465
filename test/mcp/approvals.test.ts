import { beforeAll, describe, expect, test } from 'vitest';
import { runOperation } from '../../src/ops/index.ts';
import { FakeClock, startTestEngine, type TestEngine, TestPico } from '../support/engine.ts';
import { Agent, ERAS } from './clients.ts';
import { meshAgent, meshGrant, ON_MESH, PATIENT } from './fleet.ts';
import { connect, OWNER } from './wire.ts';

const DAY_MS = 86_400_000;

const VALVE = `ruleset valve {
  meta { shares state }
  global { /** The state. */ state = function() { {"opened": ent:opened.defaultsTo(0), "by": ent:by} } }
  /** Open the valve.
   * @attr litres Number optional
   * @attr pin String optional
   * @secret pin
   * @confirm */
  rule open {
    select when valve open
    send_directive("opened", event:attrs{"litres"})
    always { ent:opened := state(){"opened"} + 1; ent:by := ctx:caller; ent:note := "pin " + event:attr("pin") }
  }
  /** Drain the tank.
   * @confirm owner */
  rule drain { select when valve set where event:attr("mode") == 1 always { ent:opened := 100 } }
  /** Harmless. */
  rule idle { select when valve set where event:attr("mode") == 0 }
  /** Open it by the ruleset's own decision. */
  rule overflow { select when valve overflow always { raise valve event "open" } }
}`;

let engine: TestEngine;
beforeAll(async () => {
  engine = await startTestEngine({ clock: new FakeClock(), limits: { heldEvents: 10 } });
});

const state = (pico: TestPico, host = engine) =>
  host.op('query', { eci: pico.uiEci, rid: 'valve', name: 'state' }).then(({ result }) => result);
const waiting = async (pico: TestPico, host = engine) => (await host.op('list_approvals', { eci: pico.eci })).approvals;
const decide = (id: string, approve = true, host = engine) => host.op('decide_approval', { id, approve });

describe.each(ERAS)('a %s client', (era) => {
  test('that can ask its user shows the arguments and the dry run, and runs the event on a yes', async () => {
    const pico = await engine.pico(VALVE);
    const { grantId, ...grant } = await engine.auth.createToken(OWNER, { eci: pico.eci, label: 'Desk' });
    const answers = [{ action: 'decline' }, { action: 'cancel' }, { action: 'accept', content: {} }];
    const agent = await Agent.at(era, grant, () => answers.shift());
    await agent.tools();
    const open = () => agent.call('valve_open', { litres: 40, pin: 'hunter2' });
    for (const _ of ['decline', 'cancel'])
      expect((await open()).json).toMatchObject({ kind: 'policy', code: 'approval_rejected' });
    expect((await state(pico)).opened).toBe(0);
    expect((await open()).json).toMatchObject({ directives: [{ name: 'opened', options: 40 }] });
    expect(agent.questions[2]).toMatch(/valve:open.*Open the valve.*"litres": 40.*ent:opened from null to 1/s);
    expect(agent.questions.join()).not.toContain('hunter2');
    expect(await state(pico)).toMatchObject({
      opened: 1,
      by: {
        kind: 'outside',
        grant: { id: grantId, label: 'Desk', subject: 'owner' },
        approvedBy: { kind: 'caller', id: grantId },
      },
    });
    expect(await waiting(pico)).toEqual([]);
  });

  test('is never asked about `@confirm owner`, and learns what the owner decided', async () => {
    const pico = await engine.pico(VALVE);
    const agent = await Agent.connect(era, pico, undefined, () => ({ action: 'accept', content: {} }));
    const names = await agent.toolNames();
    const toolFor = (mode: number) => names.find((name) => name.startsWith(`valve_set_mode_${mode}`))!;
    expect((await agent.call(toolFor(0))).json).not.toHaveProperty('held');
    const { held: id } = (await agent.call(toolFor(1))).structuredContent;
    expect([agent.questions, (await agent.call('get_approval', { id })).json.status]).toEqual([[], 'pending']);
    expect((await (await Agent.connect(era, pico)).call('get_approval', { id })).json.code).toBe('unknown_approval');
    const learning = agent.call('get_approval', { id, timeoutMs: 60_000 });
    await decide(id);
    expect((await learning).json).toMatchObject({ status: 'approved', outcome: { eid: expect.any(String) } });
    expect((await state(pico)).opened).toBe(100);
  });
});

test('an answer that was not asked for, or belongs to another call, approves nothing', async () => {
  const pico = await engine.pico(VALVE);
  const wire = await connect(engine, pico, '2026');
  const call = async (more: object = {}) =>
    ((await (await wire.send('tools/call', { name: 'valve_open', arguments: { litres: 1 }, ...more })).json()) as any)
      .result;
  const inputResponses = { approval: { action: 'accept', content: {} } };
  const { held } = (await call({ inputResponses })).structuredContent;
  await call({ inputResponses, requestState: held });
  wire.capabilities = { elicitation: {} };
  const { requestState } = await call();
  await call({ inputResponses, requestState, arguments: { litres: 999 } });
  expect((await state(pico)).opened).toBe(0);
  const twice = await Promise.all([1, 2].map(() => call({ inputResponses, requestState })));
  expect(twice.map(({ isError }) => isError)).toEqual([undefined, undefined]);
  expect((await state(pico)).opened).toBe(1);
});

test('a held event survives a restart, and runs once however often it is approved', async () => {
  const own = await startTestEngine();
  const pico = await own.pico(VALVE);
  const { held: id } = await pico.event('valve:open', { litres: 5, pin: '1234' });
  await own.restart();
  const [approval] = await waiting(pico, own);
  expect(approval).toMatchObject({ id, path: '/test', domain: 'valve', name: 'open', attrs: { litres: 5 } });
  expect(approval.preview.changes).toContainEqual({ rid: 'valve', name: 'opened', before: null, after: 1 });
  expect(JSON.stringify([approval.attrs, approval.preview, approval.ticket])).not.toContain('1234');
  const results = await Promise.allSettled([decide(id, true, own), decide(id, true, own), decide(id, true, own)]);
  expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected', 'rejected']);
  await own.restart();
  await expect(decide(id, false, own)).rejects.toMatchObject({ code: 'already_decided' });
  expect(await state(pico, own)).toMatchObject({ opened: 1, by: { approvedBy: { kind: 'owner', approval: id } } });
  expect(await (await own.fetch(`/c/${pico.eci}/approvals/${id}`)).json()).toMatchObject({ status: 'approved' });
  expect((await own.fetch(`/c/${own.root.eci}/approvals/${id}`)).status).toBe(404);
});

test('held events are bounded and expire', async () => {
  const pico = await engine.pico(VALVE);
  const ids: string[] = [];
  for (let i = 0; i < 10; i++) ids.push((await pico.event('valve:open')).held);
  await expect(pico.event('valve:open')).rejects.toMatchObject({ code: 'too_many_held' });
  await expect((await pico.channel()).event('valve:open', { big: 'x'.repeat(200_000) })).rejects.toMatchObject({
    code: 'too_large_to_hold',
  });
  await decide(ids[0]!, false);
  expect(await pico.event('valve:open')).toHaveProperty('held');
  await engine.advance(DAY_MS);
  expect(await waiting(pico)).toEqual([]);
  await expect(decide(ids[1]!)).rejects.toMatchObject({ code: 'approval_expired' });
  await engine.advance(DAY_MS);
  await expect(decide(ids[1]!)).rejects.toMatchObject({ code: 'unknown_approval' });
  await expect.poll(() => engine.store.scan({ prefix: `held/${ids[1]}` }), PATIENT).toEqual([]);
  expect((await state(pico)).opened).toBe(0);
});

test.each([
  ['its grant is revoked', (_: TestPico, grantId: string) => engine.auth.revokeGrant(OWNER, grantId)],
  [
    'its policy is narrowed',
    ({ eci }: TestPico) => engine.engine.updateChannel(eci, { eventPolicy: { allow: [], deny: [] } }),
  ],
  [
    'its channel is hidden',
    ({ eci }: TestPico) => engine.engine.updateChannel(eci, { mcpPolicy: { allow: [], deny: [] } }),
  ],
  ['its channel is deleted', ({ eci }: TestPico) => engine.engine.deleteChannel(eci)],
])('an approved event is refused once %s', async (_, change) => {
  const pico = await engine.pico(VALVE);
  const grant = await engine.auth.createToken(OWNER, { eci: pico.eci });
  const { held } = (await (await Agent.at('2025', grant)).call('valve_open')).json;
  await change(pico, grant.grantId);
  expect(await decide(held)).toMatchObject({ status: 'refused', reason: expect.any(String) });
  expect((await state(pico)).opened).toBe(0);
});

describe('no way past it', () => {
  test('by any route', async () => {
    const pico = await (await engine.pico(VALVE)).channel(ON_MESH);
    const { eci } = pico;
    const paths = [
      `/c/${eci}/event/valve/open`,
      `/c/${eci}/event-wait/valve/%6Fpen`,
      `/c/${eci}/event/valve/open/query/valve/state`,
      `/sky/event/${eci}/none/valve/open`,
      // The select's `==` takes this for the number.
      `/sky/event/${eci}/none/valve/set?mode=1`,
    ];
    const answers = await Promise.all(paths.map(async (path) => (await engine.fetch(path)).json() as any));
    const mesh = await meshAgent(engine, '2026', pico);
    answers.push((await mesh.call('raise_event', { eci, domain: 'valve', type: 'open' })).json);
    const { confirm } = (await mesh.call('valve_open', { under: '/' })).json;
    answers.push((await mesh.call('valve_open', { under: '/', confirm })).json.results[0].result);
    await engine.engine.post({ eci, domain: 'valve', name: 'open', attrs: {} }, { kind: 'outside' });
    await engine.idle();
    expect((await state(pico)).opened).toBe(0);
    const ids = (await waiting(pico)).map(({ id }: any) => id);
    expect(ids).toEqual(expect.arrayContaining(answers.toSpliced(4, 1).map(({ held }) => held)));
  });

  test('by a relay through the bundled rulesets, or from another mesh', async () => {
    const [pico, peer] = [await engine.pico(VALVE), await engine.pico()];
    const { id: wellKnown_Tx } = await pico.query('io.picolabs.subscription', 'wellKnown_Rx');
    await peer.event('wrangler:subscription', { wellKnown_Tx, Id: 'link', Rx_role: 'hub', Tx_role: 'valve' });
    await engine.idle();
    await pico.event('wrangler:pending_subscription_approval', { Id: 'link' });
    await engine.idle();
    const relayed = { subID: 'link', domain: 'valve', type: 'open' };
    await peer.event('wrangler:send_event_on_subs', relayed);
    await peer.event('wrangler:send_event_on_relationships', relayed);
    await pico.event('wrangler:send_event_on_subs', {
      subID: 'link',
      domain: 'wrangler',
      type: 'send_event_on_subs',
      attrs: relayed,
    });
    await peer.query('io.picolabs.wrangler', 'skyQuery', {
      eci: pico.eci,
      mod: 'none/valve',
      func: 'open',
      _path: '/sky/event/',
    });
    const stranger = await TestPico.open(engine, (await engine.engine.createRoot('Stranger')).id);
    await stranger.install(`ruleset s { rule r { select when s go ctx:event("${pico.eci}", "valve", "open") } }`);
    await stranger.event('s:go');
    await engine.idle();
    expect([(await state(pico)).opened, (await waiting(pico)).length]).toEqual([0, 5]);
  });

  test("by another name for one of wrangler's events", async () => {
    const pico = await engine.pico(`ruleset g { /** Ask first.
      * @confirm owner */ rule g { select when wrangler new_child_request } }`);
    expect(await pico.event('engine_ui:new', { name: 'sneaked' })).toHaveProperty('held');
    expect(await pico.event('wrangler:name_changed', { name: 'fine' })).not.toHaveProperty('held');
    expect(engine.engine.children(pico.id)).toEqual([]);
  });
});

test("the owner, the ruleset's own rules and the mesh's picos need no approval", async () => {
  const pico = await engine.pico(VALVE);
  const sibling = await engine.pico(
    `ruleset s { rule r { select when s go ctx:event("${pico.eci}", "valve", "open") } }`,
  );
  await engine.op('raise_event', { eci: pico.eci, domain: 'valve', name: 'open' });
  await pico.event('valve:overflow');
  await sibling.event('s:go');
  await engine.idle();
  expect([(await state(pico)).opened, await waiting(pico)]).toEqual([3, []]);
});

test("another mesh's owner neither sees a held event nor decides on it", async () => {
  const { held: id } = await (await engine.pico(VALVE)).event('valve:open');
  const stranger = { kind: 'account', accountId: 'a', meshId: (await engine.engine.createRoot('Other')).id } as const;
  const run = (name: string, input: object) => runOperation(engine.running as any, stranger, name, input);
  expect(await run('list_approvals', {})).toMatchObject({ total: 0 });
  await expect(run('decide_approval', { id, approve: true })).rejects.toMatchObject({ code: 'unknown_approval' });
});

test('a token that may only act learns the outcome of its own event', async () => {
  const pico = await engine.pico(VALVE);
  const wire = await connect(engine, pico, '2026', { scopes: ['mesh:act'] });
  const call = async (name: string, args = {}) =>
    ((await (await wire.send('tools/call', { name, arguments: args })).json()) as any).result.structuredContent;
  const { held: id } = await call('valve_open');
  await decide(id, false);
  expect(await call('get_approval', { id })).toEqual({ id, status: 'rejected' });
});

test.each(ERAS)('a %s client of a mesh is asked too, and the question names nothing above its top', async (era) => {
  const top = await (await engine.root.child(`Above ${era}`)).child('Top');
  const pico = await (await top.child('Tap', VALVE)).channel(ON_MESH);
  const agent = await Agent.at(era, await meshGrant(engine, top), () => ({ action: 'accept', content: {} }));
  await agent.tools();
  expect((await agent.call('valve_open', { pico: 'Tap', args: { litres: 2 } })).json).toHaveProperty('eid');
  await agent.call('raise_event', { eci: pico.eci, domain: 'valve', type: 'open' });
  expect(agent.questions).toEqual(Array(2).fill(expect.stringContaining('Allow valve:open on /Top/Tap?')));
  expect((await state(pico)).opened).toBe(2);
});

test('an internal rule, the end of a sequence and a rule after an outside call are guarded too', async () => {
  const pico = await engine.pico(`ruleset g {
    /** @internal
      * @confirm */ rule quiet { select when g quiet always { ent:ran := true } }
    /** @confirm */ rule pair { select when g arm before g fire always { ent:ran := true } }
    rule first { select when g call http:get("${engine.baseUrl}/api/health") }
    /** @confirm */ rule second { select when g call always { ent:ran := true } } }`);
  const isHeld = async (name: string) => (await pico.event(`g:${name}`)).held !== undefined;
  const held: boolean[] = [];
  for (const name of ['quiet', 'fire', 'arm', 'fire', 'call']) held.push(await isHeld(name));
  expect([held, engine.engine.entityNames(pico.id, 'g')]).toEqual([[true, false, false, true, true], []]);
  expect((await waiting(pico)).find(({ name }: any) => name === 'call').preview.stoppedAt).toBe('http:get');
});

test('a repeat with an idempotency key is held once, and a pico that waits for a held event is told', async () => {
  const pico = await engine.pico(VALVE);
  const send = () => engine.post(`/c/${pico.eci}/event/valve/open`, {}, { 'idempotency-key': 'k' });
  expect(await send()).toEqual({ held: (await send()).held });
  expect(await waiting(pico)).toHaveLength(1);
  const stranger = await TestPico.open(engine, (await engine.engine.createRoot('Waiter')).id);
  await stranger.install(
    `ruleset s { rule r { select when s go ctx:eventQuery("${pico.eci}", "valve", "open", {}, "valve", "state") } }`,
  );
  await expect(stranger.event('s:go')).rejects.toThrow('waits for approval');
});
