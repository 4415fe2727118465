// Finds the mesh, or the meshes, on which an operation must run in a cluster.
import type { Owner } from '../auth/index.ts';
import type { Cluster } from '../cluster/index.ts';
import type { Member, RunningMesh } from '../cluster/member.ts';
import type { ClusterView } from '../cluster/view.ts';
import { sum } from '../cluster/whole-engine.ts';
import { PicoError } from '../errors.ts';
import type { Handler } from '../http/handler.ts';
import { isJsonMap, type JsonMap } from '../json.ts';
import { findOperation, runOperation } from '../ops/index.ts';
import { parseInput } from '../ops/input.ts';

/** Operations on the cluster, or on the engine that is asked, and not on one mesh. */
const ON_THE_CLUSTER = new Set(['create_mesh', 'cluster_status', 'move_mesh', 'engine_status']);

interface Parts extends Pick<Cluster, 'status'> {
  member: Pick<Member<RunningMesh>, 'placement' | 'firstMeshId' | 'refresh'>;
  view: ClusterView;
  front: Handler;
  call(meshId: string, method: string, args: unknown[]): Promise<unknown>;
}

type RunOn = (meshId: string, input?: JsonMap) => Promise<JsonMap>;

const asText = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

/** Joins the meshes' lists, oldest mesh first, and cuts the page from the whole. */
async function listAll(meshIds: string[], input: JsonMap, runOn: RunOn): Promise<JsonMap> {
  const { offset, limit } = input;
  let all: JsonMap = {};
  if (typeof offset !== 'number' || typeof limit !== 'number') {
    for (const meshId of meshIds) all = sum(all, await runOn(meshId));
    return all;
  }
  const end = offset + limit;
  for (const meshId of meshIds) {
    const before = Number(all.total ?? 0);
    const first = Math.max(offset, before);
    // Once the page is full, a mesh is asked only for its totals.
    const range: JsonMap =
      first < end ? { offset: first - before, limit: end - first } : { offset: Number.MAX_SAFE_INTEGER };
    const { next: _, ...page } = await runOn(meshId, { ...input, ...range });
    all = sum(all, page);
  }
  return end < Number(all.total) ? { ...all, next: end } : all;
}

/** A search of every pico in the cluster for this name would take too long. */
async function rootNamed(parts: Parts, name: string): Promise<string> {
  const [root, other] = (await parts.status()).meshes.filter((mesh) => mesh.name === name);
  if (root && !other) return root.eci;
  const message = `Unknown channel ECI "${name}", and it is not the name of one mesh. cluster_status gives the ECIs.`;
  throw new PicoError('notFound', 'unknown_eci', message);
}

export async function routeOperation(parts: Parts, owner: Owner, name: string, given: unknown): Promise<JsonMap> {
  const { member, view, front } = parts;
  const operation = findOperation(name);
  const input = isJsonMap(given) ? given : {};
  const place = asText(input.eci ?? input.channel ?? (isJsonMap(input.select) ? input.select.under : undefined));
  const named = place === undefined ? undefined : await view.meshOf(place);
  if (member.firstMeshId === undefined) await member.refresh();
  const isOperator = owner.kind === 'internal';
  const ownMesh = isOperator ? member.firstMeshId : owner.meshId;
  if (name === 'move_mesh' && place !== undefined && !named) {
    return runOperation(front.context, owner, name, { ...input, eci: await rootNamed(parts, place) });
  }
  const isHere = ON_THE_CLUSTER.has(name) || (name === 'engine_stats' && isOperator);
  if (isHere || ownMesh === undefined || 'runAlone' in operation)
    return runOperation(front.context, owner, name, given);

  const runOn: RunOn = (meshId, own) =>
    parts.call(meshId, 'operation', [owner, name, own ?? given]) as Promise<JsonMap>;
  if (operation.listsAllMeshes && isOperator && place === undefined) {
    await member.refresh();
    return listAll([...member.placement.meshes.keys()], parseInput(operation, given) as JsonMap, runOn);
  }
  // The engine that took a grant's latest calls has yet to save them.
  const grants = name === 'grant_calls' ? front.context.auth.listGrants(owner, { ended: true }) : [];
  const first = named ?? grants.find(({ id }) => id === input.id)?.meshId ?? ownMesh;

  // A name, a path or an id may be of any mesh that the caller owns. A mesh that lacks it has done nothing.
  function isElsewhere(error: unknown): boolean {
    if (!(error instanceof PicoError) || error.kind !== 'notFound') return false;
    if (place === undefined) return asText(input.id ?? input.txnId) !== undefined;
    return error.code === 'unknown_eci' && error.details.path === undefined;
  }
  try {
    return await runOn(first);
  } catch (error) {
    if (!isElsewhere(error)) throw error;
    let others = isOperator ? [...member.placement.meshes.keys()] : [];
    if (named && place !== undefined) {
      view.forget(place);
      others = [(await view.meshOf(place)) ?? first];
    }
    for (const meshId of others.filter((each) => each !== first)) {
      try {
        return await runOn(meshId);
      } catch (other) {
        if (!isElsewhere(other)) throw other;
      }
    }
    throw error;
  }
}
