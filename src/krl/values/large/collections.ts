/**
 * The Array and the Map for many entries. KRL cannot tell them from plain ones, but a change shares all that it does
 * not touch, and the entries of a stored one are loaded as they are read.
 */
import type { Value } from '../../runtime/types.ts';
import { spliced, Tree } from './tree.ts';

/** Some neighbouring entries of a collection. An Array's have no `keys`. */
export interface Chunk {
  readonly keys: readonly string[] | undefined;
  readonly values: readonly Value[];
}

/** A Map's entries are kept in the order of their places. */
export type Entry = readonly [place: number, key: string, value: Value];
export type IndexEntry = readonly [key: string, place: number];

const KEY = 1;
const VALUE = 2;
const NONE: readonly Value[] = [];
/** The most elements that an Array keeps outside its tree. */
const MAX_RECENT = 32;

export abstract class Large {
  abstract readonly length: number;
  abstract chunks(): Iterable<Chunk>;
}

export class LargeArray extends Large {
  readonly length: number;
  /** The leaf read last, which makes reading in order cheap. */
  #leaf: { items: readonly Value[]; start: number } | undefined;

  /**
   * `recent` are the last few elements. They join the tree together, so most appends change no node.
   * With a `column`, the tree holds a Map's entries, and this is the list of their keys or of their values.
   */
  constructor(
    readonly tree: Tree,
    readonly recent: readonly Value[] = NONE,
    readonly column?: typeof KEY | typeof VALUE,
  ) {
    super();
    this.length = tree.count + recent.length;
  }

  at(index: number): Value {
    if (!(Number.isInteger(index) && index >= 0 && index < this.length)) return undefined;
    if (index >= this.tree.count) return this.recent[index - this.tree.count];
    let leaf = this.#leaf;
    if (!leaf || index < leaf.start || index >= leaf.start + leaf.items.length)
      leaf = this.#leaf = this.tree.leafAt(index);
    const item = leaf.items[index - leaf.start];
    return this.column === undefined ? item : (item as Entry)[this.column];
  }

  /** Both ends must be within the Array. */
  slice(from: number, to: number): LargeArray {
    const { count } = this.tree;
    const recent = this.recent.slice(Math.max(0, from - count), Math.max(0, to - count));
    return new LargeArray(this.tree.slice(Math.min(from, count), Math.min(to, count)), recent, this.column);
  }

  /** All the elements as one tree. Not for a `column`. */
  whole(): Tree {
    return this.tree.replace(this.tree.count, this.tree.count, this.recent);
  }

  /** With `items` in the place of the elements from `from` up to, but not including, `to`. Not for a `column`. */
  replace(from: number, to: number, items: readonly Value[]): LargeArray {
    const { tree, recent } = this;
    if (from < tree.count) {
      if (to <= tree.count) return new LargeArray(tree.replace(from, to, items), recent);
      return new LargeArray(tree.replace(from, tree.count, items), recent.slice(to - tree.count));
    }
    const changed = new LargeArray(tree, spliced(recent, from - tree.count, to - tree.count, items));
    return changed.recent.length > MAX_RECENT ? new LargeArray(changed.whole()) : changed;
  }

  *chunks(): Iterable<Chunk> {
    const { column } = this;
    for (const items of this.tree.chunks())
      yield { keys: undefined, values: column === undefined ? items : items.map((item) => (item as Entry)[column]) };
    if (this.recent.length > 0) yield { keys: undefined, values: this.recent };
  }
}

const byKey = (a: IndexEntry, b: IndexEntry): number => (a[0] < b[0] ? -1 : 1);

const FIRST_NON_INDEX = 2 ** 32 - 1;

/** As in a plain Map, keys that spell an array index come first, in rising order. Their places are below zero. */
function fixedPlace(key: string): number | undefined {
  const first = key.charCodeAt(0);
  if (!(first >= 0x30 && first <= 0x39) || !/^(?:0|[1-9]\d{0,9})$/.test(key)) return undefined;
  return Number(key) < FIRST_NON_INDEX ? Number(key) - FIRST_NON_INDEX : undefined;
}

