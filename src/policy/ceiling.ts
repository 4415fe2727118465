// Policies as sets of calls: containment and intersection, both exact.
import { allowsSurface, type Call, describeCall, PERMIT_ALL } from './channel.ts';
import type { Ceiling, EventPolicy, McpPolicy, QueryPolicy } from './policy.generated.ts';

/** A rule or a call without its field names: domain or rid, then name. */
type Pair = readonly [scope: string, name: string];
type Lists = { allow: Pair[]; deny: Pair[] };

/** One thing that the inner policies permit and the ceiling does not. */
export interface Excess {
  /** Absent when the excess is in `mcpPolicy`. */
  example?: Call;
  /** A whole refusal, opening with the words that pico-engine's clients look for. */
  sentence: string;
}

const keyOf = ([scope, name]: Pair) => `${scope.length}:${scope}${name}`;
const mapLists = <From, To>({ allow, deny }: { allow: From[]; deny: From[] }, convert: (rule: From) => To) => ({
  allow: allow.map(convert),
  deny: deny.map(convert),
});
const eventLists = (policy: EventPolicy): Lists => mapLists(policy, (rule) => [rule.domain, rule.name] as const);
const queryLists = (policy: QueryPolicy): Lists => mapLists(policy, (rule) => [rule.rid, rule.name] as const);

/** Tests in constant time whether some rule of a list matches all that a pair does. */
function matcher(rules: Pair[]): (pair: Pair) => boolean {
  const keys = new Set(rules.map(keyOf));
  const has = (...pair: Pair) => keys.has(keyOf(pair));
  return ([scope, name]) => has(scope, name) || has(scope, '*') || has('*', name) || has('*', '*');
}

/** Groups one field's literals, plus a value no rule names, by which lists hold them beside a `*`. */
function valueClasses(lists: Pair[][], field: 0 | 1, unnamed: string): string[][] {
  const marks = new Map<string, number>();
  lists.forEach((rules, list) => {
    for (const rule of rules) {
      const value = rule[field];
      if (value !== '*') marks.set(value, (marks.get(value) ?? 0) | (rule[1 - field] === '*' ? 1 << list : 0));
    }
  });
  let fresh = unnamed;
  while (marks.has(fresh)) fresh += '_';
  const classes = new Map<number, string[]>([[0, [fresh]]]);
  for (const [value, mark] of marks)
    if (mark !== 0) (classes.get(mark) ?? classes.set(mark, []).get(mark))?.push(value);
  return [...classes.values()];
}

function firstUnlisted(scopes: string[], names: string[], listed: Set<string>): Pair[] {
  for (const scope of scopes) for (const name of names) if (!listed.has(keyOf([scope, name]))) return [[scope, name]];
  return [];
}

// A call that no rule spells out in full is decided by the classes of its two fields alone. So the spelled-out calls
// and one call for each pair of classes (at most 16 by 16) stand for all calls, and the work is linear in the rules.
function findExcess(inner: Lists, outer: Lists, unnamedScope: string): Pair | undefined {
  const lists = [inner.allow, inner.deny, outer.allow, outer.deny];
  const spelled = lists.flat().filter((rule) => !rule.includes('*'));
  const listed = new Set(spelled.map(keyOf));
  const nameClasses = valueClasses(lists, 1, 'any_name');
  const typical = valueClasses(lists, 0, unnamedScope).flatMap((scopes) =>
    nameClasses.flatMap((names) => firstUnlisted(scopes, names, listed)),
  );
  const permitter = ({ allow, deny }: Lists) => {
    const [allows, denies] = [matcher(allow), matcher(deny)];
    return (pair: Pair) => allows(pair) && !denies(pair);
  };
  const [innerPermits, outerPermits] = [permitter(inner), permitter(outer)];
  return [...spelled, ...typical].find((pair) => innerPermits(pair) && !outerPermits(pair));
}

const SURFACES = ['channel', 'mesh'] as const;

