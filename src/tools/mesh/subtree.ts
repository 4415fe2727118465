// What a caller of the mesh's tools may see and reach: the exposed channels at and under one pico.
// A pico that is outside, hidden or missing gets the same answer, so that a refusal tells nothing.
import type { Engine } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';
import { type Channel, exposesToMesh } from '../../policy/index.ts';
import type { ChannelTool } from '../../surface/index.ts';
import { findPico, type MeshView, pathOf } from '../paths.ts';
import { PicoTree, type TreeNode } from '../pico-tree.ts';
import { timeSlices } from '../../time-slices.ts';
import { type Exposed, Exposure } from './exposure.ts';

/** One pico's own form of a tool, and the channel that offers it. */
export interface Target {
  picoId: string;
  eci: string;
  tool: ChannelTool;
}

const unknownPico = (given: string) =>
  new PicoError(
    'notFound',
    'unknown_pico',
    `No pico has the path ${JSON.stringify(given.slice(0, 200))}. pico_tree lists them.`,
  );

export class Subtree {
  readonly exposure: Exposure;
  private readonly tree: PicoTree;
  /** Paths start with the top's own name, and name nothing above it. */
  private readonly view: MeshView;

  constructor(
    readonly engine: Engine,
    readonly topId: string,
  ) {
    this.exposure = Exposure.of(engine);
    this.tree = PicoTree.of(engine);
    const shows = (node: TreeNode) => this.shows(node.id);
    this.view = { engine, tops: [engine.pico(topId)?.parentId ?? topId], shows };
  }

  pathOf(picoId: string): string {
    return pathOf(this.engine, picoId, this.view.tops, this.view.shows);
  }

  nameOf(picoId: string): string {
    return this.tree.node(picoId)?.name ?? '';
  }

  /** The id of the pico with this path, ending of a path, id or exposed channel. */
  async find(given: string): Promise<string> {
    const byId = this.shows(given) ? given : this.channel(given)?.picoId;
    if (byId !== undefined) return byId;
    if (/^\/*$/.test(given)) return this.topId;
    const { id } = await findPico(this.view, this.fromTop(given)).catch((error: unknown) => {
      // Its advice may name what stands beside the top.
      throw error instanceof PicoError && error.code === 'unknown_pico' ? unknownPico(given) : error;
    });
    if (!this.shows(id)) throw unknownPico(given);
    return id;
  }

  /** The channel as it is now, if it is exposed and inside. */
  channel(eci: string): Channel | undefined {
    const channel = this.engine.channel(eci);
    return channel && exposesToMesh(channel) && this.contains(channel.picoId) ? channel : undefined;
  }

  requireChannel(eci: string): Channel {
    const channel = this.channel(eci);
    if (channel) return channel;
    const message = `This mesh has no exposed channel ${JSON.stringify(eci.slice(0, 80))}. See pico_channels.`;
    throw new PicoError('notFound', 'unknown_eci', message);
  }

  channelsOf(picoId: string): Channel[] {
    return this.exposure.pico(picoId)?.channels.flatMap(({ eci }) => this.channel(eci) ?? []) ?? [];
  }

  /** The oldest of the pico's exposed channels that offers the tool. */
  target(picoId: string, identity: string): Target | undefined {
    for (const { eci, offer } of this.exposure.pico(picoId)?.channels ?? []) {
      const tool = offer.tools.get(identity);
      if (tool) return { picoId, eci, tool };
    }
    return undefined;
  }

  /** Every pico at and under this one that offers the tool, in the order of the tree. */
  async targets(under: string | undefined, identity: string): Promise<Target[]> {
    const top = this.tree.node(under === undefined ? this.topId : await this.find(under));
    const [targets, pending, slice] = [[] as Target[], top ? [top] : [], timeSlices()];
    for (let node = pending.pop(); node; node = pending.pop()) {
      const target = this.target(node.id, identity);
      if (target) targets.push(target);
      for (const child of this.childrenOf(node).reverse()) pending.push(child);
      await slice();
    }
    return targets;
  }

  private childrenOf(node: TreeNode): TreeNode[] {
    const shown = this.exposure.pico(node.id)?.children.size ?? 0;
    return shown === 0 ? [] : this.tree.children(node).filter(({ id }) => this.exposure.pico(id));
  }

  private shows(picoId: string): boolean {
    let above: Exposed | undefined = this.exposure.pico(picoId);
    while (above && above.id !== this.topId) above = above.parent;
    return above !== undefined || picoId === this.topId;
  }

  private contains(picoId: string): boolean {
    let above = this.tree.node(picoId);
    while (above && above.id !== this.topId) above = above.parent;
    return above !== undefined;
  }

  /** A caller may also know the path that the owner uses, from the mesh's root. */
  private fromTop(given: string): string {
    const [full, own] = [pathOf(this.engine, this.topId), this.pathOf(this.topId)];
    const startsWith = (prefix: string) => given === prefix || given.startsWith(`${prefix}/`);
    return full !== own && startsWith(full) && !startsWith(own) ? own + given.slice(full.length) : given;
  }
}
