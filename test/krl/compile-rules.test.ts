import { describe, expect, test } from 'vitest';
import { TestPico } from './support/test-pico.ts';

const ruleset = (body: string) => new TestPico({ wantsValues: true }).with(body);

/** The options of the directives that `e:a` gives. */
function optionsFrom(body: string, attrs = {}) {
  const pico = ruleset(body);
  pico.send('a', attrs);
  return pico.directives.map(([, options]) => options);
}

describe('rule bodies', () => {
  test('`foreach` sees the settings of the selector', () => {
    const body =
      'rule r { select when e a xs re#(.+)# setting(xs) foreach xs.split(",") setting(x) send_directive("d", x) }';
    expect(optionsFrom(body, { xs: 'p,q' })).toEqual(['p', 'q']);
  });

  test('`foreach` gives the characters of a String with String indexes', () => {
    const body = 'rule r { select when e a foreach "pq" setting(x, i, extra) send_directive("d", [x, i, extra]) }';
    expect(optionsFrom(body)).toEqual([
      ['p', '0', null],
      ['q', '1', null],
    ]);
  });

  test("an action's setting does not last into the next item", () => {
    const pico = ruleset(`global { id = defaction(x) { noop() return x } }
      rule r { select when e a foreach [1, 2] setting(n) if n == 1 then id(n) setting(got) always { ent:got{"n" + n} := [got] } }`);
    pico.send('a');
    expect(pico.entities.get('t/got')).toEqual({ n1: [1], n2: [null] });
  });

  test('a defaction may name itself and later globals', () => {
    const body = `global { down = defaction(n) { if n > stop then every { send_directive("d", n) down(n - 1) } } stop = 1 }
      rule r { select when e a down(3) }`;
    expect(optionsFrom(body)).toEqual([3, 2]);
  });

  test('`fired` may shadow a name from `pre`, and a declaration may have a guard', () => {
    const pico = ruleset(`rule r { select when e a pre { x = 1 }
      fired { x = x + 1; yes = 5 if x == 2; no = 6 if false; ent:inner := [x, yes, no] } finally { ent:outer := x } }`);
    pico.send('a');
    expect([pico.entities.get('t/inner'), pico.entities.get('t/outer')]).toEqual([[2, 5, null], 1]);
  });

  test('a global may read an entity variable', () => {
    expect(ruleset('meta { shares x } global { x = [ent:x] }').query('x')).toEqual([null]);
  });

  test('an instance keeps nothing of the pico that made it', () => {
    const maker = ruleset('meta { shares read } global { make = function() { function() { ent:x } } read = make() }');
    const other = new TestPico();
    other.instances.set('t', maker.instances.get('t')!);
    maker.entities.set('t/x', 'maker');
    other.entities.set('t/x', 'other');
    expect([maker.query('read'), other.query('read')]).toEqual(['maker', 'other']);
  });

  test('`sample` picks by chance', () => {
    const pico = ruleset(
      'rule r { select when e a sample { send_directive("x") send_directive("y") send_directive("z") } }',
    );
    expect([0, 0.5, 0.99].flatMap((chance) => Object.assign(pico, { chance }).send('a'))).toEqual(['x', 'y', 'z']);
  });

  test('`raise ... for` reaches one ruleset, with attributes as JSON', () => {
    const listener = (rid: string) =>
      `ruleset ${rid} { rule s { select when e b send_directive("${rid}", event:attrs) } }`;
    const pico = ruleset(
      'rule r { select when e a always { raise e event "b" for "two" attributes {"n": null, "r": re#a#} } }',
    );
    pico.install(listener('one'), listener('two')).send('a');
    expect(pico.directives).toEqual([['two', { n: null, r: 're#a#' }]]);
  });

  test('`schedule event` splits its name as `raise` does', () => {
    const pico = ruleset(
      'rule r { select when e a always { schedule event "bell : ring" at 5 setting(job); ent:id := job{"id"} } }',
    );
    pico.send('a');
    expect(pico.scheduled).toEqual([{ domain: 'bell', name: 'ring', attrs: {}, kind: 'at', when: 5 }]);
    expect(pico.entities.get('t/id')).toBe('job1');
  });

  test('there is a checkpoint after saved selector state and after each pass', () => {
    const pico = ruleset(`rule waits { select when e a before e b }
      rule other { select when e z }
      rule loops { select when e a foreach [1, 2, 3] setting(n) always { log info n; last if n == 2 } }`);
    pico.send('a');
    expect(pico.calls.join('; ')).toBe(
      'enter waits; save waits; checkpoint; enter loops; log info 1; checkpoint; log info 2; checkpoint',
    );
  });

  test('a program knows which events it could care about', () => {
    const listens = (body: string, name: string) => ruleset(body).programs.get('t')!.listensTo('e', name);
    const named = 'rule r { select when e a before e b } rule off is inactive { select when e c }';
    expect(['a', 'b', 'c', 'constructor'].map((name) => listens(named, name))).toEqual([true, true, false, false]);
    expect(listens('rule r { select where false }', 'c')).toBe(true);
  });

  test('`select where` takes any truthy value, and keeps its place among the rules', () => {
    const pico =
      ruleset(`rule one { select when e a send_directive("1") } rule two { select where "yes" send_directive("2") }
      rule three { select when e a send_directive("3") }`);
    expect(pico.send('a')).toEqual(['1', '2', '3']);
  });
});

