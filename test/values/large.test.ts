// Large Arrays and Maps against plain ones: KRL must not be able to tell them apart.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LargeArray, LargeMap } from '../../src/krl/values/index.ts';
import { Tree } from '../../src/krl/values/large/tree.ts';
import { TestPico } from '../krl/support/test-pico.ts';

const ODD_KEYS = ['__proto__', 'length', 'constructor', '', '$', '0', '7', '007', '4294967294', '4294967295', '-1'];
const key = fc.oneof(
  fc.constantFrom(...ODD_KEYS),
  fc.nat(3_000).map(String),
  fc.nat(3_000).map((n) => `k${n}`),
);

test('a tree holds what an array would, and every older version stays as it was', () => {
  const step = fc.tuple(fc.constantFrom('replace', 'slice', 'concat'), fc.nat(), fc.nat(), fc.nat(3_000), fc.nat());
  const property = fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
    let next = 0;
    const versions: [Tree, number[]][] = [[Tree.of([]), []]];
    for (const [kind, a, b, count, pick] of steps) {
      const [tree, model] = versions.at(-1)!;
      const [from, to] = [a % (model.length + 1), b % (model.length + 1)].sort((x, y) => x - y) as [number, number];
      const [other, otherModel] = versions[pick % versions.length]!;
      const added = Array.from({ length: pick % 2 ? count : count % 3 }, () => next++);
      const end = pick % 3 ? Math.min(to, from + 2) : to;
      if (kind === 'replace')
        versions.push([tree.replace(from, end, added), model.toSpliced(from, end - from, ...added)]);
      else if (kind === 'slice') versions.push([tree.slice(from, to), model.slice(from, to)]);
      else if (model.length < 20_000) versions.push([tree.concat(other), model.concat(otherModel)]);
    }
    for (const [tree, model] of versions) {
      const array = new LargeArray(tree);
      expect(array.length).toBe(model.length);
      expect(model.every((item, i) => array.at(i) === item)).toBe(true);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test('a large Map lists its keys as a plain one does', () => {
  const step = fc.tuple(fc.boolean(), fc.array(key, { maxLength: 400, size: 'max' }));
  const property = fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
    const model = Object.create(null);
    let map = LargeMap.of([], []);
    for (const [adds, keys] of steps) {
      if (adds && keys.length % 2) {
        const batch = [...new Set(keys)];
        map = map.withAll(batch, batch);
        for (const name of batch) model[name] = name;
        continue;
      }
      for (const [value, name] of keys.entries()) {
        expect([map.has(name), map.get(name)]).toEqual([name in model, model[name]]);
        map = adds ? map.with(name, value) : map.without(name);
        if (adds) model[name] = value;
        else delete model[name];
      }
    }
    expect([...map.chunks()].flatMap(({ keys }) => keys)).toEqual(Object.keys(model));
    expect([...map.chunks()].flatMap(({ values }) => values)).toEqual(Object.values(model));
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

/** The same value with every Array and Map in it large, however short. */
function enlarged(value: any): any {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map(enlarged);
    return new LargeArray(Tree.of(items.slice(0, 2)), items.slice(2));
  }
  return LargeMap.of(Object.keys(value), Object.values(value).map(enlarged));
}

const USES = `
  a | a.typeof() | a.length() | a.isEmpty() | a.head() | a.tail() | a.reverse() | a.keys() | a.values() | a.keys(k)
  a[n] | a[k] | a{k} | a{b} | a{"k1"} | a{"index"} | a{"entries"} | a{"tree"} | a.length | a.k1 | a.get([k, n])
  a.append(b, n) | a.slice(n) | a.slice(n, m) | a.splice(n, m) | a.splice(n, m, b) | a.index(b) | a.join(k)
  a.put(b) | a.put(k, b) | a.put([k, n], b) | a.put([], b) | a.put(b, n) | a.set(k, b) | a.set([n, k], b)
  a.delete(k) | a.delete([k, n]) | a.delete(b) | a == b | a == a.encode().decode() | a >< b | a >< k | a < b | a + 1
  a * 2 | a.encode(2) | a.as("Number") | a.sort() | a.unique() | a.once() | a.union(b) | a.difference(b) | a.has(b)
  a.map(function(v, i) { [i, v] }) | a.map(null) | a.filter(function(v, i) { i != k && i != n }) | a.filter(null)
  a.filter(function(v) { v == b }) | a.collect(function(v) { v.typeof() }) | a.any(function(v, i) { i == m })
  a.reduce(function(all, v, i) { [all, v, i] }) | [a, b].pairwise(function(x, y) { [x, y] }) | a.keys().tail()
  a.values().append(a.keys()) | a.keys() == a.values() | a.values().set(0, b) | time:add("2020-01-01", a)
`
  .trim()
  .split(/ \| |\n */);

test('every operator gives the same for a large value as for a plain one', () => {
  const name = fc.constantFrom(...ODD_KEYS.slice(0, 7), 'k1', 'index', 'entries', 'tree', 'days', '1');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(null, 0, 1, 'k1', true),
      fc.array(tie('value'), { maxLength: 5 }),
      fc.array(fc.tuple(name, tie('value')), { maxLength: 5 }).map(Object.fromEntries),
    ),
  }));
  const functions = USES.map((use, i) => `f${i} = function(a, b, k, n, m) { ${use} };`).join('\n');
  const pico = new TestPico().with(`meta { shares ${USES.map((_, i) => `f${i}`).join()} } global { ${functions} }`);
  const result = (i: number, args: any): string => {
    try {
      return JSON.stringify(pico.query(`f${i}`, args));
    } catch (error) {
      return String(error);
    }
  };
  const position = fc.constantFrom(-3, -1, 0, 1, 1.5, 2, 3, 7);
  const property = fc.property(value, value, name, position, position, (a, b, k, n, m) => {
    for (const [i, use] of USES.entries()) {
      const plain = result(i, { a, b, k, n, m });
      const large = [
        { a: enlarged(a), b },
        { a, b: enlarged(b) },
        { a: enlarged(a), b: enlarged(b) },
      ];
      for (const given of large)
        if (result(i, { ...given, k, n, m }) !== plain) throw new Error(`${use} is not ${plain}`);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 120 });
});

test('long results, which are made in pieces, hold what JavaScript gives', () => {
  const numbers = Array.from({ length: 50_001 }, (_, i) => 50_000 - i);
  const doubled = numbers.map((n, i) => 2 * n + i);
  const cases: [string, unknown][] = [
    ['', doubled],
    ['.filter(function(n) { n % 2 })', doubled.filter((n) => n % 2)],
    ['.filter(function(n, i) { i % 900 == 7 })', doubled.filter((_, i) => i % 900 === 7)],
    ['.filter(function(n, i) { i < 300 || i > 600 })', doubled.filter((_, i) => i < 300 || i > 600)],
    ['.filter(function(n, i) { i != 255 && i != 256 && i != 50000 })', doubled.toSpliced(50_000).toSpliced(255, 2)],
    ['.filter(function(n) { [n].any(function(each) { each % 3 }) })', doubled.filter((n) => n % 3)],
    ['.reduce(function(sum, n, i) { sum + n * i })', doubled.reduce((sum, n, i) => sum + n * i)],
  ];
  for (const [rest, expected] of cases) {
    const pico = new TestPico().with(
      `meta { shares f } global { f = function() { 50000.range(0).map(function(n, i) { 2 * n + i })${rest} } }`,
    );
    expect(pico.query('f')).toEqual(expected);
  }
});

test('foreach goes through a large value', () => {
  const pico = new TestPico().with(
    'rule r { select when e go foreach ent:all setting(v, k) send_directive(<<#{k}=#{v}>>) }',
  );
  pico.entities.set('t/all', enlarged({ b: 1, a: 2, 3: 3 }));
  expect(pico.send('go')).toEqual(['3=3', 'b=1', 'a=2']);
  pico.entities.set('t/all', enlarged(['x', 'y']));
  expect(pico.send('go')).toEqual(['0=x', '1=y']);
});

test.each([
  ['{}', 'all.put("k" + n, n)'],
  ['{}', 'all.put({}.put("k" + n, n))'],
  ['{"in": {}}', 'all.set(["in", "k" + n], n)'],
  ['[]', 'all.append(n)'],
  ['[]', '[n].append(all)'],
])('reduce builds 100,000 entries from %s with %s in a linear number of steps', (seed, grow) => {
  const built = `1.range(100000).reduce(function(all, n) { ${grow} }, ${seed})`;
  const pico = new TestPico({ limits: { steps: 10_000_000 } });
  expect(pico.value(`[${built}].map(function(all) { (all{"in"} || all).length() })`)).toEqual([100_000]);
});
