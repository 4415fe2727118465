import { describe, expect, test } from 'vitest';
import { codeFrame, diagnosticJson, formatDiagnostic } from '../../src/krl/diagnostic-format.ts';
import { decodeSource } from '../../src/krl/syntax/decode.ts';
import { parseConsole, parseRuleset } from '../../src/krl/syntax/parse.ts';
import { printExpression, printSelect } from '../../src/krl/syntax/print.ts';
import { findAll, walk } from '../../src/krl/syntax/walk.ts';
import { expressionCases, scenarios } from '../conformance/cases.ts';
import { diagnose, global, rule, ruleset, shape } from './support.ts';

const expression = (source: string) => parseConsole(source).ast!.result;

describe('expressions', () => {
  test.each([
    ['1+2*3', '1 + 2 * 3'],
    ['((1+2))*3', '(1 + 2) * 3'],
    ['1-(2-3)', '1 - (2 - 3)'],
    ['(not a)==b', 'not a == b'],
    ['-(3.bnot())', '-3.bnot()'],
    ['a=>b|(c=>d|e)', 'a => b | c => d | e'],
    ['a=>(b=>c|d)|e', 'a => (b => c | d) | e'],
    ['m{"k"} [0] . f( x=1 , ) // note', 'm{"k"}[0].f(x = 1)'],
    ['n . math : floor()', 'n.math:floor()'],
    ['(a.f)(x)', '(a.f)(x)'],
    ['function(a,b=2){c=a return c;}', 'function(a, b = 2) { c = a; c }'],
    ['<<a #{ {"k": <<#{x}>>}{"k"} } /* b */ \\>>>', '<<a #{{"k": <<#{x}>>}{"k"}} /* b */ \\>>>'],
    ['re#a\\#b#ig', 're#a\\#b#gi'],
    ['like like cmp', 'like like cmp'],
    ['1000000000000000000000000 + .00000001', '1000000000000000000000000 + 0.00000001'],
  ])('%s prints as %s', (source, printed) => {
    expect(printExpression(expression(source))).toBe(printed);
  });

  test('strings decode only an escaped quote and backslash', () => {
    expect(expression(String.raw`"a\n\"\\"`)).toMatchObject({ value: String.raw`a\n"` + '\\' });
  });

  test('every recorded expression prints as text that parses to the same tree', () => {
    for (const { expr, error } of expressionCases()) {
      const { ast } = parseConsole(expr);
      if (!error) expect(ast, expr).not.toBeNull();
      if (ast) expect(shape(expression(printExpression(ast.result))), expr).toEqual(shape(ast.result));
    }
  });

  test('the console takes bindings and then one expression', () => {
    expect(parseConsole('n = 2; f(n)').ast).toMatchObject({
      declarations: [{ name: { text: 'n' } }],
      result: { kind: 'Call' },
    });
    expect(parseConsole('ent:x := 1').diagnostics).toMatchObject([{ code: 'statement_outside_postlude' }]);
    expect(parseConsole(' ').diagnostics).toMatchObject([{ code: 'empty_source' }]);
  });
});

describe('rules', () => {
  test('every recorded selector prints as text that parses to the same tree', () => {
    const selects = scenarios().flatMap(({ rulesets }) =>
      rulesets.flatMap((lines) => parseRuleset(lines.join('\n')).ast!.rules.flatMap(({ select }) => select ?? [])),
    );
    expect(selects.length).toBeGreaterThan(100);
    for (const select of selects) {
      expect(shape(parseRuleset(ruleset(`rule r { ${printSelect(select)} }`)).ast?.rules[0]?.select)).toEqual(
        shape(select),
      );
    }
  });

  test('`else` is filed under the opposite branch', () => {
    const { postlude } = parseRuleset(rule('notfired { last } else { log info 1 } finally { clear ent:x }')).ast!
      .rules[0]!;
    expect([postlude!.notFired, postlude!.fired, postlude!.always].map(([first]) => first!.effect.kind)).toEqual([
      'Last',
      'Log',
      'Clear',
    ]);
  });

  test('ranges hold their own text, with any line ending', () => {
    for (const ending of ['\n', '\r\n', '\r']) {
      const source = global('f = function(a) {\n\t(a + 1) * time:now()\n}').replaceAll('\n', ending);
      const { ast } = parseRuleset(source);
      const [product] = findAll(ast!, 'Binary');
      expect(source.slice(product!.range.start, product!.range.end)).toBe('(a + 1) * time:now()');
      expect(product!.range).toMatchObject({ line: 3, column: 1, endLine: 3, endColumn: 21 });
      walk(ast!, (node, parent) => {
        expect(
          node.range.start >= (parent?.range.start ?? 0) && node.range.end <= (parent?.range.end ?? source.length),
        ).toBe(true);
      });
    }
  });

  test('a doc comment reaches across line comments but not a plain block comment', () => {
    const { ast } = parseRuleset(
      ruleset(`global { /** far */ /** near */ // note\n a = "/** text */" /** lost */ /* plain */ b = 2 /**/ c = 3 /** end */ }
        /** on the rule */ rule r { select when e a } /** after */`),
    );
    expect(ast!.globals.map(({ doc }) => doc?.text)).toEqual(['/** near */', undefined, undefined]);
    expect(ast!.rules[0]!.doc?.text).toBe('/** on the rule */');
    expect(ast!.danglingDocs.map(({ text }) => text)).toEqual(['/** end */', '/** after */']);
  });
});

