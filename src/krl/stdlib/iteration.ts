/** Operators that call a function for each element. They pause between calls, so other picos get their turn. */
import {
  type Callable,
  type Host,
  type KrlMap,
  PAUSE,
  type PlainCallable,
  type Value,
  type Work,
} from '../runtime/types.ts';
import {
  type AnyArray,
  checkMapSize,
  type Chunk,
  chunksOf,
  type Collection,
  describe,
  type Entry,
  isCollection,
  isFunction,
  isNull,
  isPlainArray,
  itemAt,
  itemsOf,
  Large,
  LargeArray,
  LargeMap,
  loadItems,
  paidKey,
  replaceItems,
  setOwn,
  str,
  TREE_CHANGE_COST,
  valueError,
} from '../values/index.ts';
import { Tree } from '../values/large/tree.ts';
import { needArray, sizedArray, type WaitingOperator, wrapped } from './define.ts';

/** Each list is an argument, and arguments live on the stack. */
const MAX_LISTS = 10_000;

/** The steps that storing a value under a key costs. */
const KEY_COST = 4;

/** A collection laid out for a loop. */
interface Entries {
  operator: string;
  collection: Collection;
  length: number;
  /** A plain collection's one chunk. A large one is read as the loop goes. */
  whole: Chunk | undefined;
}

function entriesOf(host: Host, collection: Value, operator: string): Entries {
  if (!isCollection(collection))
    throw valueError(`${operator}() works on an Array or a Map, but got ${describe(collection)}.`);
  if (collection instanceof Large) return { operator, collection, length: collection.length, whole: undefined };
  const [whole] = chunksOf(host.meter, collection) as [Chunk];
  return { operator, collection, length: whole.values.length, whole };
}

function chunksIn({ collection, whole }: Entries): Iterable<Chunk> {
  return whole ? [whole] : (collection as Large).chunks();
}

function needFunction(value: Value, operator: string): Callable {
  if (isFunction(value)) return value;
  throw valueError(`${operator}() needs a function to call, but got ${describe(value)}.`);
}

/** The callback's result for each entry. Without a callback, each value stands for itself. */
function* resultsOf(host: Host, entries: Entries, iter: Value): Work<readonly Value[]> {
  const { meter } = host;
  const { collection, length, whole } = entries;
  if (isNull(iter) || length === 0) {
    meter.spend(length);
    return whole?.values ?? (yield* loadItems(meter, valuesOf(collection as LargeArray | LargeMap)));
  }
  const callback = needFunction(iter, entries.operator);
  const results = sizedArray(length);
  let start = 0;
  for (const chunk of chunksIn(entries)) {
    const { keys, values } = chunk;
    for (let i = 0; i < values.length; ) {
      if (callback.waits) {
        results[start + i] = yield* callback(host, values[i], keys ? keys[i] : start + i, collection);
        meter.fuel--;
        i++;
      } else i = callWhileFuelled(host, callback, collection, chunk, start, i, results);
      if (meter.fuel < 0 && meter.refuel()) yield PAUSE;
    }
    start += values.length;
  }
  return results;
}

/** The inner loop, which runs faster outside a generator. Gives the index in the chunk to go on from. */
function callWhileFuelled(
  host: Host,
  callback: PlainCallable,
  collection: Collection,
  { keys, values }: Chunk,
  start: number,
  from: number,
  results: Value[],
): number {
  const { meter } = host;
  let i = from;
  do {
    results[start + i] = callback(host, values[i], keys === undefined ? start + i : keys[i], collection);
    i++;
  } while (--meter.fuel >= 0 && i < values.length);
  return i;
}

/** `filter` for the commonest case, with no list of verdicts. */
function* filterPlain(host: Host, array: readonly Value[], callback: PlainCallable): Work<Value[]> {
  const { meter } = host;
  const kept: Value[] = [];
  const siftFrom = (from: number): number => {
    let i = from;
    do {
      if (callback(host, array[i], i, array)) kept.push(array[i]);
      i++;
    } while (--meter.fuel >= 0 && i < array.length);
    return i;
  };
  for (let i = 0; i < array.length; ) {
    i = siftFrom(i);
    if (meter.fuel < 0 && meter.refuel()) yield PAUSE;
  }
  return kept;
}

const valuesOf = (large: LargeArray | LargeMap): LargeArray => (large instanceof LargeMap ? large.values() : large);

/** An operator that gives `answer` at the first result whose truthiness is `wanted`, and otherwise the opposite. */
function search(operator: string, wanted: boolean, answer: boolean): WaitingOperator {
  return function* (host, collection, iter) {
    const { meter } = host;
    const entries = entriesOf(host, collection, operator);
    if (entries.length === 0) return !answer;
    const callback = needFunction(iter, operator);
    let at = 0;
    for (const { keys, values } of chunksIn(entries)) {
      for (let i = 0; i < values.length; i++, at++) {
        const key = keys === undefined ? at : keys[i];
        const result = callback.waits
          ? yield* callback(host, values[i], key, collection)
          : callback(host, values[i], key, collection);
        if (Boolean(result) === wanted) return answer;
        if (--meter.fuel < 0 && meter.refuel()) yield PAUSE;
      }
    }
    return !answer;
  };
}

function* mapOf({ meter }: Host, keys: readonly string[], values: readonly Value[]): Work<KrlMap> {
  const map: Record<string, Value> = {};
  for (let i = 0; i < keys.length; i++) {
    setOwn(map, keys[i] as string, values[i]);
    if ((meter.fuel -= KEY_COST) < 0 && meter.refuel()) yield PAUSE;
  }
  return map;
}

