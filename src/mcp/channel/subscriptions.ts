// The resources that one session or stream is subscribed to, and the record that lets a session keep them.
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { keys, type Store } from '../../store/index.ts';
import { type Client, callerOf } from './client.ts';
import { asProtocolError, resolveResource } from './resources.ts';

const MAX_SUBSCRIPTIONS = 100;
const MAX_URI_LENGTH = 2_000;
const SAVED_SESSIONS = 20;

export class Subscriptions {
  private readonly stops = new Map<string, () => void>();
  private isClosed = false;

  constructor(private readonly onUpdate: (uri: string) => void) {}

  get uris(): string[] {
    return [...this.stops.keys()];
  }

  /** Resolves once the value has been read, so that every later change is told. */
  async add(client: Client, uri: string): Promise<void> {
    if (this.stops.has(uri)) return;
    if (this.stops.size >= MAX_SUBSCRIPTIONS || uri.length > MAX_URI_LENGTH) {
      const message =
        `A client has at most ${MAX_SUBSCRIPTIONS} subscriptions, ` +
        `each with a URI of at most ${MAX_URI_LENGTH} characters.`;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
    }
    let started: (() => void) | undefined;
    const first = new Promise<void>((resolve) => (started = resolve));
    let stopWatch: (() => void) | undefined;
    const stop = () => {
      started?.();
      stopWatch?.();
    };
    this.stops.set(uri, stop);
    try {
      const { tool, given } = await resolveResource(client, uri);
      stopWatch = await tool.watch?.(given, callerOf(client), () => {
        if (started) started();
        else this.onUpdate(uri);
        started = undefined;
      });
    } catch (error) {
      this.remove(uri);
      throw asProtocolError(error);
    }
    if (this.isClosed || this.stops.get(uri) !== stop) stop();
    await first;
  }

  remove(uri: string): void {
    this.stops.get(uri)?.();
    this.stops.delete(uri);
  }

  close(): void {
    this.isClosed = true;
    for (const uri of this.uris) this.remove(uri);
  }
}

interface Saved {
  picoId: string;
  /** The grant's latest sessions, newest last. */
  sessions: { id: string; uris: string[] }[];
}

const keyOf = (grantId: string) => keys.ops<Saved>(`mcp-subscriptions/${grantId}`);

/** A 2025 client subscribes once and is never told to do so again, so its subscriptions outlive a restart. */
export class SavedSubscriptions {
  constructor(private readonly store: Store) {}

  read({ access }: Client, sessionId: string): string[] {
    return this.store.read(keyOf(access.grantId))?.sessions.find(({ id }) => id === sessionId)?.uris ?? [];
  }

  async save({ access, channel }: Client, id: string, uris: string[]): Promise<void> {
    const key = keyOf(access.grantId);
    const before = this.store.read(key)?.sessions ?? [];
    const sessions = [...before.filter((each) => each.id !== id), ...(uris.length > 0 ? [{ id, uris }] : [])];
    if (sessions.length === 0) return this.forget(access.grantId);
    this.store.commit([[key, { picoId: channel.picoId, sessions: sessions.slice(-SAVED_SESSIONS) }]]);
    await this.store.durable();
  }

  forget(grantId: string): void {
    if (this.store.read(keyOf(grantId))) this.store.commit([[keyOf(grantId), undefined]]);
  }
}
