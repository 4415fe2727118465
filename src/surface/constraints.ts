// What a select demands of attributes, and the annotation types, as tests on JSON values.
import { isJsonMap, type Json } from '../json.ts';
import { DEFAULT_KRL_LIMITS } from '../krl/runtime/limits.ts';
import { Meter } from '../krl/runtime/meter.ts';
import { str } from '../krl/values/kinds.ts';
import { regexTest } from '../krl/values/regex.ts';
import type { Constraint, ValueType } from './types.ts';

export type PatternConstraint = Extract<Constraint, { op: 'pattern' }>;
export type ConstConstraint = Extract<Constraint, { op: 'const' }>;

export const VALUE_TYPES: readonly ValueType[] = ['String', 'Number', 'Boolean', 'Map', 'Array', 'Any'];

/** The parameter and attribute that the HTTP layer fills. No caller supplies it, so no schema shows it. */
export const HEADERS = '_headers';

export function typeOfValue(value: Json): Exclude<ValueType, 'Any'> | 'Null' {
  if (value === null) return 'Null';
  if (isJsonMap(value)) return 'Map';
  if (Array.isArray(value)) return 'Array';
  return typeof value === 'string' ? 'String' : typeof value === 'number' ? 'Number' : 'Boolean';
}

export function hasType(value: Json, type: ValueType): boolean {
  return type === 'Any' || typeOfValue(value) === type;
}

const regexes = new WeakMap<PatternConstraint, RegExp>();

/** Tests a value as the select would. It throws when a pattern runs past the meter's limits. */
export function satisfies(value: Json, constraint: Constraint, meter = new Meter(DEFAULT_KRL_LIMITS)): boolean {
  if (constraint.op === 'const') return value === constraint.value;
  const regex = regexes.get(constraint) ?? new RegExp(constraint.pattern, constraint.flags);
  regexes.set(constraint, regex);
  return regexTest(meter, regex, str(value));
}

/** Completes "must …". */
export function describeConstraint(constraint: Constraint): string {
  if (constraint.op === 'const') return `be ${JSON.stringify(constraint.value)}`;
  const choices = choicesOf(constraint.pattern);
  if (!choices) return `match /${constraint.pattern}/${constraint.flags ?? ''}`;
  return `be ${choices.length > 1 ? 'one of ' : ''}${choices.map((choice) => JSON.stringify(choice)).join(', ')}`;
}

const PLAIN_TEXT = /^(?:[^\\^$.*+?()[\]{}|]|\\[^\w|])+$/;

/** The texts that a pattern such as `^(on|off)$` or `^on$|^off$` lists, or undefined when it matches others too. */
export function choicesOf(pattern: string): string[] | undefined {
  const unwrap = (text: string) => /^\((?:\?:)?(.*)\)$/.exec(text)?.[1];
  const unanchor = (text: string) => /^\^(.*)\$$/.exec(text)?.[1] ?? '';
  const grouped = unwrap(unanchor(pattern))?.split('|');
  const choices = grouped ?? (unwrap(pattern) ?? pattern).split('|').map(unanchor);
  if (!choices.every((choice) => PLAIN_TEXT.test(choice))) return undefined;
  return [...new Set(choices.map((choice) => choice.replace(/\\(.)/g, '$1')))];
}

interface EntryLike {
  domain: string | null;
  name: string | null;
  constraints: Constraint[];
}

/** Equal for two entries exactly when their domain, name and constraints (in any order) are. */
export function entryKey({ domain, name, constraints }: EntryLike): string {
  const parts = constraints.map((each) =>
    JSON.stringify(each.op === 'const' ? [each.attr, each.value] : [each.attr, each.pattern, each.flags ?? '']),
  );
  return JSON.stringify([domain, name, ...parts.sort()]);
}
