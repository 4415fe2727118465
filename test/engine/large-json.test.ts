import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson, JsonText, jsonPieces, PIECE } from '../../src/large-json.ts';
import { inSlices } from '../../src/time-slices.ts';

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

const LONG = JSON.stringify('x'.repeat(PIECE));

test.each([`[${LONG},]`, `[,${LONG}]`, `[${LONG}}`, `{"a":${LONG}`, `{${LONG}}`, `[${LONG}] 1`, `[${LONG},,${LONG}]`])(
  'large text that is no JSON is refused (%#)',
  async (text) => {
    await expect(parse(text)).rejects.toThrow(SyntaxError);
  },
);
