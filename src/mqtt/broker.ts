// The embedded broker, for the meshes of one store. A client is a caller on one channel.
import type { Socket } from 'node:net';
import { Aedes, type AedesOptions, type AuthenticateError, type Client, type PublishPacket } from 'aedes';
import { PicoError } from '../errors.ts';
import type { MqttStats } from '../http/context.ts';
import { othersToArrive } from '../time-slices.ts';
import { asRefusal, EMBEDDED } from './counters.ts';
import { type AedesClient, Device, ERROR_TOPIC, signIn } from './device.ts';
import type { MqttParts } from './index.ts';
import type { Intake } from './intake.ts';
import { Kept, type Outgoing, type SessionName, type Subscription } from './kept.ts';
import { BoundedSocket, REFUSED } from './packets.ts';
import { NO_BUS, persistenceOn, type Unreleased } from './persistence.ts';
import { badTopic, callIn } from './topics.ts';
import { Watches } from './watches.ts';

const MAX_SUBSCRIPTIONS = 100;
/** The messages of a persistent session that are sent before the first of them must be acknowledged. */
const MAX_IN_FLIGHT = 32;
/** A burst of changes to picos and channels is looked at once. */
const REVIEW_MS = 100;
const SWEEP_MS = 3_600_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A client's id is unique only within its channel, so that it cannot take over another channel's session. */
const idOf = ({ eci, clientId }: SessionName): string => JSON.stringify([eci, clientId]);

export class Broker {
  private readonly aedes: Aedes;
  private readonly kept: Kept;
  private readonly watches: Watches;
  private readonly stats: MqttStats;
  /** aedes publishes a will after its client has gone, so these outlive the connection. */
  private readonly devices = new WeakMap<Client, Device>();
  /** The connected devices by aedes's client id, and by ECI. */
  private readonly byId = new Map<string, Device>();
  private readonly byEci = new Map<string, Set<Device>>();
  private readonly unreleased: Unreleased = new Map();
  private readonly stoppers: (() => void)[] = [];
  private review: NodeJS.Timeout | undefined;
  private cancelSweep = (): void => {};
  private isClosing = false;

  constructor(
    private readonly parts: MqttParts,
    private readonly intake: Intake,
  ) {
    const { engine, store, counters } = parts;
    this.stats = counters.of(EMBEDDED);
    this.kept = new Kept(engine, store, this.stats);
    this.watches = new Watches(engine);
    this.aedes = new Aedes({
      mq: NO_BUS,
      persistence: persistenceOn(this.kept, this.unreleased, (id) => this.byId.get(id)),
      // MQTT 3.1's limit of 23 would refuse the ids that many clients make up.
      maxClientsIdLength: 65_535,
      authenticate: this.authenticate,
      authorizePublish: this.takePublish,
      authorizeSubscribe: this.authorizeSubscribe,
    });
  }

  async start(): Promise<void> {
    const { aedes, parts } = this;
    await Promise.all([this.kept.load(), aedes.listen()]);
    const on =
      <T>(run: (device: Device, detail: T) => void) =>
      (detail: T, client: Client) =>
        this.guarded(() => run(this.devices.get(client) as Device, detail));
    const resume = on((device) => {
      this.sendQueued(device);
      this.watches.update(device);
    });
    const forget = on((device, filters: string[]) => {
      for (const filter of filters) device.filters.delete(filter);
      this.watches.update(device);
    });
    aedes.on('clientReady', (client) => resume(undefined, client));
    aedes.on('unsubscribe', forget);
    aedes.on('ack', on(this.sendQueued));
    aedes.on('subscribe', on(this.welcome));
    this.stoppers.push(
      parts.auth.onRevoked(this.reviewSoon),
      parts.engine.subscribe(({ type }) => type !== 'log' && this.reviewSoon()),
    );
    this.sweep();
  }

  accept(socket: Socket): void {
    const { mqttPacketBytes } = this.parts.engine.settings.limits;
    const client: Client = this.aedes.handle(
      new BoundedSocket(socket, mqttPacketBytes, () => {
        const device = this.devices.get(client);
        const message = `The packet is too large (limits.mqttPacketBytes is ${mqttPacketBytes}).`;
        if (device) this.refuse(device, '', new PicoError('tooLarge', 'body_too_large', message));
        void (device ? device.leave() : client.close());
      }),
    );
  }

