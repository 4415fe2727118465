/** Operators that call a function for each element. They pause between calls, so other picos get their turn. */
import { setOwn } from '../../json.ts';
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
  isArray,
  isCollection,
  isFunction,
  isNull,
  itemAt,
  itemsOf,
  Large,
  LargeMap,
  paidKey,
  replaceItems,
  str,
  TREE_CHANGE_COST,
  valueError,
} from '../values/index.ts';
import { Tree } from '../values/large/tree.ts';
import { arrayOfPieces, joined, sizedArray } from '../values/large/pieces.ts';
import { needArray, type WaitingOperator, wrapped } from './define.ts';
import { loopsFor, runLoop } from './loops.ts';

/** Each list is an argument, and arguments live on the stack. */
const MAX_LISTS = 10_000;

/** The steps that storing a value under a key costs. */
const KEY_COST = 4;

const ITSELF: PlainCallable = Object.assign((_: Host, value?: Value) => value, {
  kind: 'function',
  params: [],
  waits: false,
} as const);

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

/** What has come of the chunk from `start` up to, but not including, `end`. */
interface Piece {
  start: number;
  end: number;
  results: Value[];
}

/**
 * Calls back for each entry. The results are the callback's, or the elements that it keeps.
 * Without a callback, each value stands for itself.
 */
function* piecesOf(host: Host, entries: Entries, iter: Value, kind: 'call' | 'keep'): Work<Piece[]> {
  const { meter } = host;
  const { collection, length } = entries;
  const callback = isNull(iter) || length === 0 ? ITSELF : needFunction(iter, entries.operator);
  const loop = loopsFor(callback, length)[kind];
  const pieces: Piece[] = [];
  let start = 0;
  for (const { keys, values } of chunksIn(entries)) {
    const stretch = { whole: collection, start, keys, values, results: sizedArray(values.length), kept: 0 };
    for (let i = 0; i < values.length; ) {
      if (callback.waits) {
        const result = yield* callback(host, values[i], keys ? keys[i] : start + i, collection);
        if (kind === 'call') stretch.results[i] = result;
        else if (result) stretch.results[stretch.kept++] = values[i];
        meter.fuel--;
        i++;
      } else i = runLoop(loop, host, callback, stretch, i);
      if (meter.fuel < 0 && meter.refuel()) yield PAUSE;
    }
    const results = kind === 'keep' ? stretch.results.slice(0, stretch.kept) : stretch.results;
    pieces.push({ start, end: (start += values.length), results });
  }
  return pieces;
}

const resultsOf = (pieces: Piece[]): Value[][] => pieces.map(({ results }) => results);

function* resultsByChunk(host: Host, entries: Entries, iter: Value): Work<Value[][]> {
  return resultsOf(yield* piecesOf(host, entries, iter, 'call'));
}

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

/** When most leaves of a large Array lose nothing, it changes only the others, so that those stay shared. */
function* filterArray(host: Host, entries: Entries, array: AnyArray, iter: Value): Work<AnyArray> {
  const { meter } = host;
  const pieces = yield* piecesOf(host, entries, iter, 'keep');
  const changed = pieces.filter(({ start, end, results }) => results.length < end - start);
  if (changed.length * 2 > pieces.length) return arrayOfPieces(resultsOf(pieces));
  let kept = array;
  for (const { start, end, results } of changed.reverse()) {
    kept = replaceItems(meter, kept, start, end, results);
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
    const results = yield* resultsByChunk(host, entries, iter);
    if (collection instanceof LargeMap) return yield* withValues(host, collection, joined(results));
    const keys = entries.whole?.keys;
    return keys ? yield* mapOf(host, keys, joined(results)) : arrayOfPieces(results);
  },

  *filter(host, collection, iter) {
    const entries = entriesOf(host, collection, 'filter');
    if (isArray(collection)) return yield* filterArray(host, entries, collection, iter);
    const verdicts = joined(yield* resultsByChunk(host, entries, iter));
    if (collection instanceof LargeMap) return yield* filterLargeMap(host, collection, verdicts);
    const { keys = [], values } = entries.whole as Chunk;
    const passes = (_: Value, i: number) => verdicts[i];
    return yield* mapOf(host, keys.filter(passes), values.filter(passes));
  },

  *collect(host, collection, iter) {
    const entries = entriesOf(host, collection, 'collect');
    const results = joined(yield* resultsByChunk(host, entries, iter));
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
    const { fold } = loopsFor(callback, array.length);
    const carried = [isSeeded ? initial[0] : itemAt(array, 0)];
    let start = 0;
    for (const { keys, values } of chunksIn(entriesOf(host, array, 'reduce'))) {
      const stretch = { whole: array, start, keys, values, results: carried, kept: 0 };
      for (let i = isSeeded || start > 0 ? 0 : 1; i < values.length; ) {
        if (callback.waits) {
          carried[0] = yield* callback(host, carried[0], values[i], start + i, array);
          meter.fuel--;
          i++;
        } else i = runLoop(fold, host, callback, stretch, i);
        if (meter.fuel < 0 && meter.refuel()) yield PAUSE;
      }
      start += values.length;
    }
    return carried[0];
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
