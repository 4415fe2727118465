/** The infix and prefix operators. All take the host first, to pay for large operands. */
import type { Host, Value, Work } from '../runtime/types.ts';
import { chargeText, checkValueSize, meteredNum, needNumber } from './bounds.ts';
import { equal } from './equality.ts';
import { type AnyArray, isArray, isMap, isPlainArray, str } from './kinds.ts';
import { hasKey, hasPath, paidKey } from './paths.ts';
import { firstMatch, toRegExp } from './regex.ts';

/** Joining copies nothing, but the first use of the result does, and that use may be one that pays nothing. */
const CHEAP_TEXT_LENGTH = 16_384;

/** `+`: a sum of two Numbers, and otherwise text. */
export function add(host: Host, a: Value, b: Value): Value {
  if (typeof a === 'number' && typeof b === 'number' && !Number.isNaN(a) && !Number.isNaN(b)) return a + b;
  return concat(host, a, b);
}

/** `str(a) + str(b)` within `limits.valueSize`; a chevron joins its parts with this. */
export function concat(host: Host, a: Value, b: Value): string {
  const left = str(a);
  const right = str(b);
  const length = left.length + right.length;
  if (length > CHEAP_TEXT_LENGTH) host.meter.spend(Math.floor(length / CHEAP_TEXT_LENGTH));
  checkValueSize(host.meter, length);
  return left + right;
}

export function subtract(host: Host, a: Value, b: Value): number {
  return needNumber(host.meter, a, '`-`') - needNumber(host.meter, b, '`-`');
}

export function multiply(host: Host, a: Value, b: Value): number {
  return needNumber(host.meter, a, '`*`') * needNumber(host.meter, b, '`*`');
}

export function divide(host: Host, a: Value, b: Value): number {
  const dividend = needNumber(host.meter, a, '`/`');
  const divisor = needNumber(host.meter, b, '`/`');
  return divisor === 0 ? 0 : dividend / divisor;
}

export function modulo(host: Host, a: Value, b: Value): number {
  const dividend = needNumber(host.meter, a, '`%`');
  const divisor = needNumber(host.meter, b, '`%`');
  return divisor === 0 ? 0 : dividend % divisor;
}

export function negate(host: Host, a: Value): number {
  return -needNumber(host.meter, a, '`-`');
}

/** `<=>`, giving -1, 0 or 1. `a < b` is `compare(host, a, b) < 0`, and so on. */
export function compare(host: Host, a: Value, b: Value): number {
  const left = meteredNum(host.meter, a);
  const right = left === null ? null : meteredNum(host.meter, b);
  if (left === null || right === null) return compareText(host, a, b);
  return left < right ? -1 : left > right ? 1 : 0;
}

/** `cmp`. */
export function compareText(host: Host, a: Value, b: Value): number {
  const left = str(a);
  const right = str(b);
  chargeText(host.meter, left.length + right.length);
  return left < right ? -1 : left > right ? 1 : 0;
}

/** `><`. */
export function contains(host: Host, a: Value, b: Value): boolean {
  if (isArray(a)) return indexOf(host, a, b) >= 0;
  if (!isMap(a)) return false;
  if (isArray(b)) return hasPath(a, paidKey(host.meter, b) as AnyArray);
  const key = str(b);
  chargeText(host.meter, key.length);
  return hasKey(a, key) || (key.includes('.') && hasPath(a, key.split('.', host.meter.limits.valueDepth + 1)));
}

/** The position of the first element equal to `wanted`, or -1. */
export function indexOf(host: Host, array: AnyArray, wanted: Value): number {
  if (!isPlainArray(array)) {
    let start = 0;
    for (const { values } of array.chunks()) {
      const index = indexOf(host, values, wanted);
      if (index >= 0) return start + index;
      start += values.length;
    }
    return -1;
  }
  const isSimple = (typeof wanted === 'string' && wanted.length <= 256) || Number.isFinite(wanted);
  const index = isSimple ? array.indexOf(wanted) : array.findIndex((item) => equal(host, wanted, item));
  host.meter.spend(1 + ((index < 0 ? array.length : index) >>> 2));
  return index;
}

export function* like(host: Host, a: Value, b: Value): Work<boolean> {
  return (yield* firstMatch(host.meter, toRegExp(host.meter, b), str(a))) !== null;
}
