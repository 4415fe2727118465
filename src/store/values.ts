/**
 * KRL values in the store. A small one is a document. The nodes of a large Array or Map are documents of their own,
 * which never change and which the values of one pico share:
 *
 *     <key>            a value, with links in the place of its large parts
 *     <nodes>          the next node's number
 *     <nodes>/<id>     a branch, a leaf, or a patch, which is another leaf with a few items replaced
 *     <nodes>/<id>+    how many more links than one lead to that node
 *
 * A transaction keeps its new nodes in memory, and only those that are still linked at its commit are written. So it
 * can undo a pass, or read an old value after replacing it. The same commit deletes each node that loses its last link.
 */
import { PicoError } from '../errors.ts';
import { type Json, type JsonMap, setOwn } from '../json.ts';
import type { Value } from '../krl/runtime/types.ts';
import { isCollection, isPlainArray, Large, LargeArray, LargeMap } from '../krl/values/index.ts';
import type { Storable } from '../krl/values/large/storable.ts';
import {
  type Branch,
  isLeaf,
  type Leaf,
  LINK_SIZE,
  type Link,
  type NodeSource,
  type Patch,
  Tree,
  type TreeNode,
} from '../krl/values/large/tree.ts';
import type { Key, Reader } from './store.ts';

const RECENT_NODES = 32;
/** About the characters of a document that holds counts. */
const COUNTS_SIZE = 30;

/**
 * Where `refers` is present, `{"$": links}` stands for a large value, and any other key that starts with `$` has one
 * more. An Array's last elements may stand beside the links, as plain JSON under `recent`.
 */
interface Referring {
  /** The nodes that this document links to, once for each link. */
  refers?: number[];
}

interface SavedValue extends Referring {
  value: Json;
}

interface SavedLeaf extends Referring {
  items: Json[];
}

type SavedNode = Branch | SavedLeaf | Patch;

export interface NodeCounts {
  next: number;
  /** How many nodes have more than one link. While none has, nobody need look. */
  shared: number;
}

/** Stands in a transaction for a value that has or had large parts. The store saves it at commit. */
export class UnsavedValue {
  /** `value` and `inline` must come from `storable`. Null removes the document. */
  constructor(
    readonly nodes: Key<NodeCounts>,
    readonly value: Value,
    readonly inline: number,
  ) {}
}

export type ValueDocument = SavedValue | UnsavedValue;

/** What to write in the place of `old`. */
export function documentFor(
  old: ValueDocument | undefined,
  nodes: Key<NodeCounts>,
  { value, inline, holdsLarge }: Storable,
): ValueDocument | undefined {
  if (holdsLarge || old instanceof UnsavedValue || old?.refers) return new UnsavedValue(nodes, value, inline);
  return value === null ? undefined : { value: value as Json };
}

/** The value in a document. Its large parts can be read until the pico's next commit. */
export function valueIn(document: ValueDocument | undefined, source: () => NodeSource): Value {
  if (document === undefined) return null;
  return document instanceof UnsavedValue || !document.refers ? document.value : decoded(document.value, source());
}

function readNode(reader: Reader, nodes: string, id: number): SavedNode {
  const node = reader.read<SavedNode>(`${nodes}/${id}`);
  if (node) return node;
  const message = 'An entity variable changed while it was being read from outside its pico. Try again.';
  throw new PicoError('conflict', 'value_changed', message);
}

/** `onLoad` is told the size below each node that is loaded. */
export function nodeSource(reader: Reader, nodes: Key<NodeCounts>, onLoad?: (size: number) => void): NodeSource {
  // One change goes down the same path several times.
  const recent = new Map<number, TreeNode>();
  const source: NodeSource = {
    load(id, size) {
      let node = recent.get(id);
      if (node) return node;
      const saved = readNode(reader, nodes, id);
      onLoad?.('links' in saved ? 0 : size);
      if ('base' in saved) node = patched(readNode(reader, nodes, saved.base) as SavedLeaf, saved);
      else if ('refers' in saved) node = { items: saved.items.map((item) => decoded(item, source)), holdsLarge: true };
      else node = saved;
      if (recent.size === RECENT_NODES) recent.clear();
      recent.set(id, node);
      return node;
    },
  };
  return source;
}

function patched(base: SavedLeaf, patch: Patch): Leaf {
  const items: Value[] = base.items.slice();
  for (const [at, item] of patch.replaced) items[at] = item;
  return { items, patch };
}

function decoded(json: Json, source: NodeSource): Value {
  if (typeof json !== 'object' || json === null) return json;
  if (Array.isArray(json)) return json.map((item) => decoded(item, source));
  if (Object.hasOwn(json, '$')) {
    const [items, index] = json.$ as unknown as [Link, Link?];
    if (!index) return new LargeArray(new Tree(items, false, source), json.recent as Json[] | undefined);
    return new LargeMap(new Tree(items, true, source), new Tree(index, true, source));
  }
  const map: Record<string, Value> = {};
  for (const [key, item] of Object.entries(json))
    setOwn(map, key.startsWith('$') ? key.slice(1) : key, decoded(item, source));
  return map;
}

/** A document that is sure to be JSON, so its encoding can wait. */
export interface SavedDocument {
  document: object | number;
  /** Roughly the length of its text. */
  size: number;
  /** Its key has no document yet. */
  isNew: boolean;
}

