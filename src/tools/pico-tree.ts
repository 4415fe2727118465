// The names and rulesets of an engine's picos, in memory. A family is read when it is first asked for, and the
// engine's notices keep it true from then on, so that no path and no selection walks the store twice.
import type { Engine } from '../engine/api.ts';
import type { Notice, PicoInfo } from '../engine/records.ts';
import { inSlices, timeSlices } from '../time-slices.ts';

export interface TreeNode {
  readonly id: string;
  readonly meshId: string;
  readonly parent: TreeNode | undefined;
  name: string;
  rids: readonly string[];
}

/** Most names belong to one pico, which then needs no set. */
class NameIndex {
  private readonly entries = new Map<string, TreeNode | Set<TreeNode>>();

  get(name: string): TreeNode[] {
    const entry = this.entries.get(name);
    return entry instanceof Set ? [...entry] : entry ? [entry] : [];
  }

  some(name: string, test: (node: TreeNode) => boolean): boolean {
    const entry = this.entries.get(name);
    if (!(entry instanceof Set)) return entry !== undefined && test(entry);
    for (const node of entry) if (test(node)) return true;
    return false;
  }

  add(node: TreeNode): void {
    const entry = this.entries.get(node.name);
    if (entry instanceof Set) entry.add(node);
    else this.entries.set(node.name, entry ? new Set([entry, node]) : node);
  }

  delete(node: TreeNode): void {
    const entry = this.entries.get(node.name);
    if (entry instanceof Set && entry.size > 1) entry.delete(node);
    else this.entries.delete(node.name);
  }
}

interface Family {
  /** Oldest first. */
  children: Set<TreeNode>;
  byName: NameIndex;
}

interface Mesh {
  byName: NameIndex;
  /** The picos whose children have not been read. */
  unread: Set<TreeNode>;
}

const trees = new WeakMap<Engine, PicoTree>();

export class PicoTree {
  private readonly nodes = new Map<string, TreeNode>();
  private readonly families = new Map<TreeNode, Family>();
  private readonly meshes = new Map<string, Mesh>();
  /** Picos with the same rulesets share one list. */
  private readonly ridLists = new Map<string, readonly string[]>();

  private constructor(private readonly engine: Engine) {
    engine.subscribe((notice) => this.follow(notice));
  }

  static of(engine: Engine): PicoTree {
    let tree = trees.get(engine);
    if (!tree) trees.set(engine, (tree = new PicoTree(engine)));
    return tree;
  }

  /** Reads the families of the pico's ancestors, if nobody has yet. */
  node(picoId: string): TreeNode | undefined {
    const missing: PicoInfo[] = [];
    for (let id: string | null = picoId; id !== null && !this.nodes.has(id); ) {
      const pico = this.engine.pico(id);
      if (!pico) return undefined;
      missing.push(pico);
      id = pico.parentId;
    }
    for (const pico of missing.reverse()) {
      const parent = this.nodes.get(pico.parentId ?? '');
      if (parent) this.read(parent);
      // Its notice comes only once its creation is durable.
      if (!this.nodes.has(pico.id)) this.add(pico, parent);
    }
    return this.nodes.get(picoId);
  }

  /** Oldest first. */
  children(node: TreeNode): TreeNode[] {
    return [...(this.read(node)?.children ?? [])];
  }

  childrenNamed(node: TreeNode, name: string): TreeNode[] {
    return this.read(node)?.byName.get(name) ?? [];
  }

  /** Whether a sibling has its name too. With `counts`, only such a sibling counts. */
  hasNamesake(node: TreeNode, counts: (sibling: TreeNode) => boolean = () => true): boolean {
    const byName = node.parent && this.families.get(node.parent)?.byName;
    return byName?.some(node.name, (each) => each !== node && counts(each)) === true;
  }

  /** Every pico of the node's mesh with this name. The first call reads the whole mesh, a slice at a time. */
  async named({ meshId }: TreeNode, name: string): Promise<TreeNode[]> {
    const mesh = this.meshes.get(meshId);
    const slice = timeSlices();
    for (const node of mesh?.unread ?? []) {
      await inSlices(this.reading(node), slice);
      await slice();
    }
    return mesh?.byName.get(name) ?? [];
  }

  /** The picos and their descendants, depth first. Other work gets its turns meanwhile. */
  async *walk(tops: readonly TreeNode[]): AsyncGenerator<TreeNode> {
    const pending = tops.toReversed();
    const slice = timeSlices();
    for (let node = pending.pop(); node; node = pending.pop()) {
      yield node;
      if (this.isUnread(node)) await inSlices(this.reading(node), slice);
      await slice();
      for (const child of this.children(node).reverse()) pending.push(child);
    }
  }

