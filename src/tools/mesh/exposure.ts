// An index of the channels that allow the surface `mesh`, and of what they offer. Channels with the same rulesets and
// policies share one offer, and each pico counts the offers in its subtree. So listing a subtree's tools costs the
// same for any number of picos. A subtree is read at its first use, and the engine's notices keep it true.
import type { Engine } from '../../engine/api.ts';
import type { Notice } from '../../engine/records.ts';
import { type Channel, exposesToMesh } from '../../policy/index.ts';
import { type ChannelSchema, type ChannelTool, channelTools, type PicoSchema } from '../../surface/index.ts';
import { PicoTree, type TreeNode } from '../pico-tree.ts';
import { timeSlices } from '../../time-slices.ts';

export interface Offer {
  schema: ChannelSchema;
  /** By identity, since a tool may have another name in a mesh than on one channel. */
  tools: Map<string, ChannelTool>;
}

/** A pico that has an exposed channel, or is above one. No other pico is shown to the mesh's callers. */
export interface Exposed {
  readonly id: string;
  readonly parent: Exposed | undefined;
  readonly children: Set<Exposed>;
  channels: { eci: string; offer: Offer }[];
  /** How many channels of its subtree make each offer. */
  readonly counts: Map<Offer, number>;
  /** The keys of `counts`, as the same array until they change. */
  offers?: Offer[];
}

const indexes = new WeakMap<Engine, Exposure>();

export class Exposure {
  private readonly picos = new Map<string, Exposed>();
  private readonly offersBySchema = new WeakMap<PicoSchema, Map<string, Offer>>();
  /** The tops of the subtrees that have been asked for. */
  private readonly tops = new Set<string>();
  /** Picos to read again, and whether with their descendants. */
  private stale = new Map<string, boolean>();
  private updating: Promise<void> | undefined;
  private readonly listeners = new Set<() => void>();

  private constructor(private readonly engine: Engine) {
    engine.subscribe((notice) => this.follow(notice));
  }

  static of(engine: Engine): Exposure {
    let index = indexes.get(engine);
    if (!index) indexes.set(engine, (index = new Exposure(engine)));
    return index;
  }

  /** Resolves when the subtree is as the notices so far have told. */
  async update(topId: string): Promise<void> {
    if (!this.tops.has(topId)) {
      if (!this.isFollowed(topId)) this.stale.set(topId, true);
      this.tops.add(topId);
    }
    // A pass that had begun may have missed the latest notice, so there can be two to wait for.
    await this.updating;
    if (this.stale.size > 0) this.updating ??= this.readStale().finally(() => (this.updating = undefined));
    await this.updating;
  }

  pico(picoId: string): Exposed | undefined {
    return this.picos.get(picoId);
  }

  offersUnder(topId: string): Offer[] {
    const top = this.picos.get(topId);
    return top ? (top.offers ??= [...top.counts.keys()]) : [];
  }

  /** Called when a pico, its rulesets or its channels change. Gives a function that unsubscribes. */
  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private isFollowed(picoId: string): boolean {
    for (let id: string | null | undefined = picoId; id; id = this.engine.pico(id)?.parentId)
      if (this.tops.has(id)) return true;
    return false;
  }

  private follow(notice: Notice): void {
    if (notice.type !== 'pico' && notice.type !== 'rulesets' && notice.type !== 'channel') return;
    // An import or a restore brings a whole subtree with one notice.
    const isWhole = notice.type === 'pico' && notice.change !== 'changed';
    this.stale.set(notice.picoId, isWhole || this.stale.get(notice.picoId) === true);
    for (const listener of this.listeners) listener();
  }

  private async readStale(): Promise<void> {
    const [stale, tree, slice] = [this.stale, PicoTree.of(this.engine), timeSlices()];
    this.stale = new Map();
    const done = new Set<string>();
    for (const [id, isWhole] of stale) {
      const top = done.has(id) && !isWhole ? undefined : this.engine.pico(id) && tree.node(id);
      const known = this.picos.get(id);
      if (known && !done.has(id) && (isWhole || !top)) await this.dropDeleted(known, slice);
      for await (const node of !top ? [] : isWhole ? tree.walk([top]) : [top]) {
        if (!done.has(node.id)) {
          const compiling = this.read(node);
          if (compiling) await compiling;
        }
        done.add(node.id);
        await slice();
      }
    }
  }

  private async dropDeleted(top: Exposed, slice: () => Promise<void> | undefined): Promise<void> {
    const all = [top];
    for (const pico of all) {
      for (const child of pico.children) all.push(child);
      if (!this.engine.pico(pico.id)) this.setChannels(pico, []);
      await slice();
    }
  }

  /** Gives something to wait for if the pico's code must be compiled first. */
  private read(node: TreeNode, mayWait = true): Promise<void> | void {
    const exposed = this.engine.channels(node.id).filter(exposesToMesh);
    const compiling = mayWait && exposed.length > 0 && this.engine.prepareCode(node.id);
    if (compiling) return compiling.then(() => this.read(node, false));
    const channels = exposed.map((channel) => ({ eci: channel.id, offer: this.offerOf(channel) }));
    const pico = channels.length > 0 ? this.add(node) : this.picos.get(node.id);
    if (pico) this.setChannels(pico, channels);
  }

  private add(node: TreeNode): Exposed {
    const known = this.picos.get(node.id);
    if (known) return known;
    const parent = node.parent && this.add(node.parent);
    const pico: Exposed = { id: node.id, parent, children: new Set(), channels: [], counts: new Map() };
    this.picos.set(node.id, pico);
    parent?.children.add(pico);
    return pico;
  }

  private setChannels(pico: Exposed, channels: Exposed['channels']): void {
    const before = pico.channels;
    pico.channels = channels;
    for (let above: Exposed | undefined = pico; above; above = above.parent) {
      for (const { offer } of channels) count(above, offer, 1);
      for (const { offer } of before) count(above, offer, -1);
      if (above.counts.size > 0) continue;
      above.parent?.children.delete(above);
      this.picos.delete(above.id);
    }
  }

  private offerOf(channel: Channel): Offer {
    const picoSchema = this.engine.picoSchema(channel.picoId);
    const offers = this.offersBySchema.get(picoSchema) ?? new Map<string, Offer>();
    this.offersBySchema.set(picoSchema, offers);
    const key = JSON.stringify([channel.kind, channel.eventPolicy, channel.queryPolicy]);
    let offer = offers.get(key);
    if (!offer) {
      const schema = this.engine.channelSchema(channel);
      offer = { schema, tools: new Map(channelTools(schema).map((tool) => [tool.identity, tool])) };
      offers.set(key, offer);
    }
    return offer;
  }
}

function count(pico: Exposed, offer: Offer, change: 1 | -1): void {
  const before = pico.counts.get(offer) ?? 0;
  if (before + change === 0) pico.counts.delete(offer);
  else pico.counts.set(offer, before + change);
  if (before === 0 || before + change === 0) pico.offers = undefined;
}