/** `undefined` deletes. */
type Saved = [key: string, saved: SavedDocument | undefined][];

/** The changes that save these values. `store` must still have the documents that they replace. */
export function savedValues(store: Reader, unsaved: readonly [key: string, value: UnsavedValue][]): Saved {
  const saved: Saved = [];
  const writers = new Map<string, NodeWriter>();
  // Every new link is counted before any old one is dropped, so a value can move from one key to another.
  for (const [key, { nodes, value, inline }] of unsaved) {
    const writer = writers.get(nodes) ?? new NodeWriter(store, nodes, saved);
    writers.set(nodes, writer);
    const refers: number[] = [];
    const json = writer.encoded(value, refers);
    const document = refers.length > 0 ? { value: json, refers } : { value };
    saved.push([key, value === null ? undefined : { document, size: inline, isNew: false }]);
  }
  for (const [key, { nodes }] of unsaved)
    for (const id of store.read<SavedValue>(key)?.refers ?? []) writers.get(nodes)?.unlink(id);
  for (const writer of writers.values()) writer.finish();
  return saved;
}

const counts = (document: NodeCounts | number): SavedDocument => ({ document, size: COUNTS_SIZE, isNew: false });

/** One commit's work on the nodes of one pico. */
class NodeWriter {
  private readonly before: NodeCounts;
  private next: number;
  private readonly ids = new Map<TreeNode, number>();
  /** The change in each node's number of links. When a path is copied, nearly all of these come back to zero. */
  private readonly gained = new Map<number, number>();

  constructor(
    private readonly store: Reader,
    private readonly nodes: Key<NodeCounts>,
    private readonly saved: Saved,
  ) {
    this.before = store.read(nodes) ?? { next: 0, shared: 0 };
    this.next = this.before.next;
  }

  encoded(value: Value, refers: number[]): Json {
    if (!isCollection(value)) return value as Json;
    if (isPlainArray(value)) return value.map((item) => this.encoded(item, refers));
    if (value instanceof Large) {
      const trees = value instanceof LargeMap ? [value.entries, value.index] : [value.tree];
      const links = trees.map(({ root }) => this.linked(root));
      for (const [id] of links) refers.push(id as number);
      const saved = { $: links as unknown as Json };
      return value instanceof LargeArray && value.recent.length > 0
        ? { ...saved, recent: value.recent as Json }
        : saved;
    }
    const map: JsonMap = {};
    for (const [key, item] of Object.entries(value))
      setOwn(map, key.startsWith('$') ? `$${key}` : key, this.encoded(item, refers));
    return map;
  }

  /** Counts a link, and gives its stored form. */
  private linked(link: Link): Link {
    const [node, count, size, depth, firstKey] = link;
    let id = typeof node === 'number' ? node : this.ids.get(node);
    if (id === undefined) id = this.write(node as TreeNode);
    else this.gain(id);
    if (id === node) return link;
    return firstKey === undefined ? [id, count, size, depth] : [id, count, size, depth, firstKey];
  }

  private gain(id: number): void {
    this.gained.set(id, (this.gained.get(id) ?? 0) + 1);
  }

  /** A node that links to no other gets an odd number, so that it can be deleted without being read. */
  private write(node: TreeNode): number {
    const refers: number[] = [];
    let document: object;
    if (!isLeaf(node)) document = { links: node.links.map((link) => this.linked(link)), height: node.height };
    else if (node.holdsLarge) document = { items: this.encoded(node.items, refers), refers };
    else document = node.patch ?? { items: node.items };
    if (isLeaf(node) && node.patch) this.gain(node.patch.base);
    const id = 2 * this.next++ + (isLeaf(node) && !node.holdsLarge && !node.patch ? 1 : 0);
    this.ids.set(node, id);
    const size = isLeaf(node) ? (node.patch?.size ?? node.unsaved ?? 0) : node.links.length * LINK_SIZE;
    this.saved.push([`${this.nodes}/${id}`, { document, size, isNew: true }]);
    return id;
  }

  private extraLinks(id: number): number {
    return this.before.shared === 0 ? 0 : (this.store.read<number>(`${this.nodes}/${id}+`) ?? 0);
  }

  unlink(id: number): void {
    const gained = (this.gained.get(id) ?? 0) - 1;
    this.gained.set(id, gained);
    if (gained >= 0 || gained + this.extraLinks(id) >= 0) return;
    this.saved.push([`${this.nodes}/${id}`, undefined]);
    if (id % 2 === 1) return;
    const node = readNode(this.store, this.nodes, id);
    if ('links' in node) for (const link of node.links) this.unlink(link[0] as number);
    else if ('base' in node) this.unlink(node.base);
    else for (const inner of node.refers ?? []) this.unlink(inner);
  }

  finish(): void {
    let { shared } = this.before;
    for (const [id, gained] of this.gained) {
      if (gained === 0) continue;
      const old = this.extraLinks(id);
      const extra = Math.max(0, old + gained);
      if (extra !== old) this.saved.push([`${this.nodes}/${id}+`, extra > 0 ? counts(extra) : undefined]);
      shared += Math.sign(extra) - Math.sign(old);
    }
    if (this.next !== this.before.next || shared !== this.before.shared)
      this.saved.push([this.nodes, counts({ next: this.next, shared })]);
  }
}
