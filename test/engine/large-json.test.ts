import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonText } from '../../src/large-json/parse.ts';
import { canonicalJson, jsonPieces, PIECE } from '../../src/large-json/write.ts';
import { inSlices } from '../../src/time-slices.ts';
import { startTestEngine } from '../support/engine.ts';

const parse = (text: string) => inSlices(new JsonText(Buffer.from(text)).value());

/** Small values, with enough long ones among them to be cut into pieces at several depths. */
const values = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom('"]},\\', 'é😀').map((text) => text.repeat(PIECE / 8)),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.dictionary(fc.oneof(fc.string(), fc.constant('__proto__')), tie('value'), { maxKeys: 4 }),
  ),
})).value;

test('JSON in pieces is written and read as it is in one go', async () => {
  const property = fc.asyncProperty(values, async (value) => {
    const text = JSON.stringify(value);
    expect([...jsonPieces(value)].join('') === text).toBe(true);
    expect([...jsonPieces(value, 'canonical')].join('') === canonicalJson(value)).toBe(true);
    expect(JSON.stringify(await parse(JSON.stringify(value, null, 1))) === text).toBe(true);
  });
  await fc.assert(property, { seed: 11, numRuns: 150 });
});

test('an escape is understood wherever a piece ends in it', async () => {
  for (let length = PIECE - 12; length < PIECE; length++) {
    const value = [`${'x'.repeat(length)}\\\\"],\\`, '"', 'x'.repeat(20)];
    expect(await parse(JSON.stringify(value))).toEqual(value);
  }
});

const LONG = JSON.stringify('x'.repeat(PIECE));

test.each([`[${LONG},]`, `[,${LONG}]`, `[${LONG}}`, `{"a":${LONG}`, `{${LONG}}`, `[${LONG}] 1`, `[${LONG},,${LONG}]`])(
  'large text that is no JSON is refused (%#)',
  async (text) => {
    await expect(parse(text)).rejects.toThrow(SyntaxError);
  },
);

test.each(['', 'a', '\ud83d'])('a long string is cut only between characters (%#)', (start) => {
  const text = start + '😀'.repeat(PIECE);
  const pieces = [...jsonPieces(text)];
  expect(pieces.length).toBeGreaterThan(3);
  expect(pieces.join('') === JSON.stringify(text)).toBe(true);
});

test('a large answer of a channel arrives whole, and a reader who leaves early harms nothing', async () => {
  const host = await startTestEngine();
  const pico = await host.pico(
    'ruleset large { meta { shares text } global { text = [1.range(21).reduce(function(t, n) { t + t }, "é😀")] } }',
  );
  const path = `/c/${pico.eci}/query/large/text`;
  await (await host.fetch(path)).body!.cancel();
  const response = await host.fetch(path);
  expect(response.headers.get('access-control-allow-origin')).toBe('*');
  expect((await response.json())[0] === 'é😀'.repeat(2 ** 21)).toBe(true);
});
