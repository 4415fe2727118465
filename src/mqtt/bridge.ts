// Takes messages from an outside broker, in a session that the broker keeps while the engine is away.
import { randomBytes } from 'node:crypto';
import type { IClientOptions, IPublishPacket, MqttClient } from 'mqtt';
import type { MqttBrokerConfig } from '../config/config.generated.ts';
import { filterOf } from '../config/mqtt.ts';
import { isTopic } from '../engine/modules/mqtt.ts';
import { messageOf, PicoError } from '../errors.ts';
import { waitUntil } from '../http/handler.ts';
import type { JsonMap } from '../json.ts';
import { keys } from '../store/keys.ts';
import { asRefusal } from './counters.ts';
import type { MqttParts } from './index.ts';
import type { Intake, Message } from './intake.ts';
import { route } from './routes.ts';
import { badTopic, covers } from './topics.ts';

/** The most messages that are read and not yet answered. */
const MAX_PENDING = 1_024;
const NEVER_EXPIRES = 0xffffffff;
/** MQTT 5's reason code for a message that is valid, and that the receiver will not take. */
const NOT_TAKEN = 0x83;
/** Given this, the library goes on to the next packet and acknowledges nothing. */
const ANSWERED_LATER = new Error('The message is acknowledged when its event is durable.');

/** What the broker remembers of this engine. */
interface Session {
  clientId: string;
  filters: string[];
}

type Publish = (topic: string, payload: string, properties?: IPublishPacket['properties']) => Promise<void>;

function keyIn({ properties }: IPublishPacket): string | undefined {
  const found = Object.entries(properties?.userProperties ?? {}).find(([name]) => /^idempotency-key$/i.test(name));
  return found && [found[1]].flat()[0];
}

export class Bridge {
  private readonly key;
  private readonly filters: string[];
  private readonly isVersion5: boolean;
  /** Finding a pico may take a moment, and must not change the order of the messages. */
  private routed: Promise<unknown> = Promise.resolve();
  private pending = 0;
  private isClosing = false;

  constructor(
    private readonly parts: MqttParts,
    private readonly intake: Intake,
    private readonly name: string,
    private readonly config: MqttBrokerConfig,
    private readonly publish: Publish,
  ) {
    this.key = keys.ops<Session>(`mqtt/broker/${name}`);
    this.filters = (config.routes ?? []).map(({ topic }) => filterOf(topic));
    this.isVersion5 = config.protocolVersion !== 4;
  }

  /** Stores the session's name before the broker hears it, so that no restart can lose the session. */
  async sessionOptions(): Promise<IClientOptions> {
    const { store } = this.parts;
    const known = store.read(this.key);
    const clientId = this.config.clientId ?? known?.clientId ?? `picomesh${randomBytes(7).toString('hex')}`;
    store.commit([[this.key, { clientId, filters: [...new Set([...(known?.filters ?? []), ...this.filters])] }]]);
    await store.durable();
    const properties = { sessionExpiryInterval: NEVER_EXPIRES, receiveMaximum: MAX_PENDING / 2 };
    return { clientId, clean: false, ...(this.isVersion5 && { properties }) };
  }

  attach(client: MqttClient): void {
    let answers: Promise<unknown> = Promise.resolve();
    client.once('connect', () => {
      this.subscribe(client).catch((error: unknown) => {
        if (client.connected)
          this.parts.logger.error({ broker: this.name, error: messageOf(error) }, 'could not subscribe');
      });
    });
    client.handleMessage = (packet, next) => {
      if (this.isClosing) return next(ANSWERED_LATER);
      const taking = this.take(packet, () => this.isClosing || !client.connected);
      this.pending++;
      answers = answers.then(async () => {
        const reason = await taking;
        this.pending--;
        if (reason !== undefined && packet.qos > 0) this.acknowledge(client, packet, reason);
      });
      if (this.pending < MAX_PENDING) next(ANSWERED_LATER);
      else void answers.then(() => next(ANSWERED_LATER));
    };
  }

  private async subscribe(client: MqttClient): Promise<void> {
    const { store, logger } = this.parts;
    const { filters, name: broker } = this;
    const session = store.read(this.key) as Session;
    const stale = session.filters.filter((filter) => !filters.includes(filter));
    if (stale.length > 0) {
      await client.unsubscribeAsync(stale);
      store.commit([[this.key, { ...session, filters }]]);
    }
    // The engine does not hear what it publishes itself.
    const subscribing = filters.map((filter) =>
      client.subscribeAsync(filter, { qos: 1, nl: true }).then(
        ([grant]) => grant?.qos === 0 && logger.warn({ broker, filter }, 'an MQTT broker grants only QoS 0'),
        (error: unknown) => Promise.reject(new Error(`${filter}: ${messageOf(error)}`)),
      ),
    );
    await Promise.all(subscribing);
    logger.info({ broker, filters }, 'subscribed to an MQTT broker');
  }

