import { describe, expect, test } from 'vitest';
import { PicoError } from '../../src/errors.ts';
import type { Callable } from '../../src/krl/runtime/types.ts';
import { failureOf, TestPico } from './support/test-pico.ts';

describe('run-time errors', () => {
  test('name the ruleset, rule, line and column', () => {
    const pico = new TestPico().with('\nrule r { select when e a\n  pre { n = 5\n    x = n(1) } }');
    const error = failureOf(() => pico.send('a'));
    expect(error.message).toBe('`n` is a Number, not a function. (ruleset t, rule r, line 4, column 8)');
    expect(error).toMatchObject({
      kind: 'failed',
      code: 'not_a_function',
      details: { rid: 't', rule: 'r', line: 4, column: 8 },
    });
  });

  test('point at the failing operator, not at its arguments', () => {
    const error = failureOf(() => new TestPico().value('"text"\n  .lc()\n  .map(\n"a".uc())'));
    expect(error.details).toMatchObject({ function: 'v__', line: 4, column: 3 });
  });

  test('list the KRL frames through callbacks and modules', () => {
    const pico = new TestPico()
      .install('ruleset lib { meta { provides half }\nglobal { half = function(x) { x / 2 } } }')
      .with(
        'meta { use module lib } global { each = function(xs) {\nxs.map(function(x) {\nlib:half(x) }) } }\nrule r { select when e a where each(["x"]) }',
      );
    const { message, details } = failureOf(() => pico.send('a'));
    expect(message).toContain('(ruleset lib, function half, line 2, column 30; called from ruleset t, rule r, line 4');
    expect(details.stack).toEqual([
      { rid: 'lib', function: 'half', line: 2, column: 30 },
      { rid: 't', function: 'each', line: 3, column: 0 },
      { rid: 't', function: 'each', line: 2, column: 3 },
      { rid: 't', rule: 'r', line: 4, column: 31 },
    ]);
  });

  test('hold the variables that had values, in a traced program', () => {
    const pico = new TestPico({ traced: true }).with(`global { f = function(a) { b = [a]; c = a - 1; c } }
      rule r { select when e a foreach ["x"] setting(item) pre { out = f(item) } }`);
    const stack = failureOf(() => pico.send('a')).details.stack as { locals: unknown }[];
    expect(stack.map(({ locals }) => locals)).toEqual([{ a: 'x', b: ['x'] }, { item: 'x' }]);
  });

  test.each([
    ['f = function() { y } x = f() y = 1', 'used_before_set', '`y` was used before it had its value'],
    ['x = meta:rid()', 'not_a_function', '`meta:rid` is a String, not a function'],
    ['x = [defaction() { noop() }][0]()', 'not_a_function', 'is an Action, not a function'],
    ['x = null.name', 'bad_value', 'Cannot read `.name` of null'],
    ['x = lib:totl()', 'not_provided', 'Did you mean `total`?'],
  ])('in `%s` speak KRL', (globals, code, text) => {
    const pico = new TestPico().install('ruleset lib { meta { provides total } global { total = 1 } }');
    const error = failureOf(() => pico.with(`meta { use module lib } global { ${globals} }`));
    expect(error).toMatchObject({ code, message: expect.stringContaining(text), details: { rid: 't', line: 1 } });
  });

  test('a name from an earlier pass does not count as set', () => {
    const pico = new TestPico().with(`rule r { select when e a foreach [false, true] setting(early)
      pre { f = function() { y } x = early && f() y = 1 } }`);
    expect(failureOf(() => pico.send('a')).code).toBe('used_before_set');
  });

  test('an unshared name is not found', () => {
    const pico = new TestPico().with('global { hidden = 1 }');
    for (const name of ['hidden', 'constructor'])
      expect(failureOf(() => pico.query(name))).toMatchObject({ kind: 'notFound', code: 'not_shared' });
    expect(pico.query('__testing')).toEqual({ queries: [], events: [] });
  });

  describe('from the host', () => {
    const thrownBy = (thrown: unknown) => {
      const run = () => {
        throw thrown;
      };
      return failureOf(() => new TestPico({ members: { 'm:f': { run } } }).value('m:f()'));
    };

    test('keep their kind, code and details, and are not themselves changed', () => {
      const original = new PicoError('forbidden', 'denied', 'No.', { eci: 'c1' });
      expect(thrownBy(original)).toMatchObject({
        kind: 'forbidden',
        code: 'denied',
        details: { eci: 'c1', rid: 't', line: 2 },
      });
      expect(original.toJSON()).toEqual({ error: 'No.', code: 'denied', eci: 'c1' });
    });

    test('do not gather frames when thrown again', () => {
      const first = thrownBy(new PicoError('failed', 'broken', 'Broken.'));
      const depths = [thrownBy(first), thrownBy(first), first].map(
        ({ details }) => (details.stack as unknown[]).length,
      );
      expect(depths).toEqual([2, 2, 1]);
    });

    test('stay the same object when of a subclass', () => {
      const original = new (class Halt extends PicoError {})('failed', 'halt', 'Halted.');
      expect(thrownBy(original)).toBe(original);
      expect(original.details.line).toBe(2);
    });

    test.each([new TypeError('broken'), 'broken'])('are wrapped when foreign', (thrown) => {
      expect(thrownBy(thrown)).toMatchObject({
        kind: 'failed',
        code: 'runtime_error',
        message: expect.stringContaining('broken (ruleset t'),
      });
    });

    test('name the depth limit when the JavaScript stack ran out', () => {
      expect(thrownBy(new RangeError('Maximum call stack size exceeded')).details.limit).toBe('limits.callDepth');
    });
  });
});

