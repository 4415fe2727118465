/** What generated code calls, beside the operators of `values/`. */
import type { JsonMap } from '../../json.ts';
import { nearest } from '../../nearest.ts';
import {
  type AnyArray,
  chargeText,
  describe,
  entryOf,
  isArray,
  isCallable,
  isMap,
  isNull,
  itemAt,
  LargeMap,
  num,
  str,
  toJson,
  valueError,
} from '../values/index.ts';
import { unsetIn } from './attributes.ts';
import { runError } from './faults.ts';
import type { Callable, Host, KrlEvent, Scope, Value } from './types.ts';

/** What `use module` gives its user. */
export interface LoadedModule {
  rid: string;
  provided: ReadonlyMap<string, Value>;
}

export interface CallableParts {
  (host: Host, ...args: Value[]): unknown;
  kind?: Callable['kind'];
  params?: readonly string[];
  waits?: boolean;
}

export function callable(
  code: CallableParts,
  kind: Callable['kind'],
  params: readonly string[],
  waits: boolean,
): Callable {
  code.kind = kind;
  code.params = params;
  code.waits = waits;
  return code as Callable;
}

/** `label` is the callee as written. */
export function asFunction(value: Value, label: string): Callable {
  if (isCallable(value) && value.kind !== 'action') return value;
  let advice = '';
  if (isCallable(value)) advice = " Run it in a rule's action block or in a defaction.";
  else if (isMap(value)) advice = ' To read a key, use braces in place of the parentheses.';
  throw runError('not_a_function', `${label} is ${describe(value)}, not a function.${advice}`);
}

export function asAction(value: Value, label: string): Callable {
  if (isCallable(value) && value.kind !== 'function') return value;
  const advice = isCallable(value) ? ' Call it in `pre` or in another expression.' : '';
  throw runError('not_an_action', `${label} is ${describe(value)}, not an action.${advice}`);
}

/** Puts named arguments in their parameters' places, over any positional ones. Unknown names are dropped. */
export function arrange<T>(
  params: readonly string[],
  positional: T[],
  names: readonly string[],
  named: readonly T[],
): (T | undefined)[] {
  const args: (T | undefined)[] = positional;
  names.forEach((name, index) => {
    const position = params.indexOf(name);
    while (args.length < position) args.push(undefined);
    if (position >= 0) args[position] = named[index];
  });
  return args;
}

/** `module:name` of the host's: a property's value, or a function or action as a value. */
export function memberValue(host: Host, scope: Scope, module: string, name: string): Value {
  const member = host.member(module, name);
  if (member.kind === 'property') return host.invoke(member, scope, []) as Value;
  return callable(memberCall(scope, module, name), member.kind, member.params, member.waits);
}

function memberCall(scope: Scope, module: string, name: string): CallableParts {
  return (host, ...args) => host.invoke(host.member(module, name), scope, args);
}

/** `alias:name`. Until its `use module` has run, the alias hides nothing. */
export function provided(
  host: Host,
  scope: Scope,
  module: LoadedModule | undefined,
  alias: string,
  name: string,
): Value {
  if (!module) return memberValue(host, scope, alias, name);
  const value = module.provided.get(name);
  if (value !== undefined || module.provided.has(name)) return value;
  const similar = nearest(name, module.provided.keys());
  const offer = similar
    ? `Did you mean \`${similar}\`?`
    : 'A module offers only the names after `provides` in its meta block.';
  throw runError('not_provided', `Module ${module.rid} does not provide \`${name}\`. ${offer}`);
}

export function notYetSet(name: string): never {
  throw runError(
    'used_before_set',
    `\`${name}\` was used before it had its value. Declare it before the call that needs it.`,
  );
}

/** The deprecated `value.name`. Old rulesets write `list.length` for the size. */
export function field(value: Value, name: string): Value {
  if (isNull(value)) throw valueError(`Cannot read \`.${name}\` of null. Use {"${name}"}, which gives null.`);
  if (name === 'length' && (typeof value === 'string' || isArray(value))) return value.length;
  return entryOf(value, name);
}

/** `value{"key"}` once a plain property read has found nothing. */
export function largeEntry(value: Value, key: string): Value {
  return value instanceof LargeMap ? (value.get(key) ?? null) : null;
}

/** What `foreach` goes through. Without `keys`, the key is the position. */
export interface LoopItems {
  values: AnyArray | string;
  keys: AnyArray | undefined;
}

export function loopItems(host: Host, value: Value): LoopItems {
  if (isArray(value) || typeof value === 'string') return { values: value, keys: undefined };
  if (!isMap(value)) return { values: [], keys: undefined };
  if (value instanceof LargeMap) return { values: value.values(), keys: value.keys() };
  const keys = Object.keys(value);
  host.meter.spend(keys.length);
  return { values: keys.map((key) => value[key]), keys };
}

export function loopValue({ values }: LoopItems, index: number): Value {
  return typeof values === 'string' ? values[index] : itemAt(values, index);
}

export function loopKey({ values, keys }: LoopItems, index: number): Value {
  if (keys) return itemAt(keys, index);
  return typeof values === 'string' ? String(index) : index;
}

/** The event of a `raise` or `schedule`. With no `domain`, `name` holds both halves. */
export function eventOf(host: Host, domain: string | null, name: Value, attributes: Value): KrlEvent {
  if (!isNull(attributes) && !isMap(attributes))
    throw valueError(`An event's attributes must be a Map, but got ${describe(attributes)}.`);
  const attrs = isNull(attributes) ? {} : (toJson(host.meter, attributes) as JsonMap);
  if (typeof name === 'string') chargeText(host.meter, name.length);
  if (domain === null) {
    const text = str(name).replace(/\s+/g, '');
    const colon = text.indexOf(':');
    if (colon < 1 || colon === text.length - 1)
      throw valueError('An event given as one String must look like "domain:name".');
    return { domain: text.slice(0, colon), name: text.slice(colon + 1), attrs, ...unsetIn(attributes) };
  }
  if (typeof name !== 'string') throw valueError(`An event's name must be a String, but got ${describe(name)}.`);
  if (name.trim() === '') throw valueError("An event's name must not be blank.");
  return { domain, name: name.trim(), attrs, ...unsetIn(attributes) };
}

export function targetRid(value: Value): string | undefined {
  if (isNull(value)) return undefined;
  if (typeof value === 'string') return value;
  throw valueError(`\`for\` needs a ruleset id as a String, but got ${describe(value)}.`);
}

export function attributePattern(value: Value): RegExp {
  if (value instanceof RegExp) return value;
  throw valueError(`An attribute's pattern must be a RegExp, but got ${describe(value)}.`);
}

export function duration(amount: Value, unitMs: number): number {
  const number = isNull(amount) ? null : num(amount);
  if (number === null) throw valueError(`\`within\` needs a number, but got ${describe(amount)}.`);
  return number * unitMs;
}
