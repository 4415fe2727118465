// What a handler is given, and the one place where an ECI or a path is checked against the owner's mesh.
import type { Agents } from '../agents/index.ts';
import { type Auth, type Owner, ownsMesh } from '../auth/api.ts';
import type { Cluster } from '../cluster/index.ts';
import type { Rollouts } from '../deploy/rollouts.ts';
import type { Caller, Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import type { Channel } from '../policy/index.ts';
import type { Store } from '../store/store.ts';
import { findPico, pathOf } from '../tools/paths.ts';
import { PicoTree } from '../tools/pico-tree.ts';

/** The parts of a running engine that operations use. */
export interface Services {
  engine: Engine;
  auth: Auth;
  agents: Agents;
  store: Store;
  /** Aborted as the engine begins to stop, so that an operation that only waits can answer first. */
  stopping?: AbortSignal;
  rollouts: Rollouts;
  /** Only in a cluster, and only in the services that are not those of one mesh. */
  cluster?: Cluster;
  /** Calls of channel tools since the start. */
  mcpCalls?: () => { meshId: string; tool: string; calls: number; errors: number }[];
}

export interface OperationContext extends Services {
  owner: Owner;
  /** The channel that the `eci` argument names; without one, the root's UI channel. */
  channel: Channel;
  /** That channel's pico. */
  pico: PicoInfo;
  /** For calls through channels: a UI channel then admits every call. */
  caller: Caller;
  /** The roots of the meshes that the owner may see. */
  roots(): PicoInfo[];
  /** Resolves and checks any further ECI or path, as is done for `eci`. */
  channelOf(eci: string): Promise<Channel>;
}

export { subtree } from '../deploy/code.ts';

type Target = Pick<OperationContext, 'channel' | 'pico'>;

function onUiChannel(engine: Engine, pico: PicoInfo | undefined): Target {
  const channel = pico && engine.channel(pico.uiEci);
  if (pico && channel) return { channel, pico };
  throw new PicoError('notFound', 'unknown_pico', 'That pico does not exist; it may have been deleted.');
}

function unknownEci(given: string, error: unknown): never {
  if (!(error instanceof PicoError) || error.code !== 'unknown_pico') throw error;
  const problem = given.includes('/') ? error.message : `Unknown channel ECI "${given}", and no pico has that name.`;
  throw new PicoError('notFound', 'unknown_eci', `${problem} list_picos and list_channels give the paths and ECIs.`);
}

export async function createContext(services: Services, owner: Owner, eci?: string): Promise<OperationContext> {
  const { engine } = services;
  const owns = (pico: PicoInfo) => ownsMesh(owner, pico.meshId);
  const roots = () => engine.roots().filter(owns);

  /** A path is looked for in `firstMeshId` first. */
  async function resolve(given: string, firstMeshId?: string): Promise<Target> {
    const channel = engine.channel(given);
    const pico = channel && engine.pico(channel.picoId);
    if (pico && owns(pico)) return { channel, pico };
    if (pico) throw new PicoError('forbidden', 'other_mesh', `The channel ${given} belongs to another mesh.`);
    const tops = [...new Set([firstMeshId ?? [], roots().map(({ id }) => id)].flat())];
    return onUiChannel(engine, await findPico({ engine, tops }, given).catch((error) => unknownEci(given, error)));
  }

  const given = eci ?? roots()[0]?.uiEci;
  if (given === undefined) throw new PicoError('notFound', 'no_root', 'There is no root pico. Restart the engine.');
  const target = await resolve(given);
  return {
    ...services,
    ...target,
    owner,
    caller: { kind: 'owner', anyCall: true },
    roots,
    channelOf: async (other) => (await resolve(other, target.pico.meshId)).channel,
  };
}

/** The same operation on another pico of the owner's. Aborting `signal` withdraws its calls that have not started. */
export function contextOn(context: OperationContext, picoId: string, signal?: AbortSignal): OperationContext {
  const caller = { ...context.caller, signal };
  return { ...context, ...onUiChannel(context.engine, context.engine.pico(picoId)), caller };
}

/** A pico's path needs the families above it. Unless this has read them, a slice at a time, they are read in one go. */
export async function loadPath({ engine, pico }: OperationContext, picoId = pico.id): Promise<void> {
  const parentId = engine.pico(picoId)?.parentId;
  if (parentId) await PicoTree.of(engine).load(parentId);
}

/** The path of the operation's pico. */
export const pathIn = ({ engine, pico }: OperationContext): string => pathOf(engine, pico.id);

/** Source at a URL, read with the rights of the owner who asks. A change `keeps` a password that is in the URL. */
export const fetchAsOwner = ({ engine, owner, pico }: OperationContext, url: string, { keeps = false } = {}) =>
  engine.fetchSource(url, owner.kind === 'internal' ? undefined : owner.meshId, { meshId: pico.meshId, keeps });
