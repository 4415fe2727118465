import { beforeAll, expect, test } from 'vitest';
import { COUNTER, dump, type Live, startLive } from './support.ts';

const RATIO = `ruleset ratio {
  global {
    scale = 100
    percent = function(part, whole) {
      scaled = part * scale
      whole(scaled)
    }
  }
  rule never { select when ratio wanted part re#^x$# }
  rule work {
    select when ratio wanted
    pre { part = event:attr("part") }
    always { ent:last := percent(part, event:attr("whole")) }
  }
  rule fetch { select when ratio fetch http:get("http://weather.invalid/now") setting(reply) always { ent:got := reply{"content"} } }
  rule long { select when ratio long foreach 1.range(6000) setting(n) noop() }
}`;

let live: Live;
beforeAll(async () => {
  live = await startLive({ limits: { logEntrySize: 2_000 } });
});

test('a trace gives the same steps each time, and a fault gives its stack with locals', async () => {
  const event = { eci: await live.picoWith(RATIO), domain: 'ratio', name: 'wanted', attrs: { part: 2, whole: 0 } };
  const before = await dump(live.engine);
  const trace = await live.op('trace_event', event);
  expect(trace.steps.map((step: any) => [step.kind, step.rule ?? step.name, step.value, step.line])).toEqual([
    ['event', 'wanted', undefined, undefined],
    ['rule', 'never', undefined, 9],
    ['rule', 'work', undefined, 10],
    ['binding', 'part', 2, 12],
    ['binding', 'part', 2, 4],
    ['binding', 'whole', 0, 4],
    ['binding', 'scaled', 200, 5],
  ]);
  expect(trace.stack).toMatchObject([
    { function: 'percent', line: 6, locals: { scaled: 200, whole: 0 } },
    { rule: 'work', line: 13, locals: { part: 2 } },
  ]);
  expect((await live.op('trace_event', event)).steps).toEqual(trace.steps);
  expect(await dump(live.engine)).toEqual(before);
});

test('a logged event is replayed, and the trace says what has changed since', async () => {
  const eci = await live.picoWith(COUNTER);
  const raise = async (name: string, attrs = {}) =>
    (await live.op('raise_event', { eci, domain: 'counter', name, attrs })).eid;
  const trace = (txnId: string, more = {}) => live.op('trace_event', { eci, txnId, ...more });
  const added = await raise('add', { by: 5 });
  expect(await trace(added)).toMatchObject({
    event: { domain: 'counter', name: 'add', attrs: { by: 5 } },
    stateChanged: true,
    changed: ['counter/total'],
    changes: [{ before: 5, after: 10 }],
  });
  const idle = await raise('right');
  expect(await trace(idle)).toMatchObject({ stateChanged: false, codeChanged: false, attrsCut: false, notes: [] });
  const { id } = await live.op('create_snapshot', { eci });
  await live.op('install_ruleset', { eci, source: `${COUNTER}\n` });
  expect(await trace(idle)).toMatchObject({ stateChanged: false, codeChanged: true });
  await live.op('restore_snapshot', { id, confirm: true });
  expect((await trace(idle)).stateChanged).toBe(true);

  const large = await raise('add', { by: 2, padding: 'x'.repeat(3_000) });
  expect(await trace(large)).toMatchObject({
    attrsCut: true,
    notes: [expect.anything(), expect.stringContaining('cut from the log')],
  });
  expect((await trace(large, { attrs: { by: 2 } })).changes).toMatchObject([{ before: 7, after: 9 }]);
  await expect(trace('nothing')).rejects.toMatchObject({ code: 'unknown_transaction' });
  await expect(live.op('trace_event', { eci, domain: 'counter' })).rejects.toMatchObject({ code: 'invalid_arguments' });
});

test('a trace stops at an outside call unless it is answered, and says when steps are missing', async () => {
  const event = { eci: await live.picoWith(RATIO), domain: 'ratio', name: 'fetch' };
  expect(await live.op('trace_event', event)).toMatchObject({
    code: 'outside_call',
    outsideCalls: [{ answered: false }],
  });
  const answers = [{ url: 'http://weather.invalid', result: { content: 'sun' } }];
  expect((await live.op('trace_event', { ...event, answers })).changes).toMatchObject([{ after: 'sun' }]);
  expect(await live.op('trace_event', { ...event, name: 'long' })).toMatchObject({
    next: 200,
    notes: ['Only the first 5000 steps were kept.'],
  });
});