  /** aedes calls from its own callbacks, where an error would end the process. */
  private guarded(run: () => void): void {
    try {
      run();
    } catch (error) {
      asRefusal(error, this.parts.logger);
    }
  }

  private readonly authenticate: AedesOptions['authenticate'] = (client, eci = '', password, done) => {
    const { engine, auth, counters, logger } = this.parts;
    const enter = async () => {
      const { channel, access } = await signIn(engine, auth, eci, password?.toString());
      await engine.prepareCode(channel.picoId);
      const device = new Device(this.parts, client as AedesClient, client.id, channel, access);
      const objection = device.objection();
      if (objection) throw objection;
      if (this.isClosing) throw new PicoError('unavailable', 'engine_stopping', 'The engine is stopping.');
      if (!client.clean && !this.kept.hasRoomFor(device)) {
        throw new PicoError('busy', 'engine_busy', 'The channel has as many sessions as limits.mqttClients allows.');
      }
      if (!client.closed) this.add(device);
    };
    enter().then(
      () => done(null, true),
      (thrown: unknown) => {
        const error = asRefusal(thrown, logger);
        const byKind = {
          notFound: REFUSED.credentials,
          unauthenticated: REFUSED.credentials,
          forbidden: REFUSED.notAuthorized,
        };
        const returnCode = (byKind as Record<string, number>)[error.kind] ?? REFUSED.unavailable;
        counters.warn({ clientId: client.id.slice(0, 100) }, error, 'refused an MQTT connection');
        done(Object.assign(new Error(error.message), { returnCode }) as AuthenticateError, false);
      },
    );
  };

  private add(device: Device): void {
    const { client, eci, access } = device;
    const { clock } = this.parts.engine;
    const id = idOf(device);
    Object.assign(client, { id });
    this.byId.get(id)?.client.close();
    this.devices.set(client, device);
    this.byId.set(id, device);
    this.byEci.set(eci, (this.byEci.get(eci) ?? new Set()).add(device));
    this.stats.connections++;
    this.kept.touch(device);

    let cancelExpiry: (() => void) | undefined;
    const awaitExpiry = (at: number): void => {
      const left = at - clock.now();
      if (left <= 0) this.expel(device);
      else cancelExpiry = clock.after(Math.min(left, MAX_TIMER_MS), () => awaitExpiry(at));
    };
    if (access?.expiresAt) awaitExpiry(access.expiresAt);
    client.conn.once('close', () => {
      cancelExpiry?.();
      this.guarded(() => this.remove(device));
    });
  }

  private remove(device: Device): void {
    const { client, eci } = device;
    const neighbours = this.byEci.get(eci);
    if (neighbours?.delete(device) && neighbours.size === 0) this.byEci.delete(eci);
    if (this.byId.get(client.id) === device) this.byId.delete(client.id);
    this.stats.connections--;
    client.close();
    this.watches.update(device);
    if (!this.isClosing) this.kept.touch(device);
  }

  /** aedes acknowledges a message when `done` is called, so that comes only after the event is durable. */
  private readonly takePublish: AedesOptions['authorizePublish'] = (client, packet, done) => {
    const device = client && this.devices.get(client);
    const isWill = packet.cmd !== 'publish';
    // A device has not gone away when it is the engine that stops.
    if (isWill && device && !this.isClosing && !device.objection()) void this.take(device, packet);
    if (isWill || !device) return done(new Error('A will is not passed on.'));
    if (device.isLeaving) return;
    device.inOrder(packet.qos === 2 ? this.takeOnce(device, packet) : this.take(device, packet), (isTaken) => {
      // MQTT 3.1.1 has no way to refuse a message but to hang up (MQTT-3.3.5-2). At QoS 0 nothing is acknowledged.
      if (isTaken || packet.qos === 0) done(null);
      else void device.leave();
    });
  };

  /** A QoS 2 message may be sent again until its client has released it. */
  private takeOnce(device: Device, packet: PublishPacket): Promise<boolean> {
    const { messageId = 0 } = packet;
    const packets = this.unreleased.get(device.client.id) ?? new Map<number, Promise<boolean>>();
    const taking = packets.get(messageId) ?? this.take(device, packet);
    this.unreleased.set(device.client.id, packets.set(messageId, taking));
    void taking.then((isTaken) => isTaken || packets.delete(messageId));
    return taking;
  }

