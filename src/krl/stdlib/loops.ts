/**
 * The inner loops of the operators that call a function for each element, which run faster outside a generator.
 * Each takes the entry at `from`, and then those before `end` while there is fuel. It gives the index to go on from.
 */
import { runInThisContext } from 'node:vm';
import type { Callable, Host, PlainCallable, Value } from '../runtime/types.ts';

/** Some neighbouring entries of `whole`, the first of which is at `start`, and what has come of them so far. */
export interface Stretch {
  readonly whole: Value;
  readonly start: number;
  readonly keys: readonly string[] | undefined;
  readonly values: readonly Value[];
  readonly results: Value[];
  /** How many results there are, when not every entry gives one. */
  kept: number;
}

type Loop = (host: Host, callback: PlainCallable, stretch: Stretch, from: number, end: number) => number;

interface Loops {
  /** The results are the callback's. */
  call: Loop;
  /** The results are the elements that the callback accepts. */
  keep: Loop;
  /** One result is carried along, from `results[0]` and back into it. */
  fold: Loop;
}

/** Its text is compiled again, so it may use no name from outside itself. */
const makeLoops = (): Loops => ({
  call(host, callback, { whole, start, keys, values, results }, from, end) {
    const { meter } = host;
    let i = from;
    do results[i] = callback(host, values[i], keys === undefined ? start + i : keys[i], whole);
    while (++i < end && meter.fuel >= 0);
    return i;
  },
  keep(host, callback, stretch, from, end) {
    const { meter } = host;
    const { whole, start, values, results } = stretch;
    let { kept } = stretch;
    let i = from;
    do {
      const value = values[i];
      if (callback(host, value, start + i, whole)) results[kept++] = value;
    } while (++i < end && meter.fuel >= 0);
    stretch.kept = kept;
    return i;
  },
  fold(host, callback, { whole, start, values, results }, from, end) {
    const { meter } = host;
    let result = results[0];
    let i = from;
    do result = callback(host, result, values[i], start + i, whole);
    while (++i < end && meter.fuel >= 0);
    results[0] = result;
    return i;
  },
});

/** Over fewer entries, a copy of the loops would not pay for its compilation. */
const LONG = 2_000;
const shared = makeLoops();
/** The closures of one function literal, and no others, share their list of parameters. */
const copies = new WeakMap<readonly string[], Loops>();
let copied = 0;

/** V8 puts a callback in line only in a loop that calls no other, so for a long run each gets loops of its own. */
export function loopsFor({ params, waits }: Callable, length: number): Loops {
  if (length < LONG || waits) return shared;
  let loops = copies.get(params);
  // The number keeps V8 from reusing the last copy.
  if (!loops) copies.set(params, (loops = runInThisContext(`(${String(makeLoops)})()//${++copied}`) as Loops));
  return loops;
}

/** Runs the loop until the fuel is gone, at a step for each entry. */
export function runLoop(loop: Loop, host: Host, callback: PlainCallable, stretch: Stretch, from: number): number {
  const { meter } = host;
  const reached = loop(host, callback, stretch, from, Math.min(stretch.values.length, from + meter.fuel + 1));
  meter.fuel -= reached - from;
  return reached;
}