describe('outcomes', () => {
  function outcomes(body: string, attrs = {}) {
    const pico = ruleset(body);
    pico.send('a', attrs);
    return pico.outcomes;
  }

  test('a pattern that missed', () => {
    expect(outcomes('rule r { select when e a color re#^red$#i }', { color: 'blue' })).toEqual([
      {
        rule: 'r',
        status: 'not_selected',
        reason: 'attribute `color` did not match `re#^red$#i`',
        values: { color: 'blue' },
      },
    ]);
  });

  test('a false `where`', () => {
    expect(outcomes('global { max = 5 } rule r { select when e a where event:attrs{"n"} > max }', { n: 3 })).toEqual([
      {
        rule: 'r',
        status: 'not_selected',
        reason: 'the `where` condition `event:attrs{"n"} > max` was false',
        values: { 'event:attrs{"n"}': 3, max: 5 },
      },
    ]);
  });

  test('a false condition gives only the values it reached, and runs no call again', () => {
    const pico = ruleset('rule r { select when e a pre { x = 2; y = 1 } if x.klog() > 2 && y then noop() }');
    pico.send('a');
    expect(pico.outcomes).toEqual([
      {
        rule: 'r',
        status: 'not_fired',
        reason: 'the condition `x.klog() > 2 && y` was false',
        values: { x: 2, 'x.klog()': 2 },
      },
    ]);
    expect(pico.calls.filter((call) => call.startsWith('log'))).toHaveLength(1);
  });

  test('values are left out unless wanted, and cut short when large', () => {
    const body = 'rule r { select when e a pre { xs = 1.range(10000) } if xs == [] then noop() }';
    const pico = new TestPico().with(body);
    pico.send('a');
    expect(pico.outcomes).toEqual([{ rule: 'r', status: 'not_fired', reason: 'the condition `xs == []` was false' }]);
    expect((outcomes(body)[0]!.values!.xs as unknown[]).slice(-2)).toEqual([49, '… (9951 more)']);
  });

  test('a `foreach` has fired if any pass fired', () => {
    const loop = (items: string) =>
      outcomes(`rule r { select when e a foreach ${items} setting(row) foreach row setting(n) if n then noop() }`);
    expect(loop('[[0], [1], [0], []]')).toEqual([{ rule: 'r', status: 'fired' }]);
    expect(loop('[[], [0]]')).toMatchObject([{ status: 'not_fired', reason: 'the condition `n` was false' }]);
    expect(loop('[]')).toEqual([{ rule: 'r', status: 'not_fired', reason: '`foreach` found nothing in `[]`' }]);
  });

  test.each([
    ['last', 'last'],
    ['error error "stop"', 'error'],
  ])('rules skipped by `%s` say so', (statement, word) => {
    const body = `rule r { select when e a always { ${statement} } } rule s { select when e a } rule u { select when e b } rule w { select where true }`;
    expect(outcomes(body)).toEqual([
      { rule: 'r', status: 'fired' },
      { rule: 's', status: 'not_selected', reason: `the earlier rule \`r\` ended with \`${word}\`` },
    ]);
  });

  test('a miss in one branch of `or` is forgotten when another selects', () => {
    const body = 'rule r { select when e a x re#1# or e a x re#2# if false then noop() }';
    expect(outcomes(body, { x: 2 })).toMatchObject([
      { status: 'not_fired', reason: 'the condition `false` was false' },
    ]);
  });

  test('a selector of several events says what it waits for, and why it started again', () => {
    const pico = ruleset('rule r { select when e a then (e b ok re#y# or e c) within 1 second }');
    const reason = (name: string, laterMs = 0) => {
      pico.clock += laterMs;
      pico.send(name);
      return pico.outcomes[0]!.reason;
    };
    expect([reason('a'), reason('a'), reason('a'), reason('b'), reason('a'), reason('c', 1001)]).toEqual([
      'the selector is waiting for e:b or e:c',
      'this event broke the sequence; the selector is waiting for e:a',
      'the selector is waiting for e:b or e:c',
      'attribute `ok` did not match `re#y#`, so the selector went back to its start',
      'the selector is waiting for e:b or e:c',
      'the time allowed by `within` ran out; the selector is waiting for e:a',
    ]);
  });
});

describe('tracing', () => {
  const body = `global { size = function(n) { n > 1 => "big" | "small" } }
    rule r { select when e a n re#(.)# setting(n)
      pre { k = size(n) }
      if n > 0 then choose k { big => noop() small => noop() }
      fired { ent:n := n if n > 5 } }`;

  function trace(traced: boolean, n: number) {
    const pico = new TestPico({ traced }).with(body);
    const { branches } = pico.programs.get('t')!;
    const steps: string[] = [];
    pico.tracer = {
      rule: (rid, rule, line) => steps.push(`${line}: rule ${rid}/${rule}`),
      binding: (_, name, value, line) => steps.push(`${line}: ${name} = ${JSON.stringify(value)}`),
      branch: (_, index) => steps.push(`${branches[index]!.line}: ${branches[index]!.label}`),
    };
    pico.send('a', { n });
    return { steps, branches };
  }

  test('a traced program reports rules, bindings and branches', () => {
    expect(trace(true, 2).steps).toEqual([
      '2: rule t/r',
      '2: n = "2"',
      '1: n = "2"',
      '1: `n > 1` is true',
      '3: k = "big"',
      '4: fired',
      '4: choose `big`',
      '5: `n > 5` is false',
    ]);
    expect(trace(true, 0).steps.at(-1)).toBe('4: not fired');
    expect(
      trace(true, 0)
        .branches.map(({ rule }) => rule ?? '-')
        .join(''),
    ).toBe('--rrrrrr');
  });

  test('an untraced program reports nothing', () => expect(trace(false, 2)).toEqual({ steps: [], branches: [] }));
});
