/** KRL's types and the conversions between them. */
import { PicoError } from '../../errors.ts';
import type { Callable, KrlMap, Value } from '../runtime/types.ts';
import { Large, LargeArray, type LargeMap } from './large/collections.ts';

/** Read these through `collections.ts` and `paths.ts`, which know both forms. */
export type AnyArray = readonly Value[] | LargeArray;
export type AnyMap = KrlMap | LargeMap;
export type Collection = AnyArray | AnyMap;

export type TypeName =
  | 'Null'
  | 'Boolean'
  | 'Number'
  | 'String'
  | 'Hex'
  | 'RegExp'
  | 'Array'
  | 'Map'
  | 'Function'
  | 'Action'
  | 'ActionFunction';

const CALLABLE_TYPES = { function: 'Function', action: 'Action', both: 'ActionFunction' } as const;

/** NaN is Null too. */
export function isNull(value: Value): boolean {
  return value === null || value === undefined || Number.isNaN(value);
}

export const isPlainArray = Array.isArray as (value: Value) => value is readonly Value[];

export function isArray(value: Value): value is AnyArray {
  return Array.isArray(value) || value instanceof LargeArray;
}

export function isCollection(value: Value): value is Collection {
  return typeof value === 'object' && value !== null && !(value instanceof RegExp);
}

export function isMap(value: Value): value is AnyMap {
  return isCollection(value) && !isArray(value);
}

export function isCallable(value: Value): value is Callable {
  return typeof value === 'function';
}

/** A callable that may be used in an expression. */
export function isFunction(value: Value): value is Callable {
  return typeof value === 'function' && value.kind !== 'action';
}

export function typeOf(value: Value): TypeName {
  if (isNull(value)) return 'Null';
  if (typeof value === 'string') return /^0x[0-9a-f]+$/i.test(value) ? 'Hex' : 'String';
  if (typeof value === 'number') return 'Number';
  if (typeof value === 'boolean') return 'Boolean';
  if (typeof value === 'function') return CALLABLE_TYPES[value.kind];
  if (value instanceof RegExp) return 'RegExp';
  return isArray(value) ? 'Array' : 'Map';
}

/** The same as JavaScript's truthiness. */
export function truthy(value: Value): boolean {
  return Boolean(value);
}

export function str(value: Value): string {
  if (typeof value === 'string') return value;
  if (isNull(value)) return 'null';
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  if (value instanceof RegExp) return `re#${value.source}#${value.flags}`;
  return `[${typeOf(value)}]`;
}

/** The number a value stands for, or null if there is none. */
export function num(value: Value): number | null {
  if (isNull(value)) return 0;
  if (typeof value === 'number') return value;
  if (typeof value === 'string' || typeof value === 'boolean') {
    const number = Number(value);
    return Number.isFinite(number) ? number : null;
  }
  return isCollection(value) ? sizeOf(value) : null;
}

export function sizeOf(collection: Collection): number {
  return isPlainArray(collection) || collection instanceof Large ? collection.length : Object.keys(collection).length;
}

/** A value as an error message names it. Text is not quoted, since the message may reach a caller who should not see it. */
export function describe(value: Value): string {
  const type = typeof value === 'string' ? 'String' : typeOf(value);
  if (type === 'Null') return 'null';
  return `${type.startsWith('A') ? 'an' : 'a'} ${type}`;
}

/** A value of the wrong type or form reached an operator. The runtime adds where. */
export function valueError(message: string): PicoError {
  return new PicoError('failed', 'bad_value', message);
}
