// What a handler is given, and the one place where an ECI is checked against the owner's mesh.
import type { Agents } from '../agents/index.ts';
import { type Auth, type Owner, ownsMesh } from '../auth/api.ts';
import type { Caller, Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import type { Channel } from '../policy/index.ts';
import type { Store } from '../store/store.ts';

/** The parts of a running engine that operations use. */
export interface Services {
  engine: Engine;
  auth: Auth;
  agents: Agents;
  store: Store;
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
  /** Resolves and checks any further ECI argument, as is done for `eci`. */
  channelOf(eci: string): Channel;
}

/** A pico and its descendants, depth first. */
export function* subtree(engine: Engine, tops: PicoInfo[]): Generator<PicoInfo> {
  const pending = tops.toReversed();
  for (let pico = pending.pop(); pico; pico = pending.pop()) {
    yield pico;
    for (const child of engine.children(pico.id).toReversed()) pending.push(child);
  }
}

function picoNamed(engine: Engine, roots: PicoInfo[], name: string): PicoInfo | undefined {
  const matches = [...subtree(engine, roots)].filter((pico) => pico.name === name);
  if (matches.length < 2) return matches[0];
  const ecis = matches.slice(0, 20).map((pico) => pico.uiEci);
  const message = `${matches.length} picos are named "${name}". Give the ECI of the one you mean: ${ecis.join(', ')}.`;
  throw new PicoError('conflict', 'ambiguous_name', message, { ecis });
}

const unknownEci = (eci: string) =>
  new PicoError(
    'notFound',
    'unknown_eci',
    `Unknown channel ECI "${eci}", and no pico has that name. list_picos and list_channels give the ECIs.`,
  );

export function createContext(services: Services, owner: Owner, eci: string | undefined): OperationContext {
  const { engine } = services;
  const owns = (pico: PicoInfo) => ownsMesh(owner, pico.meshId);
  const roots = () => engine.roots().filter(owns);

  function resolve(given: string): { channel: Channel; pico: PicoInfo } {
    const channel = engine.channel(given);
    const pico = channel ? engine.pico(channel.picoId) : picoNamed(engine, roots(), given);
    if (!pico) throw unknownEci(given);
    if (!owns(pico)) throw new PicoError('forbidden', 'other_mesh', `The channel ${given} belongs to another mesh.`);
    const found = channel ?? engine.channel(pico.uiEci);
    if (!found) throw unknownEci(given);
    return { channel: found, pico };
  }

  const target = eci ?? roots()[0]?.uiEci;
  if (target === undefined) throw new PicoError('notFound', 'no_root', 'There is no root pico. Restart the engine.');
  return {
    ...services,
    ...resolve(target),
    owner,
    caller: { kind: 'owner', anyCall: true },
    roots,
    channelOf: (other) => resolve(other).channel,
  };
}
