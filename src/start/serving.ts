// What a started engine offers its process, on either kind of store.
import { type AuthOptions, type AuthService, createAuth, type Owner } from '../auth/index.ts';
import type { HttpServices } from '../http/context.ts';
import { createHandler, type Handler } from '../http/handler.ts';
import type { JsonMap } from '../json.ts';
import type { Accept } from '../mqtt/listener.ts';
import type { Store } from '../store/index.ts';
import { type Host, makeEngine, startServices } from './services.ts';
import type { Undo } from './undo.ts';

export interface Process extends Host {
  authOptions: Omit<AuthOptions, 'engine' | 'store'>;
}

export interface Serving extends Pick<Handler, 'listener' | 'drain' | 'tunnel'> {
  acceptMqtt: Accept;
  services(): HttpServices;
  runOperation(owner: Owner, name: string, input: unknown): Promise<JsonMap>;
  /** Resolves if the engine cannot go on. */
  failure: Promise<Error>;
}

/** An engine whose one store holds every mesh. */
export async function serveAlone(host: Process, store: Store, undo: Undo): Promise<Serving> {
  const engine = makeEngine(host, store, () => authReady);
  const authReady: Promise<AuthService> = createAuth({ ...host.authOptions, engine, store });
  const auth = await authReady;
  undo.push(() => auth.close());
  const services = await startServices(host, { engine, auth, store }, undo);
  await services.mqtt.startRoutes();
  return {
    ...createHandler(services),
    acceptMqtt: (socket) => services.mqtt.accept(socket),
    services: () => services,
    runOperation: async (...call) => (await import('../ops/index.ts')).runOperation(services, ...call),
    failure: store.failure,
  };
}
