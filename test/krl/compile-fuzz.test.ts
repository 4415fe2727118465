import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PicoError } from '../../src/errors.ts';
import { build } from '../../src/krl/compile/index.ts';
import type { Value } from '../../src/krl/runtime/types.ts';
import { STDLIB_SIGNATURES } from '../../src/krl/stdlib/signatures.ts';
import * as values from '../../src/krl/values/index.ts';
import { checked, TestPico } from './support/test-pico.ts';

const SEED = 20261225;
const INFIX = ['+', '-', '*', '/', '%', '<', '<=', '>', '>=', '<=>', '==', '!=', '><', 'cmp', 'like', '&&', '||'];
const LITERALS = ['0', '1', '2.5', '(-3)', '""', '"a"', '"10"', 'null', 'true', 'false', 're#a#', '[]', '{}'];
const OPERATORS = Object.keys(STDLIB_SIGNATURES).filter((name) => name !== 'send_directive');

/** Expressions over the globals `a` and `f`, the parameter `x` and `ent:m`. */
const { expression } = fc.letrec<{ expression: string }>((tie) => {
  const e = tie('expression');
  const one = (template: (a: string) => string) => e.map(template);
  const two = (template: (a: string, b: string) => string) => fc.tuple(e, e).map((parts) => template(...parts));
  return {
    expression: fc.oneof(
      { maxDepth: 4, depthSize: 'medium' },
      fc.constantFrom(...LITERALS, 'a', 'f', 'x', 'ent:m', 'event:attrs', 'math:abs', 'map'),
      fc.tuple(e, fc.constantFrom(...INFIX), e).map((parts) => `(${parts.join(' ')})`),
      fc
        .tuple(e, fc.constantFrom(...OPERATORS), fc.array(e, { maxLength: 2 }))
        .map(([a, name, args]) => `${a}.${name}(${args.join()})`),
      fc.tuple(e, e, e).map(([a, b, c]) => `(${a} => ${b} | ${c})`),
      fc.tuple(fc.constantFrom('-', '+', 'not '), e).map((parts) => `(${parts.join('')})`),
      two((a, b) => `[${a}, ${b}]`),
      two((a, b) => `{"a": ${a}, "__proto__": ${b}}`),
      two((a, b) => `${a}{${b}}`),
      two((a, b) => `${a}[${b}]`),
      two((a, b) => `<<#{${a}}-#{${b}}>>`),
      two((a, b) => `function(x = ${a}) { y = ${b}; [x, y] }()`),
      two((a, b) => `(${a})(x = ${b})`),
      one((a) => `function(x) { ${a} }`),
      one((a) => `[1, "a"].map(function(x) { ${a} })`),
      one((a) => `f(${a})`),
      one((a) => `(${a}.a)`),
    ),
  };
});

function resultOf(run: () => unknown): unknown {
  try {
    return run();
  } catch (error) {
    if (!(error instanceof PicoError) || error.code === 'runtime_error') throw error;
    return error.code;
  }
}

test('generated programs give a value or a KRL error, the same when traced', () => {
  const property = fc.property(
    fc.array(expression, { minLength: 7, maxLength: 7 }),
    ([body, where, items, pre, condition, options, stored]) => {
      const source = `global { a = {"a": [1, 2]}; x = 3; f = function(x) { (${body}) } }
      rule r { select when e a where (${where}) || true
        foreach [${items}, 1] setting(x) pre { z = ${pre}; }
        if (${condition}) || x then send_directive("d", [z, ${options}])
        always { ent:m{"k"} := ${stored} } }`;
      const [plain, traced] = [false, true].map((on) => {
        const pico = new TestPico({ traced: on, wantsValues: on, limits: { steps: 50_000, callDepth: 100 } });
        return resultOf(() => [pico.with(source).send('a', { a: 1 }), pico.directives, [...pico.entities]]);
      });
      expect(traced).toEqual(plain);
    },
  );
  fc.assert(property, { seed: SEED, numRuns: Number(process.env.FUZZ_RUNS ?? 200) });
});

