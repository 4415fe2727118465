// The parts that run on one store. On the embedded store there is one set of them; in a cluster, one for each mesh.
import { Agents } from '../agents/index.ts';
import { agentRunners } from '../agents/runners.ts';
import { type AuthService, oauthModules } from '../auth/index.ts';
import type { RunningConfig } from '../config/index.ts';
import { Rollouts } from '../deploy/rollouts.ts';
import type { Engine } from '../engine/api.ts';
import { createEngine } from '../engine/index.ts';
import { lateRunner } from '../engine/late-runner.ts';
import type { EngineOptions, EngineSettings, Fetcher, Logger, TaskRunner } from '../engine/options.ts';
import type { HttpServices } from '../http/context.ts';
import type { ChannelMcp } from '../mcp/channel/index.ts';
import type { MqttCounters } from '../mqtt/counters.ts';
import { Mqtt } from '../mqtt/index.ts';
import type { Store } from '../store/index.ts';
import { secretSettings } from './secret-key.ts';
import type { Undo } from './undo.ts';
import { logTroubledPicos, mirrorKrlLog } from './watch.ts';

/** What a process has once, however many stores it serves. */
export interface Host extends Pick<EngineOptions, 'modules' | 'clock' | 'tracer' | 'otherMeshes'> {
  operatorMeshId?: string;
  config: RunningConfig;
  logger: Logger;
  fetcher: Fetcher;
  mqttCounters: MqttCounters;
}

export interface StartedServices extends HttpServices {
  mqtt: Mqtt;
}

function settingsOf(config: RunningConfig): EngineSettings {
  const { baseUrl, localUrl, limits, defaultRootPolicyCeiling, wildcardSkyRequireBearer, rulesetRoots } = config;
  const globalDeny = { events: config.globalEventDeny, queries: config.globalQueryDeny };
  return { baseUrl, localUrl, limits, globalDeny, defaultRootPolicyCeiling, wildcardSkyRequireBearer, rulesetRoots };
}

/** How each engine's runners are handed the parts that are made after it. */
const serveRunners = new WeakMap<Engine, (services: StartedServices) => void>();

/** Auth needs the engine, and the engine's `oauth` modules need auth, so they are given a way to get it later. */
export function makeEngine(host: Host, store: Store, auth: () => Promise<AuthService>): Engine {
  const { config, fetcher, clock, logger, tracer, otherMeshes, operatorMeshId } = host;
  const modules = { ...host.modules, ...oauthModules(auth) };
  const [agents, mqtt] = [agentRunners(), lateRunner<Mqtt>()];
  const publishing: TaskRunner = { run: (task) => mqtt.run((part) => part.publish(task)) };
  const taskRunners = { ...agents.runners, mqtt: publishing };
  const settings = { ...settingsOf(config), operatorMeshId };
  const secrets = secretSettings(config);
  const engine = createEngine({
    settings,
    secrets,
    store,
    fetcher,
    clock,
    logger,
    modules,
    taskRunners,
    tracer,
    otherMeshes,
  });
  serveRunners.set(engine, (services) => {
    agents.serve(services.agents);
    mqtt.serve(services.mqtt);
  });
  return engine;
}

interface Parts {
  engine: Engine;
  auth: AuthService;
  store: Store;
  /** It stands for a whole cluster, in which each mesh's own services write its part of the log. */
  isWhole?: boolean;
}

/** Starts the engine, and everything that works on it. */
export async function startServices(
  { config, logger, mqttCounters: counters }: Host,
  { engine, auth, store, isWhole }: Parts,
  undo: Undo,
): Promise<StartedServices> {
  if (config.logMirror && !isWhole) undo.push(mirrorKrlLog(engine, logger));
  const agents: Agents = new Agents({
    config,
    engine,
    auth,
    store,
    builder: async () => (await import('../ops/builder.ts')).builderOn(services),
  });
  undo.push(() => agents.close());
  undo.push(() => engine.close());
  if (!isWhole) undo.push(logTroubledPicos(engine, logger));
  if (config.autoCreateRoot && engine.roots().length === 0) await engine.createRoot();
  await engine.start();
  const rollouts = new Rollouts(engine, store, (error) => logger.error({ err: error }, 'a rollout failed'));
  undo.push(() => rollouts.close());
  await rollouts.resume();

  let mcp: ChannelMcp | undefined;
  undo.push(() => mcp?.close());
  const mqtt = new Mqtt({ config, engine, auth, store, logger, counters });
  undo.push(() => mqtt.close());
  const services: StartedServices = {
    config,
    engine,
    auth,
    agents,
    rollouts,
    store,
    logger,
    mqtt,
    mqttStats: () => counters.all(),
    mcpCalls: () => mcp?.stats().calls ?? [],
    async mcp() {
      if (mcp) return mcp;
      const { createChannelMcp } = await import('../mcp/channel/index.ts');
      return (mcp ??= createChannelMcp({ engine, auth, store }));
    },
  };
  serveRunners.get(engine)?.(services);
  return services;
}
