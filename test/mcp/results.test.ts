import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Json } from '../../src/json.ts';
import { errorResult, objectResult, valueResult } from '../../src/tools/results.ts';
import { SEEDED } from '../policy/arbitraries.ts';

const options = { limit: 2_000, advice: 'Pass limit.' };
const textOf = (result: { content: unknown[] }) => (result.content[0] as { text: string }).text;

test.each([[[1, 2]], [7], [null]])('%j is wrapped as an object, with the bare value as text', (value) => {
  expect(valueResult(value, options)).toEqual({
    content: [{ type: 'text', text: JSON.stringify(value) }],
    structuredContent: { result: value },
  });
});

test('a long array keeps its first items, and says how many there were and what to do', () => {
  const result = valueResult(
    Array.from({ length: 50_000 }, (_, n) => ({ n })),
    options,
  );
  const body = result.structuredContent as { result: Json[]; truncated: string };
  expect(body.truncated).toMatch(
    new RegExp(`result shows the first ${body.result.length} of 50000 items. Pass limit.`),
  );
  expect(body.result.at(-1)).toEqual({ n: body.result.length - 1 });
  expect(JSON.parse(textOf(result))).toEqual(body);
});

test('small entries survive beside a huge one', () => {
  const { structuredContent } = objectResult(
    { directives: [{ name: 'd', options: '"'.repeat(99_999) }], eid: 'e1', ruleOutcomes: [{ rule: 'r' }] },
    options,
  );
  expect(structuredContent).toMatchObject({ directives: [{ name: 'd' }], eid: 'e1', ruleOutcomes: [{ rule: 'r' }] });
});

test('a failure is flagged, and bounded too', () => {
  const result = errorResult({ error: 'x'.repeat(99_999), code: 'c' }, options);
  expect([result.isError, result.structuredContent, JSON.parse(textOf(result)).code]).toEqual([true, undefined, 'c']);
});

test('no value makes an answer longer than the limit', () => {
  const grow = (value: unknown, times: number): unknown => {
    if (typeof value === 'string') return value.repeat(times);
    if (Array.isArray(value)) return Array.from({ length: 4 }, () => value.map((item) => grow(item, times))).flat();
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key.repeat(times % 40), grow(item, times)]));
  };
  fc.assert(
    fc.property(
      fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }),
      fc.integer({ min: 1, max: 900 }),
      (value, times) => {
        const result = valueResult(grow(value, times) as Json, options);
        expect(textOf(result).length).toBeLessThanOrEqual(options.limit);
        expect(result.structuredContent).toHaveProperty('result');
      },
    ),
    SEEDED,
  );
});
