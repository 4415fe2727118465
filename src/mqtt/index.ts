// MQTT for the meshes of one store. The broker and the clients of outside brokers load with their first use.
import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import type { IClientOptions } from 'mqtt';
import { Permitted } from '../agents/permission.ts';
import type { AuthService } from '../auth/index.ts';
import type { MqttBrokerConfig } from '../config/config.generated.ts';
import type { Config } from '../config/index.ts';
import type { Engine } from '../engine/api.ts';
import type { Publication } from '../engine/modules/mqtt.ts';
import type { Logger, TaskAttempt, TaskOutcome } from '../engine/options.ts';
import { PicoError } from '../errors.ts';
import type { Store } from '../store/index.ts';
import type { Bridge } from './bridge.ts';
import type { Broker } from './broker.ts';
import type { MqttCounters } from './counters.ts';
import { credentialsOf } from './credentials.ts';
import { type Deliver, deliver, Intake } from './intake.ts';
import type { Link } from './link.ts';

export interface MqttParts {
  config: Pick<Config, 'mqtt' | 'limits'>;
  engine: Engine;
  auth: AuthService;
  store: Store;
  logger: Logger;
  counters: MqttCounters;
}

const stopping = () => new PicoError('unavailable', 'engine_stopping', 'The engine is stopping.');

export class Mqtt {
  private broker: Promise<Broker> | undefined;
  private readonly links = new Map<string, Promise<Link>>();
  private readonly bridges: Bridge[] = [];
  /** The tasks that wait because a broker was out of reach, by its name. */
  private readonly stalled = new Map<string, Set<string>>();
  private readonly permitted: Permitted<MqttBrokerConfig>;
  private isClosing = false;

  constructor(private readonly parts: MqttParts) {
    this.permitted = new Permitted('mqtt.brokers', parts.config.mqtt.brokers ?? {}, parts.engine);
  }

  readonly deliver: Deliver = (message) => deliver(this.parts.engine, message);

  private embedded(): Promise<Broker> {
    if (this.isClosing) throw stopping();
    return (this.broker ??= import('./broker.ts').then(async ({ Broker }) => {
      const broker = new Broker(this.parts, new Intake(this.parts.engine, this.deliver));
      await broker.start();
      return broker;
    }));
  }

  /** Takes over a client's connection to the embedded broker. */
  async accept(socket: Socket): Promise<void> {
    const broker = await this.embedded();
    if (this.isClosing) throw stopping();
    if (!socket.destroyed) broker.accept(socket);
  }

  /** Subscribes to the config's routes. In a cluster only the first mesh does, and `send` reaches the others. */
  async startRoutes(send = this.deliver): Promise<void> {
    const { parts } = this;
    const routed = Object.entries(parts.config.mqtt.brokers ?? {}).filter(([, { routes = [] }]) => routes.length > 0);
    for (const [name, config] of routed) {
      const opening = import('./bridge.ts').then(async ({ Bridge }) => {
        const bridge = new Bridge(
          parts,
          new Intake(parts.engine, send),
          name,
          config,
          async (topic, payload, properties) => link.publish(topic, payload, { qos: 1, properties }),
        );
        this.bridges.push(bridge);
        const link: Link = await this.connect(name, config, await bridge.sessionOptions(), bridge);
        return link;
      });
      this.links.set(name, opening);
    }
    await Promise.all(this.links.values());
  }

  private async connect(name: string, config: MqttBrokerConfig, session: IClientOptions, bridge?: Bridge) {
    const { logger, counters, engine } = this.parts;
    const { url, protocolVersion = 5, keepaliveSeconds: keepalive = 30 } = config;
    const { Link } = await import('./link.ts');
    const client = { ...credentialsOf(name, config), protocolVersion: protocolVersion as 4 | 5, keepalive, ...session };
    const hurry = () => {
      for (const id of this.stalled.get(name) ?? []) engine.retryTask(id).catch(() => {});
      this.stalled.delete(name);
    };
    const prepare: ConstructorParameters<typeof Link>[0]['prepare'] = (each) => {
      each.once('connect', hurry);
      bridge?.attach(each);
    };
    return new Link({ name, url, client, logger, stats: counters.of(name), prepare });
  }

  /** Runs the task of an `mqtt:publish`. */
  async publish({ id, picoId, meshId, input }: TaskAttempt): Promise<TaskOutcome> {
    if (this.isClosing) return { status: 'parked', until: new Promise(() => {}) };
    const { broker: name, ecis, retain, ...message } = input as unknown as Publication;
    if (name === undefined) {
      if (this.parts.config.mqtt.port === undefined) {
        const advice = 'Set "mqtt": {"port": 1883} in the config file, or give mqtt:publish a broker.';
        throw new PicoError('notFound', 'unknown_broker', `This engine is not an MQTT broker. ${advice}`);
      }
      const broker = await this.embedded();
      for (const eci of ecis) broker.publish({ picoId, eci }, message, retain);
      return { status: 'done' };
    }
    const config = this.permitted.get(meshId, name);
    const opening =
      this.links.get(name) ?? this.connect(name, config, { clientId: `picomesh${randomBytes(7).toString('hex')}` });
    this.links.set(name, opening);
    const link = await opening;
    await link.tried;
    try {
      await link.publish(message.topic, message.payload, { qos: message.qos, retain });
    } catch (error) {
      if (error instanceof PicoError && error.code === 'delivery_failed') {
        this.stalled.set(name, (this.stalled.get(name) ?? new Set()).add(id));
      }
      throw error;
    }
    return { status: 'done' };
  }

  /** Acknowledges what was taken, and then disconnects. Call it before the engine closes. */
  async close(): Promise<void> {
    this.isClosing = true;
    const draining = this.bridges.map((bridge) => bridge.drain(this.parts.config.limits.drainMs));
    await Promise.allSettled([...draining, this.broker?.then((broker) => broker.close())]);
    await Promise.allSettled([...this.links.values()].map(async (link) => (await link).close()));
  }
}
