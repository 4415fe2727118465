// What a manifest made and no longer names.
import type { PicoInfo } from '../engine/records.ts';
import { pathOf } from '../tools/paths.ts';
import { PicoTree, type TreeNode } from '../tools/pico-tree.ts';
import type { Made } from './ledger.ts';
import type { PicoPlan, Plan } from './plan.ts';
import { tagOfName } from './plan-channels.ts';
import { relationshipsOf } from './relationships.ts';

export type Removal = { pico: PicoInfo; path: string } & (
  | { kind: 'pico'; descendants: number }
  | { kind: 'ruleset'; name: string }
  | { kind: 'channel'; name: string; eci: string }
  | { kind: 'relationship'; name: string; id: string }
);

export interface Leftovers {
  /** In an order in which they can be made. */
  removals: Removal[];
  /** Why something stays although the manifest no longer names it. */
  kept: string[];
}

function partsToRemove({ request: { engine } }: Plan, pico: PicoInfo, made: Made, plan?: PicoPlan): Leftovers {
  const place = { pico, path: pathOf(engine, pico.id) };
  const removals: Removal[] = [];
  const kept: string[] = [];

  const named = new Set(plan?.relationships.map(({ live }) => live?.id));
  const spare = new Set(made.relationships?.filter((id) => !named.has(id)));
  for (const { id, peerId, status } of spare.size > 0 ? relationshipsOf(engine, pico) : []) {
    const isBeingMade = status !== 'established' && plan?.relationships.some(({ peer }) => peer.live?.id === peerId);
    if (spare.has(id) && !isBeingMade)
      removals.push({ ...place, kind: 'relationship', id, name: pathOf(engine, peerId ?? '') || id });
  }

  for (const [name, eci] of Object.entries(made.channels ?? {})) {
    const isWanted = (id: string | null) => plan?.channels.some(({ live }) => live?.id === id);
    if (isWanted(eci)) continue;
    const channel = engine
      .channels(pico.id)
      .find(({ id, kind, tags }) =>
        eci === null ? kind === 'ordinary' && tags[0] === tagOfName(name)[0] : id === eci,
      );
    if (channel && !isWanted(channel.id)) removals.push({ ...place, kind: 'channel', name, eci: channel.id });
  }

  // Users were installed after their modules, and go before them.
  const wanted = new Map(plan?.rulesets.map(({ compiled }) => [compiled.rid, compiled]));
  const going = (made.rids ?? []).filter((rid) => !wanted.has(rid) && pico.rids.includes(rid)).reverse();
  const staying = new Map([
    ...(going.length > 0 ? engine.rulesets(pico.id) : []).map(({ rid, compiled }) => [rid, compiled] as const),
    ...wanted,
  ]);
  const userOf = (rid: string) => [...staying.values()].find((code) => code?.program.uses.includes(rid));
  for (let rid: string | undefined; (rid = going.find((each) => staying.has(each) && !userOf(each))); ) {
    staying.delete(rid);
    removals.push({ ...place, kind: 'ruleset', name: rid });
  }
  for (const rid of going.filter((each) => staying.has(each)))
    kept.push(`${rid} stays on ${place.path}, because ${userOf(rid)?.rid} uses it as a module.`);
  return { removals, kept };
}

export async function findLeftovers(plan: Plan): Promise<Leftovers> {
  const { ledger, manifest, request } = plan;
  const { engine, top, file } = request;
  const tree = PicoTree.of(engine);
  const plans = new Map(plan.picos.flatMap((each) => (each.live ? [[each.live.id, each]] : [])));
  const isOwn = ({ id, name, parent }: TreeNode) => ledger.owns({ id, name, parentId: parent?.id ?? null });

  /** Manifests without a name share a ledger. Each keeps to the top-level picos that it names or its file made. */
  function isInReach(node: TreeNode): boolean {
    let branch = node;
    while (branch.id !== top.id && branch.parent && branch.parent.id !== top.id) branch = branch.parent;
    const isNamed = branch.id === top.id ? Boolean(manifest.root) : plans.has(branch.id);
    return manifest.name !== undefined || isNamed || ledger.of(node.id).file === file;
  }

  const result: Leftovers = { removals: [], kept: [] };
  const deletions: Removal[] = [];
  const deleted = new Set<TreeNode>();
  const topNode = tree.node(top.id);
  for await (const node of tree.walk(topNode && ledger.entries.size > 0 ? [topNode] : [])) {
    if (node.parent && deleted.has(node.parent)) deleted.add(node);
    const isSpare = !plans.has(node.id) && isOwn(node);
    const isKnown = (isSpare || ledger.entries.has(node.id)) && !deleted.has(node) && isInReach(node);
    const pico = isKnown ? engine.pico(node.id) : undefined;
    if (!pico) continue;
    if (!isSpare) {
      const { removals, kept } = partsToRemove(plan, pico, ledger.of(node.id), plans.get(node.id));
      result.removals.push(...removals);
      result.kept.push(...kept);
      continue;
    }
    const below: TreeNode[] = [];
    for await (const each of tree.walk([node])) below.push(each);
    const other = below.find((each) => !isOwn(each));
    const path = pathOf(engine, node.id);
    if (other) {
      result.kept.push(`${path} stays, because the manifest did not make ${pathOf(engine, other.id)}.`);
    } else {
      deleted.add(node);
      deletions.push({ kind: 'pico', pico, path, descendants: below.length - 1 });
    }
  }
  return { removals: [...result.removals, ...deletions], kept: result.kept };
}
