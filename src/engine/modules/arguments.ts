/** What the built-in modules share: the shape of an implementation, and checks of their arguments. */
import type { JsonMap } from '../../json.ts';
import type { BUILTIN_SIGNATURES, BuiltinModuleName } from '../../krl/builtin-signatures.ts';
import { unsetIn } from '../../krl/runtime/attributes.ts';
import { PAUSE, type Scope, type Value, type Work } from '../../krl/runtime/types.ts';
import { describe, isMap, isNull, valueError } from '../../krl/values/index.ts';
import type { EventCall } from '../api.ts';
import type { Turn } from '../run/turn.ts';

type Signatures<Module extends BuiltinModuleName> = (typeof BUILTIN_SIGNATURES)[Module];

/** One function for each member in the signature table; those that wait are generators. No result is KRL's null. */
export type Implementation<Module extends BuiltinModuleName> = {
  [Name in keyof Signatures<Module>]: (
    turn: Turn,
    scope: Scope,
    ...args: Value[]
  ) => Signatures<Module>[Name] extends { waits: true } ? Work<Value> : Value | void;
};

/** `what` names the argument, as in "ctx:query's eci". */
export function text(value: Value, what: string): string {
  if (typeof value === 'string' && value.trim() !== '') return value;
  throw valueError(
    `${what} must be a non-empty String, but it is ${typeof value === 'string' ? 'blank' : describe(value)}.`,
  );
}

/** A Map as JSON; null counts as empty. */
export function jsonMap(turn: Turn, value: Value, what: string): JsonMap {
  if (isNull(value)) return {};
  if (isMap(value)) return turn.keep(value) as JsonMap;
  throw valueError(`${what} must be a Map, but it is ${describe(value)}.`);
}

/** The event that `member`, such as "ctx:event", is asked to send. */
export function eventCall(turn: Turn, member: string, eci: Value, domain: Value, name: Value, attrs: Value): EventCall {
  return {
    eci: text(eci, `${member}'s eci`).trim(),
    domain: text(domain, `${member}'s domain`).trim(),
    name: text(name, `${member}'s name`).trim(),
    attrs: jsonMap(turn, attrs, `${member}'s attrs`),
    ...unsetIn(attrs),
  };
}

/** What reading one stored record costs, in steps. */
const RECORD_COST = 50;

/** A list that may be as long as a pico has children, channels or timers. Other picos get their turns meanwhile. */
export function* listOf<T>({ meter }: Turn, items: Iterable<T>, show: (item: T) => Value): Work<Value> {
  const list: Value[] = [];
  for (const item of items) {
    list.push(show(item));
    if ((meter.fuel -= RECORD_COST) < 0 && meter.refuel()) yield PAUSE;
  }
  return list;
}

/** Typed data that is already JSON, as a KRL value. */
export function asValue(data: object | null | undefined): Value {
  return (data ?? null) as Value;
}
