// Large entity variables on a real engine: what they mean, what they cost and what they leave in the store.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readEntityInSteps, storeEntityInSteps } from '../../src/engine/state/entities-in-steps.ts';
import { type Backend, memoryBackend, openStore } from '../../src/store/index.ts';
import { Overlay } from '../../src/store/overlay.ts';
import { startTestEngine, type TestEngineOptions } from '../support/engine.ts';

/** An engine whose store counts the characters that it reads and writes, and starts cold after `restart`. */
async function watchedEngine(options: TestEngineOptions = {}) {
  const data = new Map<string, string>();
  const traffic = { read: 0, written: 0 };
  const watched = (): Backend => {
    const backend = memoryBackend(data);
    return {
      ...backend,
      get(key) {
        if (key.startsWith('p/')) traffic.read += backend.get(key)?.length ?? 0;
        return backend.get(key);
      },
      write(batch) {
        for (const [key, text] of batch) traffic.written += key.length + (text?.length ?? 0);
        return backend.write(batch);
      },
    };
  };
  const host = await startTestEngine({ backend: watched(), limits: { computeMs: 100_000, ...options.limits } });
  const nodes = () => [...data.keys()].filter((key) => /^p\/\w+\/d\//.test(key));
  return { host, traffic, nodes, restart: () => host.restart({ backend: watched(), port: 0 }) };
}

const rows = (from: number, count: number) =>
  Array.from({ length: count }, (_, i) => ({ n: from + i, $: 'x'.repeat((from + i) % 90) }));
const table = (from: number, count: number) =>
  Object.fromEntries(rows(from, count).map((row) => [row.n % 5 ? `k${row.n}` : row.n, row]));
const keyOf = (n: number) => String(n % 5 ? `k${n}` : n);

type State = { a: any[]; b: any[]; m: any; n: any };

/** Each change in KRL, and the same on plain values. `i` and `c` are numbers, and `k` is a key. */
const CHANGES: [krl: string, model: (state: State, i: number, c: number, k: string) => Partial<State>][] = [
  ['ent:a := ent:a.append(rows)', ({ a }, i, c) => ({ a: [...a, ...rows(i, c)] })],
  ['ent:a := [i].append(ent:a)', ({ a }, i) => ({ a: [i, ...a] })],
  ['ent:a := ent:a.splice(0, c)', ({ a }, _, c) => ({ a: a.slice(c) })],
  [
    'ent:a := ent:a.filter(function(v, at) { at % 300 != c })',
    ({ a }, _, c) => ({ a: a.filter((_v, at) => at % 300 !== c) }),
  ],
  ['ent:a := ent:a.append(ent:b).splice(3000, -1)', ({ a, b }) => ({ a: capped([...a, ...b]) })],
  ['ent:b := ent:a', ({ a }) => ({ b: a })],
  ['old = ent:a; clear ent:a; ent:a := ent:b; ent:b := old', ({ a, b }) => ({ a: b, b: a })],
  ['ent:b := ent:m.keys()', ({ m }) => ({ b: Object.keys(m) })],
  ['ent:m := ent:m.put(table)', ({ m }, i, c) => ({ m: { ...m, ...table(i, c) } })],
  ['ent:m{k} := i', ({ m }, i, _, k) => ({ m: { ...m, [k]: i } })],
  ['clear ent:m{k}', ({ m }, _i, _c, k) => ({ m: without(m, k) })],
  [
    'ent:m := ent:m.filter(function(v, key) { (key cmp k) > 0 })',
    ({ m }, _i, _c, k) => ({ m: Object.fromEntries(Object.entries(m).filter(([key]) => key > k)) }),
  ],
  ['ent:m{"$"} := [ent:a, ent:a]', ({ m, a }) => ({ m: { ...m, $: [a, a] } })],
  ['ent:n{["in", k]} := rows', ({ n }, i, c, k) => ({ n: { ...n, in: { ...n.in, [k]: rows(i, c) } } })],
  ['ent:n := {"in": ent:m.delete("$")}', ({ m }) => ({ n: { in: without(m, '$') } })],
];
const without = (map: any, key: string) => Object.fromEntries(Object.entries(map).filter(([each]) => each !== key));
const capped = (list: any[]) => list.slice(0, Math.min(3000, Math.max(0, list.length - 1)));

const CHANGER = `ruleset changer {
  meta { shares all }
  global { all = function() { {"a": ent:a, "b": ent:b, "m": ent:m, "n": ent:n} } }
  rule reset { select when do reset always { ent:a := []; ent:b := []; ent:m := {}; ent:n := {"in": {}} } }
  rule steps { select when do steps foreach event:attrs{"steps"} setting(step) always { raise do event step{"name"} attributes step } }
  ${CHANGES.map(
    ([krl], n) => `rule r${n} { select when do change${n}
      pre { i = event:attr("i"); c = event:attr("c"); k = event:attr("k"); rows = event:attr("rows"); table = event:attr("table") }
      always { ${krl}; failure = event:attr("fails") => null.head().x | null } }`,
  ).join('\n')}
}`;

test('large variables hold what plain values would, through faults, dry runs, restarts and snapshots', async () => {
  const { host, nodes, restart } = await watchedEngine();
  const pico = await host.pico(CHANGER);
  const step = fc.tuple(fc.nat(CHANGES.length - 1), fc.nat(400), fc.oneof(fc.nat(3), fc.nat(300)));
  const how = fc.constantFrom('plain', 'plain', 'plain', 'plain', 'fails', 'dry', 'cold', 'snapshot');
  const event = fc.tuple(how, fc.array(step, { minLength: 1, maxLength: 4 }));
  const property = fc.asyncProperty(fc.array(event, { minLength: 15, maxLength: 15 }), async (events) => {
    await pico.event('do:reset');
    await host.idle();
    expect(nodes()).toEqual([]);
    let state: State = { a: [], b: [], m: {}, n: { in: {} } };
    for (const [way, changes] of events) {
      const steps = changes.map(([n, i, c], at) => {
        const fails = way === 'fails' && at === changes.length - 1;
        if (!fails && way !== 'dry' && way !== 'snapshot')
          state = { ...state, ...CHANGES[n]![1](state, i, c, keyOf(i)) };
        return { name: `change${n}`, i, c, k: keyOf(i), rows: rows(i, c), table: table(i, c), fails };
      });
      if (way === 'cold') await restart();
      const snapshot = way === 'snapshot' && (await host.op('create_snapshot', { eci: pico.eci }));
      const call = { eci: pico.eci, domain: 'do', name: 'steps', attrs: { steps }, dryRun: way === 'dry' };
      if (way === 'fails') await expect(host.op('raise_event', call)).rejects.toMatchObject({ code: 'bad_value' });
      else await host.op('raise_event', call);
      if (snapshot) await host.op('restore_snapshot', { id: snapshot.id, confirm: true });
      expect(JSON.stringify(await pico.query('changer', 'all')) === JSON.stringify(state)).toBe(true);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 8, endOnFailure: true });
  await pico.event('do:change0', { rows: rows(0, 300) });
  await host.op('uninstall_ruleset', { eci: pico.eci, rid: 'changer' });
  await host.idle();
  expect(nodes()).toEqual([]);
}, 120_000);

describe('at 50 times the entries, from a cold start, less than twice as much is read and written', () => {
  const EVENTS = 30;
  const WORK = [
    'ent:log := ent:log.defaultsTo([]).append(row(0))',
    'ent:log := [row(0)].append(ent:log)',
    'all = ent:log.append(row(0)); ent:log := all.slice(1, all.length() - 1)',
    'ent:log := added(ent:log, row(0)).tail()',
    'ent:log := ent:log.splice(500, 1)',
    'ent:log{[500, "n"]} := 0',
    'ent:m := ent:m.put(event:attr("key"), row(0))',
    'ent:m := ent:m.defaultsTo({}); ent:m{"k500"} := row(0)',
    'ent:m := ent:m.delete(ent:m.keys().head())',
    'ent:deep{["a", event:attr("key")]} := row(0)',
    'ent:copy := ent:log',
    'ent:x := [ent:log.length(), ent:log.head(), ent:log[700], ent:log.slice(300, 303), ent:log == []]',
    'ent:x := [ent:m.length(), ent:m >< "k7", ent:m.values().head(), ent:m.keys().length(), ent:deep{"a"}{"k7"}]',
  ];
  const source = `ruleset grow {
    global {
      row = function(n) { {"n": n, "time": "2030-01-01T00:00:00.000Z", "note": "all is well"} }
      added = function(list, item) { list.append(item) }
    }
    rule fill { select when do fill pre { numbers = 1.range(event:attr("count")) } always {
      ent:log := numbers.map(row);
      ent:m := numbers.reduce(function(m, n) { m.put("k" + n, row(n)) }, {});
      ent:deep := {"a": ent:m}
    } }
    ${WORK.map((work, n) => `rule r${n} { select when do work${n} always { ${work} } }`).join('\n')}
  }`;

  test('in each idiom', async () => {
    const { host, traffic, restart } = await watchedEngine();
    const [small, large] = [await host.pico(source), await host.pico(source)];
    await small.event('do:fill', { count: 1_000 });
    await large.event('do:fill', { count: 50_000 });
    for (const [n, work] of WORK.entries()) {
      await restart();
      const costs: number[] = [];
      for (const pico of [small, large]) {
        Object.assign(traffic, { read: 0, written: 0 });
        // Enough events to fill a leaf, since one event's cost depends on how full that is.
        for (let i = 0; i < EVENTS; i++) await pico.event(`do:work${n}`, { key: `new${i}` });
        costs.push((traffic.read + traffic.written) / EVENTS);
      }
      expect.soft(costs[1], work).toBeLessThan(Math.min(2 * costs[0]!, 10_000));
    }
  }, 120_000);
});

test('changes to one entry write far less than its leaf, and leave a copy of the map alone', async () => {
  const { host, traffic, nodes, restart } = await watchedEngine();
  const pico = await host.pico(`ruleset r {
    rule fill { select when do fill always { ent:m := event:attr("m"); ent:copy := ent:m } }
    rule set { select when do set always { ent:m{event:attr("k")} := event:attr("v") } }
    rule drop { select when do drop always { clear ent:m; clear ent:copy } }
  }`);
  const first = Object.fromEntries(Array.from({ length: 2_000 }, (_, n) => [`k${n}`, { n }]));
  const m: any = { ...first };
  await pico.event('do:fill', { m });
  traffic.written = 0;
  for (let n = 0; n < 100; n++) {
    const k = `k${500 + (n % 7)}`;
    await pico.event('do:set', { k, v: (m[k] = { n: -n - 1 }) });
  }
  expect(traffic.written / 100).toBeLessThan(2_200);
  await restart();
  expect([host.engine.entity(pico.id, 'r', 'm'), host.engine.entity(pico.id, 'r', 'copy')]).toEqual([m, first]);
  await pico.event('do:drop');
  expect(nodes()).toEqual([]);
});

test('a global keeps the value that it read, and a send carries its own', async () => {
  const { host } = await watchedEngine();
  const source = `ruleset keeper {
    meta { shares first, heard }
    global { early = ent:log; first = function() { early[999] } heard = function() { ent:heard[999] } }
    rule fill { select when do fill always { ent:log := 1.range(5000) } }
    rule tell { select when do tell ctx:event(meta:eci, "do", "hear", {"log": ent:log}) always { clear ent:log } }
    rule hear { select when do hear always { ent:heard := event:attr("log") } }
  }`;
  const pico = await host.pico(source);
  await pico.event('do:fill');
  await pico.install(`${source} `);
  await pico.event('do:tell');
  await host.idle();
  expect([await pico.query('keeper', 'first'), await pico.query('keeper', 'heard')]).toEqual([1000, 1000]);
});

test.each([
  ['ent:x := [ent:x, ent:x, 1.range(2000)]', 'limits.entitySize'],
  ['ent:x := {"in": ent:x, "more": 1.range(2000)}', 'limits.valueDepth'],
])('sharing does not let %s pass the limits', async (statement, limit) => {
  const { host } = await watchedEngine();
  const pico = await host.pico(
    `ruleset r { rule go { select when do it foreach 1.range(250) setting(i) always { ${statement} } } }`,
  );
  const failures = [];
  for (let i = 0; i < 5; i++) failures.push(await pico.event('do:it').catch((error) => error.body.limit));
  expect(failures.at(-1)).toBe(limit);
});

test('a written null removes an entry, and any other null is stored', async () => {
  const host = await startTestEngine();
  const pico = await host.pico(`ruleset r { rule go { select when do it always {
    ent:m := {"a": 1, "b": 2, "c": {"d": 3}, "list": [1, 2]};
    ent:m{"a"} := null; ent:m{"b"} := ent:m{"missing"}; ent:m{["c", "d"]} := event:attr("absent");
    ent:m{["list", 0]} := null; ent:unset{"a"} := null
  } } }`);
  await pico.event('do:it');
  expect(host.engine.entity(pico.id, 'r', 'm')).toEqual({ b: null, c: {}, list: [null, 2] });
  expect(host.engine.entity(pico.id, 'r', 'unset')).toEqual({});
});

test('a large variable is stored and read in steps, each of them small', async () => {
  const store = await openStore(memoryBackend(), 1_000_000);
  const json = { few: [1, [rows(0, 9_000), 'x'.repeat(150_000)], null], ['__proto__']: table(0, 9_000), 7: {} };
  let overlay = new Overlay(store);
  for (const _ of storeEntityInSteps(() => overlay, 'p', 'r', 'x', json as any)) {
    store.commit(overlay.changes);
    expect(store.backlog).toBeLessThan(200_000);
    await store.durable();
    overlay = new Overlay(store);
  }
  const reading = readEntityInSteps(store, 'p', 'r', 'x');
  let [step, steps] = [reading.next(), 0];
  for (; !step.done; steps++) step = reading.next();
  expect(steps).toBeGreaterThan(5);
  expect(JSON.stringify(step.value) === JSON.stringify(json)).toBe(true);
});
