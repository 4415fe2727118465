// Joins the parts that an engine has in a cluster, for the length of one lease.
import { setTimeout as pause } from 'node:timers/promises';
import { type AuthService, createAuth, type Owner } from '../auth/index.ts';
import type { Cluster, ClusterStatus } from '../cluster/index.ts';
import { Member } from '../cluster/member.ts';
import { Notices } from '../cluster/notices.ts';
import { Peers } from '../cluster/peers.ts';
import { addMesh, enrol, pin, type Placement, requireEngine, resign, rootNames } from '../cluster/placement.ts';
import type { Known } from '../cluster/postgres/documents.ts';
import { Link } from '../cluster/postgres/link.ts';
import { explained } from '../cluster/postgres/schema.ts';
import { SharedStore } from '../cluster/postgres/shared-store.ts';
import { ClusterView } from '../cluster/view.ts';
import { WholeStore, wholeEngine } from '../cluster/whole-engine.ts';
import type { Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { Router } from '../http/cluster.ts';
import type { HttpServices } from '../http/context.ts';
import { createHandler, type Handler } from '../http/handler.ts';
import type { JsonMap } from '../json.ts';
import { MqttRouter } from '../mqtt/cluster.ts';
import { Cache, CacheRoom } from '../store/cache.ts';
import { memoryBackend, openStore } from '../store/index.ts';
import { type LocalMesh, type Neighbourhood, startMesh } from './mesh.ts';
import { makeEngine, startServices } from './services.ts';
import type { Process } from './serving.ts';
import { type Undo, unwind } from './undo.ts';

/** Long enough for every other engine to have read the placement again. */
const FAREWELL_MS = 400;

export interface Identity {
  id: string;
  /** The database's. */
  url: string;
  secret: string;
  clusterUrl: string;
  givenBaseUrl: string;
}

export class Membership implements Cluster, Neighbourhood {
  readonly link: Link;
  readonly view: ClusterView;
  readonly notices: Notices;
  readonly member: Member<LocalMesh>;
  /** All the meshes here share two caches: one of parsed documents, and one of texts. */
  readonly room: CacheRoom;
  readonly texts: Cache<Known>;
  auth!: AuthService;
  front!: Handler;
  router!: Router;
  readonly mqtt: MqttRouter;
  private readonly shared: SharedStore;
  private readonly peers: Peers;
  private readonly undo: Undo = [];
  private stopped: Promise<void> | undefined;

  private constructor(
    readonly host: Process,
    private readonly identity: Identity,
  ) {
    const { leaseMs, drainMs, cacheSize } = host.config.limits;
    const link = (this.link = new Link(identity.url, identity.id, leaseMs));
    this.shared = new SharedStore(link);
    this.peers = new Peers(identity.secret);
    this.notices = new Notices(this.peers);
    this.view = new ClusterView(link, (meshId) => this.member.local(meshId)?.services.store);
    this.room = new CacheRoom(cacheSize);
    this.texts = new Cache(cacheSize);
    this.member = new Member({
      link,
      shared: this.shared,
      logger: host.logger,
      holdMs: 2 * leaseMs + drainMs,
      start: (row) => startMesh(this, row),
      onPlacement: ({ engines }) => {
        this.peers.keepOnly(engines);
        this.notices.follow(engines.filter(({ id }) => id !== identity.id));
      },
    });
    this.mqtt = new MqttRouter({ member: this.member, peers: this.peers, view: this.view, shared: this.shared });
  }

  static async begin(host: Process, identity: Identity): Promise<Membership> {
    const membership = new Membership(host, identity);
    try {
      await membership.start();
      return membership;
    } catch (error) {
      await membership.stop();
      throw explained(error, identity.url);
    }
  }

  private async start(): Promise<void> {
    const { host, identity, link, shared, member, view, notices, peers, undo } = this;
    await link.begin(() => enrol(link, identity.clusterUrl, identity.givenBaseUrl));
    await Promise.all([shared.catchUp(), member.refresh()]);
    const store = new WholeStore(view, identity.url);
    const engine = wholeEngine({
      reading: makeEngine(host, store, async () => this.auth),
      view,
      notices,
      meshIds: () => [...member.placement.meshes.keys()],
      localEngine: (eci) => this.engineOf(eci),
      localEngines: () => member.localMeshes().map(({ services }) => services.engine),
      call: (meshId, method, args) => this.call(meshId, method, args),
      createMesh: (name) => this.createMesh(name),
    });
    // Of engines that each make a signing key, the first to store its own wins. The others read that one again.
    const options = { ...host.authOptions, engine, store: shared };
    (await createAuth(options)).close();
    await shared.durable();
    const auth = (this.auth = await createAuth(options));
    undo.push(
      () => shared.close(),
      () => auth.close(),
    );
    const services = await startServices(host, { engine, auth, store, isWhole: true }, undo);
    const mcpCalls = () => member.localMeshes().flatMap((mesh) => mesh.services.mcpCalls?.() ?? []);
    this.front = createHandler({ ...services, mcpCalls, cluster: this });
    const { internalToken } = host.authOptions.settings;
    this.router = new Router({ member, peers, view, shared, notices, front: this.front, internalToken });
    await member.serve();
  }

  get ended(): Promise<void> {
    return this.link.ended;
  }

  get isCurrent(): boolean {
    return this.link.holdsLease;
  }

  /** For a program that embeds the engine: the first mesh if it runs here, and otherwise a view of them all. */
  services(): HttpServices {
    return this.member.local(this.member.firstMeshId ?? '')?.services ?? this.front.context;
  }

  /** Calls one of a mesh's methods, wherever it runs. */
  call(meshId: string, method: string, args: unknown[]): Promise<unknown> {
    return this.member.reach(
      meshId,
      (mesh) => mesh!.call(method, args),
      (engine) => this.peers.call(engine, { meshId, method, args }),
    );
  }

  /** The root is made in memory and then stored in one statement, so a mesh is whole or does not exist. */
  private async createMesh(name: string | undefined): Promise<PicoInfo> {
    const documents = new Map<string, string>();
    const store = await openStore(memoryBackend(documents), 1_000_000);
    const engine = makeEngine(this.host, store, async () => this.auth);
    const root = await engine.createRoot(name).finally(() => engine.idle().then(() => engine.close()));
    await store.close();
    // Only an engine that starts on an empty database makes a root without a name, and others may be doing the same.
    const isStarting = name === undefined;
    await addMesh(this.link, root, documents, isStarting || this.member.firstMeshId === undefined);
    await this.member.refresh();
    if (isStarting) return root;
    if (!this.member.placement.meshes.has(root.id)) return this.createMesh(name);
    await this.call(root.id, 'answer', []);
    return root;
  }

  async status(): Promise<ClusterStatus> {
    const [names] = await Promise.all([rootNames(this.link), this.member.refresh()]);
    const { engines, meshes } = this.member.placement;
    return {
      self: this.identity.id,
      engines: engines.map(({ id, url }) => ({ id, url })),
      meshes: [...meshes.values()].map(({ id, eci, engine }) => ({ id, eci, engine, name: names.get(id) ?? '' })),
    };
  }

  async move({ meshId }: Pick<PicoInfo, 'meshId'>, wanted: string): Promise<string> {
    const { member } = this;
    await member.refresh();
    const { id } = requireEngine(member.placement, wanted);
    const rowIn = ({ meshes }: Placement) => meshes.get(meshId)!;
    await pin(this.link, rowIn(member.placement).number, id);
    await member.until((placement) => rowIn(placement).movingTo !== id);
    if (rowIn(member.placement).engine !== id) {
      const message = `The mesh has not reached ${id}: an engine stopped, or the mesh was sent elsewhere. See cluster_status.`;
      throw new PicoError('unavailable', 'mesh_unavailable', message);
    }
    await this.call(meshId, 'answer', []);
    return id;
  }

  async runOperation(owner: Owner, name: string, given: unknown): Promise<JsonMap> {
    return (await import('./operations.ts')).routeOperation(this, owner, name, given);
  }

  engineOf(picoId: string): Engine | undefined {
    return this.member.local(this.view.meshOfNow(picoId) ?? '')?.services.engine;
  }

  /** Hands the meshes over if it still can, and then stops. */
  stop(): Promise<void> {
    return (this.stopped ??= this.leave());
  }

  private async leave(): Promise<void> {
    const { link, member, host } = this;
    await member.leave();
    if (link.holdsLease && member.placement.engines.length > 1) await pause(FAREWELL_MS);
    await this.router?.drain(link.holdsLease ? host.config.limits.drainMs : 0);
    await unwind(this.undo);
    await resign(link).catch(() => {});
    link.close();
    this.peers.keepOnly([]);
    this.notices.follow([]);
  }
}
