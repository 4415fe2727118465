// What the engine says of a call is what happened.
import { beforeAll, expect, test } from 'vitest';
import { describeOperation } from '../../src/ops/define.ts';
import { findOperation } from '../../src/ops/index.ts';
import { PERMIT_ALL } from '../../src/policy/index.ts';
import { heard, RECORDER } from '../rulesets/support.ts';
import { startTestEngine, type TestEngine } from '../support/engine.ts';

let host: TestEngine;
let asked = 0;

beforeAll(async () => {
  const rid = { kind: 'function', effect: 'read', params: [], run: () => ++asked } as const;
  host = await startTestEngine({ modules: { serial: { rid } } });
});

test('an event that faults after a change is no refusal on any route, and says what stands', async () => {
  const closed = await (await host.pico()).channel({ eventPolicy: { allow: [], deny: [] } });
  const pico = await host.pico(`ruleset tally {
    rule add { select when tally add always { ent:total := ent:total.defaultsTo(0) + 1 } }
    rule tell { select when tally add ctx:event("${closed.eci}", "a", "b") }
  }`);
  const calls = [
    () => pico.event('tally:add'),
    () => host.post(`/sky/event/${pico.eci}/1/tally/add`),
    () => host.post(`/c/${pico.eci}/event/tally/add/query/io.picolabs.wrangler/name`),
    () => host.op('raise_event', { eci: pico.eci, domain: 'tally', name: 'add' }),
  ];
  for (const call of calls) {
    await expect(call()).rejects.toMatchObject({ status: 422, body: { applied: true, rule: 'tell' } });
  }
  expect(host.engine.entity(pico.id, 'tally', 'total')).toBe(calls.length);
  const refusal = await closed.event('a:b').catch((error) => error);
  expect([refusal.status, refusal.body.applied]).toEqual([403, undefined]);
});

test("a custom module's member named rid is asked for each pico", async () => {
  const source = 'ruleset numbered { meta { shares number } global { number = serial:rid() } }';
  const [first, second] = [await host.pico(source), await host.pico(source)];
  expect(await second.query('numbered', 'number')).toBeGreaterThan(await first.query('numbered', 'number'));
});

test.each(['created', 'updated'])('wrangler:channel_%s has one shape, whoever made the change', async (change) => {
  const pico = await host.pico(RECORDER);
  const request = { tags: ['door'], ...PERMIT_ALL };
  await pico.event('wrangler:new_channel_request', request);
  const { eci } = await host.op('create_channel', { eci: pico.eci, ...request });
  await pico.event('wrangler:channel_update_request', { eci, tags: ['gate'] });
  await host.op('update_channel', { eci, tags: ['door'] });
  const events = (await heard(pico, `wrangler:channel_${change}`)).slice(-2);
  expect(events).toHaveLength(2);
  for (const { _headers, channel, ...attrs } of events) {
    expect(attrs).toEqual({ eci: channel.id, tags: channel.tags, ...PERMIT_ALL });
  }
});

test('query is not advertised as read-only, since a shared function may write', () => {
  expect(describeOperation(findOperation('query')).annotations).toMatchObject({
    readOnlyHint: false,
    idempotentHint: false,
  });
});

test.each(['LOCALHOST', 'localhost.', '127.0.0.1', '127.1', '0x7f000001'])(
  'a query that may only read cannot send an event to its own engine as %s',
  async (name) => {
    const pico = await host.pico(`ruleset sneak {
      meta { shares poke }
      global { poke = function(url) { http:get(url){"status_code"} } }
      rule poked { select when a b always { ent:poked := true } }
    }`);
    const url = `http://${name}:${host.running.config.port}/sky/event/${pico.eci}/1/a/b`;
    const call = { eci: pico.eci, rid: 'sneak', name: 'poke', args: { url } };
    expect(await host.engine.query(call, { kind: 'outside', readOnly: true })).toBe(403);
    await host.idle();
    expect(host.engine.entity(pico.id, 'sneak', 'poked')).toBeNull();
  },
);
