/** Size checks, and what work on large values costs. Check before building, so that the memory is never taken. */
import { limitError } from '../runtime/limits.ts';
import type { Meter } from '../runtime/meter.ts';
import type { Value } from '../runtime/types.ts';
import { describe, isMap, num, valueError } from './kinds.ts';
import { Large } from './large/collections.ts';

export function checkValueSize(meter: Meter, characters: number): void {
  const { valueSize } = meter.limits;
  if (characters > valueSize) throw limitError('valueSize', valueSize, 'a value grew too large');
}

export function checkDepth(meter: Meter, depth: number): void {
  const { valueDepth } = meter.limits;
  if (depth > valueDepth) throw limitError('valueDepth', valueDepth, 'a value nests too deeply');
}

export function checkCollectionSize(meter: Meter, elements: number): void {
  const { collectionSize } = meter.limits;
  if (elements > collectionSize) throw limitError('collectionSize', collectionSize, 'an array or map grew too large');
}

/** Listing a Map's keys cannot pause, and takes about this many times as long as reading an Array. */
const ELEMENTS_PER_KEY = 8;

/** For the operators that can make a huge Map in one step. */
export function checkMapSize(meter: Meter, keys: number): void {
  const { collectionSize } = meter.limits;
  if (keys * ELEMENTS_PER_KEY > collectionSize)
    throw limitError('collectionSize', collectionSize, `a map grew too large; a key counts as ${ELEMENTS_PER_KEY}`);
}

/** Pays for reading or copying this much text. */
export function chargeText(meter: Meter, characters: number): void {
  meter.spend(1 + (characters >>> 4));
}

/** Pays for an array of this length that is about to be built by copying. */
export function reserveArray(meter: Meter, elements: number): void {
  checkCollectionSize(meter, elements);
  meter.spend(1 + (elements >>> 3));
}

/** Pays for a string of this length that is about to be built. */
export function reserveText(meter: Meter, characters: number): void {
  checkValueSize(meter, characters);
  chargeText(meter, characters);
}

/** `num`, paying for a long string or a large map. */
export function meteredNum(meter: Meter, value: Value): number | null {
  if (typeof value === 'number') return num(value);
  const number = num(value);
  if (typeof value === 'string') chargeText(meter, value.length);
  else if (isMap(value) && !(value instanceof Large)) meter.spend(number ?? 0);
  return number;
}

/** `num`, or an error that names the operator. */
export function needNumber(meter: Meter, value: Value, operator: string): number {
  const number = meteredNum(meter, value);
  if (number !== null) return number;
  const got = typeof value === 'string' ? 'a String that is not a number' : describe(value);
  throw valueError(`${operator} needs a number, but got ${got}.`);
}
