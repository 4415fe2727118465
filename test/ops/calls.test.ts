import { beforeAll, expect, test } from 'vitest';
import { startMockServer } from '../support/mock-server.ts';
import { AGENT_CHANNEL, FREEZER, startForOperations } from './support.ts';

let { engine, op, picoWith } = {} as Awaited<ReturnType<typeof startForOperations>>;
beforeAll(async () => void ({ engine, op, picoWith } = await startForOperations()));

const rid = 'example.freezer';
const reading = (eci: string, celsius: unknown, more = {}) =>
  op('raise_event', { eci, domain: 'freezer', name: 'reading', attrs: { celsius }, ...more });
const alarm = async (eci: string) => (await op('query', { eci, rid, name: 'alarm' })).result.active;

test('on a UI channel the owner reaches any event, and sees outcomes and changes', async () => {
  const eci = await picoWith(FREEZER);
  const cold = await reading(eci, -20);
  expect(cold.ruleOutcomes).toMatchObject([
    { rule: 'detect_warmth', status: 'not_fired', reason: expect.stringContaining('threshold()') },
    { status: 'fired' },
  ]);
  expect(cold.changes).toMatchObject([{ rid, name: 'readings', before: null }]);
  await reading(eci, undefined);
  expect(await alarm(eci)).toBe(false);

  const warm = await reading(eci, '-2');
  expect(warm).toMatchObject({ directives: [{ name: 'too_warm' }], events: [{ domain: 'freezer', name: 'too_warm' }] });
  expect(await alarm(eci)).toBe(true);
  expect(await op('query', { eci, rid, name: 'readings', args: { limit: 1 } })).toMatchObject({
    result: [{ celsius: -2 }],
  });
});

test('on any other channel its policy applies', async () => {
  const { eci } = await op('create_channel', { ...AGENT_CHANNEL, eci: await picoWith(FREEZER) });
  await reading(eci, -2);
  for (const dryRun of [false, true])
    await expect(op('raise_event', { eci, domain: 'freezer', name: 'reset', dryRun })).rejects.toMatchObject({
      status: 403,
    });
  expect(await alarm(eci)).toBe(true);
});

test('an event that no rule selects gets a hint with those that are', async () => {
  const { hint } = await op('raise_event', { eci: await picoWith(FREEZER), domain: 'freezer', name: 'raeding' });
  expect(hint).toMatch(/selects freezer:raeding\. Its rules select freezer:reading, /);
});

test('attributes that are not as documented get a hint, and the event still runs', async () => {
  const eci = await picoWith(FREEZER);
  expect((await reading(eci, -20)).hint).toBeUndefined();
  expect((await reading(eci, '-20')).hint).toContain('"celsius" is documented as a Number');
  const slip = await op('raise_event', { eci, domain: 'freezer', name: 'reading', attrs: { celcius: -20 } });
  expect(slip).toMatchObject({ hint: expect.stringContaining('Was "celcius" meant'), ruleOutcomes: [{}, {}] });
  await expect(op('query', { eci, rid: 'freezer', name: 'alarm' })).rejects.toThrow(/It has: .*example\.freezer/);
});

test('a query says which arguments its function ignored', async () => {
  const eci = await picoWith(FREEZER);
  const readings = (args: object) => op('query', { eci, rid, name: 'readings', args });
  expect(await readings({ limit: 1 })).toEqual({ result: [] });
  expect(await readings({ count: 1 })).toEqual({
    result: [],
    hint: 'Ignored: count. The function is readings(limit).',
  });
});

test('a fault comes with what the rules before it did, since that stands', async () => {
  const eci = await picoWith(`ruleset half { rule save { select when a b always { ent:n := 1 } }
    rule fail { select when a b pre { n = 5  x = n(1) } } }`);
  const body = await op('raise_event', { eci, domain: 'a', name: 'b' }).catch((refusal) => refusal.body);
  expect(body).toMatchObject({
    rule: 'fail',
    ruleOutcomes: [{ rule: 'save', status: 'fired' }],
    changes: [{ after: 1 }],
  });
});

test('a dry run predicts an event, also with candidate source, and changes nothing', async () => {
  const eci = await picoWith(FREEZER);
  expect(await reading(eci, -2, { dryRun: true })).toMatchObject({ dryRun: true, directives: [{ name: 'too_warm' }] });
  const source = FREEZER.replace('default_threshold = -12', 'default_threshold = -1');
  expect((await reading(eci, -2, { dryRun: true, source })).directives).toEqual([]);
  await expect(reading(eci, -2, { source })).rejects.toThrow('"source" needs dryRun');
  expect((await op('query', { eci, rid, name: 'status' })).result).toEqual({
    latest: null,
    threshold: -12,
    alarm: { active: false },
  });
});