/** The same keys with other values. The index is shared. */
function* withValues({ meter }: Host, map: LargeMap, values: readonly Value[]): Work<LargeMap> {
  const entries: Entry[] = [];
  for (const chunk of map.entries.chunks()) {
    for (const [place, key] of chunk) entries.push([place, key, values[entries.length]]);
    if ((meter.fuel -= chunk.length) < 0 && meter.refuel()) yield PAUSE;
  }
  return new LargeMap(Tree.of(entries, true), map.index);
}

function chosen<T>(items: readonly T[], verdicts: readonly Value[]): T[] {
  const kept = sizedArray<T>(items.length);
  let count = 0;
  for (let i = 0; i < items.length; i++) if (verdicts[i]) kept[count++] = items[i] as T;
  kept.length = count;
  return kept;
}

/** Takes out what fails when that is little, so that the rest stays shared. Otherwise it gathers what passes. */
function* filterLargeArray({ meter }: Host, array: LargeArray, verdicts: readonly Value[]): Work<AnyArray> {
  const gaps: [from: number, to: number][] = [];
  const isFew = () => gaps.length <= 1 + array.length / TREE_CHANGE_COST;
  for (let i = 0; i < verdicts.length && isFew(); i++) {
    const from = i;
    while (i < verdicts.length && !verdicts[i]) i++;
    if (i > from) gaps.push([from, i]);
  }
  if (!isFew()) return chosen(yield* loadItems(meter, array), verdicts);
  let kept: AnyArray = array;
  for (const [from, to] of gaps.reverse()) {
    kept = replaceItems(meter, kept, from, to, []);
    if (meter.fuel < 0 && meter.refuel()) yield PAUSE;
  }
  return kept;
}

function* filterLargeMap({ meter }: Host, map: LargeMap, verdicts: readonly Value[]): Work<LargeMap> {
  const mostPass = verdicts.reduce<number>((sum, verdict) => sum + (verdict ? 1 : -1), 0) > 0;
  const [keys, values] = [map.keys(), map.values()];
  let kept = mostPass ? map : LargeMap.of([], []);
  for (let i = 0; i < verdicts.length; i++) {
    if (Boolean(verdicts[i]) === mostPass) continue;
    const key = keys.at(i) as string;
    kept = mostPass ? kept.without(key) : kept.with(key, values.at(i));
    if ((meter.fuel -= TREE_CHANGE_COST) < 0 && meter.refuel()) yield PAUSE;
  }
  return kept;
}

export const iterationOperators = {
  all: search('all', false, false),
  notall: search('notall', false, true),
  any: search('any', true, true),
  none: search('none', true, false),

  *map(host, collection, iter) {
    const entries = entriesOf(host, collection, 'map');
    const results = yield* resultsOf(host, entries, iter);
    if (collection instanceof LargeMap) return yield* withValues(host, collection, results);
    const keys = entries.whole?.keys;
    return keys ? yield* mapOf(host, keys, results) : results;
  },

  *filter(host, collection, iter) {
    if (isPlainArray(collection) && isFunction(iter) && !iter.waits) return yield* filterPlain(host, collection, iter);
    const entries = entriesOf(host, collection, 'filter');
    const verdicts = yield* resultsOf(host, entries, iter);
    if (collection instanceof LargeArray) return yield* filterLargeArray(host, collection, verdicts);
    if (collection instanceof LargeMap) return yield* filterLargeMap(host, collection, verdicts);
    const { keys, values } = entries.whole as Chunk;
    return keys ? yield* mapOf(host, chosen(keys, verdicts), chosen(values, verdicts)) : chosen(values, verdicts);
  },

  *collect(host, collection, iter) {
    const entries = entriesOf(host, collection, 'collect');
    const results = yield* resultsOf(host, entries, iter);
    const groups: Record<string, Value[]> = {};
    let size = 0;
    let at = 0;
    for (const { values } of chunksIn(entries)) {
      for (const value of values) {
        const name = str(results[at++]);
        paidKey(host.meter, name);
        if (Object.hasOwn(groups, name)) groups[name]?.push(value);
        else {
          checkMapSize(host.meter, ++size);
          setOwn(groups, name, [value]);
        }
        if ((host.meter.fuel -= KEY_COST) < 0 && host.meter.refuel()) yield PAUSE;
      }
    }
    return groups;
  },

  *reduce(host, value, iter, ...initial) {
    const { meter } = host;
    const array = needArray(value, 'reduce');
    const isSeeded = initial.length > 0;
    if (array.length === 0) return isSeeded ? initial[0] : 0;
    const callback = needFunction(iter, 'reduce');
    let result = isSeeded ? initial[0] : itemAt(array, 0);
    for (let i = isSeeded ? 0 : 1; i < array.length; i++) {
      const item = itemAt(array, i);
      result = callback.waits ? yield* callback(host, result, item, i, array) : callback(host, result, item, i, array);
      if (--meter.fuel < 0 && meter.refuel()) yield PAUSE;
    }
    return result;
  },

  *pairwise(host, value, iter) {
    const { meter } = host;
    const given = needArray(value, 'pairwise');
    if (given.length < 2) throw valueError('pairwise() needs an Array of two or more Arrays.');
    if (given.length > MAX_LISTS) throw valueError(`pairwise() takes at most ${MAX_LISTS} Arrays.`);
    const lists = itemsOf(given).map(wrapped);
    const callback = needFunction(iter, 'pairwise');
    const results = sizedArray(Math.max(...lists.map((list) => list.length)));
    for (let i = 0; i < results.length; i++) {
      const args = lists.map((list) => itemAt(list, i));
      results[i] = callback.waits ? yield* callback(host, ...args) : callback(host, ...args);
      if ((meter.fuel -= args.length) < 0 && meter.refuel()) yield PAUSE;
    }
    return results;
  },
} satisfies Record<string, WaitingOperator>;