describe('limits', () => {
  const limitPassedBy = (expression: string, globals: string, limits = {}) =>
    failureOf(() => new TestPico({ limits }).value(expression, globals)).details.limit;

  test.each([
    'n == 0 => 0 | 1 + f(n - 1)',
    'n == 0 => 0 | [n].map(function(x) { f(x - 1) + 1 }).head()',
    'n == 0 => 0 | [n].reduce(function(sum, x) { sum + f(x - 1) }, 1)',
    'n == 0 => 0 | [[n]].map(function(xs) { xs.map(iter = function(x) { f(x - 1) + 1 })[0] })[0]',
  ])('recursion 990 deep works: %s', (body) => {
    expect(new TestPico().value('f(990)', `f = function(n) { ${body} }`)).toBe(990);
  });

  test('`callDepth` is exact, and may be raised far past the JavaScript stack', () => {
    const globals = 'f = function(n) { n == 0 => 0 | 1 + f(n - 1) }';
    expect(new TestPico().value('f(998)', globals)).toBe(998);
    expect(limitPassedBy('f(999)', globals)).toBe('limits.callDepth');
    expect(new TestPico({ limits: { callDepth: 60_000 } }).value('f(50000)', globals)).toBe(50_000);
  });

  test.each([
    ['f(1)', 'f = function(n) { f(n) }'],
    ['f(1)', 'f = function(n) { [n].map(f) }'],
    ['function(f) { f(f) }(function(f) { f(f) })', ''],
    ['function(f) { f(f) }([].reduce(klog, function(f) { f(f) }))', ''],
  ])('endless recursion stops: %s %s', (expression, globals) => {
    const pico = new TestPico();
    const { details } = failureOf(() => pico.value(expression, globals));
    expect([details.limit, (details.stack as unknown[]).length, pico.meter.depth]).toEqual(['limits.callDepth', 19, 0]);
  });

  test('an endless defaction stops, and the stack still ends with its rule', () => {
    const pico = new TestPico().with('global { again = defaction() { again() } } rule r { select when e a again() }');
    const { details } = failureOf(() => pico.send('a'));
    expect(details).toMatchObject({ limit: 'limits.callDepth', rule: 'r', function: 'again' });
    expect((details.stack as unknown[]).at(-1)).toMatchObject({ rule: 'r' });
  });

  test('a wait deep in a recursion resumes with its result or its error', async () => {
    const fetch = {
      waits: true,
      *run(ok: boolean) {
        return yield ok ? Promise.resolve(7) : Promise.reject(new PicoError('unavailable', 'down', 'Down.'));
      },
    };
    const pico = new TestPico({ members: { 'net:fetch': fetch } });
    pico.with('meta { shares f } global { f = function(ok, n = 300) { n == 0 => net:fetch(ok) | 1 + f(ok, n - 1) } }');
    const ask = (ok: boolean) => pico.runWaiting(pico.instances.get('t')!.query(pico, 'f', { ok }));
    expect(await ask(true)).toBe(307);
    await expect(ask(false)).rejects.toMatchObject({ code: 'down', details: { function: 'f' } });
    expect(pico.meter.depth).toBe(0);
  });

  const doublingChain = Array.from({ length: 60 }, (_, i) => `f${i + 1} = function(n) { f${i}(n) + f${i}(n) }`).join(
    '\n',
  );

  test.each([
    ['exponential recursion', 'f(60)', 'f = function(n) { n == 0 => 1 | f(n - 1) + f(n - 1) }'],
    ['a chain of functions that doubles', 'f60(1)', `f0 = function(n) { n } ${doublingChain}`],
  ])('%s runs out of steps', (_, expression, globals) => {
    expect(limitPassedBy(expression, globals, { steps: 100_000 })).toBe('limits.steps');
  });

  test('nested loops over items run out of steps', () => {
    const pico = new TestPico({ limits: { steps: 100_000 } });
    pico.with(
      'global { xs = 1.range(1000) } rule r { select when e a foreach xs setting(a) foreach xs setting(b) foreach [] setting(c) }',
    );
    expect(failureOf(() => pico.send('a')).details).toMatchObject({ limit: 'limits.steps', rule: 'r' });
  });

  test.each(['s + s', '<<#{s}#{s}>>'])('a string that doubles by `%s` stops', (doubled) => {
    expect(limitPassedBy('f("ab")', `f = function(s) { f(${doubled}) }`)).toBe('limits.valueSize');
  });

  test('a long computation pauses for other picos', () => {
    const pico = new TestPico().with(
      'meta { shares f } global { f = function(n) { n == 0 => 1 | f(n - 1) + f(n - 1) } }',
    );
    const work = pico.instances.get('t')!.query(pico, 'f', { n: 100 });
    expect(work.next()).toEqual({ done: false, value: null });
  });

  test('only a function that may wait, recur or run long is a generator', () => {
    const pico = new TestPico().with(`meta { shares all } global {
      first = function(x) { second(x).length() + math:abs(ent:n) }
      second = function(x) { [x, function() { x.map(first) }] }
      fetches = function() { http:get("url") }
      unknown = function(f) { f() }
      recurs = function() { recurs() }
      f0 = function(n) { n } ${doublingChain}
      all = [first, second, f2, fetches, unknown, recurs, f60] }`);
    const functions = pico.run(pico.instances.get('t')!.query(pico, 'all', {})) as Callable[];
    expect(functions.map(({ waits }) => waits)).toEqual([false, false, false, true, true, true, true]);
  });
});