test('a dry run stops at an outside call unless it is given the answer', async () => {
  const server = await startMockServer();
  const eci = await picoWith(`ruleset caller { rule call { select when a b
    http:post("${server.url}/hook") setting(answer) fired { ent:status := answer{"status_code"} } } }`);
  const event = { eci, domain: 'a', name: 'b', dryRun: true };
  expect(await op('raise_event', event)).toMatchObject({
    error: expect.any(String),
    outsideCalls: [{ call: 'http:post', answered: false }],
  });
  const answered = await op('raise_event', { ...event, answers: [{ result: { status_code: 204 } }] });
  expect(answered.changes).toMatchObject([{ name: 'status', after: 204 }]);
  expect(server.requests).toEqual([]);
});

test('the console sees globals and state, takes bindings and functions, and runs no action', async () => {
  const eci = await picoWith(FREEZER);
  await reading(eci, -20);
  const evaluate = (expression: string) => op('eval_krl', { eci, rid, expression });
  expect(await evaluate('f = function(r) { r{"celsius"} - threshold() }; ent:readings.map(f)')).toEqual({
    result: [-8],
  });
  await expect(evaluate('ent:threshold := 1')).rejects.toThrow();
  await expect(evaluate('treshold()')).rejects.toThrow(/threshold/);
});

test('the log gives outcomes, klog output, errors and causes, in pages', async () => {
  const eci = await picoWith(`ruleset noisy {
    rule say { select when a say pre { n = event:attrs{"n"}.klog("n is") } }
    rule relay { select when a relay event:send({"eci": event:attrs{"to"}, "domain": "a", "name": "say", "attrs": {"n": 0}}) }
    rule break { select when a break pre { n = 5 x = n(1) } } }`);
  const raise = (name: string, attrs = {}) => op('raise_event', { eci, domain: 'a', name, attrs });
  for (const n of [1, 2, 3]) await raise('say', { n });

  const first = await op('tail_events', { eci, limit: 2 });
  expect(first.result.map((entry: any) => entry.header)).toEqual(['EVENT a:say {"n":3}', 'EVENT a:say {"n":2}']);
  expect(first.result[0].entries).toEqual(['noisy/say fired', expect.stringMatching(/n is.*3/)]);
  expect((await op('tail_events', { eci, limit: 1, before: first.next })).result[0].attrs).toEqual({ n: 1 });

  await expect(raise('break')).rejects.toThrow(/noisy.*break/);
  const relayed = await raise('relay', { to: (await op('create_channel', { eci, tags: 'loop' })).eci });
  await engine.idle();
  expect((await op('tail_events', { eci, errors: true })).result).toMatchObject([
    { title: 'a:break', error: { error: expect.any(String) } },
  ]);
  expect((await op('tail_events', { eci, filter: relayed.eid })).result).toMatchObject([
    { cause: { txnId: relayed.eid } },
    { title: 'a:relay' },
  ]);
});

test('large entity variables are opened page by page', async () => {
  const eci = await picoWith(`ruleset big { rule fill { select when a fill always {
    ent:small := 1; ent:table := {"rows": 1.range(3000), "note": "hi"} } } }`);
  await op('raise_event', { eci, domain: 'a', name: 'fill' });
  const where = { eci, rid: 'big', name: 'table' };
  expect((await op('list_entities', { eci, rid: 'big' })).entities).toEqual([
    { rid: 'big', name: 'small', type: 'Number', value: 1 },
    { rid: 'big', name: 'table', type: 'Map', size: 2 },
  ]);
  expect((await op('get_entity', where)).entries).toEqual([
    { key: 'rows', type: 'Array', size: 3000 },
    { key: 'note', type: 'String', size: 2, value: 'hi' },
  ]);
  expect(await op('get_entity', { ...where, path: ['rows'], offset: 2998, limit: 1 })).toMatchObject({
    entries: [{ value: 2999 }],
    total: 3000,
    next: 2999,
  });
  for (const wrong of [{ path: ['rows', 'length'] }, { path: ['constructor'] }, { name: 'tabel' }])
    await expect(op('get_entity', { ...where, ...wrong })).rejects.toMatchObject({ code: 'unknown_entity' });
});