describe('bounds', () => {
  const codes = (source: string) => diagnose(source).map(({ code }) => code);

  test.each([
    ['parentheses', (n: number) => `${'('.repeat(n)}1${')'.repeat(n)}`],
    ['functions', (n: number) => `${'function(){ y = '.repeat(n)}1${'; y }'.repeat(n)}`],
    ['chevrons', (n: number) => `${'<<#{'.repeat(n)}1${'}>>'.repeat(n)}`],
    ['choices', (n: number) => `${'defaction(){ choose '.repeat(n)}1${'{} }'.repeat(n)}`],
    ['sums', (n: number) => `1${' + 1'.repeat(n)}`],
    ['signs', (n: number) => `${'-'.repeat(n)}1`],
    ['calls', (n: number) => `1${'.klog()'.repeat(n)}`],
    ['conditionals', (n: number) => `${'true => 1 | '.repeat(n)}1`],
  ])('%s may go 140 deep, and are refused at 5,000', (_, nest) => {
    expect(codes(global(`x = ${nest(140)}`))).toEqual([]);
    expect(codes(global(`x = ${nest(5_000)}`))).toEqual(['nesting_too_deep']);
  });

  test('selectors and loops are bounded too', () => {
    expect(codes(rule('foreach [] setting(x) '.repeat(2_000)))).toEqual(['nesting_too_deep']);
    expect(codes(rule(' or e b'.repeat(2_000)))).toEqual(['nesting_too_deep']);
    expect(codes(rule(` or ${'('.repeat(2_000)}e b${')'.repeat(2_000)}`))).toEqual(['nesting_too_deep']);
  });

  test('a huge source is refused, and a long string is not', () => {
    expect(codes(global(`x = "${'a'.repeat(2_000_000)}"`))).toEqual(['source_too_large']);
    expect(codes(global(`x = "${'\\"'.repeat(900_000)}"`))).toEqual([]);
  });

  test('it stops after 100 errors', () => {
    const found = codes(global('x = ;\n'.repeat(500)));
    expect([found.length, found.at(-1)]).toEqual([101, 'too_many_errors']);
  });
});

describe('saved files', () => {
  const text = global('x = "é “€”"');
  const utf16 = (value: string) => Buffer.from(value, 'utf16le');

  test.each([
    ['UTF-8 with a mark', Buffer.from(`\uFEFF${text}`)],
    ['UTF-16LE', utf16(text)],
    ['UTF-16LE with a mark', utf16(`\uFEFF${text}`)],
    ['UTF-16BE', utf16(text).swap16()],
    ['UTF-16BE with a mark', utf16(`\uFEFF${text}`).swap16()],
    ['Windows-1252', Buffer.from(global('x = "\xe9 \x93\x80\x94"'), 'latin1')],
  ])('%s reads as the same text', (_, bytes) => {
    expect(decodeSource(bytes)).toBe(text);
  });
});

describe('formatting', () => {
  const source = 'ruleset t {\n\tglobal { x = lenght }\n}';
  const [diagnostic] = diagnose(source);

  test('a frame keeps tabs, so the carets line up', () => {
    expect(formatDiagnostic(diagnostic!, source, 't.krl').split('\n')).toEqual([
      'error: Undefined name `lenght` at 2:14',
      '  --> t.krl:2:14 [undefined_name]',
      '  1 | ruleset t {',
      '> 2 | \tglobal { x = lenght }',
      '    | \t             ^^^^^^',
      '  hint: Did you mean `length`?',
    ]);
  });

  test('a frame cuts a long line around the place, and drops control characters', () => {
    const long = global(`x = "${'a'.repeat(500)}\x1b[2J" + y`);
    const [, line, carets] = codeFrame(long, diagnose(long)[0]!).split('\n');
    expect(line!.length).toBeLessThan(160);
    expect(line![carets!.indexOf('^')]).toBe('y');
    expect(line).not.toContain('\x1b');
  });

  test('JSON ends the message with the place', () => {
    expect(diagnosticJson(diagnostic!, 't.krl')).toMatchObject({
      message: 'Undefined name `lenght` at 2:14',
      file: 't.krl',
      endColumn: 20,
    });
  });
});
