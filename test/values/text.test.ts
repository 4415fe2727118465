// The operators that take large text in pieces, against JavaScript's own.
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { DEFAULT_KRL_LIMITS } from '../../src/krl/runtime/limits.ts';
import { Meter } from '../../src/krl/runtime/meter.ts';
import { decodeInPieces } from '../../src/krl/stdlib/encoding.ts';
import { TestPico } from '../krl/support/test-pico.ts';

const textOf = (maxLength: number, ...units: string[]) =>
  fc.array(fc.constantFrom(...units), { maxLength, size: 'max' }).map((parts) => parts.join(''));

function picoWith(...bodies: string[]): TestPico {
  const functions = bodies.map((body, i) => `f${i} = function(a, b, c) { ${body} };`);
  return new TestPico().with(
    `meta { shares ${bodies.map((_, i) => `f${i}`).join()} } global { ${functions.join('\n')} }`,
  );
}

test('a long word is found, split at and replaced where JavaScript would', () => {
  const pico = picoWith('[a.contains(b), a.split(b), a.replace(b, c)]');
  const units = ['a'.repeat(130), 'a'.repeat(131), 'b', 'ab'.repeat(70)];
  const property = fc.property(textOf(14, ...units), textOf(4, ...units), (a, b) => {
    const c = "<$&$'$1$$>";
    expect(pico.query('f0', { a, b, c })).toEqual([a.includes(b), a.split(b), a.replace(b, c)]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('matching a batch at a time gives what JavaScript gives', () => {
  // The lookbehind changes nothing, but a pattern with one is never known to be quick.
  const regexes = ['a', 'a*', '', '(a)|(b)', '(?<x>a+)(b)?', '\\b', '^|$', 'a*?'].flatMap((source) =>
    ['', 'g', 'gm'].map((flags) => new RegExp(`(?<!z)(?:${source})`, flags)),
  );
  const pico = picoWith(
    ...regexes.map(({ source, flags }) => `r = re#${source}#${flags}; [a.split(r), a.replace(r, b), a.extract(r)]`),
  );
  const template = textOf(6, '$', '$', '1', '2', '0', '&', '`', "'", '<x>', '<', 'y');
  const property = fc.property(fc.nat(regexes.length - 1), textOf(8, 'a', 'b', ' ', '\n'), template, (i, a, b) => {
    const regex = regexes[i]!;
    const extracted = (regex.global ? a.match(regex) : regex.exec(a)?.slice(1)) ?? [];
    const expected = JSON.stringify([a.split(regex), a.replace(regex, b), extracted]);
    expect(JSON.stringify(pico.query(`f${i}`, { a, b }))).toBe(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 600 });
});

test('decoding in pieces accepts and refuses what JSON.parse does', () => {
  const outcome = (decode: () => unknown) => {
    try {
      return JSON.stringify(decode());
    } catch (error) {
      return (error as Error).name;
    }
  };
  const inPieces = (text: string, size: number) =>
    new TestPico().run(decodeInPieces(new Meter(DEFAULT_KRL_LIMITS), text, size));
  const key = fc.constantFrom('a', 'b', '1', '__proto__', ',:"]', '\\');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 12, '}\\",'),
      fc.array(tie('value'), { maxLength: 4 }),
      fc.array(fc.tuple(key, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
    ),
  }));
  const slip = fc.constantFrom('', '', ',', ' ', '[', ']', '}', ':', '"', '1', '\u00a0', ',"a":[1,2]');
  const property = fc.property(
    value,
    fc.nat(1),
    fc.nat(),
    fc.nat(1),
    slip,
    fc.nat(12),
    (json, indent, n, cut, added, size) => {
      const whole = JSON.stringify(json, null, indent);
      const at = n % (whole.length + 1);
      const text = whole.slice(0, at) + added + whole.slice(at + cut);
      expect(outcome(() => inPieces(text, size))).toBe(outcome(() => JSON.parse(text)));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 5_000 });
});

test.each([0, 2])('encoding in pieces with an indent of %i gives what JSON.stringify gives', (indent) => {
  const rows = Array.from({ length: 9_000 }, (_, n) => ({ n, tags: [[], 'a\nb'] }));
  const a = {
    rows,
    deep: [[{ ...Object.fromEntries(rows.entries()), ['__proto__']: 'x'.repeat(200_000) }], {}],
    last: null,
  };
  const pico = picoWith(`text = a.encode(${indent}); [text == b, text.decode() == a]`);
  expect(pico.query('f0', { a: a as any, b: JSON.stringify(a, null, indent) })).toEqual([true, true]);
});

describe('other picos get their turn', () => {
  test.each([
    'a.split(",")',
    'a.split(re#,#)',
    'a.extract(re#,#g)',
    'a.replace(re#,#g, ";")',
    '"x".sprintf(a)',
    'a.decode()',
    'b.encode()',
    '{"a": 1}.put(c)',
  ])('during %s', (body) => {
    const pico = picoWith(body);
    const b = Array.from({ length: 150_000 }, () => '%s "');
    const args = { a: JSON.stringify(b), b, c: Object.fromEntries(b.slice(0, 5_000).entries()) };
    const { meter } = pico;
    vi.spyOn(meter, 'refuel').mockImplementation(() => Boolean((meter.fuel = 10_000)));
    expect([...pico.instances.get('t')!.query(pico, 'f0', args as any)].length).toBeGreaterThan(8);
  });
});

test.each(['a.contains(b)', 'a.split(b).length() > 1', 'a.replace(b, "") != a'])(
  '%s ends on the text that is worst for a plain search',
  (body) => {
    const [a, b] = ['a'.repeat(4_000_000), `${'a'.repeat(100_000)}b${'a'.repeat(100_000)}`];
    expect(picoWith(body).query('f0', { a, b })).toBe(false);
    expect(picoWith(body).query('f0', { a: a + b, b })).toBe(true);
  },
);

describe('a slow match waits for another thread', () => {
  const run = (regexMs: number, length: number) => {
    const pico = new TestPico({ limits: { regexMs } });
    pico.with('meta { shares f } global { f = function(a) { a.extract(re#^(?:(a+)+b|a+(!))#) } }');
    const work = pico.instances.get('t')!.query(pico, 'f', { a: `${'a'.repeat(length)}!` });
    const next = vi.spyOn(work, 'next');
    const waited = () => next.mock.results.some(({ value }) => value?.value instanceof Promise);
    return { result: pico.runWaiting(work), waited };
  };

  test('and gives its groups', async () => {
    for (let length = 20, waited = false; !waited; length++) {
      const attempt = run(100_000, length);
      expect(await attempt.result).toEqual([undefined, '!']);
      waited = attempt.waited();
    }
  });

  test('and is stopped there', async () => {
    const { result, waited } = run(100, 60);
    await expect(result).rejects.toMatchObject({ details: { limit: 'limits.regexMs' } });
    expect(waited()).toBe(true);
  });
});
