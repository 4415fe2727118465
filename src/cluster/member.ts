/**
 * One engine's part in the cluster, for as long as its lease lasts.
 * It follows the placement: it starts the meshes that it is given, and stops and releases those that move on.
 */
import { setTimeout as pause } from 'node:timers/promises';
import type { Logger } from '../engine/options.ts';
import { PicoError } from '../errors.ts';
import {
  type EngineRow,
  type MeshRow,
  markLeaving,
  type Placement,
  readPlacement,
  release,
  removeExpired,
  seniorOf,
  spread,
} from './placement.ts';
import { NOTICES } from './postgres/database.ts';
import type { Link } from './postgres/link.ts';
import type { SharedStore } from './postgres/shared-store.ts';

const POLL_MS = 300;
const RESTART_MS = 1_000;

/** A mesh that runs here. */
export interface RunningMesh {
  /** Resolves if it can no longer use its store. */
  failure: Promise<Error>;
  /** Takes in what other meshes have sent it. */
  collectMail(): void;
  /** Finishes the requests in progress, and stops. */
  stop(): Promise<void>;
}

/** What `there` gives when the other engine did not take the request, so that it may be tried again. */
export const NOT_TAKEN = Symbol('not taken');

interface Stay<Mesh> {
  /** Absent while it starts and while it stops. */
  mesh?: Mesh;
  stopping?: Mesh;
  end(): void;
}

export interface MemberOptions<Mesh> {
  link: Link;
  shared: SharedStore;
  logger: Logger;
  /** How long a request may wait for its mesh to be running somewhere. */
  holdMs: number;
  start: (row: MeshRow) => Promise<Mesh>;
  onPlacement(placement: Placement): void;
}

export class Member<Mesh extends RunningMesh> {
  placement: Placement = { engines: [], meshes: new Map(), sharedVersion: 0, withMail: [] };
  private readonly link: Link;
  private readonly stays = new Map<string, Stay<Mesh>>();
  private readonly unfinished = new Set<Promise<void>>();
  private state: 'joining' | 'serving' | 'leaving' = 'joining';
  private reading: Promise<void> = Promise.resolve();
  private nextReading: Promise<void> | undefined;
  /** Resolves at the next change of the placement, or of a mesh here. */
  private changed!: Promise<void>;
  private wake = (): void => {};

  constructor(private readonly options: MemberOptions<Mesh>) {
    this.link = options.link;
    this.announce();
    void this.link.ended.then(() => {
      for (const stay of this.stays.values()) stay.end();
      this.announce();
    });
  }

  private announce(): void {
    this.wake();
    this.changed = new Promise((resolve) => (this.wake = resolve));
  }

  /** Begins to run meshes. Resolves when those that are this engine's from the outset have started, or failed to. */
  async serve(): Promise<void> {
    this.state = 'serving';
    void this.listen();
    void this.poll();
    await this.refresh();
    await this.refresh();
    const isStarting = () => [...this.stays.values()].some(({ mesh }) => !mesh);
    for (const until = performance.now() + this.link.leaseMs; isStarting() && performance.now() < until; ) {
      await this.changed;
      this.link.requireLease();
    }
  }

  private async poll(): Promise<void> {
    while (this.link.holdsLease) {
      await pause(POLL_MS, undefined, { ref: false });
      await this.refresh().catch(this.complain);
    }
  }

  private readonly complain = (error: unknown): void => {
    if (this.link.holdsLease) this.options.logger.warn({ err: error }, 'could not follow the cluster');
  };

  private async listen(): Promise<void> {
    const { database } = this.link;
    while (this.link.holdsLease) {
      const client = await database.connect().catch(() => undefined);
      if (client) {
        const lost = new Promise((resolve) => client.once('error', resolve).once('end', () => resolve(undefined)));
        client.on('notification', ({ payload = '' }) => this.hear(payload));
        await database.run(client, { text: `listen ${NOTICES}` }).then(
          () => lost,
          () => {},
        );
        client.release(true);
      }
      await pause(POLL_MS, undefined, { ref: false });
    }
  }

  private hear(notice: string): void {
    const [kind, meshId = ''] = notice.split(' ');
    if (kind === 'inbox') this.local(meshId)?.collectMail();
    else (kind === 'shared' ? this.options.shared.catchUp() : this.refresh()).catch(this.complain);
  }

  /** Reads the placement as it is after this call, and acts on it. */
  refresh(): Promise<void> {
    if (this.nextReading) return this.nextReading;
    const reading = this.reading.then(() => {
      this.nextReading = undefined;
      return this.read();
    });
    this.reading = reading.catch(() => {});
    return (this.nextReading = reading);
  }

  private async read(): Promise<void> {
    const { link, shared } = this.options;
    const asked = performance.now();
    const placement = await readPlacement(link);
    this.placement = placement;
    shared.noteVersion(placement.sharedVersion, asked).catch(this.complain);
    this.options.onPlacement(placement);
    if (!placement.engines.some(({ id }) => id === link.engineId)) return link.close();
    if (this.state !== 'joining') this.follow(placement);
    this.announce();
    if (placement.engines.some(({ expired }) => expired)) await removeExpired(link);
    else if (seniorOf(placement)?.id === link.engineId) await spread(link, placement).catch(this.complain);
  }

