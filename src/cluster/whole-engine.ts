/**
 * The whole cluster, as one `Engine` and one `Store`. Sign-in, health, live streams and backups use them.
 * They can read any pico and channel, and make the few changes that sign-in needs. Picos run in their mesh's own engine.
 */
import type { Engine } from '../engine/api.ts';
import type { EngineStats, PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { isJsonMap } from '../json.ts';
import { GroupCommitStore } from '../store/group-commit.ts';
import { memoryBackend } from '../store/index.ts';
import type { Changes, Key, Reader } from '../store/store.ts';
import type { Notices } from './notices.ts';
import { dumpDatabase } from './transfer.ts';
import type { ClusterView } from './view.ts';

/** The methods of a mesh's engine that another engine may call. */
export const REMOTE_METHODS = ['install', 'createChannel', 'updateChannel', 'fetchSource'] as const;

/** It takes no change to a pico, and anything else that is written to it stays in this process. */
export class WholeStore extends GroupCommitStore {
  private readonly everyMesh: Reader;

  constructor(
    view: ClusterView,
    private readonly url: string,
  ) {
    super(memoryBackend(), 100_000);
    this.everyMesh = view.reader(0);
  }

  override read<T>(key: Key<T>): T | undefined {
    return this.everyMesh.read(key) ?? super.read(key);
  }

  override commit(changes: Changes): void {
    const all = [...changes];
    if (!all.some(([key]) => /^(p|c|mail)\//.test(key))) return super.commit(all);
    const message = 'This mesh runs on another engine. Reach it through an operation or over HTTP.';
    throw new PicoError('unavailable', 'mesh_moved', message);
  }

  override dump(): AsyncIterable<[string, string]> {
    return dumpDatabase(this.url);
  }
}

/** Adds up numbers and joins lists, field by field. A flag holds if it holds in both. */
export const sum = <T>(a: T, b: T): T => added(a, b) as T;

function added(a: unknown, b: unknown): unknown {
  if (typeof a === 'boolean' && typeof b === 'boolean') return a && b;
  if (typeof a === 'number' && typeof b === 'number') return a + b;
  if (Array.isArray(a) && Array.isArray(b)) return [...a, ...b];
  if (!isJsonMap(a) || !isJsonMap(b)) return a ?? b;
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((field) => [field, added(a[field], b[field])]));
}

function addStats(a: EngineStats, b: EngineStats): EngineStats {
  const total = sum(a, b);
  const buckets = a.latency.buckets.map(({ upToMs, count }, i) => ({
    upToMs,
    count: count + b.latency.buckets[i]!.count,
  }));
  return { ...total, latency: { ...total.latency, buckets } };
}

interface Parts {
  /** An engine on the `WholeStore`. */
  reading: Engine;
  view: ClusterView;
  notices: Notices;
  /** Oldest first. */
  meshIds(): string[];
  localEngine(eci: string): Engine | undefined;
  localEngines(): Engine[];
  call(meshId: string, method: string, args: unknown[]): Promise<unknown>;
  createMesh(name?: string): Promise<PicoInfo>;
}

export function wholeEngine(parts: Parts): Engine {
  const { reading, view, notices } = parts;
  // Only the mesh's own engine knows what is being deleted.
  const engineOf = (eci: string): Engine => parts.localEngine(eci) ?? reading;
  const roots = new Map<string, PicoInfo | undefined>();

  function remote<Method extends (typeof REMOTE_METHODS)[number]>(method: Method, place: 0 | 1) {
    return (async (...args: unknown[]) => {
      const meshId = typeof args[place] === 'string' ? await view.meshOf(args[place]) : undefined;
      return parts.call(meshId ?? parts.meshIds()[0] ?? '', method, args);
    }) as Engine[Method];
  }

  return {
    ...reading,
    // What is asked of a root, its id and its UI channel, never changes.
    roots: () => parts.meshIds().flatMap((id) => roots.get(id) ?? roots.set(id, reading.pico(id)).get(id) ?? []),
    pico: (picoId) => engineOf(picoId).pico(picoId),
    channel: (eci) => engineOf(eci).channel(eci),
    channelSchema: (channel) => engineOf(channel.picoId).channelSchema(channel),
    createRoot: (name) => parts.createMesh(name),
    install: remote('install', 0),
    createChannel: remote('createChannel', 0),
    updateChannel: remote('updateChannel', 0),
    fetchSource: remote('fetchSource', 1),
    subscribe: (listener) => notices.subscribe(listener, 'everywhere'),
    stats: () => parts.localEngines().reduce((total, engine) => addStats(total, engine.stats()), reading.stats()),
    load: () => parts.localEngines().flatMap((engine) => engine.load()),
    async idle() {
      for (const engine of parts.localEngines()) await engine.idle();
    },
  };
}
