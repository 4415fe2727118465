import fc from 'fast-check';
import type { Ceiling } from '../../src/policy/index.ts';

export const SEEDED = { seed: 20261225, numRuns: 400 };
export const NO_GLOBAL_DENY = { events: [], queries: [] };

/** The literals that random policies and rulesets draw from. */
export const WORDS = ['a', 'b', 'c'];

const field = fc.constantFrom('*', ...WORDS);
export const eventRules = fc.array(fc.record({ domain: field, name: field }), { maxLength: 4 });
export const queryRules = fc.array(fc.record({ rid: field, name: field }), { maxLength: 4 });

export const policies: fc.Arbitrary<Ceiling> = fc.record({
  eventPolicy: fc.record({ allow: eventRules, deny: eventRules }),
  queryPolicy: fc.record({ allow: queryRules, deny: queryRules }),
});

/** The policy rules read straight off the page, to hold the real code against. */
export function anyMatches(rules: object[], call: Record<string, string>): boolean {
  return rules.some((rule) => Object.entries(rule).every(([key, value]) => value === '*' || value === call[key]));
}

export function permits({ eventPolicy, queryPolicy }: Ceiling, call: Record<string, string>): boolean {
  const { allow, deny } = 'domain' in call ? eventPolicy : queryPolicy;
  return anyMatches(allow, call) && !anyMatches(deny, call);
}
