/** Reading and building Arrays and Maps, whether they are plain or large. */
import { setOwn } from '../../json.ts';
import type { Meter } from '../runtime/meter.ts';
import { type KrlMap, PAUSE, type Value, type Work } from '../runtime/types.ts';
import { checkCollectionSize, checkMapSize, reserveArray } from './bounds.ts';
import { type AnyArray, type AnyMap, type Collection, isArray, isPlainArray } from './kinds.ts';
import { type Chunk, Large, LargeArray, LargeMap } from './large/collections.ts';
import { Tree } from './large/tree.ts';

/** From these lengths on, a change makes a large collection, since copying a plain one would cost more. */
const LARGE_ARRAY = 256;
const LARGE_MAP = 64;
const RUN_LENGTH = 256;
/** In steps: copying one path of a tree. */
export const TREE_CHANGE_COST = 40;

/** The entries in order. A plain collection is one chunk. */
export function chunksOf(meter: Meter | undefined, collection: Collection): Iterable<Chunk> {
  if (collection instanceof Large) return collection.chunks();
  if (isPlainArray(collection)) return [{ keys: undefined, values: collection }];
  const keys = Object.keys(collection);
  meter?.spend(keys.length);
  return [{ keys, values: keys.map((key) => collection[key]) }];
}

/** `chunksOf`, in chunks short enough to work through without a pause. */
export function* runsOf(meter: Meter, collection: Collection): Iterable<Chunk> {
  for (const { keys, values } of chunksOf(meter, collection)) {
    for (let at = 0; at < values.length; at += RUN_LENGTH)
      yield { keys: keys?.slice(at, at + RUN_LENGTH), values: values.slice(at, at + RUN_LENGTH) };
  }
}

/** The element at an index from 0; undefined if there is none. */
export function itemAt(array: AnyArray, index: number): Value {
  return array instanceof LargeArray ? array.at(index) : array[index];
}

/** All the elements at once. Code that can pause uses `loadItems`. */
export function itemsOf(array: AnyArray): readonly Value[] {
  if (isPlainArray(array)) return array;
  const items: Value[] = [];
  for (const { values } of array.chunks()) items.push(...values);
  return items;
}

export function* loadItems(meter: Meter, array: AnyArray): Work<readonly Value[]> {
  if (isPlainArray(array)) return array;
  const items: Value[] = [];
  for (const { values } of array.chunks()) {
    items.push(...values);
    if ((meter.fuel -= values.length) < 0 && meter.refuel()) yield PAUSE;
  }
  return items;
}

/** All the entries at once. */
export function plainMap(map: AnyMap): KrlMap {
  if (!(map instanceof LargeMap)) return map;
  const plain: Record<string, Value> = {};
  for (const entries of map.entries.chunks()) for (const [, key, value] of entries) setOwn(plain, key, value);
  return plain;
}

/** The Array as a large one with a tree of its own, which the keys or the values of a Map are not. */
export function largeArray(meter: Meter, array: AnyArray): LargeArray {
  if (array instanceof LargeArray && array.column === undefined) return array;
  reserveArray(meter, array.length);
  return new LargeArray(Tree.of(itemsOf(array)));
}

// The brand keeps a long plain Array from being ruled out where this is false.
const isShort = (array: AnyArray): array is readonly Value[] & { short?: true } =>
  isPlainArray(array) && array.length < LARGE_ARRAY;

/** The Array with `items` in the place of the elements from `from` up to, but not including, `to`. */
export function replaceItems(meter: Meter, array: AnyArray, from: number, to: number, items: AnyArray): AnyArray {
  const length = array.length - (to - from) + items.length;
  checkCollectionSize(meter, length);
  if (isShort(array) && isShort(items)) {
    reserveArray(meter, length);
    return from === array.length ? array.concat(items) : array.slice(0, from).concat(items, array.slice(to));
  }
  meter.spend(TREE_CHANGE_COST);
  if (isShort(items)) return largeArray(meter, array).replace(from, to, items);
  const middle = largeArray(meter, items);
  if (isShort(array))
    return middle.replace(middle.length, middle.length, array.slice(to)).replace(0, 0, array.slice(0, from));
  const tree = largeArray(meter, array).whole();
  return new LargeArray(tree.slice(0, from).concat(middle.whole()).concat(tree.slice(to, tree.count)));
}

/** One plain Map, such as a global or an attribute, may be changed many times over. */
const enlarged = new WeakMap<Collection, LargeMap>();

/** The collection as a Map to be changed: a large one, or a plain copy. An Array's keys are its indexes. */
export function changeableMap(meter: Meter, source: Collection): LargeMap | Record<string, Value> {
  if (source instanceof LargeMap) return source;
  const known = enlarged.get(source);
  if (known) return known;
  if (isArray(source)) checkMapSize(meter, source.length);
  const plain = (source instanceof LargeArray ? itemsOf(source) : source) as KrlMap;
  const keys = Object.keys(plain);
  if (keys.length >= LARGE_MAP) {
    meter.spend(8 * keys.length);
    const large = LargeMap.of(
      keys,
      keys.map((key) => plain[key]),
    );
    enlarged.set(source, large);
    return large;
  }
  meter.spend(1 + keys.length);
  const copy: Record<string, Value> = {};
  for (const key of keys) setOwn(copy, key, plain[key]);
  return copy;
}

/** Sets a key in what `changeableMap` gave, and gives the Map to go on with. */
export function withKey(
  meter: Meter,
  map: LargeMap | Record<string, Value>,
  key: string,
  value: Value,
): LargeMap | Record<string, Value> {
  if (!(map instanceof LargeMap)) {
    setOwn(map, key, value);
    return map;
  }
  meter.spend(TREE_CHANGE_COST);
  return map.with(key, value);
}
