/**
 * An immutable list as a B-tree. A change copies the nodes on one path and shares all others with the old list.
 * A node is in memory, or in the store under a number, and is then loaded only when something in it is read.
 *
 * Nodes split when they are full and go when they are empty. They are not merged after a removal, which would
 * rewrite a neighbour for little gain.
 */
import type { Value } from '../../runtime/types.ts';

export type SortKey = string | number;

/**
 * What a parent knows of a child. It is a tuple because it is stored as it is.
 * `size` is the length of the items as JSON, and `depth` how far they nest. `storable` fills in both.
 */
export type Link = readonly [node: TreeNode | number, count: number, size: number, depth: number, firstKey?: SortKey];

export interface Leaf {
  readonly items: readonly Value[];
  /** Set by `storable`: the characters at and below this node that the store does not have yet. */
  readonly unsaved?: number;
  /** Set by `storable` and by the store: some item holds a large value. */
  readonly holdsLarge?: boolean;
  /** It is one small change away from a leaf that was measured, so `storable` need look only at that change. */
  readonly edit?: Edit;
  /** Set by `storable` and by the store: it is stored as this. */
  readonly patch?: Patch;
}

/** A leaf as a stored one with a few items replaced, which takes much less to write. */
export interface Patch {
  readonly base: number;
  readonly replaced: readonly (readonly [at: number, item: Value])[];
  /** About its characters. */
  readonly size: number;
}

export interface Edit {
  /** Of the leaf before the change. */
  readonly size: number;
  readonly depth: number;
  readonly removed: readonly Value[];
  /** Where the added items are, and how many. */
  readonly at: number;
  readonly added: number;
  /** How the leaf before the change comes from a stored one, if it does. */
  readonly patch: Patch | undefined;
}

export interface Branch {
  readonly links: readonly Link[];
  /** 1 when the children are leaves. */
  readonly height: number;
  readonly unsaved?: number;
}

export type TreeNode = Leaf | Branch;

/** The stored nodes of one pico. Values pass between picos as JSON, so no tree has nodes of two. */
export interface NodeSource {
  load(id: number, size: number): TreeNode;
}

/** An item of a sorted tree. */
type Keyed = readonly [key: SortKey, ...rest: Value[]];

/** The `size` of a link that `storable` has not seen. */
export const UNMEASURED = -1;
/** The characters at which a stored leaf splits. */
export const LEAF_SIZE = 3_500;
/** About the characters of a stored link. */
export const LINK_SIZE = 30;
/** How full a split leaves each node, so that the next few changes split nothing. */
export const FILL = 0.6;
export const MAX_ITEMS = 256;
const MAX_EDITED = 8;
const MAX_LINKS = 14;
/** Only cutting and joining again and again makes a tree this tall. */
const MAX_HEIGHT = 16;
const EMPTY: Link = [{ items: [] }, 0, UNMEASURED, 0];

export const isLeaf = (node: TreeNode): node is Leaf => 'items' in node;
const heightOf = (node: TreeNode): number => (isLeaf(node) ? 0 : node.height);

/** The list in parts of about one length, each with room to grow to `most`. */
function evenParts<T>(list: readonly T[], most: number): (readonly T[])[] {
  const count = Math.ceil(list.length / (most * FILL));
  const edge = (part: number): number => Math.floor((part * list.length) / count);
  return Array.from({ length: count }, (_, part) => list.slice(edge(part), edge(part + 1)));
}

export function spliced<T>(list: readonly T[], from: number, to: number, added: readonly T[]): T[] {
  if (added.length === 1 && to === from + 1) {
    const copy = list.slice();
    copy[from] = added[0] as T;
    return copy;
  }
  if (added.length === 1) return list.toSpliced(from, to - from, added[0] as T);
  return list.slice(0, from).concat(added, list.slice(to));
}

function leaves(items: readonly Value[], isSorted: boolean, edit?: Edit): Link[] {
  if (items.length > MAX_ITEMS) return evenParts(items, MAX_ITEMS).flatMap((part) => leaves(part, isSorted));
  if (items.length === 0) return [];
  return [[{ items, edit }, items.length, UNMEASURED, 0, isSorted ? (items[0] as Keyed)[0] : undefined]];
}

export type BranchMaker = (links: readonly Link[], height: number) => Link;

const unmeasuredBranch: BranchMaker = (links, height) => {
  let count = 0;
  for (const link of links) count += link[1];
  return [{ links, height }, count, UNMEASURED, 0, links[0]?.[4]];
};

/** As many branches as these children need. */
export function branches(links: readonly Link[], height: number, make = unmeasuredBranch): Link[] {
  if (links.length > MAX_LINKS) return evenParts(links, MAX_LINKS).map((part) => make(part, height));
  return links.length === 0 ? [] : [make(links, height)];
}

/** One root over nodes of this height. */
export function rootOver(links: readonly Link[], height: number, make = unmeasuredBranch): Link {
  return links.length > 1 ? rootOver(branches(links, height + 1, make), height + 1, make) : (links[0] ?? EMPTY);
}

/** A list of `T`. In a sorted tree each item is an array that starts with its key, and the user keeps them in order. */
export class Tree<T extends Value = Value> {
  constructor(
    readonly root: Link,
    readonly isSorted: boolean,
    readonly source: NodeSource | undefined,
  ) {}

  static of<T extends Value>(items: readonly T[], isSorted = false): Tree<T> {
    return new Tree(rootOver(leaves(items, isSorted), 0), isSorted, undefined);
  }

