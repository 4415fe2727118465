/**
 * Makes a value ready for the store: JSON, in which each collection too big for one document is a large one whose
 * leaves are small. Parts that were made ready before are not visited again, so a write costs what it changes.
 */
import { type Json, setOwn } from '../../../json.ts';
import { DEFAULT_KRL_LIMITS, type KrlLimits } from '../../runtime/limits.ts';
import { Meter } from '../../runtime/meter.ts';
import type { KrlMap, Value } from '../../runtime/types.ts';
import { checkDepth, checkValueSize } from '../bounds.ts';
import { largeArray } from '../collections.ts';
import { asJson, scalarSize } from '../json.ts';
import { type Collection, isCollection, isPlainArray } from '../kinds.ts';
import { type Entry, Large, LargeArray, LargeMap } from './collections.ts';
import {
  type BranchMaker,
  branches,
  type Edit,
  FILL,
  isLeaf,
  LEAF_SIZE,
  LINK_SIZE,
  type Link,
  type Patch,
  rootOver,
  spliced,
  Tree,
  UNMEASURED,
} from './tree.ts';

/** A collection with more characters than this gets nodes of its own. At half of it, it is plain again. */
const INLINE_SIZE = 4_000;
/** An Array's recent elements are written with every change, so they join its tree at this many characters. */
const RECENT_SIZE = 1_000;
/** So many entries make a list of separate values, each with `limits.valueSize` to itself. */
const LONG_COLLECTION = 500;
/** A leaf is written whole again when its patch grows to this share of it. */
const PATCH_SHARE = 0.2;
/** About the characters of an entry's place and brackets. */
const ENTRY_SIZE = 8;

export interface Storable {
  value: Value;
  /** The length of the whole as JSON. */
  size: number;
  /** The characters that the store does not have yet. */
  unsaved: number;
  /** Those of them that stand in the value's own document, outside its nodes. */
  inline: number;
  holdsLarge: boolean;
}

/** `checkGrowth` is told the unsaved characters as they mount, and may throw. */
export function storable(meter: Meter, value: Value, checkGrowth?: (unsaved: number) => void): Storable {
  const walk = new Walk(meter, checkGrowth);
  const ready = walk.value(value, 1);
  const { size, inline, unsaved, holdsLarge } = walk;
  return { value: ready, size, unsaved: inline + unsaved, inline, holdsLarge };
}

const NO_LIMITS = Object.fromEntries(Object.keys(DEFAULT_KRL_LIMITS).map((name) => [name, Number.POSITIVE_INFINITY]));

/** For a value from outside KRL, such as one in an archive. */
export function unlimitedMeter(): Meter {
  return new Meter(NO_LIMITS as Record<keyof KrlLimits, number>);
}

export function storableJson(value: Json): Storable {
  return storable(unlimitedMeter(), value);
}

/** A leaf's item, and what it added to each of the walk's totals. */
interface Measured {
  item: Value;
  size: number;
  inline: number;
  unsaved: number;
  depth: number;
  holdsLarge: boolean;
}

type Measurer = (item: Value) => Measured;

const unsavedAt = ([node]: Link): number => (typeof node === 'number' ? 0 : (node.unsaved ?? 0));

const measuredBranch: BranchMaker = (links, height) => {
  let [count, size, depth, unsaved] = [0, 0, 0, links.length * LINK_SIZE];
  for (const link of links) {
    count += link[1];
    size += link[2];
    depth = Math.max(depth, link[3]);
    unsaved += unsavedAt(link);
  }
  return [{ links, height, unsaved }, count, size, depth, links[0]?.[4]];
};

function measuredLeaf(parts: readonly Measured[], isSorted: boolean): Link {
  let [size, depth, unsaved, holdsLarge] = [0, 0, 0, false];
  for (const part of parts) {
    size += part.size;
    depth = Math.max(depth, part.depth);
    unsaved += part.inline + part.unsaved;
    holdsLarge ||= part.holdsLarge;
  }
  const items = parts.map(({ item }) => item);
  const firstKey = isSorted ? (items[0] as Entry | undefined)?.[0] : undefined;
  return [{ items, unsaved, holdsLarge }, items.length, size, depth, firstKey];
}

/** The link of a leaf, worked out from its edit. Undefined if that is not enough to go on, or the leaf must split. */
function editedLeaf(
  link: Link,
  items: readonly Value[],
  edit: Edit,
  added: Measured[],
  measure: Measurer,
): Link | undefined {
  let { size } = edit;
  let depth = 0;
  if (added.some(({ holdsLarge }) => holdsLarge)) return undefined;
  for (const item of edit.removed) size -= measure(item).size;
  for (const part of added) {
    size += part.size;
    depth = Math.max(depth, part.depth);
  }
  // Any item shows what each adds to the document beyond its size, and usually that the leaf is as deep as it was.
  const sample = measure(items[0]);
  const unsaved = size + items.length * (sample.inline - sample.size);
  depth = Math.max(depth, sample.depth);
  if (unsaved > LEAF_SIZE || depth < edit.depth) return undefined;
  const patch = extendedPatch(edit, added, unsaved * PATCH_SHARE);
  return [{ items, unsaved, holdsLarge: false, patch }, items.length, size, depth, link[4]];
}

