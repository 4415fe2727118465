/** What the operator files share. */
import type { Host, Value, Work } from '../runtime/types.ts';
import { type AnyArray, chargeText, describe, isArray, str, valueError } from '../values/index.ts';

/** An operator learns that an argument was omitted from how many it was given. */
export type Operator = (host: Host, ...args: Value[]) => Value;

export type WaitingOperator = (host: Host, ...args: Value[]) => Work<Value>;

export function needArray(value: Value, operator: string): AnyArray {
  if (isArray(value)) return value;
  throw valueError(`${operator}() works on an Array, but got ${describe(value)}.`);
}

/** An Array as it is; anything else as an Array of one. */
export function wrapped(value: Value): AnyArray {
  return isArray(value) ? value : [value];
}

/** `str`, paying for one pass over the result. */
export function textOf(host: Host, value: Value): string {
  const text = str(value);
  chargeText(host.meter, text.length);
  return text;
}

/**
 * `str`, for an operator that reads only a part. It pays little, so that walking a long text piece by piece stays
 * linear, yet enough that joining up many freshly concatenated texts is noticed.
 */
export function flatText(host: Host, value: Value): string {
  const text = str(value);
  host.meter.spend(1 + (text.length >>> 14));
  return text;
}
