// Starts an engine's process: its log, its port and its store. `start/services.ts` makes what runs on that store.
import { type AuthService, rangesClosedToClients } from './auth/index.ts';
import { runningConfig } from './config/config.ts';
import { type Config, type ConfigOptions, homePaths, loadConfig, type RunningConfig } from './config/index.ts';
import type { Engine } from './engine/api.ts';
import { createFetcher, type Resolver } from './engine/net/index.ts';
import type { EngineOptions } from './engine/options.ts';
import { PicoError } from './errors.ts';
import { listen } from './http/server.ts';
import { MqttCounters } from './mqtt/counters.ts';
import { credentialsOf } from './mqtt/credentials.ts';
import { listenForMqtt } from './mqtt/listener.ts';
import type { OperationName, Operations } from './ops/index.ts';
import { lockHome, makePrivateFolder, newInternalToken, writeRunFile } from './start/home.ts';
import { openLog } from './start/log.ts';
import { type Process, type Serving, serveAlone } from './start/serving.ts';
import { type Undo, unwind } from './start/undo.ts';
import { type Backend, openLevelBackend, openStore, type Store } from './store/index.ts';

/** What a program can hand the engine beside its config. */
export interface Injected extends Partial<Pick<EngineOptions, 'modules' | 'clock' | 'logger' | 'fetcher' | 'tracer'>> {
  /** Storage other than `<home>/store`. The engine closes it. */
  backend?: Backend;
  /** Looks up host names for outside calls. */
  resolve?: Resolver;
  /** @internal The token of the supervisor that holds the home, when this engine is one of `--workers`. */
  workerToken?: string;
}

/** Plain options beat the config file and the environment. A `Config` is taken as it is. */
export type StartOptions = (Config | (ConfigOptions & { configFile?: string })) & Injected;

export interface RunningEngine {
  baseUrl: string;
  /** Where the process itself listens. */
  localUrl: string;
  /** Where the embedded MQTT broker listens, if the config has `mqtt.port`. */
  mqttUrl?: string;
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

/** The lock comes first, so that a second engine on this home touches nothing of the first. */
async function openHome(config: Config, { backend, workerToken }: Injected, undo: Undo): Promise<Store | undefined> {
  if (config.store !== undefined && !backend) {
    if (!workerToken) undo.push(await lockHome(config.home));
    return undefined;
  }
  const folder = homePaths(config.home).store;
  makePrivateFolder(backend ? config.home : folder);
  const store = await openStore(backend ?? (await openLevelBackend(folder)), config.limits.cacheSize);
  undo.push(() => store.close());
  return store;
}

async function assemble(given: Config, injected: Injected, undo: Undo) {
  const { resolve, workerToken } = injected;
  const store = await openHome(given, injected, undo);
  const log = injected.logger ? undefined : openLog(given);
  undo.unshift(() => log?.close());
  const logger = injected.logger ?? log!.logger;

  let removeRunFile: (() => void) | undefined;
  undo.push(() => removeRunFile?.());
  const server = await listen(given.host, given.port);
  undo.push(() => server.close());
  // The other engines must be able to reach this worker, and not whichever takes the next connection.
  const own = workerToken ? await listen(given.host, 0, true) : undefined;
  undo.push(() => own?.close());
  for (const [name, broker] of Object.entries(given.mqtt.brokers ?? {})) credentialsOf(name, broker);
  const mqttCounters = new MqttCounters(logger);
  const mqtt = given.mqtt.port === undefined ? undefined : await listenForMqtt(given, mqttCounters, logger);
  undo.push(() => mqtt?.close());
  const config = runningConfig(given, server.address.address, server.address.port);
  const { baseUrl, localUrl } = config;
  const internalToken = workerToken ?? newInternalToken(config.home);

  const network = createFetcher({ ...config, resolve });
  undo.push(() => network.close());
  const fetcher = injected.fetcher ?? network;
  const blockedRanges = [...config.blockedRanges, ...rangesClosedToClients(baseUrl)];
  const clientNetwork = createFetcher({ limits: config.limits, blockedRanges, resolve });
  undo.push(() => clientNetwork.close());
  const settings = { ...config, internalToken };
  const authOptions = { fetcher, clientFetcher: injected.fetcher ?? clientNetwork, logger, settings };
  const host: Process = { ...injected, config, logger, fetcher, authOptions, mqttCounters };
  let serving: Serving;
  if (store) {
    serving = await serveAlone(host, store, undo);
    undo.push(() => serving.drain(config.limits.drainMs));
  } else {
    const { joinCluster } = await import('./start/cluster.ts');
    serving = await joinCluster(
      host,
      { url: given.store!, givenBaseUrl: given.baseUrl, ownPort: own?.address.port },
      undo,
    );
  }
  for (const each of [server, own]) each?.serve(serving, baseUrl, logger);
  mqtt?.serve(serving.acceptMqtt);
  if (!workerToken) removeRunFile = writeRunFile(config.home, config);
  logger.info({ baseUrl, localUrl, mqttUrl: mqtt?.url, home: config.home }, 'listening');
  return { serving, config, logger, internalToken, mqttUrl: mqtt?.url };
}

function configOf(options: Config | (ConfigOptions & { configFile?: string })): Config {
  if ('resolved' in options) return options;
  const { configFile, ...overrides } = options;
  return loadConfig({ file: configFile, overrides });
}

/** Starts an engine and resolves when it answers requests. A start that fails leaves nothing running. */
export async function startEngine(options: StartOptions = {}): Promise<RunningEngine> {
  const { modules, clock, logger: ownLogger, fetcher, tracer, backend, resolve, workerToken, ...rest } = options;
  const injected = { modules, clock, logger: ownLogger, fetcher, tracer, backend, resolve, workerToken };
  const undo: Undo = [];
  const started = await assemble(configOf(rest), injected, undo).catch(async (error: unknown) => {
    await unwind(undo);
    throw error;
  });
  const { serving, config, logger, internalToken, mqttUrl } = started;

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

  void serving.failure.then((error) => {
    const message = `The engine stopped because it could not write to its store (${error.message}). Nothing it acknowledged is lost.`;
    const isDamage = error instanceof PicoError && error.code === 'store_damaged';
    failure = isDamage ? error : new PicoError('unavailable', 'store_failed', message);
    logger.error({ err: error }, isDamage ? 'the store is damaged' : 'a write to the store failed');
    return close();
  });

  return {
    baseUrl: config.baseUrl,
    localUrl: config.localUrl,
    mqttUrl,
    internalToken,
    config,
    get engine() {
      return serving.services().engine;
    },
    get auth() {
      return serving.services().auth;
    },
    get store() {
      return serving.services().store;
    },
    closed,
    close,
    async call(name, input) {
      return (await serving.runOperation({ kind: 'internal' }, name, input ?? {})) as Operations[typeof name]['output'];
    },
  };
}
