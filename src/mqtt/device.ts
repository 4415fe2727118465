// One client of the embedded broker, from the moment its credentials are accepted.
import type { Client } from 'aedes';
import type { Access, Scope } from '../auth/api.ts';
import type { AuthService } from '../auth/index.ts';
import type { Caller, Engine } from '../engine/api.ts';
import { unknownEci } from '../engine/state/channels.ts';
import { PicoError } from '../errors.ts';
import type { Channel } from '../policy/index.ts';
import { type Outgoing, qosFor, type SessionName, type Subscription } from './kept.ts';
import type { BoundedSocket } from './packets.ts';

/** Refusals reach only the client that caused them, and only if it subscribes to this very topic. */
export const ERROR_TOPIC = '$error';

/** A client that has this many messages unanswered is not read until some are. */
const MAX_PENDING = 256;

/** aedes's client, with two members that its types leave out. */
export interface AedesClient extends Client {
  conn: BoundedSocket;
  subscriptions: Record<string, { qos: number }>;
  deliverQoS(packet: object, done: () => void): void;
}

const needsPassword = () =>
  new PicoError('unauthenticated', 'token_required', 'This channel needs a token. Give it as the password.');

/** The user name is the ECI. The password is checked as a bearer token is on `/c`. */
export async function signIn(engine: Engine, auth: AuthService, eci: string, password = '') {
  const channel = engine.channel(eci);
  if (!channel) throw new PicoError('notFound', 'unknown_eci', 'The user name must be the ECI of a channel.');
  if (channel.kind === 'ui' || channel.familyChannelPicoID !== null) {
    const message = 'A UI or family channel takes no MQTT clients. Create a channel on the pico and use that.';
    throw new PicoError('forbidden', 'channel_not_exposed', message);
  }
  const headers = { authorization: `Bearer ${password}` };
  if (!engine.needsToken(channel) && !auth.bearer.recognizes(headers, channel)) return { channel };
  if (password === '') throw needsPassword();
  return { channel, access: await auth.bearer.check(headers, channel, 'sky') };
}

export class Device implements SessionName {
  readonly eci: string;
  readonly picoId: string;
  readonly caller: Caller;
  /** The numbers that its unacknowledged messages have in its session, by packet id. */
  readonly inFlight = new Map<number, number>();
  /** It is being disconnected, and nothing more that it sends is taken. */
  isLeaving = false;
  /** Its session's messages below this number have been sent on this connection. */
  sentBelow = 0;
  /** How many of those it has yet to acknowledge. */
  unacknowledged = 0;
  /** Its filters, with those that are still being stored. */
  readonly filters = new Set<string>();
  private pending = 0;
  private answers: Promise<void> = Promise.resolve();

  constructor(
    private readonly parts: { engine: Engine; auth: AuthService },
    readonly client: AedesClient,
    readonly clientId: string,
    channel: Channel,
    readonly access: Access | undefined,
  ) {
    this.eci = channel.id;
    this.picoId = channel.picoId;
    this.caller = { kind: 'outside', ...(access && { grantId: access.grantId, grant: access.grant }) };
  }

  get subscriptions(): Subscription[] {
    return Object.entries(this.client.subscriptions).map(([topic, { qos }]) => ({ topic, qos }));
  }

  get mayHear(): boolean {
    return (this.access?.scopes.includes('mesh:read') ?? true) && !this.objection();
  }

  /** Why it may no longer be connected. */
  objection(): PicoError | undefined {
    const { engine, auth } = this.parts;
    const { access } = this;
    const channel = engine.channel(this.eci);
    if (channel?.picoId !== this.picoId) return unknownEci(this.eci);
    if (!access) return engine.needsToken(channel) ? needsPassword() : undefined;
    if (auth.isLive(access.grantId) && (access.expiresAt ?? Infinity) > engine.clock.now()) return undefined;
    return new PicoError('unauthenticated', 'invalid_token', 'The token has expired or was revoked. Get a new one.');
  }

  /** Throws unless it may make one more call that needs this scope. */
  admit(scope: Scope): void {
    const objection = this.objection();
    if (objection) throw objection;
    const { engine, auth } = this.parts;
    if (this.access) auth.requireScope(this.access, scope, engine.channel(this.eci) as Channel, 'sky');
  }

  /** Calls `answer` once the work has ended and all earlier work was answered, since acknowledgements keep their order. */
  inOrder<T>(work: Promise<T>, answer: (result: T) => void): void {
    const { conn } = this.client;
    if (++this.pending >= MAX_PENDING) conn.hold(true);
    const finish = (result: T) => {
      if (--this.pending < MAX_PENDING / 2) conn.hold(false);
      answer(result);
    };
    this.answers = (this.pending === 1 ? work : this.answers.then(() => work)).then(finish);
  }

  /** Sends the message if it subscribes to it. `number` is the message's in its session. Gives whether it did. */
  send({ topic, payload, qos: most }: Outgoing, retain = false, number?: number): boolean {
    const { client } = this;
    const qos = number === undefined ? Math.min(most, qosFor(this.subscriptions, topic)) : 1;
    if (qos < 0 || !client.connected) return false;
    if (client.conn.writableLength > this.parts.engine.settings.limits.liveBufferBytes) client.close();
    else client.deliverQoS({ topic, payload: Buffer.from(payload), qos, retain, brokerCounter: number }, () => {});
    return true;
  }

  tell(topic: string, error: object): void {
    this.send({ topic: ERROR_TOPIC, payload: JSON.stringify({ topic, ...error }), qos: 0 });
  }

  /** Closes the connection once all that was taken from it is acknowledged. */
  async leave(): Promise<void> {
    this.isLeaving = true;
    await this.answers;
    // aedes writes in one later turn of the event loop, and flushes by the next.
    await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
    this.client.close();
  }
}
