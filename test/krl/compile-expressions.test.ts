import { describe, expect, test } from 'vitest';
import { expressionCases, withoutNullEntries } from '../conformance/cases.ts';
import { failureOf, TestPico } from './support/test-pico.ts';

const value = (expression: string, globals?: string) => new TestPico().value(expression, globals);

describe.each([false, true])('recorded expressions (traced: %s)', (traced) => {
  // The `context` cases need a whole engine.
  const cases = expressionCases().filter(({ id }) => !id.startsWith('context'));
  const groupOf = ({ id }: { id: string }) => id.replace(/-\d+$/, '');

  test.each([...new Set(cases.map(groupOf))])('%s', (group) => {
    for (const { expr, value: expected, error } of cases.filter((each) => groupOf(each) === group)) {
      const run = () => new TestPico({ traced }).value(expr);
      if (error) expect.soft(failureOf(run).code, expr).not.toBe('runtime_error');
      else expect.soft(withoutNullEntries(run()), expr).toEqual(withoutNullEntries(expected));
    }
  });
});

describe('the two nulls', () => {
  const orDefault = (expression: string) => value(`d(${expression})`, 'd = function(x = "default") { x }');

  test.each(['null', '', '[].head()', '{"a": 1}.b', 'function(q) { q }()', 'false || null', 'event:attr("none")'])(
    '`%s` triggers a default',
    (expression) => expect(orDefault(expression)).toBe('default'),
  );

  test.each(['{}{"a"}', '{"a": null}{"a"}', '[null][0]', 'ent:unset', 'ent:unset{"a"}', '"null".decode()'])(
    '`%s` does not',
    (expression) => expect(orDefault(expression)).toBeNull(),
  );

  test('both are equal, and both keep their key', () => {
    expect(value('[null == {}{"a"}, {}{"a"} == null, {"a": null}]')).toEqual([true, true, { a: null }]);
  });

  test('a query argument that is null is not an omitted one', () => {
    const pico = new TestPico().with(
      'meta { shares f } global { f = function(constructor = 1, b = 2) { [constructor, b] } }',
    );
    expect(pico.query('f', { b: null })).toEqual([1, null]);
  });
});

describe('keys are only data', () => {
  test.each([
    'length',
    'constructor',
    '__proto__',
    'toString',
    'name',
    'kind',
    'params',
    'waits',
    'source',
    'lastIndex',
    'toFixed',
    'prototype',
  ])('no value has a "%s" of its own accord', (key) => {
    const owners = [
      '[1]',
      '{}',
      '"ab"',
      '5',
      'true',
      'null',
      're#a#',
      'function(a) { a }',
      'function(a) { a() }',
      'map',
      'math:abs',
    ];
    expect(value(`[${owners.map((owner) => `(${owner}){"${key}"}`).join()}]`)).toEqual(owners.map(() => null));
  });

  test('`__proto__` in a literal is an ordinary key', () => {
    expect(value('[m.keys(), m{"x"}, m{"__proto__"}]', 'm = {"__proto__": {"x": 1}};')).toEqual([
      ['__proto__'],
      null,
      { x: 1 },
    ]);
  });

  test('a String has no keys', () => expect(value('["ab"{"0"}, "ab"[0]]')).toEqual([null, null]));

  test('the field read `.length` still gives a size', () => {
    expect(value('[[1, 2].length, "abc".length, {}.length, {}.constructor]')).toEqual([2, 3, null, null]);
  });
});