  private follow({ meshes, withMail }: Placement): void {
    for (const row of meshes.values()) {
      const stay = this.stays.get(row.id);
      const isMine = row.engine === this.link.engineId;
      const isWanted = isMine && row.movingTo === null && this.state === 'serving';
      if (stay && !isWanted) stay.end();
      else if (stay && withMail.includes(row.number)) stay.mesh?.collectMail();
      else if (!stay && isMine) this.keep(row, isWanted);
    }
  }

  /** A mesh's whole stay here. One that is not wanted is only passed on. */
  private keep(row: MeshRow, isWanted: boolean): void {
    const { link, logger, start } = this.options;
    const stay: Stay<Mesh> = { end: () => {} };
    const ended = new Promise<void>((resolve) => (stay.end = resolve));
    const run = async (): Promise<void> => {
      const mesh = await start(row);
      stay.mesh = mesh;
      this.announce();
      logger.info({ meshId: row.id }, 'running a mesh');
      const failure = await Promise.race([ended, mesh.failure]);
      [stay.mesh, stay.stopping] = [undefined, mesh];
      await mesh.stop();
      stay.stopping = undefined;
      if (failure) throw failure;
    };
    const done: Promise<void> = (isWanted ? run() : Promise.resolve())
      .catch(async (error: unknown) => {
        if (link.holdsLease) logger.error({ err: error, meshId: row.id }, 'a mesh stopped, and will start again');
        await Promise.race([ended, pause(RESTART_MS)]);
      })
      .then(() => release(link, row.number, this.state === 'leaving'))
      // The placement in hand must not be older than the release.
      .then(() => this.refresh())
      .catch(this.complain)
      .then(() => {
        this.stays.delete(row.id);
        this.unfinished.delete(done);
        this.announce();
      });
    this.stays.set(row.id, stay);
    this.unfinished.add(done);
  }

  local(meshId: string, evenIfStopping = false): Mesh | undefined {
    const stay = this.stays.get(meshId);
    return stay?.mesh ?? (evenIfStopping ? stay?.stopping : undefined);
  }

  get self(): EngineRow {
    return this.placement.engines.find(({ id }) => id === this.link.engineId)!;
  }

  /** The operator's mesh. */
  get firstMeshId(): string | undefined {
    return this.placement.meshes.keys().next().value;
  }

  requireLease(): void {
    this.link.requireLease();
  }

  localMeshes(): Mesh[] {
    return [...this.stays.values()].flatMap(({ mesh }) => mesh ?? []);
  }

  /**
   * Does something where the mesh runs, waiting while it changes hands. Without a mesh it is for the senior engine.
   * `here` may give `NOT_TAKEN` too, if the mesh stopped while it was getting ready.
   */
  async reach<T>(
    meshId: string | undefined,
    here: (mesh: Mesh | undefined) => T | typeof NOT_TAKEN | Promise<T | typeof NOT_TAKEN>,
    there: (engine: EngineRow) => Promise<T | typeof NOT_TAKEN>,
  ): Promise<T> {
    let until: number | undefined;
    for (;;) {
      this.link.requireLease();
      const { changed, placement } = this;
      const mesh = meshId === undefined ? undefined : this.local(meshId);
      const engineId = meshId === undefined ? seniorOf(placement)?.id : placement.meshes.get(meshId)?.engine;
      const isHere = mesh !== undefined || (meshId === undefined && engineId === this.link.engineId);
      const other = placement.engines.find(({ id }) => id === engineId && id !== this.link.engineId);
      const result = isHere ? await here(mesh) : other ? await there(other) : NOT_TAKEN;
      if (result !== NOT_TAKEN) return result;
      if (!seniorOf(placement)) {
        throw new PicoError('unavailable', 'engine_stopping', 'The engine is stopping. Try again shortly.');
      }
      if (until === undefined) {
        until = performance.now() + this.options.holdMs;
        await this.refresh();
      } else if (performance.now() < until) {
        await changed;
      } else {
        const cause = other ? `Its engine does not answer at ${other.url}; check that engine's clusterUrl.` : '';
        const message = `The mesh is not running at the moment. ${cause || "The engines' logs say why."}`;
        throw new PicoError('unavailable', 'mesh_unavailable', message);
      }
    }
  }

  /** Waits until the placement passes the test, or for as long as a request would. */
  async until(test: (placement: Placement) => boolean): Promise<void> {
    await this.refresh();
    for (const until = performance.now() + this.options.holdMs; !test(this.placement) && performance.now() < until; ) {
      await this.changed;
      this.link.requireLease();
    }
  }

  /** Hands every mesh over. The engine can still pass requests on afterwards. */
  async leave(): Promise<void> {
    if (this.link.holdsLease) {
      await markLeaving(this.link).catch(this.complain);
      this.state = 'leaving';
      await this.refresh().catch(this.complain);
    }
    while (this.unfinished.size > 0) await Promise.all(this.unfinished);
  }
}
