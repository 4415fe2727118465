// Starts an engine's process: its log, its port and its store. `start/services.ts` makes what runs on that store.
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { type AuthService, createAuth, rangesClosedToClients } from './auth/index.ts';
import { runningConfig } from './config/config.ts';
import {
  type Config,
  type ConfigOptions,
  homePaths,
  loadConfig,
  type RunFile,
  type RunningConfig,
} from './config/index.ts';
import type { Engine } from './engine/api.ts';
import { createFetcher, type Resolver } from './engine/net/index.ts';
import type { EngineOptions } from './engine/options.ts';
import { PicoError } from './errors.ts';
import { listen } from './http/server.ts';
import type { OperationName, Operations } from './ops/index.ts';
import { makePrivateFolder, writePrivateFile } from './start/home.ts';
import { openLog } from './start/log.ts';
import { type Host, makeEngine, startServices } from './start/services.ts';
import { type Undo, unwind } from './start/undo.ts';
import { type Backend, openLevelBackend, openStore, type Store } from './store/index.ts';

/** What a program can hand the engine beside its config. */
export interface Injected extends Partial<Pick<EngineOptions, 'modules' | 'clock' | 'logger' | 'fetcher' | 'tracer'>> {
  /** Storage other than `<home>/store`. The engine closes it. */
  backend?: Backend;
  /** Looks up host names for outside calls. */
  resolve?: Resolver;
}

/** Plain options beat the config file and the environment. A `Config` is taken as it is. */
export type StartOptions = (Config | (ConfigOptions & { configFile?: string })) & Injected;

export interface RunningEngine {
  baseUrl: string;
  /** Where the process itself listens. */
  localUrl: string;
  /** The owner's credential over HTTP, as `X-Pico-Internal`. */
  internalToken: string;
  config: RunningConfig;
  engine: Engine;
  auth: AuthService;
  store: Store;
  /** Runs an operation as the owner of every mesh. */
  call<Name extends OperationName>(name: Name, input?: Operations[Name]['input']): Promise<Operations[Name]['output']>;
  /** Resolves when the engine has stopped, with the error if a failed write or a damaged store stopped it. */
  closed: Promise<PicoError | undefined>;
  /** Finishes the requests in progress and stops. Queued events stay stored for the next start. */
  close(): Promise<void>;
}

async function assemble(given: Config, injected: Injected, undo: Undo) {
  const { resolve } = injected;
  const paths = homePaths(given.home);

  // The store's lock comes first, so that a second engine on this home touches nothing of the first.
  makePrivateFolder(injected.backend ? given.home : paths.store);
  const store = await openStore(injected.backend ?? (await openLevelBackend(paths.store)), given.limits.cacheSize);
  undo.push(() => store.close());
  const log = injected.logger ? undefined : openLog(given);
  undo.unshift(() => log?.close());
  const logger = injected.logger ?? log!.logger;

  undo.push(() => rmSync(paths.runFile, { force: true }));
  const server = await listen(given.host, given.port);
  undo.push(() => server.close());
  const config = runningConfig(given, server.address.address, server.address.port);
  const { baseUrl, localUrl } = config;
  const internalToken = randomBytes(32).toString('base64url');
  writePrivateFile(paths.internalToken, internalToken);

  const network = createFetcher({ ...config, resolve });
  undo.push(() => network.close());
  const fetcher = injected.fetcher ?? network;
  const blockedRanges = [...config.blockedRanges, ...rangesClosedToClients(baseUrl)];
  const clientNetwork = createFetcher({ limits: config.limits, blockedRanges, resolve });
  undo.push(() => clientNetwork.close());
  const host: Host = { ...injected, config, logger, fetcher };
  const engine = makeEngine(host, store, () => authReady);
  const authReady: Promise<AuthService> = createAuth({
    engine,
    store,
    fetcher,
    clientFetcher: injected.fetcher ?? clientNetwork,
    logger,
    settings: { ...config, internalToken },
  });
  const auth = await authReady;
  undo.push(() => auth.close());
  const services = await startServices(host, { engine, auth, store }, undo);
  server.serve(services);
  undo.push(() => server.drain(config.limits.drainMs));
  writePrivateFile(paths.runFile, `${JSON.stringify({ pid: process.pid, baseUrl, localUrl } satisfies RunFile)}\n`);
  logger.info({ baseUrl, localUrl, home: config.home }, 'listening');
  return { services, internalToken };
}

function configOf(options: Config | (ConfigOptions & { configFile?: string })): Config {
  if ('resolved' in options) return options;
  const { configFile, ...overrides } = options;
  return loadConfig({ file: configFile, overrides });
}

/** Starts an engine and resolves when it answers requests. A start that fails leaves nothing running. */
export async function startEngine(options: StartOptions = {}): Promise<RunningEngine> {
  const { modules, clock, logger: ownLogger, fetcher, tracer, backend, resolve, ...rest } = options;
  const injected = { modules, clock, logger: ownLogger, fetcher, tracer, backend, resolve };
  const undo: Undo = [];
  const { services, internalToken } = await assemble(configOf(rest), injected, undo).catch(async (error: unknown) => {
    await unwind(undo);
    throw error;
  });
  const { config, engine, auth, store, logger } = services;

  let failure: PicoError | undefined;
  let closing: Promise<void> | undefined;
  let onClosed: (failure?: PicoError) => void;
  const closed = new Promise<PicoError | undefined>((done) => (onClosed = done));
  async function stop(): Promise<void> {
    logger.info({}, 'stopping');
    const errors = await unwind(undo);
    onClosed(failure);
    if (errors.length > 0 && !failure) throw errors[0];
  }
  const close = () => (closing ??= stop());

  void store.failure.then((error) => {
    const message = `The engine stopped because it could not write to its store (${error.message}). Nothing it acknowledged is lost.`;
    const isDamage = error instanceof PicoError && error.code === 'store_damaged';
    failure = isDamage ? error : new PicoError('unavailable', 'store_failed', message);
    logger.error({ err: error }, isDamage ? 'the store is damaged' : 'a write to the store failed');
    return close();
  });

  return {
    baseUrl: config.baseUrl,
    localUrl: config.localUrl,
    internalToken,
    config,
    engine,
    auth,
    store,
    closed,
    close,
    async call(name, input) {
      const { runOperation } = await import('./ops/index.ts');
      return (await runOperation(
        services,
        { kind: 'internal' },
        name,
        input ?? {},
      )) as Operations[typeof name]['output'];
    },
  };
}