test('in-line operators agree with the general ones', () => {
  const host = new TestPico();
  const { add, subtract, multiply, divide, modulo, equal, compare } = values;
  const general: Record<string, (a: Value, b: Value) => Value> = {
    ...Object.fromEntries(
      Object.entries({ '+': add, '-': subtract, '*': multiply, '/': divide, '%': modulo, '==': equal }).map(
        ([operator, run]) => [operator, (a: Value, b: Value) => run(host, a, b)],
      ),
    ),
    '!=': (a, b) => !equal(host, a, b),
    '<': (a, b) => compare(host, a, b) < 0,
    '<=': (a, b) => compare(host, a, b) <= 0,
    '>': (a, b) => compare(host, a, b) > 0,
    '>=': (a, b) => compare(host, a, b) >= 0,
  };
  const literals: [string, Value][] = [
    ['0', 0],
    ['2', 2],
    ['"2"', '2'],
    ['null', undefined],
    ['true', true],
  ];
  const variables: Value[] = [0, -1.5, Infinity, NaN, null, undefined, '2', 'x', false, [1], {}];
  const sides = (name: string) => [...literals, ...variables.map((value): [string, Value] => [name, value])];
  const instance = host.with('').instances.get('t')!;

  for (const [operator, run] of Object.entries(general)) {
    for (const [left, a] of sides('a')) {
      for (const [right, b] of sides('b')) {
        const source = `${left} ${operator} ${right}`;
        const inLine = resultOf(() => host.run(instance.evaluate(host, source, { a, b })));
        expect(inLine, `${source} with ${values.str(a)} and ${values.str(b)}`).toEqual(resultOf(() => run(a, b)));
      }
    }
  }
});

test('source text reaches generated code only inside string literals', () => {
  const pieces = [
    '"',
    "'",
    '`',
    '\\',
    '\n',
    '\r',
    '\u2028',
    '\0',
    '\ud800',
    '${',
    '*/',
    '//',
    '</script>',
    '");',
    '}',
    '>>',
    '#{',
    'MARK',
    '__proto__',
  ];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => parts.join(''));
  const name = fc.constantFrom('MARK', '$MARK', '__proto__', 'constructor', 'eval', 'arguments', 'yield', 'this');

  const property = fc.property(text, name, fc.boolean(), (hostile, id, traced) => {
    const string = `"${hostile.replace(/["\\]/g, '\\$&')}"`;
    const chevron = `<<${hostile.replace(/[>\\]|#\{/g, '\\$&').replaceAll('\r', '#{"\r"}')}#{""}>>`;
    const source = `ruleset ${id}.MARK { meta { name ${string} configure using ${id} = ${string} }
      global { fMARK = function(${id}) { {${string}: ${id}}{${string}} } }
      rule ${id} { select when e a ${id} re#(MARK)?# setting(sMARK) where ${chevron} == ${string} or ${id} ${id}
        foreach {${string}: 1} setting(vMARK, kMARK)
        if kMARK == ${string} || ${id}:${id}.${id} then
        choose ("${id}") { ${id} => send_directive([fMARK][0](${id} = ${chevron}), [kMARK]) }
        always { ent:${id}{${string}} := ${id}; raise ${id} event "MARK" if ${string} == 0 } } }`;

    const { script } = build(checked(source), { traced });
    const code = script.text.replace(/"(?:[^"\\]|\\.)*"/g, '""');
    expect(code).not.toMatch(/MARK|__proto__|constructor|eval|arguments|this|[`'\\\n]|\/[*/]/);

    const pico = new TestPico({ traced }).install(source);
    pico.send('a');
    expect(pico.directives).toEqual([[hostile, [hostile]]]);
    expect(Object.entries(pico.entities.get(`${id}.MARK/${id}`) as object)).toEqual([[hostile, hostile]]);
  });
  fc.assert(property, { seed: SEED, numRuns: 200 });
});