/**
 * Finds something that `inner` (a channel's policies, or a child's ceiling) permits and `outer` does not.
 * An `inner` without an `mcpPolicy` fits, on the understanding that it is stored with the ceiling's.
 */
export function exceedsCeiling(
  inner: Ceiling,
  outer: Ceiling,
  of: 'channel' | 'child' = 'channel',
): Excess | undefined {
  const opening = (policy: string) =>
    of === 'child'
      ? 'Policy ceiling exceeds parent pico policy ceiling'
      : `Channel ${policy} policy exceeds pico policy ceiling`;
  const excess = (example: Call): Excess => ({
    example,
    sentence: `${opening(example.kind)}: it would permit the ${describeCall(example)}, which the ceiling does not. Allow less, or deny that too.`,
  });
  const event = findExcess(eventLists(inner.eventPolicy), eventLists(outer.eventPolicy), 'any_domain');
  if (event) return excess({ kind: 'event', domain: event[0], name: event[1] });
  const query = findExcess(queryLists(inner.queryPolicy), queryLists(outer.queryPolicy), 'any_ruleset');
  if (query) return excess({ kind: 'query', rid: query[0], name: query[1] });
  const [wanted, limit] = [inner.mcpPolicy, outer.mcpPolicy];
  const surface =
    wanted && limit && SURFACES.find((each) => allowsSurface(wanted, each) && !allowsSurface(limit, each));
  if (!surface) return undefined;
  return {
    sentence: `${opening('MCP')}: its mcpPolicy would allow the surface "${surface}", which the ceiling does not. Allow less.`,
  };
}

/** True when a pico under `ceiling` lacks some right that a pico under `other` has. Null is no ceiling. */
export function isNarrower(ceiling: Ceiling | null, other: Ceiling | null): boolean {
  if (ceiling === null) return false;
  const mcpPolicy = other?.mcpPolicy ?? { allow: [{ surface: '*' }], deny: [] };
  return exceedsCeiling({ ...(other ?? PERMIT_ALL), mcpPolicy }, ceiling) !== undefined;
}

/** The rule that matches what both rules match, if anything does. */
function meet(a: Pair, b: Pair): Pair[] {
  const narrower = (x: string, y: string) => (x === '*' ? y : y === '*' || x === y ? x : undefined);
  const [scope, name] = [narrower(a[0], b[0]), narrower(a[1], b[1])];
  return scope === undefined || name === undefined ? [] : [[scope, name]];
}

const distinct = (rules: Pair[]) => [...new Map(rules.map((rule) => [keyOf(rule), rule])).values()];

function intersect(a: Lists, b: Lists): Lists {
  const deny = distinct([...a.deny, ...b.deny]);
  const denied = matcher(deny);
  const allow = distinct(a.allow.flatMap((x) => b.allow.flatMap((y) => meet(x, y))));
  return { allow: allow.filter((rule) => !denied(rule)), deny };
}

function intersectMcp(a: McpPolicy | undefined, b: McpPolicy | undefined): McpPolicy | undefined {
  if (!a || !b) return a ?? b;
  const shared = SURFACES.filter((surface) => allowsSurface(a, surface) && allowsSurface(b, surface));
  return { allow: shared.map((surface) => ({ surface })), deny: [] };
}

/** The policies that permit exactly what both arguments permit. */
export function trimToCeiling(policies: Ceiling, ceiling: Ceiling): Ceiling {
  const events = intersect(eventLists(policies.eventPolicy), eventLists(ceiling.eventPolicy));
  const queries = intersect(queryLists(policies.queryPolicy), queryLists(ceiling.queryPolicy));
  const mcpPolicy = intersectMcp(policies.mcpPolicy, ceiling.mcpPolicy);
  return {
    eventPolicy: mapLists(events, ([domain, name]) => ({ domain, name })),
    queryPolicy: mapLists(queries, ([rid, name]) => ({ rid, name })),
    ...(mcpPolicy && { mcpPolicy }),
  };
}
