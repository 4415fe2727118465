import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type Ceiling, exceedsCeiling, PERMIT_ALL, trimToCeiling } from '../../src/policy/index.ts';
import { permits, policies, SEEDED, WORDS } from './arbitraries.ts';

const VALUES = [...WORDS, 'unnamed'];
const EVERY_CALL = VALUES.flatMap((scope) =>
  VALUES.flatMap((name): Record<string, string>[] => [
    { domain: scope, name },
    { rid: scope, name },
  ]),
);

function events(allow: string[], deny: string[] = []): Ceiling {
  const rules = (list: string[]) => list.map((text) => ({ domain: text.split(':')[0]!, name: text.split(':')[1]! }));
  return { eventPolicy: { allow: rules(allow), deny: rules(deny) }, queryPolicy: { allow: [], deny: [] } };
}

describe('containment', () => {
  test('agrees with brute force, and its example is a real excess', () => {
    let fits = 0;
    fc.assert(
      fc.property(policies, policies, (inner, outer) => {
        const excess = exceedsCeiling(inner, outer);
        expect(excess !== undefined).toBe(EVERY_CALL.some((call) => permits(inner, call) && !permits(outer, call)));
        if (!excess) fits++;
        else expect([permits(inner, excess.example!), permits(outer, excess.example!)]).toEqual([true, false]);
      }),
      { ...SEEDED, numRuns: 3000 },
    );
    expect(fits).toBeGreaterThan(100);
  });

  test('a whole domain fits under an exception only if it makes the same exception', () => {
    const ceiling = events(['*:*'], ['freezer:reset']);
    expect(exceedsCeiling(events(['freezer:*'], ['freezer:reset']), ceiling)).toBeUndefined();
    expect(exceedsCeiling(events(['freezer:*']), ceiling)).toEqual({
      example: { kind: 'event', domain: 'freezer', name: 'reset' },
      sentence: expect.stringMatching(/^Channel event policy exceeds pico policy ceiling: .*freezer:reset/),
    });
    expect(exceedsCeiling(PERMIT_ALL, ceiling, 'child')?.sentence).toMatch(
      /^Policy ceiling exceeds parent pico policy ceiling/,
    );
  });

  test('listing the names it would make up does not pass for a wildcard', () => {
    expect(exceedsCeiling(events(['a:*']), events(['a:any_name']))?.example).toMatchObject({ name: 'any_name_' });
  });

  test('policies with thousands of rules are compared exactly', () => {
    const many = Array.from({ length: 10_000 }, (_, i) => `d${i}:n${i}`);
    expect(exceedsCeiling(events(many), events(many))).toBeUndefined();
    expect(exceedsCeiling(events(many), events(many, ['*:n9999']))?.example).toMatchObject({ domain: 'd9999' });
  });

  test('mcpPolicy is limited only by a ceiling that has one', () => {
    const wide: Ceiling = { ...PERMIT_ALL, mcpPolicy: { allow: [{ surface: '*' }], deny: [] } };
    const narrow: Ceiling = { ...PERMIT_ALL, mcpPolicy: { allow: [{ surface: 'mesh' }], deny: [] } };
    expect(exceedsCeiling(wide, PERMIT_ALL)).toBeUndefined();
    expect(exceedsCeiling(narrow, wide)).toBeUndefined();
    expect(exceedsCeiling(wide, narrow)?.sentence).toContain('"channel"');
    expect(trimToCeiling(wide, narrow).mcpPolicy).toEqual(narrow.mcpPolicy);
    expect(trimToCeiling(PERMIT_ALL, narrow).mcpPolicy).toEqual(narrow.mcpPolicy);
  });
});

test('trimming permits exactly what both sides do', () => {
  fc.assert(
    fc.property(policies, policies, (wanted, ceiling) => {
      const trimmed = trimToCeiling(wanted, ceiling);
      expect(EVERY_CALL.filter((call) => permits(trimmed, call))).toEqual(
        EVERY_CALL.filter((call) => permits(wanted, call) && permits(ceiling, call)),
      );
      expect(exceedsCeiling(trimmed, ceiling)).toBeUndefined();
    }),
    SEEDED,
  );
});