  /** The library can acknowledge only one message at a time, which would cost a disk sync each. */
  private acknowledge({ stream }: MqttClient, { messageId = 0 }: IPublishPacket, reason: number): void {
    const body = [messageId >> 8, messageId & 0xff, ...(this.isVersion5 && reason !== 0 ? [reason] : [])];
    if (stream.writable) stream.write(Buffer.from([0x40, body.length, ...body]));
  }

  /** Gives the reason code to acknowledge it with, or nothing if the broker should send it again. It never rejects. */
  private async take(packet: IPublishPacket, isAbandoned: () => boolean): Promise<number | undefined> {
    const { counters, logger } = this.parts;
    const { topic, retain } = packet;
    // A retained message comes again with each connection, and is no new event.
    if (retain) return 0;
    const started = this.routed.then(async () => [this.intake.take(await this.read(packet), isAbandoned)]);
    this.routed = started.catch(() => {});
    try {
      const result = await (await started)[0];
      if (!result) return undefined;
      counters.of(this.name).taken++;
      this.respond(packet, result);
      return 0;
    } catch (thrown) {
      const error = asRefusal(thrown, logger);
      // Only a message that is itself at fault may be given up.
      if (!(thrown instanceof PicoError)) return undefined;
      counters.refuse(this.name, { topic }, error);
      this.respond(packet, error.toJSON() as JsonMap);
      const { errorTopic } = this.config;
      const payload = packet.payload.toString();
      if (errorTopic && topic !== errorTopic) this.send(errorTopic, { topic, payload, ...error.toJSON() });
      return NOT_TAKEN;
    }
  }

  private async read(packet: IPublishPacket): Promise<Message> {
    const { engine } = this.parts;
    const { mqttPacketBytes } = engine.settings.limits;
    const payload = packet.payload as Buffer;
    const isRequest = packet.properties?.responseTopic !== undefined;
    if (payload.length > mqttPacketBytes) {
      const message = `The payload is too large (limits.mqttPacketBytes is ${mqttPacketBytes}).`;
      throw new PicoError('tooLarge', 'body_too_large', message);
    }
    if (isRequest && !this.responseTopicOf(packet)) {
      throw badTopic(`The response topic must have no wildcard, and be under ${this.config.responseTopics ?? '#'}.`);
    }
    const { eci, call, parts } = await route(engine, this.config.routes ?? [], packet.topic);
    if (call.kind === 'query' && !isRequest) throw badTopic('A query needs a response topic, which MQTT 5 has.');
    const { attrs, key } = call.kind === 'query' && payload.length === 0 ? { attrs: {} } : this.intake.read(payload);
    // A broker can limit who publishes to a topic, so the topic's parts beat the payload.
    const caller = { kind: 'outside' as const, idempotency: keyIn(packet) ?? key };
    return { eci, call, attrs: { ...attrs, ...parts }, caller, isRequest };
  }

  private responseTopicOf({ properties: { responseTopic = '' } = {} }: IPublishPacket): string | undefined {
    return isTopic(responseTopic) && covers(this.config.responseTopics ?? '#', responseTopic)
      ? responseTopic
      : undefined;
  }

  private respond(request: IPublishPacket, body: JsonMap): void {
    const topic = this.responseTopicOf(request);
    const correlationData = request.properties?.correlationData;
    if (topic) this.send(topic, body, { contentType: 'application/json', ...(correlationData && { correlationData }) });
  }

  /** It is written before the acknowledgement, so a broker that has the one also has the other. */
  private send(topic: string, body: object, properties?: IPublishPacket['properties']): void {
    const { counters, logger } = this.parts;
    this.publish(topic, JSON.stringify(body), properties).catch((error: unknown) =>
      counters.warn({ broker: this.name, topic }, asRefusal(error, logger), 'could not answer an MQTT message'),
    );
  }

  /** Takes no more, and waits until what was taken is acknowledged. */
  drain(timeoutMs: number): Promise<void> {
    this.isClosing = true;
    return waitUntil(() => this.pending === 0, timeoutMs);
  }
}