describe('names and calls', () => {
  test('event operators and token names are ordinary variables', () => {
    const names = 'like cmp or and before then after between any count repeat NUMBER STRING REGEXP'.split(' ');
    expect(value(`function(${names.join()}) { [${names.join()}] }(${names.map((_, i) => i + 1).join()})`)).toEqual(
      names.map((_, i) => i + 1),
    );
  });

  test('names of the generated code mean nothing special', () => {
    const names =
      'h S m p t0 v0 k0 U R K sites self d e r s config load fault arguments eval yield undefined Object'.split(' ');
    expect(
      value(`[${names.map((name) => `${name} + 1`).join()}]`, names.map((name) => `${name} = 1;`).join(' ')),
    ).toEqual(names.map(() => 2));
  });

  test('a regexp honours `m` and keeps no position', () => {
    expect(value('["a\nb" like re#^b#m, "a" like g, "a" like g]', 'g = re#a#g;')).toEqual([true, true, true]);
  });

  test('a member without parentheses is the function itself', () => {
    expect(
      value(
        '[[-1, -2].map(math:abs), math:round.typeof(), http:get.typeof(), r(precision = 1, number = 1.25)]',
        'r = math:round;',
      ),
    ).toEqual([[1, 2], 'Function', 'ActionFunction', 1.3]);
  });

  test('`noop()` is null as a function', () => expect(value('noop()')).toBeNull());

  test('a shared alias is called', () => {
    expect(
      new TestPico().with('meta { shares g } global { f = function(a) { a + 1 } g = f }').query('g', { a: 1 }),
    ).toBe(2);
  });

  test('a long chain of calls to later functions works', () => {
    const globals = Array.from({ length: 500 }, (_, i) => `f${i} = function(n) { f${i + 1}(n + 1) }`);
    expect(value('f0(0)', `${globals.join('\n')} f500 = function(n) { n }`)).toBe(500);
  });

  test('expressions as long as the parser allows compile and run', () => {
    expect(value(`x${' + x'.repeat(480)}`, 'x = 1;')).toBe(481);
    expect(value(`[1]${'.map(f).reverse()'.repeat(240)}`, 'f = function(n) { n + 1 }')).toEqual([241]);
    expect(value(`<<${'#{1}'.repeat(5000)}>>.length()`)).toBe(5000);
  });

  test('a custom module may have properties, functions that wait, and named arguments', async () => {
    const pico = new TestPico({
      members: {
        'shop:open': { kind: 'property', run: () => true },
        'shop:price': {
          waits: true,
          params: ['item', 'count'],
          *run(item, count) {
            return yield Promise.resolve(item.length * count);
          },
        },
      },
    }).with(
      'meta { shares f } global { f = function() { [shop:open, ["tea", "milk"].map(function(x) { x.shop:price(count = 2) })] } }',
    );
    expect(await pico.runWaiting(pico.instances.get('t')!.query(pico, 'f', {}))).toEqual([true, [6, 8]]);
  });

  test('a look into an entity map does not read the whole of it', () => {
    const pico = new TestPico();
    pico.entities.set('t/m', { a: { b: 1 } });
    const looks =
      'ent:m{["a", "b"]}, ent:m["a"], ent:m[["a"]], ent:m.get("a"), ent:m >< "a", ent:m.defaultsTo({}){"z"}, ent:no.defaultsTo({}) >< "a"';
    expect(pico.value(`[${looks}]`)).toEqual([1, { b: 1 }, null, { b: 1 }, true, null, false]);
    expect(pico.calls).toEqual([]);
    expect(pico.value('ent:m.get("a")', 'get = function(m, k) { m.keys() }')).toEqual(['a']);
  });
});

describe('modules', () => {
  test('provided constants and functions are values', () => {
    const pico = new TestPico()
      .install(
        'ruleset lib { meta { provides n, twice, none } global { n = 4 none = null twice = function(x) { x * 2 } } }',
      )
      .with('meta { use module lib shares v } global { v = [lib:n, lib:none, [1].map(lib:twice)] }');
    expect(pico.query('v')).toEqual([4, null, [2]]);
  });

  test('two instances keep the `with` values of their own modules apart', () => {
    const pico = new TestPico()
      .install('ruleset base { meta { configure using n = 0 provides get } global { get = function() { n } } }')
      .install(
        'ruleset mid { meta { configure using k = 1 use module base with n = k provides get } global { get = function() { base:get() } } }',
      )
      .with(
        'meta { use module mid alias a with k = 2 use module mid alias b with k = null shares v } global { v = [a:get(), b:get()] }',
      );
    expect(pico.query('v')).toEqual([2, null]);
  });

  test('a configured function replaces the default for its callers', () => {
    const pico = new TestPico()
      .install(
        'ruleset lib { meta { configure using f = function(a) { 1 } provides g } global { g = function() { f(b = 5) } } }',
      )
      .with('meta { use module lib with f = function(b) { [b].map(klog) } shares v } global { v = lib:g() }');
    expect(pico.query('v')).toEqual([5]);
  });

  test('the meta block is data', () => {
    const pico = new TestPico()
      .install('ruleset lib {}')
      .with(
        'version "1" meta { name <<v#{1 + 1}>> configure using z = 1 use module lib alias m with a = z shares z provides z }',
      );
    const { meta, uses } = pico.programs.get('t')!;
    const use = [{ kind: 'module', rid: 'lib', alias: 'm', with: ['a'] }];
    expect(meta).toEqual({ version: '1', name: 'v2', configure: ['z'], use, shares: ['z'], provides: ['z'] });
    expect(uses).toEqual(['lib']);
  });
});

describe('the console', () => {
  const pico = new TestPico()
    .install('ruleset lib { meta { provides one } global { one = function() { 1 } } }')
    .with('meta { use module lib configure using c = 3 } global { secret = function(n) { n - ent:x } }');
  pico.entities.set('t/x', 2);

  test('sees globals, modules, entities, extra names and its own bindings', () => {
    const source = 'n = 12; f = function(x) { x + c }; [secret(n), lib:one(), ent:x, [1].map(f), result, meta:rid]';
    expect(pico.console(source, { result: 'r' })).toEqual([10, 1, 2, [4], 'r', 't']);
  });

  test.each(['1 +', 'ent:x := 1', 'defaction() { noop() }', 'send_directive("x")', ''])('refuses `%s`', (source) => {
    expect(failureOf(() => pico.console(source))).toMatchObject({ kind: 'invalid', details: { line: 1 } });
  });

  test('places an unknown name and suggests a known one', () => {
    const error = failureOf(() => pico.console('1 +\n  secert(1)'));
    expect(error).toMatchObject({
      kind: 'invalid',
      details: { line: 2, column: 2, hint: expect.stringContaining('secret') },
    });
  });

  test('tells its own lines from those of the ruleset', () => {
    expect(failureOf(() => pico.console('"a" - 1')).message).toContain('console input for ruleset t, line 1');
    expect(failureOf(() => pico.console('secret("a")')).message).toContain('(ruleset t, function secret, line 1');
  });
});