  /** Reads the families of the pico and its ancestors a slice at a time, so that the other methods find them read. */
  async load(picoId: string): Promise<void> {
    const line: string[] = [];
    for (let pico = this.engine.pico(picoId); pico; pico = this.engine.pico(pico.parentId ?? '')) line.unshift(pico.id);
    for (const id of line) {
      const node = this.node(id);
      if (node) await this.loadFamily(node);
    }
  }

  async loadFamily(node: TreeNode): Promise<void> {
    if (this.isUnread(node)) await inSlices(this.reading(node));
  }

  /** Await it before asking for the paths of picos that came from elsewhere. */
  async loadPaths(picoIds: Iterable<string>): Promise<void> {
    const slice = timeSlices();
    for (const id of picoIds) {
      await slice();
      const known = this.nodes.get(id);
      if (known && !(known.parent && this.isUnread(known.parent))) continue;
      const parentId = this.engine.pico(id)?.parentId;
      if (parentId) await this.load(parentId);
    }
  }

  private isUnread(node: TreeNode): boolean {
    return this.meshes.get(node.meshId)?.unread.has(node) === true;
  }

  private read(node: TreeNode): Family | undefined {
    if (this.isUnread(node)) for (const _ of this.reading(node));
    return this.families.get(node);
  }

  /** Several readers may be at work on one family. The second round finds the children that came meanwhile. */
  private *reading(node: TreeNode): Generator<void, void> {
    for (const isLast of [false, true]) {
      for (const id of this.engine.childIds(node.id)) {
        if (!this.isUnread(node)) return;
        const child = this.nodes.has(id) ? undefined : this.engine.pico(id);
        if (child) this.add(child, node);
        if (!isLast) yield;
      }
    }
    this.meshes.get(node.meshId)?.unread.delete(node);
  }

  private add(pico: PicoInfo, parent: TreeNode | undefined): void {
    const { id, name } = pico;
    const node = { id, meshId: parent?.meshId ?? id, parent, name, rids: this.sharedList(pico.rids) };
    this.nodes.set(id, node);
    if (!parent) this.meshes.set(id, { byName: new NameIndex(), unread: new Set() });
    else if (!this.families.has(parent)) this.families.set(parent, { children: new Set(), byName: new NameIndex() });
    if (parent) this.families.get(parent)?.children.add(node);
    this.meshes.get(node.meshId)?.unread.add(node);
    for (const index of this.indexesOf(node)) index.add(node);
  }

  private remove(top: TreeNode): void {
    const siblings = top.parent && this.families.get(top.parent);
    siblings?.children.delete(top);
    siblings?.byName.delete(top);
    // This cannot pause, so it does no more for each pico than it must.
    const mesh = this.meshes.get(top.meshId);
    const pending = [top];
    for (let node = pending.pop(); node; node = pending.pop()) {
      mesh?.byName.delete(node);
      mesh?.unread.delete(node);
      this.nodes.delete(node.id);
      const family = this.families.get(node);
      if (!family) continue;
      for (const child of family.children) pending.push(child);
      this.families.delete(node);
    }
  }

  private indexesOf({ meshId, parent }: TreeNode): NameIndex[] {
    return [this.meshes.get(meshId), parent && this.families.get(parent)].flatMap((each) => each?.byName ?? []);
  }

  private sharedList(rids: string[]): readonly string[] {
    const key = rids.join(' ');
    if (!this.ridLists.has(key)) this.ridLists.set(key, rids);
    return this.ridLists.get(key) ?? rids;
  }

  /** A notice may be older than what was read since, so it only says which pico to look at again. */
  private follow(notice: Notice): void {
    if (notice.type !== 'pico' && notice.type !== 'rulesets') return;
    if (!this.meshes.has(notice.meshId)) return;
    const pico = this.engine.pico(notice.picoId);
    const known = this.nodes.get(notice.picoId);
    const isGone = !pico || (notice.type === 'pico' && notice.change === 'deleted');
    if (known && isGone) this.remove(known);
    if (!pico) return;
    if (known && !isGone) return this.update(known, pico);
    const parent = this.nodes.get(pico.parentId ?? '');
    if (parent && !this.meshes.get(parent.meshId)?.unread.has(parent)) this.add(pico, parent);
  }

  private update(node: TreeNode, { name, rids }: PicoInfo): void {
    node.rids = this.sharedList(rids);
    if (node.name === name) return;
    const indexes = this.indexesOf(node);
    for (const index of indexes) index.delete(node);
    node.name = name;
    for (const index of indexes) index.add(node);
  }
}
