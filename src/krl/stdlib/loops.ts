/**
 * The inner loops of the operators that call a function for each element, which run faster outside a generator.
 * They run until the fuel is gone, and give the index in `values` to go on from.
 */
import type { Host, PlainCallable, Value } from '../runtime/types.ts';

/** Some neighbouring entries of `whole`, the first of which is at `start`. */
interface Stretch {
  whole: Value;
  start: number;
  keys: readonly string[] | undefined;
  values: readonly Value[];
}

type Loop = (host: Host, callback: PlainCallable, stretch: Stretch, from: number, results: Value[]) => number;

/** Puts each result in `results`. */
export const callEach: Loop = (host, callback, { whole, start, keys, values }, from, results) => {
  const { meter } = host;
  let i = from;
  do {
    results[i] = callback(host, values[i], keys === undefined ? start + i : keys[i], whole);
    i++;
  } while (--meter.fuel >= 0 && i < values.length);
  return i;
};

/** Carries one result along, from `results[0]` and back into it. */
export const foldEach: Loop = (host, callback, { whole, start, values }, from, results) => {
  const { meter } = host;
  let result = results[0];
  let i = from;
  do {
    result = callback(host, result, values[i], start + i, whole);
    i++;
  } while (--meter.fuel >= 0 && i < values.length);
  results[0] = result;
  return i;
};