export class LargeMap extends Large {
  readonly length: number;

  /** `index` gives the place of each key whose place is not fixed. */
  constructor(
    readonly entries: Tree<Entry>,
    readonly index: Tree<IndexEntry>,
  ) {
    super();
    this.length = entries.count;
  }

  /** The keys must be distinct, and in the order in which a Map lists them. */
  static of(keys: readonly string[], values: readonly Value[]): LargeMap {
    const index: IndexEntry[] = [];
    const entries = keys.map(
      (key, i): Entry => [fixedPlace(key) ?? index.push([key, index.length]) - 1, key, values[i]],
    );
    index.sort(byKey);
    return new LargeMap(Tree.of(entries, true), Tree.of(index, true));
  }

  #placeOf(key: string): number | undefined {
    return fixedPlace(key) ?? this.index.find(key).item?.[1];
  }

  has(key: string): boolean {
    const place = this.#placeOf(key);
    return place !== undefined && (place >= 0 || this.entries.find(place).item !== undefined);
  }

  get(key: string): Value {
    const place = this.#placeOf(key);
    return place === undefined ? undefined : this.entries.find(place).item?.[VALUE];
  }

  #nextPlace(): number {
    const last = this.length === 0 ? undefined : this.entries.leafAt(this.length - 1).items.at(-1);
    return Math.max(0, (last?.[0] ?? -1) + 1);
  }

  #withAt(place: number, key: string, value: Value): Tree<Entry> {
    const { index: at, item } = this.entries.find(place);
    if (item && Object.is(item[VALUE], value)) return this.entries;
    return this.entries.replace(at, item ? at + 1 : at, [[place, key, value]]);
  }

  with(key: string, value: Value): LargeMap {
    const { entries, index, length } = this;
    const fixed = fixedPlace(key);
    if (fixed !== undefined) return new LargeMap(this.#withAt(fixed, key, value), index);
    const { index: at, item } = index.find(key);
    if (item) return new LargeMap(this.#withAt(item[1], key, value), index);
    const place = this.#nextPlace();
    return new LargeMap(entries.replace(length, length, [[place, key, value]]), index.replace(at, at, [[key, place]]));
  }

  /** `with` for several distinct keys. The new ones that become neighbours go in together. */
  withAll(keys: readonly string[], values: readonly Value[]): LargeMap {
    if (keys.length === 1) return this.with(keys[0] as string, values[0]);
    let map = new LargeMap(this.entries, this.index);
    const added: Entry[] = [];
    const gaps = new Map<number, IndexEntry[]>();
    const firstPlace = this.#nextPlace();
    for (const [i, key] of keys.entries()) {
      const found = fixedPlace(key) === undefined ? this.index.find(key) : undefined;
      if (!found || found.item) map = map.with(key, values[i]);
      else {
        const place = firstPlace + added.length;
        added.push([place, key, values[i]]);
        if (!gaps.get(found.index)?.push([key, place])) gaps.set(found.index, [[key, place]]);
      }
    }
    let { index } = this;
    for (const [at, gap] of [...gaps].sort(([a], [b]) => b - a)) index = index.replace(at, at, gap.sort(byKey));
    return new LargeMap(map.entries.replace(map.length, map.length, added), index);
  }

  without(key: string): LargeMap {
    const indexed = this.index.find(key);
    const place = fixedPlace(key) ?? indexed.item?.[1];
    const found = place === undefined ? undefined : this.entries.find(place);
    if (!found?.item) return this;
    const index = indexed.item ? this.index.replace(indexed.index, indexed.index + 1, []) : this.index;
    return new LargeMap(this.entries.replace(found.index, found.index + 1, []), index);
  }

  keys(): LargeArray {
    return new LargeArray(this.entries, NONE, KEY);
  }

  values(): LargeArray {
    return new LargeArray(this.entries, NONE, VALUE);
  }

  *chunks(): Iterable<Chunk> {
    for (const items of this.entries.chunks())
      yield { keys: items.map((entry) => entry[KEY]), values: items.map((entry) => entry[VALUE]) };
  }
}
