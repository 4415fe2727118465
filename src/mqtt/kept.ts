// What the embedded broker keeps in the store: persistent sessions, the messages that wait for them, and retained ones.
import type { Engine } from '../engine/api.ts';
import { sha256 } from '../engine/ids.ts';
import { PicoError } from '../errors.ts';
import type { MqttStats } from '../http/context.ts';
import { keys } from '../store/keys.ts';
import { scanAll } from '../store/scan.ts';
import type { Key, Store } from '../store/store.ts';
import { covers } from './topics.ts';

export interface Outgoing {
  topic: string;
  payload: string;
  qos: 0 | 1;
}

export interface Subscription {
  topic: string;
  qos: number;
}

interface OnChannel {
  picoId: string;
  eci: string;
}

export interface SessionName extends OnChannel {
  clientId: string;
}

interface Session extends SessionName {
  subscriptions: Subscription[];
  /** Its unacknowledged messages have numbers from `first` to just before `next`. */
  first: number;
  next: number;
  /** When its client was last known to be connected. */
  seenAt: number;
}

type Retained = Outgoing & OnChannel;
type Change = [key: string, document: unknown];

const SESSIONS = keys.ops<Session>('mqtt/session/');
const RETAINED = keys.ops<Retained>('mqtt/retained/');

/** A client chooses its names freely, so they are hashed. The pico's id tells which mesh the document belongs to. */
const nameIn = ({ picoId, eci }: OnChannel, name: string) => `${picoId}/${sha256(`${eci} ${name}`).slice(0, 32)}`;
const sessionKey = (name: SessionName): Key<Session> => SESSIONS + nameIn(name, name.clientId);
const retainedKey = (channel: OnChannel, topic: string): Key<Retained> => RETAINED + nameIn(channel, topic);
const queuedKey = (name: SessionName, n: number) =>
  keys.ops<Outgoing>(`mqtt/queued/${nameIn(name, name.clientId)}/${n}`);

/** The highest quality of service among the subscriptions that cover the topic, or -1 if none does. */
export const qosFor = (subscriptions: Subscription[], topic: string): number =>
  subscriptions.reduce((qos, each) => (covers(each.topic, topic) ? Math.max(qos, each.qos) : qos), -1);

function within<V>(byEci: Map<string, Map<string, V>>, eci: string): Map<string, V> {
  const inner = byEci.get(eci) ?? new Map<string, V>();
  byEci.set(eci, inner);
  return inner;
}

export class Kept {
  /** By ECI, and then by client id. */
  private readonly sessions = new Map<string, Map<string, Session>>();
  /** By ECI, and then by topic. The messages themselves stay in the store. */
  private readonly retained = new Map<string, Map<string, OnChannel>>();

  constructor(
    private readonly engine: Engine,
    private readonly store: Store,
    private readonly stats: MqttStats,
  ) {}

  async load(): Promise<void> {
    for await (const [, session] of scanAll(this.store, SESSIONS)) {
      within(this.sessions, session.eci).set(session.clientId, session);
    }
    for await (const [, { picoId, eci, topic }] of scanAll(this.store, RETAINED)) {
      within(this.retained, eci).set(topic, { picoId, eci });
    }
  }

  private find({ eci, clientId }: SessionName): Session | undefined {
    return this.sessions.get(eci)?.get(clientId);
  }

  private save(session: Session, changes: Change[] = []): void {
    within(this.sessions, session.eci).set(session.clientId, session);
    this.store.commit([...changes, [sessionKey(session), session]]);
  }

  subscriptions(name: SessionName): Subscription[] {
    return this.find(name)?.subscriptions ?? [];
  }

  hasRoomFor(name: SessionName): boolean {
    return (
      this.find(name) !== undefined ||
      (this.sessions.get(name.eci)?.size ?? 0) < this.engine.settings.limits.mqttClients
    );
  }

  /** Resolves when the change is durable. */
  resubscribe(name: SessionName, removed: string[], added: Subscription[]): Promise<void> {
    const { picoId, eci, clientId } = name;
    const session = this.find(name) ?? { picoId, eci, clientId, subscriptions: [], first: 1, next: 1 };
    const kept = session.subscriptions.filter(({ topic }) => !removed.includes(topic));
    if (kept.length + added.length === 0) this.end(name);
    else this.save({ ...session, subscriptions: [...kept, ...added], seenAt: this.engine.clock.now() });
    return this.store.durable();
  }

