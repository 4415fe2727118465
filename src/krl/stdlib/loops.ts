/**
 * The inner loops of the operators that call a function for each element, which run faster outside a generator.
 * They run until the fuel is gone, and give the index in `values` to go on from.
 */
import { runInThisContext } from 'node:vm';
import type { Callable, Host, PlainCallable, Value } from '../runtime/types.ts';

/** Some neighbouring entries of `whole`, the first of which is at `start`. */
interface Stretch {
  whole: Value;
  start: number;
  keys: readonly string[] | undefined;
  values: readonly Value[];
}

type Loop = (host: Host, callback: PlainCallable, stretch: Stretch, from: number, results: Value[]) => number;

interface Loops {
  /** Puts each result in `results`. */
  callEach: Loop;
  /** Carries one result along, from `results[0]` and back into it. */
  foldEach: Loop;
}

/** Its text is compiled again, so it may use no name from outside itself. */
const makeLoops = (): Loops => ({
  callEach(host, callback, { whole, start, keys, values }, from, results) {
    const { meter } = host;
    let i = from;
    do {
      results[i] = callback(host, values[i], keys === undefined ? start + i : keys[i], whole);
      i++;
    } while (--meter.fuel >= 0 && i < values.length);
    return i;
  },
  foldEach(host, callback, { whole, start, values }, from, results) {
    const { meter } = host;
    let result = results[0];
    let i = from;
    do {
      result = callback(host, result, values[i], start + i, whole);
      i++;
    } while (--meter.fuel >= 0 && i < values.length);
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
  if (!loops) copies.set(params, (loops = runInThisContext(`(${makeLoops})()//${++copied}`) as Loops));
  return loops;
}
