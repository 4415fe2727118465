// Timers fire when they should, and a deleted pico leaves nothing behind.
import { describe, expect, test } from 'vitest';
import { heard, RECORDER, records, subscribe, WRANGLER, wellKnown } from '../rulesets/support.ts';
import { FakeClock, startTestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';

const BELL = `ruleset bell {
  meta { shares pending }
  global { pending = function() { schedule:list() } }
  rule once {
    select when bell set
    always { schedule bell event "ring" at time:add(time:now(), {"seconds": event:attrs{"in"}}) attributes event:attrs }
  }
  rule often { select when bell repeat always { schedule bell event "ring" repeat "* * * * * *" attributes event:attrs } }
  rule ring {
    select when bell ring
    event:send({"eci": event:attrs{"tell"}, "domain": "bell", "name": "rang", "attrs": {"in": event:attrs{"in"}}})
  }
}`;

describe('timers', () => {
  async function start() {
    const clock = new FakeClock('2030-01-01T00:00:00Z');
    const engine = await startTestEngine({ clock });
    const [pico, witness] = [await engine.pico(BELL), await engine.pico(RECORDER)];
    return {
      clock,
      engine,
      pico,
      tell: witness.eci,
      rings: async () => (await heard(witness, 'bell:rang')).map((attrs) => attrs.in),
    };
  }

  test('several one-off timers each fire once, in order, and leave the list', async () => {
    const { engine, pico, tell, rings } = await start();
    const other = await engine.pico(BELL);
    await other.event('bell:set', { in: 3, tell });
    for (const seconds of [2, 1]) await pico.event('bell:set', { in: seconds, tell });
    await engine.advance(60_000);
    expect(await rings()).toEqual([1, 2, 3]);
    expect([await pico.query('bell', 'pending'), await other.query('bell', 'pending')]).toEqual([[], []]);
  });

  test.each([
    ['a one-off timer', 'bell:set', 0],
    ['a repeating timer', 'bell:repeat', 1],
  ])('%s that fell due while the engine was down fires once at start-up', async (_kind, type, left) => {
    const { clock, engine, pico, tell, rings } = await start();
    await pico.event(type, { in: 1, tell });
    await engine.stop();
    await clock.advance(5_200);
    await engine.restart();
    await engine.advance(100);
    expect(await rings()).toEqual([1]);
    expect(await pico.query('bell', 'pending')).toHaveLength(left);
  });

  test("a deleted pico's timers stop without errors, also after a restart", async () => {
    const { engine, pico, tell, rings } = await start();
    await pico.event('bell:repeat', { tell });
    await engine.advance(2_500);
    await engine.engine.deletePico(pico.id);
    await engine.advance(5_000);
    expect(engine.engine.stats().faults).toBe(0);
    await engine.restart();
    await engine.advance(5_000);
    expect([(await rings()).length, engine.engine.stats().faults]).toEqual([2, 0]);
  });
});

describe('deletion', async () => {
  const engine = await startTestEngine({ limits: { raisedEvents: 200 } });

  test('ends the subscriptions and requests of a pico and of its descendants', async () => {
    const [parent, peer] = [await engine.pico(), await engine.pico()];
    const child = await parent.child();
    await subscribe(engine, parent, peer);
    await subscribe(engine, peer, child);
    await child.event('wrangler:subscription', { wellKnown_Tx: await wellKnown(peer) });
    await peer.event('wrangler:subscription', { wellKnown_Tx: await wellKnown(child) });
    await engine.engine.deletePico(parent.id);
    await engine.idle();
    for (const state of ['established', 'inbound', 'outbound'] as const) expect(await records(peer, state)).toEqual([]);
  });

  test('a subscription whose peer cannot be reached can still be cancelled', async () => {
    const [pico, gone] = [await engine.pico(), await startMockServer()];
    await gone.close();
    await pico.event('wrangler:new_subscription_request', { Id: 'far', Tx: 'theirs', Tx_host: gone.url });
    await pico.event('wrangler:pending_subscription_approval', { Id: 'far' });
    await pico.event('wrangler:subscription_cancellation', { Id: 'far' });
    expect(await records(pico, 'established')).toEqual([]);
  });

  test.each([
    ['succeeds', ''],
    ['fails', 'rule slip { select when wrangler rulesets_need_to_cleanup pre { x = "a" - 1 } }'],
    [
      'never ends',
      'rule spin { select when wrangler rulesets_need_to_cleanup or tidy again always { raise tidy event "again" } }',
    ],
  ])('a pico says goodbye and goes, when the rest of its clean-up %s', async (_how, rule) => {
    const sibling = await engine.pico(RECORDER);
    const pico = await engine.pico(`ruleset tidy {
      rule farewell { select when wrangler rulesets_need_to_cleanup event:send({"eci": "${sibling.eci}", "domain": "tidy", "name": "bye"}) }
      ${rule}
    }`);
    await subscribe(engine, pico, sibling);
    await engine.engine.deletePico(pico.id);
    await engine.idle();
    expect(await heard(sibling, 'tidy:bye')).toHaveLength(1);
    expect(await records(sibling, 'established')).toEqual([]);
    await expect(pico.query(WRANGLER, 'name')).rejects.toMatchObject({ status: 404 });
  });

  test('two children with one name stay apart, and a name never stands for a pico', async () => {
    const parent = await engine.pico();
    for (const _ of [1, 2]) await parent.event('wrangler:new_child_request', { name: 'shed' });
    const [first, second] = await parent.query(WRANGLER, 'children');
    expect([first.name, second.name, first.eci === second.eci]).toEqual(['shed', 'shed', false]);
    await expect(parent.event('wrangler:child_deletion_request', { eci: 'shed' })).rejects.toMatchObject({
      status: 404,
    });
    await expect(engine.op('delete_pico', { eci: 'shed' })).rejects.toThrow();
    await parent.event('wrangler:child_deletion_request', { eci: second.eci });
    expect(await parent.query(WRANGLER, 'children')).toEqual([first]);
  });
});