/** Undefined unless the edit replaces one item, and the patch stays within `most` characters. */
function extendedPatch({ patch, at, removed }: Edit, added: Measured[], most: number): Patch | undefined {
  if (!patch || removed.length !== 1 || added.length !== 1) return undefined;
  const [{ item, inline }] = added as [Measured];
  const size = patch.size + inline + ENTRY_SIZE;
  return size > most ? undefined : { base: patch.base, replaced: [...patch.replaced, [at, item]], size };
}

/** Runs of about equal size, none much over `LEAF_SIZE` unless it is one item. */
function leafSizedRuns(parts: readonly Measured[]): (readonly Measured[])[] {
  const total = parts.reduce((sum, { inline }) => sum + inline, 0);
  if (total <= LEAF_SIZE) return [parts];
  const target = total / Math.ceil(total / (LEAF_SIZE * FILL));
  const runs: Measured[][] = [];
  let filled = Number.POSITIVE_INFINITY;
  for (const part of parts) {
    if (filled + part.inline / 2 > target) [runs[runs.length], filled] = [[], 0];
    runs.at(-1)?.push(part);
    filled += part.inline;
  }
  return runs;
}

/** Each method gives the ready form of its argument, and adds to the totals. */
class Walk {
  size = 0;
  /** Characters in the document now being filled. */
  inline = 0;
  /** Characters in new nodes that this document refers to. */
  unsaved = 0;
  holdsLarge = false;
  private deepest = 0;
  /** Characters visited for the current value. It stops a small value whose parts are shared many times. */
  private visited = 0;
  private inNewLeaves = 0;

  constructor(
    private readonly meter: Meter,
    private readonly checkGrowth: ((unsaved: number) => void) | undefined,
  ) {}

  value(value: Value, level: number): Value {
    if (!isCollection(value)) {
      const scalar = asJson(value);
      this.add(scalarSize(scalar));
      return scalar;
    }
    this.reach(level);
    if (value instanceof Large) return this.large(value, level);
    const keys = isPlainArray(value) ? undefined : Object.keys(value);
    const length = keys?.length ?? (value as readonly Value[]).length;
    this.meter.spend(1 + length);
    if (length > LONG_COLLECTION) return this.large(this.enlarged(value, keys), level);

    const { size, inline, unsaved, visited } = this;
    this.add(Math.max(2, length + 1));
    const ready = keys ? this.map(value as KrlMap, keys, level) : this.array(value as readonly Value[], level);
    checkValueSize(this.meter, this.visited);
    if (this.inline - inline <= INLINE_SIZE) return ready;
    const visitedOnce = this.visited;
    Object.assign(this, { size, inline, unsaved, visited });
    const large = this.large(this.enlarged(ready, keys), level);
    this.visited = visitedOnce;
    return large;
  }

  private add(characters: number): void {
    this.size += characters;
    this.inline += characters;
    this.visited += characters;
  }

  private reach(level: number): void {
    checkDepth(this.meter, level);
    if (level > this.deepest) this.deepest = level;
  }

  private array(array: readonly Value[], level: number): readonly Value[] {
    let copy: Value[] | undefined;
    for (let i = 0; i < array.length; i++) {
      const item = this.value(array[i], level + 1);
      if (item !== array[i]) (copy ??= array.slice())[i] = item;
    }
    return copy ?? array;
  }

  private map(map: KrlMap, keys: readonly string[], level: number): KrlMap {
    let copy: Record<string, Value> | undefined;
    for (const key of keys) {
      this.add(key.length + 3);
      const item = this.value(map[key], level + 1);
      if (item !== map[key]) setOwn((copy ??= { ...map }), key, item);
    }
    return copy ?? map;
  }

  private enlarged(plain: Collection, keys: readonly string[] | undefined): LargeArray | LargeMap {
    if (!keys) return new LargeArray(Tree.of(plain as readonly Value[]));
    return LargeMap.of(
      keys,
      keys.map((key) => (plain as KrlMap)[key]),
    );
  }