  touch(name: SessionName): void {
    const session = this.find(name);
    if (session) this.save({ ...session, seenAt: this.engine.clock.now() });
  }

  end(name: SessionName): void {
    const session = this.find(name);
    if (!session) return;
    const changes: Change[] = [[sessionKey(name), undefined]];
    for (let n = session.first; n < session.next; n++) changes.push([queuedKey(name, n), undefined]);
    this.sessions.get(name.eci)?.delete(name.clientId);
    this.store.commit(changes);
  }

  /** Keeps the message for each session that subscribes with QoS 1 or 2. Gives their client ids. */
  enqueue(eci: string, message: Outgoing): Set<string> {
    const clientIds = new Set<string>();
    for (const session of this.sessions.get(eci)?.values() ?? []) {
      if (Math.min(message.qos, qosFor(session.subscriptions, message.topic)) < 1) continue;
      let { first } = session;
      const changes: Change[] = [[queuedKey(session, session.next), message]];
      for (; session.next - first >= this.engine.settings.limits.mqttMessages; this.stats.dropped++) {
        changes.push([queuedKey(session, first++), undefined]);
      }
      clientIds.add(session.clientId);
      this.save({ ...session, first, next: session.next + 1 }, changes);
    }
    return clientIds;
  }

  /** The first message that waits for the session and has at least this number. */
  queuedFrom(name: SessionName, least: number): [number, Outgoing] | undefined {
    const { first = 0, next = 0 } = this.find(name) ?? {};
    for (let n = Math.max(first, least); n < next; n++) {
      const message = this.store.read(queuedKey(name, n));
      if (message) return [n, message];
    }
    return undefined;
  }

  acknowledge(name: SessionName, n: number): void {
    const session = this.find(name);
    if (!session || n < session.first) return;
    const first = n === session.first ? (this.queuedFrom(name, n + 1)?.[0] ?? session.next) : session.first;
    this.save({ ...session, first }, [[queuedKey(name, n), undefined]]);
  }

  /** An empty payload removes the topic's retained message (MQTT-3.3.1-10). */
  retain({ picoId, eci }: OnChannel, message: Outgoing): void {
    const { topic, payload } = message;
    const { mqttMessages } = this.engine.settings.limits;
    const topics = within(this.retained, eci);
    if (payload !== '' && !topics.has(topic) && topics.size >= mqttMessages) {
      const problem = `The channel retains too many topics (limits.mqttMessages is ${mqttMessages}).`;
      throw new PicoError('tooLarge', 'mqtt_refused', `${problem} Retain an empty payload to remove one.`);
    }
    if (payload === '') topics.delete(topic);
    else topics.set(topic, { picoId, eci });
    this.store.commit([
      [retainedKey({ picoId, eci }, topic), payload === '' ? undefined : { ...message, picoId, eci }],
    ]);
  }

  *retainedFor(eci: string, subscriptions: Subscription[]): Iterable<Outgoing> {
    for (const [topic, channel] of this.retained.get(eci) ?? []) {
      const message = qosFor(subscriptions, topic) >= 0 && this.store.read(retainedKey(channel, topic));
      if (message) yield message;
    }
  }

  /** Forgets what belongs to channels that are gone, and the sessions that nobody has used for too long. */
  sweep(isConnected: (name: SessionName) => boolean): void {
    const { engine } = this;
    const oldest = engine.clock.now() - engine.settings.limits.mqttSessionMs;
    for (const [eci, sessions] of this.sessions) {
      const isGone = !engine.channel(eci);
      for (const session of sessions.values()) {
        if (isGone || (session.seenAt < oldest && !isConnected(session))) this.end(session);
      }
      if (sessions.size === 0) this.sessions.delete(eci);
    }
    for (const [eci, topics] of this.retained) {
      if (topics.size > 0 && engine.channel(eci)) continue;
      this.store.commit([...topics].map(([topic, channel]): Change => [retainedKey(channel, topic), undefined]));
      this.retained.delete(eci);
    }
  }
}
