// The one place where the parts of an engine are made and joined.
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { Agents } from './agents/index.ts';
import { type AuthService, createAuth, oauthModules, rangesClosedToClients } from './auth/index.ts';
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
import { createEngine } from './engine/index.ts';
import { createFetcher, type Resolver } from './engine/net/index.ts';
import type { EngineOptions, EngineSettings } from './engine/options.ts';
import { PicoError } from './errors.ts';
import type { HttpServices } from './http/context.ts';
import { listen } from './http/server.ts';
import type { ChannelMcp } from './mcp/channel/index.ts';
import type { OperationName, Operations } from './ops/index.ts';
import { makePrivateFolder, writePrivateFile } from './start/home.ts';
import { openLog } from './start/log.ts';
import { logTroubledPicos, mirrorKrlLog } from './start/watch.ts';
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
  /** Resolves when the engine has stopped, with the error if a failed write stopped it. */
  closed: Promise<PicoError | undefined>;
  /** Finishes the requests in progress and stops. Queued events stay stored for the next start. */
  close(): Promise<void>;
}

type Step = () => void | Promise<void>;

function settingsOf(config: RunningConfig): EngineSettings {
  const { baseUrl, localUrl, limits, defaultRootPolicyCeiling, wildcardSkyRequireBearer, rulesetRoots } = config;
  const globalDeny = { events: config.globalEventDeny, queries: config.globalQueryDeny };
  return { baseUrl, localUrl, limits, globalDeny, defaultRootPolicyCeiling, wildcardSkyRequireBearer, rulesetRoots };
}

/** Each part adds to `undo` the step that stops it. The steps run last first. */
async function assemble(given: Config, injected: Injected, undo: Step[]) {
  const { clock, tracer, resolve } = injected;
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
  const modules = { ...injected.modules, ...oauthModules(() => authReady) };
  const engine = createEngine({ settings: settingsOf(config), store, fetcher, clock, logger, modules, tracer });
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
  if (config.logMirror) undo.push(mirrorKrlLog(engine, logger));
  undo.push(() => engine.close(), logTroubledPicos(engine, logger));
  const agents = new Agents({ config, engine, auth, store });
  undo.push(() => agents.close());
  if (config.autoCreateRoot && engine.roots().length === 0) await engine.createRoot();
  await engine.start();

  let mcp: ChannelMcp | undefined;
  const services: HttpServices = {
    config,
    engine,
    auth,
    agents,
    store,
    logger,
    mcpCalls: () => mcp?.stats().calls ?? [],
    async mcp() {
      if (mcp) return mcp;
      const { createChannelMcp } = await import('./mcp/channel/index.ts');
      return (mcp ??= createChannelMcp({ engine, auth }));
    },
  };
  server.serve(services);
  undo.push(
    () => mcp?.close(),
    () => server.drain(config.limits.drainMs),
  );
  writePrivateFile(paths.runFile, `${JSON.stringify({ pid: process.pid, baseUrl, localUrl } satisfies RunFile)}\n`);
  logger.info({ baseUrl, localUrl, home: config.home }, 'listening');
  return { services, internalToken };
}

/** Runs every step even if one fails. Gives what was thrown. */
async function unwind(undo: Step[]): Promise<unknown[]> {
  const errors: unknown[] = [];
  for (let step = undo.pop(); step; step = undo.pop()) {
    try {
      await step();
    } catch (error) {
      errors.push(error);
    }
  }
  return errors;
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
  const undo: Step[] = [];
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
    failure = new PicoError('unavailable', 'store_failed', message);
    logger.error({ err: error }, 'a write to the store failed');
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