  static ofLeaves(pieces: readonly (readonly Value[])[]): Tree {
    const links: Link[] = [];
    for (const items of pieces) links.push(...leaves(items, false));
    return new Tree(rootOver(links, 0), false, undefined);
  }

  get count(): number {
    return this.root[1];
  }

  open(link: Link): TreeNode {
    const node = link[0];
    return typeof node === 'number' ? (this.source as NodeSource).load(node, link[2]) : node;
  }

  /** The leaf that holds this index, which must exist, and the index of its first item. */
  leafAt(index: number): { items: readonly T[]; start: number } {
    let node = this.open(this.root);
    let start = 0;
    while (!isLeaf(node)) {
      let child = 0;
      for (let link; start + (link = node.links[child] as Link)[1] <= index; child++) start += link[1];
      node = this.open(node.links[child] as Link);
    }
    return { items: node.items as readonly T[], start };
  }

  /** The items in order, a leaf at a time. */
  *chunks(link = this.root): Iterable<readonly T[]> {
    const node = this.open(link);
    if (isLeaf(node)) yield node.items as readonly T[];
    else for (const child of node.links) yield* this.chunks(child);
  }

  /** In a sorted tree: the item with this key, if there is one, and the index that it has or would have. */
  find(key: SortKey): { index: number; item: T | undefined } {
    let node = this.open(this.root);
    let start = 0;
    while (!isLeaf(node)) {
      const { links } = node;
      let low = 0;
      for (let high = links.length - 1; low < high; ) {
        const middle = (low + high + 1) >> 1;
        if (((links[middle] as Link)[4] as SortKey) <= key) low = middle;
        else high = middle - 1;
      }
      for (let child = 0; child < low; child++) start += (links[child] as Link)[1];
      node = this.open(links[low] as Link);
    }
    const items = node.items as readonly Keyed[];
    let low = 0;
    for (let high = items.length; low < high; ) {
      const middle = (low + high) >> 1;
      if ((items[middle] as Keyed)[0] < key) low = middle + 1;
      else high = middle;
    }
    return { index: start + low, item: items[low]?.[0] === key ? (node.items[low] as T) : undefined };
  }

  /** The list with `items` in the place of those from `from` up to, but not including, `to`. */
  replace(from: number, to: number, items: readonly T[]): Tree<T> {
    if (from === to && items.length === 0) return this;
    const links = this.replaced(this.root, from, to, items);
    let root = links.length === 1 ? (links[0] as Link) : rootOver(links, heightOf(this.open(this.root)));
    if (items.length < to - from) {
      for (let node; !isLeaf((node = this.open(root))) && node.links.length === 1; ) root = node.links[0] as Link;
    }
    return new Tree(root, this.isSorted, this.source);
  }

  private replaced(link: Link, from: number, to: number, items: readonly T[]): Link[] {
    if (from === 0 && to >= link[1] && items.length === 0) return [];
    const node = this.open(link);
    if (isLeaf(node)) {
      // One long text has a leaf to itself, and is not written again for the sake of a new neighbour.
      const isLongText = link[1] === 1 && link[2] > LEAF_SIZE;
      if (from === to && isLongText)
        return from === 0 ? [...leaves(items, this.isSorted), link] : [link, ...leaves(items, this.isSorted)];
      const [id, , size, depth] = link;
      const patch = node.patch ?? (typeof id === 'number' ? { base: id, replaced: [], size: 0 } : undefined);
      const isEdit = size !== UNMEASURED && !node.holdsLarge && to - from + items.length <= MAX_EDITED;
      const edit = isEdit
        ? { size, depth, removed: node.items.slice(from, to), at: from, added: items.length, patch }
        : undefined;
      return leaves(spliced(node.items, from, to, items), this.isSorted, edit);
    }
    const { links, height } = node;
    let first = 0;
    let start = 0;
    for (let count; first < links.length - 1 && start + (count = (links[first] as Link)[1]) <= from; first++)
      start += count;
    const changed = this.replaced(links[first] as Link, from - start, to - start, items);
    let next = first;
    while ((start += (links[next++] as Link)[1]) < to && next < links.length)
      changed.push(...this.replaced(links[next] as Link, 0, to - start, []));
    return branches(spliced(links, first, next, changed), height);
  }

  slice(from: number, to: number): Tree<T> {
    return this.replace(to, this.count, []).replace(0, from, []);
  }

  concat(other: Tree<T>): Tree<T> {
    if (this.count === 0 || other.count === 0) return this.count === 0 ? other : this;
    const both = new Tree<T>(this.root, false, this.source ?? other.source);
    const height = Math.max(heightOf(this.open(this.root)), heightOf(other.open(other.root)));
    const joined = new Tree<T>(rootOver(both.joined(this.root, other.root), height), false, both.source);
    return height < MAX_HEIGHT ? joined : Tree.of([...joined.chunks()].flat(1) as T[]);
  }

  /** Merges the nodes on both sides of the seam, at every height, so that cutting and joining leaves no crumbs. */
  private joined(leftLink: Link, rightLink: Link): Link[] {
    const [left, right] = [this.open(leftLink), this.open(rightLink)];
    if (isLeaf(left) && isLeaf(right)) return leaves(left.items.concat(right.items), false);
    const height = Math.max(heightOf(left), heightOf(right));
    const before = !isLeaf(left) && left.height === height ? left.links : [leftLink];
    const after = !isLeaf(right) && right.height === height ? right.links : [rightLink];
    const seam = this.joined(before.at(-1) as Link, after[0] as Link);
    return branches([...before.slice(0, -1), ...seam, ...after.slice(1)], height);
  }
}
