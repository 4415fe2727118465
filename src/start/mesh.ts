// One mesh, while it runs on this engine of a cluster. It has a store, an engine and services of its own.
import type { AuthService, Owner } from '../auth/index.ts';
import type { Cluster } from '../cluster/index.ts';
import type { Member } from '../cluster/member.ts';
import type { Notices } from '../cluster/notices.ts';
import type { MeshRow } from '../cluster/placement.ts';
import type { Known } from '../cluster/postgres/documents.ts';
import type { Link } from '../cluster/postgres/link.ts';
import { MeshBackend } from '../cluster/postgres/mesh-backend.ts';
import type { ClusterView } from '../cluster/view.ts';
import { REMOTE_METHODS } from '../cluster/whole-engine.ts';
import type { OtherMeshes } from '../engine/options.ts';
import type { ServedMesh } from '../http/cluster.ts';
import type { HttpServices } from '../http/context.ts';
import { createHandler, type Handler, waitUntil } from '../http/handler.ts';
import type { Json } from '../json.ts';
import { deliverBatch, forwarder } from '../mqtt/forward.ts';
import type { Mqtt } from '../mqtt/index.ts';
import type { Message } from '../mqtt/intake.ts';
import type { Cache, CacheRoom } from '../store/cache.ts';
import { openStore } from '../store/index.ts';
import { whenLoaded } from '../store/loading.ts';
import { type Host, makeEngine, startServices } from './services.ts';
import { type Undo, unwind } from './undo.ts';

/** How old a copy of another mesh's channel may be when it admits a send. */
const RECENT_MS = 250;

export interface LocalMesh extends ServedMesh {
  services: HttpServices;
  mqtt: Mqtt;
}

/** What the meshes on one engine have in common. */
export interface Neighbourhood extends Cluster {
  host: Host;
  link: Link;
  member: Member<LocalMesh>;
  view: ClusterView;
  notices: Notices;
  auth: AuthService;
  front: Handler;
  room: CacheRoom;
  texts: Cache<Known>;
  call(meshId: string, method: string, args: unknown[]): Promise<unknown>;
}

async function start(around: Neighbourhood, row: MeshRow, undo: Undo): Promise<LocalMesh> {
  const { link, view, notices } = around;
  let arrivals!: Parameters<OtherMeshes['connect']>[0];
  const otherMeshes: OtherMeshes = {
    recent: view.reader(RECENT_MS),
    current: view.reader(0),
    meshOf(eci) {
      const meshId = view.meshOfNow(eci);
      return meshId === row.id ? undefined : meshId;
    },
    ask: async (picoId, question) =>
      (await around.call((await view.meshOf(picoId)) ?? row.id, 'ask', [question])) as Json,
    connect: (given) => void (arrivals = given),
  };
  const host = { ...around.host, otherMeshes, operatorMeshId: around.member.firstMeshId };
  const store = await openStore(await MeshBackend.open(link, row.number, around.texts), around.room);
  undo.push(() => store.close());
  const engine = makeEngine(host, store, async () => auth);
  const auth: AuthService = { ...around.auth, engine };
  undo.push(auth.watch(engine, row.id), notices.addSource(engine));
  const services = await startServices(host, { engine, auth, store }, undo);
  const handler = createHandler(services, around.front.context.bodies);
  let calls = 0;
  let hasFailed = false;
  void store.failure.then(() => (hasFailed = true));

  function isKnown(eci: string): boolean {
    const channel = engine.channel(eci);
    if (!channel) return false;
    engine.needsToken(channel);
    engine.pico(channel.picoId);
    view.remember(channel.picoId, row.id);
    return true;
  }

  async function run(method: string, args: unknown[]): Promise<unknown> {
    if (method === 'ask') return arrivals.answer(args[0] as object);
    if (method === 'mqtt') return deliverBatch(services.mqtt.deliver, args[0] as Message[]);
    if (method === 'operation') {
      const [owner, name, input] = args as [Owner, string, { eci?: unknown } | null];
      const { runOperation } = await import('../ops/index.ts');
      const eci = input?.eci;
      await whenLoaded(() => isKnown(typeof eci === 'string' ? eci : row.eci));
      return runOperation(handler.context, owner, name, input);
    }
    const name = REMOTE_METHODS.find((each) => each === method);
    // JSON has turned what was left out into null.
    return (
      name &&
      Reflect.apply(
        engine[name],
        engine,
        args.map((argument) => argument ?? undefined),
      )
    );
  }

  if (row.id === around.member.firstMeshId) {
    const { deliver } = services.mqtt;
    const forward = forwarder(async (eci, messages) => {
      const meshId = (await view.meshOf(eci)) ?? row.id;
      return meshId === row.id ? deliverBatch(deliver, messages) : around.call(meshId, 'mqtt', [messages]);
    });
    await services.mqtt.startRoutes((message) => (engine.channel(message.eci) ? deliver(message) : forward(message)));
  }

  return {
    services,
    mqtt: services.mqtt,
    handler,
    failure: store.failure,
    prepare: (eci) => whenLoaded(() => isKnown(eci)),
    // What fails here stays in the inbox, and the next look at the placement finds it again.
    collectMail: () => void arrivals.collectMail().catch(() => {}),
    async call(method, args) {
      calls++;
      try {
        const result = await run(method, args);
        await store.durable();
        return result;
      } finally {
        calls--;
      }
    },
    async stop() {
      const drainMs = hasFailed || !link.holdsLease ? 0 : host.config.limits.drainMs;
      await Promise.all([handler.drain(drainMs), waitUntil(() => calls === 0, drainMs)]);
      for (const error of await unwind(undo)) host.logger.warn({ err: error, meshId: row.id }, 'a mesh stopped badly');
    },
  };
}

/** A start that fails leaves nothing running. */
export async function startMesh(around: Neighbourhood, row: MeshRow): Promise<LocalMesh> {
  const undo: Undo = [];
  try {
    return await start(around, row, undo);
  } catch (error) {
    await unwind(undo);
    throw error;
  }
}
