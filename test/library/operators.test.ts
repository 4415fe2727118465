import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Value, Work } from '../../src/krl/runtime/types.ts';
import { STDLIB } from '../../src/krl/stdlib/index.ts';
import { equal, jsonSize, toJson } from '../../src/krl/values/index.ts';
import { failureOf, TestPico } from '../krl/support/test-pico.ts';

const value = (expression: string) => new TestPico().value(expression);
const seeded = { seed: 1, numRuns: 300 };

describe('where pico-engine is wrong', () => {
  test.each<[string, unknown]>([
    ['{"length": 3}.length()', 1],
    [
      '["hasOwnProperty", "__proto__", "hasOwnProperty"].collect().values()',
      [['hasOwnProperty', 'hasOwnProperty'], ['__proto__']],
    ],
    ['[{"a": 1}, {"b": 2}, {"a": 1}].once()', [{ b: 2 }]],
    ['[3, 1, "1", 2].once()', [3, 1, '1', 2]],
    ['[3, 1, 3, 1, "2", 2].duplicates()', [3, 1]],
    ['[0].append(1, 2, 3, 4, 5, 6, 7)', [0, 1, 2, 3, 4, 5, 6, 7]],
    ['5.sprintf("%d%d")', '55'],
    ['"$&".sprintf("<%s>")', '<$&>'],
    ['"ab".replace(re#a#, function() { null })', 'nullb'],
    ['[1].collect(function() { null })', { null: [1] }],
    ['null.as("Hex")', null],
    ['time:new(0)', '1970-01-01T00:00:00.000Z'],
    ['math:base64encode(str = "ff", encoding = "hex")', '/w=='],
    ['[7].put("k", 1)', { 0: 7, k: 1 }],
    ['{"a": [7]}.set(["a", "k"], 1)', { a: { 0: 7, k: 1 } }],
  ])('%s', (expression, expected) => expect(value(expression)).toEqual(expected));

  test.each([
    '{}.put(["__proto__", "leak"], 1)',
    '{}.set(["__proto__", "leak"], 1)',
    '{}.put({"__proto__": {"leak": 1}})',
    '{"__proto__": 0}.map(function() { {"leak": 1} })',
    '{"__proto__": {"leak": 1}, "b": 0}.filter()',
    '{"__proto__": {"leak": 1, "b": 0}}.delete(["__proto__", "b"])',
    '<<{"__proto__": {"leak": 1}}>>.decode()',
  ])('`__proto__` is only data in %s', (expression) => {
    expect(value(`${expression}.encode()`)).toBe('{"__proto__":{"leak":1}}');
    expect('leak' in {}).toBe(false);
  });
});

test.each([
  ['"👨‍👩‍👧"', 1],
  ['"🇺🇸🇫🇷"', 2],
  ['"e\u0301👍🏽❤️"', 3],
  ['"a\r\nb"', 4],
])('the length of %s is what a reader sees', (text, length) => expect(value(`${text}.length()`)).toBe(length));

test.each([
  ['"x".map(function(x) { x })', 'map() works on an Array or a Map, but got a String.'],
  ['null.reverse()', 'reverse() works on an Array, but got null.'],
  ['[1].filter(send_directive)', 'filter() needs a function to call, but got an Action.'],
  ['"secret" * 2', '`*` needs a number, but got a String that is not a number.'],
  ['"a".match("(")', 'The regular expression cannot be used: Unterminated group.'],
])('%s says what it got', (expression, message) => {
  expect(failureOf(() => value(expression)).message).toContain(message);
});

test.each<[string, unknown]>([
  ['[3, 1, 2].map(function(n) { slow:echo(n) })', [3, 1, 2]],
  ['{"a": 0, "b": 1}.filter(function(n) { slow:echo(n) })', { b: 1 }],
  ['[0, 1].any(function(n) { slow:echo(n) })', true],
  ['[1, 2].reduce(function(a, b) { slow:echo(a + b) })', 3],
  ['[3, 1, 2].sort(function(a, b) { slow:echo(a - b) })', [1, 2, 3]],
  ['[[1], [2]].pairwise(function(a, b) { slow:echo(a + b) })', [3]],
  ['"a1b2".replace(re#\\d#g, function(n) { slow:echo(n * 2) })', 'a2b4'],
])('a callback may wait in %s', async (expression, expected) => {
  const echo = {
    waits: true,
    *run(argument: Value): Generator<unknown, unknown> {
      return yield Promise.resolve(argument);
    },
  };
  const pico = new TestPico({ members: { 'slow:echo': echo } }).with(
    `meta { shares v } global { v = function() { ${expression} } }`,
  );
  expect(await pico.runWaiting(pico.instances.get('t')!.query(pico, 'v', {}))).toEqual(expected);
});

