import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatDiagnostic } from '../../src/krl/diagnostic-format.ts';
import { decodeSource } from '../../src/krl/syntax/decode.ts';
import { parseConsole, parseRuleset } from '../../src/krl/syntax/parse.ts';
import { printExpression } from '../../src/krl/syntax/print.ts';
import { KEYWORDS } from '../../src/krl/syntax/tokens.ts';
import { scenarios } from '../conformance/cases.ts';
import { diagnose, global, rule, ruleset, shape } from './support.ts';

const SEED = 20_261_225;
const MARKS =
  '{ } ( ) [ ] << >> #{ " \\ re# # /* */ /** // , . ; : := = => | + - < >< “ \' é 😀 \0 \n \r a ent:x 1 .5 "s" re#(a)#'.split(
    ' ',
  );
const piece = fc.constantFrom(...MARKS, ...MARKS, ...KEYWORDS.keys(), '__proto__', 'constructor');
const soup = fc.array(piece, { maxLength: 30, size: 'max' }).map((pieces) => pieces.join(' '));

/** Anything at all gives diagnostics that lie within the source, and a tree exactly when there is no syntax error. */
function expectOrderly(source: string): void {
  const { ast, diagnostics } = parseRuleset(source);
  expect(ast === null).toBe(diagnostics.length > 0);
  const lines = source.split(/\r\n|\r|\n/);
  for (const each of diagnose(source)) {
    const inside =
      each.column >= 0 &&
      each.column <= (lines[each.line - 1]?.length ?? -1) &&
      each.endLine >= each.line &&
      each.endLine <= lines.length;
    expect(inside, formatDiagnostic(each, source, 'fuzz')).toBe(true);
  }
}

test('random bytes give only diagnostics', () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 200, size: 'max' }), (bytes) => expectOrderly(decodeSource(bytes))),
    { seed: SEED, numRuns: 300 },
  );
});

test('random tokens give only diagnostics, in each part of a ruleset and in the console', () => {
  const place = fc.constantFrom(
    ruleset,
    global,
    rule,
    (text: string) => rule(`always { ${text} }`),
    (text: string) => ruleset(`meta { ${text} }`),
  );
  const property = fc.property(place, soup, (wrap, text) => {
    expectOrderly(wrap(text));
    const { ast, diagnostics } = parseConsole(text);
    expect(ast === null).toBe(diagnostics.length > 0);
  });
  fc.assert(property, { seed: SEED, numRuns: 1_000 });
});

test('damaged rulesets give only diagnostics', () => {
  const sources = scenarios().flatMap(({ rulesets }) => rulesets.map((lines) => lines.join('\n')));
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(12), fc.oneof(piece, fc.constant(''))), {
    minLength: 1,
    maxLength: 3,
  });
  const property = fc.property(fc.constantFrom(...sources), edits, (source, changes) => {
    expectOrderly(
      changes.reduce(
        (text, [at, length, insert]) =>
          `${text.slice(0, at % text.length)} ${insert} ${text.slice((at % text.length) + length)}`,
        source,
      ),
    );
  });
  fc.assert(property, { seed: SEED, numRuns: 1_000 });
});

test('any string or chevron prints as text that reads back the same', () => {
  const text = fc
    .array(fc.constantFrom('\\', '"', '>', '#', '{', '}', 'a', '\n', '#{x}'), { maxLength: 8 })
    .map((parts) => parts.join(''));
  const property = fc.property(text, (inner) => {
    for (const source of [`"${inner}"`, `<<${inner}>>`]) {
      const tree = parseConsole(source).ast?.result;
      if (tree) expect(shape(parseConsole(printExpression(tree)).ast?.result)).toEqual(shape(tree));
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 1_000 });
});
