// Work that the engine has accepted is never dropped for load.
import { expect, test } from 'vitest';
import { memoryBackend } from '../../src/store/index.ts';
import { startTestEngine, type TestEngine } from '../support/engine.ts';

const health = async (host: TestEngine) => (await host.fetch('/api/health', { headers: host.ownerHeaders })).json();

const start = (limits: object) => startTestEngine({ backend: memoryBackend(), limits });

const HUB = `ruleset hub {
  meta { shares replies }
  global { replies = function() { ent:replies } }
  rule grow { select when hub grow foreach 1.range(event:attr("count")) setting(n) ctx:newPico([{"url": "inline:hub"}]) }
  rule broadcast { select when hub broadcast foreach ctx:children setting(eci) ctx:event(eci, "hub", "ping") }
  rule answer { select when hub ping foreach 1.range(10) setting(n) ctx:event(ctx:parent, "hub", "pong") }
  rule count { select when hub pong always { ent:replies := ent:replies.defaultsTo(0) + 1 } }
}`;

test('every reply to a broadcast arrives, though they are many times what a mailbox takes from outside', async () => {
  const host = await start({ mailboxLength: 50 });
  const hub = await host.pico(HUB);
  await hub.event('hub:grow', { count: 200 });
  await hub.event('hub:broadcast');
  await host.idle();
  expect(await hub.query('hub', 'replies')).toBe(2_000);
  expect(await health(host)).toMatchObject({ status: 'ok', unheardFaults: 0, queued: 0 });
});

test('reading picos that are not in memory does not count as computing', async () => {
  const data = new Map<string, string>();
  const host = await startTestEngine({ backend: memoryBackend(data) });
  const hub = await host.pico(HUB);
  await hub.event('hub:grow', { count: 400 });
  const slow = memoryBackend(data);
  function get(key: string) {
    const text = slow.get(key);
    for (const end = performance.now() + 1; text !== undefined && isSlow && performance.now() < end; );
    return text;
  }
  let isSlow = false;
  await host.restart({ backend: { ...slow, get }, limits: { computeMs: 300 } });
  await hub.query('hub', 'replies');
  isSlow = true;
  await hub.event('hub:broadcast');
  isSlow = false;
  await host.idle();
  expect(await hub.query('hub', 'replies')).toBe(4_000);
});

const FLOOD = `ruleset flood {
  meta { shares heard }
  global { heard = function() { ent:heard } }
  rule pour { select when flood pour foreach 1.range(100) setting(n) ctx:event(event:attr("to"), "flood", "drop", {"n": n}) }
  rule hear { select when flood drop always { ent:heard := ent:heard.defaultsTo([]).append(event:attr("n")) } }
}`;

test('picos that flood each other in a ring all finish, and each hears its events in order', async () => {
  const host = await start({ mailboxLength: 20 });
  const ring = [await host.pico(FLOOD), await host.pico(FLOOD), await host.pico(FLOOD)];
  const pour = (from: number) => ({
    eci: ring[from]!.uiEci,
    domain: 'flood',
    name: 'pour',
    attrs: { to: ring[(from + 1) % 3]!.eci },
  });
  await Promise.all([0, 1, 2, 0, 1, 2, 0, 1, 2].map((from) => host.op('raise_event', pour(from))));
  await host.idle();
  const hundred = Array.from({ length: 100 }, (_, n) => n + 1);
  for (const pico of ring) expect(await pico.query('flood', 'heard')).toEqual([...hundred, ...hundred, ...hundred]);
});

const STORM = `ruleset storm {
  meta { shares handled }
  global { handled = function() { ent:handled } }
  rule double {
    select when storm go
    foreach event:attr("to") setting(eci)
    ctx:event(eci, "storm", "go", {"to": event:attr("to")})
    always { ent:handled := ent:handled.defaultsTo(0) + 1 on final }
  }
}`;

test.each([1, 2])('a storm among %i pauses them with the reason in health, and keeps their events', async (size) => {
  const host = await startTestEngine({ limits: { mailboxLength: 100 } });
  const picos = size === 1 ? [await host.pico(STORM)] : [await host.pico(STORM), await host.pico(STORM)];
  const bystander = await host.pico(FLOOD);
  await picos[0]!.post('storm:go', { to: [picos[0]!.eci, picos.at(-1)!.eci] });
  await host.idle();
  await host.restart();
  await host.idle();

  const report = await health(host);
  const handled = picos.reduce((sum, { id }) => sum + Number(host.engine.entity(id, 'storm', 'handled')), 0);
  expect(report).toMatchObject({ status: 'degraded', queued: handled + 1, unheardFaults: 0 });
  expect(report.picos).toMatchObject(picos.map(() => ({ state: 'paused', reason: expect.stringContaining('storm') })));
  await bystander.event('flood:drop', { n: 1 });

  for (const { eci } of picos) await host.op('clear_mailbox', { eci });
  for (const { eci } of picos) await host.op('resume_pico', { eci });
  expect(await health(host)).toMatchObject({ status: 'ok', queued: 0 });
});

test('a fault is counted in health only when no caller heard it', async () => {
  const host = await start({});
  const pico = await host.pico('ruleset broken { rule fail { select when a b pre { x = event:attr("f")() } } }');
  await expect(pico.event('a:b')).rejects.toMatchObject({ status: 422 });
  expect(await health(host)).toMatchObject({ unheardFaults: 0 });
  const txnId = await pico.post('a:b');
  await host.idle();
  expect(await health(host)).toMatchObject({ unheardFaults: 1 });
  expect((await host.op('engine_stats')).unheard).toMatchObject([{ txnId, title: 'a:b', eci: pico.uiEci }]);
});
