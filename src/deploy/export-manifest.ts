// The manifest of a live subtree. Applied where it came from it changes nothing; elsewhere it builds the same picos.
import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import type { Engine, InstalledRuleset } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { STANDARD_RULESETS } from '../engine/platform.ts';
import type { Channel } from '../policy/index.ts';
import { pathOf } from '../tools/paths.ts';
import { PicoTree } from '../tools/pico-tree.ts';
import { timeSlices } from '../time-slices.ts';
import type { ChannelEntry, PicoEntry } from './manifest-format.ts';
import { relationshipsOf } from './relationships.ts';

export interface LiveManifest {
  /** The YAML. With `carrySources` it holds the KRL too. */
  text: string;
  /** KRL by file name. */
  sources: Record<string, string>;
  /** What a manifest cannot say, and so was left out. */
  notes: string[];
}

const unlessEmpty = <T extends object>(value: T) => (Object.keys(value).length > 0 ? value : undefined);

function channelEntries(channels: Channel[]): Record<string, ChannelEntry> {
  const entries = new Map<string, ChannelEntry>();
  for (const { kind, tags, eventPolicy, queryPolicy, mcpPolicy, requireToken, strict } of channels as (Channel &
    ChannelEntry)[]) {
    if (kind !== 'ordinary') continue;
    const [first = '', ...rest] = tags;
    let name = first;
    for (let n = first ? 2 : 1; name === '' || entries.has(name); n++) name = `${first}#${n}`;
    const flags = { requireToken: requireToken || undefined, strict: strict || undefined };
    entries.set(name, { tags: unlessEmpty(rest), ...flags, eventPolicy, queryPolicy, mcpPolicy });
  }
  return Object.fromEntries(entries);
}

/** Siblings f1, f2, f3 that are alike become one entry, f{n} with a count. */
function counted(children: Map<string, PicoEntry>): Record<string, PicoEntry> {
  const result = new Map<string, PicoEntry>();
  const merged = new Set<string>();
  for (const [name, entry] of children) {
    if (merged.has(name)) continue;
    const stem = /^(.*\D|)1$/s.exec(name)?.[1];
    const isAlike = (n: number) => !merged.has(`${stem}${n}`) && isDeepStrictEqual(children.get(`${stem}${n}`), entry);
    let count = 1;
    while (stem !== undefined && isAlike(count + 1) && !result.has(`${stem}${count + 1}`))
      merged.add(`${stem}${++count}`);
    result.set(count > 1 ? `${stem}{n}` : name, count > 1 ? { count, ...entry } : entry);
  }
  return Object.fromEntries(result);
}

/** A root becomes `root` and its children `picos`. Any other pico is the one entry of `picos`. */
export async function liveManifest(engine: Engine, top: PicoInfo, carrySources: boolean): Promise<LiveManifest> {
  const tree = PicoTree.of(engine);
  const slice = timeSlices();
  const files = new Map<string, { name: string; source: string }>();
  const notes: string[] = [];
  const base = [top.parentId ?? top.id];
  const topNode = tree.node(top.id);
  const kept = new Set<string>();
  for await (const node of tree.walk(topNode ? [topNode] : [])) {
    if (node !== topNode && !kept.has(node.parent?.id ?? '')) continue;
    const isNameable = node.name.trim() !== '' && !node.name.includes('{n}') && !tree.hasNamesake(node);
    if (isNameable || node === topNode) kept.add(node.id);
    else notes.push(`${pathOf(engine, node.id)} is left out: a manifest needs a name that no sibling has.`);
  }

  function sourceOf({ rid, url, hash, source, compiled }: InstalledRuleset): string {
    if (compiled?.bundled) return url;
    if (!files.has(hash)) {
      const isTaken = [...files.values()].some(({ name }) => name === `${rid}.krl`);
      files.set(hash, { name: isTaken ? `${rid}.${hash.slice(0, 8)}.krl` : `${rid}.krl`, source });
    }
    return files.get(hash)?.name ?? url;
  }

  const written = new Set<string>();
  function relationshipEntries(pico: PicoInfo): NonNullable<PicoEntry['relationships']> {
    return relationshipsOf(engine, pico).flatMap(({ id, status, peerId, role, peerRole }) => {
      if (status !== 'established' || written.has(id)) return [];
      const isInside = peerId !== null && peerId !== pico.id && kept.has(peerId);
      if (!isInside) notes.push(`A relationship of ${pathOf(engine, pico.id)} is left out: it leads outside.`);
      // The end that is written last names it, so that many alike children each name their one hub.
      if (!isInside || !visited.has(peerId)) return [];
      written.add(id);
      return { to: pathOf(engine, peerId, base), ...(role !== null && peerRole !== null && { role, peerRole }) };
    });
  }

  const visited = new Set<string>();
  async function entryOf(pico: PicoInfo, inherited: PicoInfo['ceiling']): Promise<PicoEntry> {
    await slice();
    visited.add(pico.id);
    const rulesets = engine
      .rulesets(pico.id)
      .filter(({ rid, compiled }) => !compiled?.bundled || !STANDARD_RULESETS.some((each) => each.rid === rid))
      .map((each) => (unlessEmpty(each.config) ? { source: sourceOf(each), config: each.config } : sourceOf(each)));
    const entry: PicoEntry = {
      ceiling: isDeepStrictEqual(pico.ceiling, inherited) ? undefined : (pico.ceiling ?? undefined),
      rulesets: unlessEmpty(rulesets),
      channels: unlessEmpty(channelEntries(engine.channels(pico.id))),
      relationships: unlessEmpty(relationshipEntries(pico)),
    };
    const children = new Map<string, PicoEntry>();
    for (const child of engine.children(pico.id))
      if (kept.has(child.id)) children.set(child.name, await entryOf(child, pico.ceiling));
    return { ...entry, children: unlessEmpty(counted(children)) };
  }

  const isRoot = top.parentId === null;
  const entry = await entryOf(top, isRoot ? top.ceiling : (engine.pico(top.parentId ?? '')?.ceiling ?? null));
  const { children = {}, ...own } = entry;
  const root = Object.values(own).some(Boolean) ? own : undefined;
  const sources = Object.fromEntries([...files.values()].map(({ name, source }) => [name, source]));
  const manifest = {
    ...(isRoot ? { root, picos: children } : { picos: { [top.name]: entry } }),
    sources: carrySources ? unlessEmpty(sources) : undefined,
  };
  return { text: stringify(manifest, { lineWidth: 0, aliasDuplicateObjects: false }), sources, notes };
}