describe('for any values', () => {
  const host = new TestPico();
  const small = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(null, undefined, 0, -0, 1, '1', 'null', true),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('a', 'b', '__proto__'), tie('value'), { noNullPrototype: true }),
    ),
  })).value as fc.Arbitrary<Value>;
  const lists = fc.array(small, { maxLength: 12 });
  const call = (name: string, ...args: Value[]) => {
    const result = STDLIB[name]!(host, ...args);
    return STDLIB[name]!.waits ? host.run(result as Work<Value>) : result;
  };
  const count = (list: Value[], wanted: Value) => list.filter((item) => equal(host, item, wanted)).length;
  const firsts = (list: Value[]) => list.filter((item, i) => count(list.slice(0, i), item) === 0);

  test('the set operators agree with `==`', () => {
    fc.assert(
      fc.property(lists, lists, (a, b) => {
        expect(call('union', a, b)).toEqual(firsts([...a, ...b]));
        expect(call('intersection', a, b)).toEqual(firsts(a).filter((item) => count(b, item) > 0));
        expect(call('difference', a, b)).toEqual(a.filter((item) => count(b, item) === 0));
        expect(call('once', a)).toEqual(a.filter((item) => count(a, item) === 1));
        expect(call('duplicates', a)).toEqual(firsts(a).filter((item) => count(a, item) > 1));
      }),
      seeded,
    );
  });

  test('`toJson` gives what JSON would, copies nothing that is clean, and `jsonSize` measures it', () => {
    fc.assert(
      fc.property(small, (original) => {
        const json = toJson(host.meter, original);
        const text = JSON.stringify(original, (_key, item) => item ?? null);
        expect(JSON.stringify(json)).toBe(text);
        expect(toJson(host.meter, json)).toBe(json);
        expect(jsonSize(host.meter, json)).toBe(text.length);
      }),
      seeded,
    );
  });

  test('no operator changes its arguments or fails in JavaScript’s terms', () => {
    const names = Object.keys(STDLIB);
    fc.assert(
      fc.property(fc.array(small, { minLength: 1, maxLength: 3 }), (args) => {
        const before = JSON.stringify(args);
        for (const name of names) {
          try {
            call(name, ...args);
          } catch (error) {
            expect(error, name).toMatchObject({ code: 'bad_value' });
          }
        }
        expect(JSON.stringify(args)).toBe(before);
      }),
      { ...seeded, numRuns: 150 },
    );
  });

  test('`sort` is stable', () => {
    const pico = new TestPico().with(
      'meta { shares by } global { by = function(rows) { rows.sort(function(a, b) { a[0] - b[0] }) } }',
    );
    fc.assert(
      fc.property(fc.array(fc.nat(4), { maxLength: 40 }), (keys) => {
        const rows = keys.map((key, i) => [key, i]);
        expect(pico.query('by', { rows })).toEqual(rows.toSorted((a, b) => a[0]! - b[0]!));
      }),
      seeded,
    );
  });
});

describe('time and chance come from the host', () => {
  const at = (expression: string, chance = 0) =>
    Object.assign(new TestPico(), { clock: Date.UTC(2030, 0, 31, 12), random: () => chance }).value(expression);

  test('now, and a bare time', () => {
    expect(at('[time:now(), time:new("08:30:00-07:00"), time:new("083023")]')).toEqual([
      '2030-01-31T12:00:00.000Z',
      '2030-01-31T15:30:00.000Z',
      '2030-01-31T08:30:23.000Z',
    ]);
  });

  test.each(['time:new("2021-02-30T00:00:00.000Z")', 'time:add(time:now(), {"years": 999999})'])(
    '%s is refused',
    (expression) => {
      expect(failureOf(() => at(expression)).code).toBe('bad_value');
    },
  );

  test('random bounds are inclusive, and default to 0 and 1', () => {
    const draws = '[random:integer(), random:integer(5, 3), random:integer(-2), random:number()]';
    expect(at(draws, 0)).toEqual([0, 3, -2, 0]);
    expect(at(draws, 0.999)).toEqual([1, 5, 0, 0.999]);
  });
});