  /** Gives whether the event is on disk. It never rejects. */
  private async take(device: Device, { topic, payload }: PublishPacket): Promise<boolean> {
    const { eci, access, client } = device;
    const record = (error?: string) =>
      access &&
      this.parts.auth.recordCall(access.grantId, { eci, kind: 'event', name: topic.replace('/', ':'), error });
    await othersToArrive();
    try {
      device.admit('mesh:act');
      const call = callIn(topic.split('/'));
      if (call?.kind !== 'event') throw badTopic('Publish an event to <domain>/<name>, such as freezer/reading.');
      const { attrs, key } = this.intake.read(payload as Buffer);
      const caller = key === undefined ? device.caller : { ...device.caller, idempotency: key };
      if (!(await this.intake.take({ eci, call, attrs, caller }, () => client.closed || this.isClosing))) return false;
      this.stats.taken++;
      record();
      return true;
    } catch (thrown) {
      const error = asRefusal(thrown, this.parts.logger);
      if (error.code !== 'invalid_topic' && error.code !== 'name_too_long') record(error.code);
      this.refuse(device, topic, error);
      return false;
    }
  }

  private refuse(device: Device, topic: string, error: PicoError): void {
    this.parts.counters.refuse(EMBEDDED, { topic, picoId: device.picoId }, error);
    device.tell(topic, error.toJSON());
  }

  private readonly authorizeSubscribe: AedesOptions['authorizeSubscribe'] = (client, subscription, done) => {
    const device = this.devices.get(client) as Device;
    const { topic } = subscription;
    try {
      if (topic !== ERROR_TOPIC) device.admit('mesh:read');
      this.watches.check(device, topic);
      if (!device.filters.has(topic) && device.filters.size >= MAX_SUBSCRIPTIONS) {
        throw badTopic(`A client has at most ${MAX_SUBSCRIPTIONS} subscriptions. Use a wildcard.`);
      }
    } catch (error) {
      this.refuse(device, topic, asRefusal(error, this.parts.logger));
      return done(null, null);
    }
    device.filters.add(topic);
    done(null, Object.assign(subscription, { isGranted: true }));
  };

  private readonly welcome = (device: Device, asked: Subscription[]): void => {
    const granted = asked.filter(({ qos }) => qos <= 2);
    for (const message of this.kept.retainedFor(device.eci, granted)) device.send(message, true);
    this.watches.update(device);
  };

  private readonly sendQueued = (device: Device): void => {
    while (device.mayHear && device.unacknowledged < MAX_IN_FLIGHT) {
      const [number, message] = this.kept.queuedFrom(device, device.sentBelow) ?? [];
      if (number === undefined || !message || !device.send(message, false, number)) return;
      device.sentBelow = number + 1;
      device.unacknowledged++;
      this.stats.sent++;
    }
  };

  /** A pico's message, for the clients of one of its channels. */
  publish(channel: { picoId: string; eci: string }, message: Outgoing, retain: boolean): void {
    if (retain) this.kept.retain(channel, message);
    const queuedFor = this.kept.enqueue(channel.eci, message);
    for (const device of this.byEci.get(channel.eci) ?? []) {
      if (queuedFor.has(device.clientId)) this.sendQueued(device);
      else if (device.mayHear && device.send(message)) this.stats.sent++;
    }
  }

  private expel(device: Device): void {
    const objection = device.objection();
    if (!objection || device.isLeaving) return;
    device.tell('', objection.toJSON());
    void device.leave();
  }

  /** Each message checks its device's rights anyway. This reaches the devices that are silent. */
  private readonly reviewSoon = (): void => {
    this.review ??= setTimeout(() => {
      this.review = undefined;
      this.guarded(() => {
        for (const device of this.byId.values()) {
          this.expel(device);
          this.watches.update(device);
        }
        this.kept.sweep((name) => this.byId.has(idOf(name)));
      });
    }, REVIEW_MS);
  };

  private sweep(): void {
    for (const device of this.byId.values()) this.kept.touch(device);
    this.reviewSoon();
    this.cancelSweep = this.parts.engine.clock.after(SWEEP_MS, () => this.guarded(() => this.sweep()));
  }

  async close(): Promise<void> {
    this.isClosing = true;
    for (const stop of this.stoppers) stop();
    clearTimeout(this.review);
    this.cancelSweep();
    await Promise.all([...this.byId.values()].map((device) => device.leave()));
    await new Promise<void>((resolve) => this.aedes.close(resolve));
  }
}
