import { describe, expect, test } from 'vitest';
import { quickTextLength } from '../../src/krl/values/regex-cost.ts';
import { failureOf, TestPico } from '../krl/support/test-pico.ts';

const GROWERS = `
  times = function(n, seed, grow) { 1.range(n).reduce(function(value) { grow(value) }, seed) }
  pairs = function() { times(60, 1, function(x) { [x, x] }) }
  twins = function() { times(60, 1, function(x) { {"a": x, "b": x} }) }
  deep = function() { times(5000, 1, function(x) { [x] }) }
  text = function(doublings) { times(doublings, "a", function(s) { s + s }) }`;

describe('a value that grows without end stops, naming the limit', () => {
  test.each([
    ['text(60)', 'valueSize'],
    ['times(60, "a", function(s) { [s, s].join("") })', 'valueSize'],
    ['1.range(99999).join(text(15))', 'valueSize'],
    ['times(60, "\\"", function(s) { s.encode() })', 'valueSize'],
    ['times(60, "a", function(s) { math:base64encode(s) })', 'valueSize'],
    ['text(15).sprintf(1.range(99999).join("%s"))', 'valueSize'],
    ['text(15).replace(re#a#g, text(15))', 'valueSize'],
    ['text(15).replace(re#a#g, "$`$\'")', 'valueSize'],
    ['text(15).replace(text(15), 1.range(9999).join("$&"))', 'valueSize'],
    ['text(15).replace(re#a#g, function(m, at, all) { all })', 'valueSize'],
    ['pairs()', 'valueSize'],
    ['twins().encode()', 'valueSize'],
    ['times(150, 1.range(999), function(x) { [x] }).encode(10)', 'valueSize'],
    ['pairs() == pairs()', 'valueSize'],
    ['twins() == twins()', 'valueSize'],
    ['[pairs()] >< pairs()', 'valueSize'],
    ['[twins()].unique().length()', 'valueSize'],
    ['times(60, [1], function(x) { x.append(x) })', 'collectionSize'],
    ['times(60, [1], function(x) { x.splice(0, 0, x) })', 'collectionSize'],
    ['1.range(1000000000000)', 'collectionSize'],
    ['[].set(4000000000, 1)', 'collectionSize'],
    ['{}.set(["a", 4000000000], 1)', 'collectionSize'],
    ['text(19).split("")', 'collectionSize'],
    ['text(19).extract(re#a#g)', 'collectionSize'],
    ['("[" + times(17, "{},", function(s) { s + s }) + "1]").decode().length()', 'collectionSize'],
    ['deep()', 'valueDepth'],
    ['deep() == deep()', 'valueDepth'],
    ['[deep()].unique().length()', 'valueDepth'],
    ['{}.put(1.range(5000), 1)', 'valueDepth'],
  ])('%s', (expression, limit) => {
    const pico = new TestPico({ limits: { valueSize: 1_000_000, collectionSize: 100_000, regexMs: 30_000 } });
    expect(failureOf(() => pico.value(expression, GROWERS)).details.limit).toBe(`limits.${limit}`);
  });
});

test.each([
  ['rows.unique().length()', 20_000],
  ['rows.union(rows.reverse()).length()', 20_000],
  ['rows.difference(rows.tail()).length()', 1],
  ['rows.sort(function(a, b) { b{"n"} - a{"n"} }).head(){"n"}', 20_000],
  ['rows.map(function(row) { long.length() + long.substr(row{"n"}, 1).ord() }).length()', 20_000],
])('%s takes far fewer than a quadratic number of steps', (expression, expected) => {
  const globals = 'rows = 1.range(20000).map(function(n) { {"n": n, "tags": [n % 7]} }); long = 1.range(20000).join()';
  expect(new TestPico({ limits: { steps: 3_000_000 } }).value(expression, globals)).toBe(expected);
});

describe('regular expressions', () => {
  const trap = `"${'a'.repeat(60)}!"`;

  test.each([
    `${trap} like re#^(a+)+$#`,
    `${trap}.match("^(a|a)*$")`,
    `${trap}.extract(re#^(A{1,20})+$#i)`,
    `${trap}.split(re#(?=(a*)*b)#)`,
    `${trap}.replace(re#(a*)*\\1b#g, "")`,
    `${trap}.replace(re#${'a*'.repeat(20)}b#, function() { "" })`,
  ])('%s is stopped, and the next match works', (expression) => {
    const pico = new TestPico({ limits: { regexMs: 30 } });
    expect(failureOf(() => pico.value(expression)).details.limit).toBe('limits.regexMs');
    expect(new TestPico({ limits: { regexMs: 30_000 } }).value('"aab".extract(re#^(a+)+(?<=a)(b)$#)')).toEqual([
      'aa',
      'b',
    ]);
  });

  test.each([
    /^p[0-9]+$/,
    /(.*)/,
    /\s+/g,
    /^(\w+)@(\w+)\.(\w+)$/i,
    /(\d+)-(\d+)-(\d+)T(\d+):(\d+)/,
    /^(on|off)$/,
    /^(?:[a-z]+\.)+com$/,
  ])('an everyday pattern such as %s runs without a timeout', (regex) =>
    expect(quickTextLength(regex)).toBeGreaterThan(64),
  );

  test.each([
    /^(a+)+$/,
    /(a|aa)*b/,
    /(a*)*b/,
    /^(?:a?){30}a{30}$/,
    /(\w+a)+!/,
    /([a-z]+A)+!/i,
    /(?=(a+)+b)/,
    /(?<=(a+)+)b/,
    /(?:(?:){999}){9999}/,
  ])('an explosive pattern such as %s does not', (regex) => expect(quickTextLength(regex)).toBeLessThan(25));
});