  private large(given: LargeArray | LargeMap, level: number): Value {
    const sizeBefore = this.size;
    const value = given instanceof LargeMap ? given : this.withReadyRecent(largeArray(this.meter, given), level);
    const isMap = value instanceof LargeMap;
    const items = isMap
      ? this.tree(value.entries, level, (entry) => this.entry(entry, level))
      : this.tree(value.tree, level, (item) => this.element(item, level));
    const [, , treeSize, depth] = items.root;
    this.reach(level + depth);
    if (treeSize <= INLINE_SIZE / 2) {
      this.add(Math.max(this.size > sizeBefore ? 1 : 2, treeSize + 1));
      return asJson(isMap ? new LargeMap(items as Tree<Entry>, value.index) : new LargeArray(items, value.recent));
    }
    const index = isMap ? this.tree(value.index, level, (entry) => this.indexEntry(entry)) : undefined;
    this.size += treeSize + 1;
    this.inline += 2 * LINK_SIZE;
    this.unsaved += unsavedAt(items.root) + (index ? unsavedAt(index.root) : 0);
    this.holdsLarge = true;
    return index ? new LargeMap(items as Tree<Entry>, index) : new LargeArray(items, (value as LargeArray).recent);
  }

  /** Adds the recent elements to the totals, unless they must join the tree. */
  private withReadyRecent(array: LargeArray, level: number): LargeArray {
    if (array.recent.length === 0) return array;
    const { size, inline, unsaved, holdsLarge, visited } = this;
    this.holdsLarge = false;
    const recent = array.recent.map((item) => {
      if (array.length > LONG_COLLECTION) this.visited = visited;
      return this.element(item, level);
    });
    this.meter.spend(recent.length);
    const ready = new LargeArray(array.tree, recent);
    const fits = !this.holdsLarge && this.inline - inline <= RECENT_SIZE;
    this.holdsLarge = holdsLarge;
    if (fits) return ready;
    Object.assign(this, { size, inline, unsaved, visited });
    return new LargeArray(ready.whole());
  }

  private element(item: Value, level: number): Value {
    this.add(1);
    return this.value(item, level + 1);
  }

  private entry(entry: Entry, level: number): Entry {
    this.add(entry[1].length + 4);
    this.inline += ENTRY_SIZE;
    const value = this.value(entry[2], level + 1);
    return value === entry[2] ? entry : [entry[0], entry[1], value];
  }

  private indexEntry<T extends readonly [string, number]>(entry: T): T {
    this.size += entry[0].length + ENTRY_SIZE;
    this.inline += entry[0].length + ENTRY_SIZE;
    return entry;
  }

  private payForLeaf(items: number, characters: number): void {
    this.meter.spend(4 * items + (characters >>> 4));
    this.checkGrowth?.((this.inNewLeaves += characters));
  }

  /** Leaves the totals as they were: the root's link says what to add. */
  private tree<T extends Value>(tree: Tree<T>, level: number, ready: (item: T) => T): Tree<T> {
    if (tree.root[2] !== UNMEASURED) return tree;
    const { size, inline, unsaved, deepest, holdsLarge, visited } = this;
    const isLong = tree.count > LONG_COLLECTION;
    const measure = (given: Value): Measured => {
      this.size = this.inline = this.unsaved = 0;
      this.deepest = level;
      this.holdsLarge = false;
      if (isLong) this.visited = 0;
      const item = ready(given as T);
      checkValueSize(this.meter, this.visited);
      const { size, inline, unsaved, deepest, holdsLarge } = this;
      return { item, size, inline, unsaved, depth: deepest - level, holdsLarge };
    };
    const visit = (link: Link): Link[] => {
      if (link[2] !== UNMEASURED) return [link];
      const node = tree.open(link);
      if (!isLeaf(node)) {
        const links: Link[] = [];
        for (const child of node.links) {
          if (child[2] === UNMEASURED) links.push(...visit(child));
          else links.push(child);
        }
        return branches(links, node.height, measuredBranch);
      }
      let { items } = node;
      if (node.edit) {
        const { at, added: count } = node.edit;
        const added = items.slice(at, at + count).map(measure);
        if (added.some(({ item }, i) => item !== items[at + i]))
          items = spliced(
            items,
            at,
            at + count,
            added.map(({ item }) => item),
          );
        const edited = editedLeaf(link, items, node.edit, added, measure);
        if (edited) {
          this.payForLeaf(count, unsavedAt(edited));
          return [edited];
        }
      }
      const parts = items.map(measure);
      this.payForLeaf(
        parts.length,
        parts.reduce((sum, part) => sum + part.inline, 0),
      );
      return leafSizedRuns(parts).map((run) => measuredLeaf(run, tree.isSorted));
    };
    const top = tree.open(tree.root);
    const root = rootOver(visit(tree.root), isLeaf(top) ? 0 : top.height, measuredBranch);
    Object.assign(this, { size, inline, unsaved, deepest, holdsLarge, visited: isLong ? visited : this.visited });
    return new Tree(root, tree.isSorted, tree.source);
  }
}
