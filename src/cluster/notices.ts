// The notices of every mesh, for a live stream on any engine. Peers are listened to only while such a stream is open.
import { createInterface } from 'node:readline';
import type { Notice } from '../engine/records.ts';
import { NOT_TAKEN } from './member.ts';
import { NOTICES_PATH, type Peers } from './peers.ts';
import type { EngineRow } from './placement.ts';

type Listener = (notice: Notice) => void;

/** A mesh that runs here. */
interface Source {
  subscribe(listener: Listener): () => void;
}

export class Notices {
  private readonly listeners = new Map<Listener, 'here' | 'everywhere'>();
  /** An engine spends time on notices only while it has a subscriber, so each is subscribed to only then. */
  private readonly sources = new Map<Source, (() => void) | undefined>();
  private readonly feeds = new Map<string, { opened: Promise<void>; stop: AbortController }>();
  private others: readonly EngineRow[] = [];
  private streams = 0;

  constructor(private readonly peers: Peers) {}

  /** Gives a function that removes the source. */
  addSource(source: Source): () => void {
    this.sources.set(source, undefined);
    this.connectSources();
    return () => {
      this.sources.get(source)?.();
      this.sources.delete(source);
    };
  }

  subscribe(listener: Listener, reach: 'here' | 'everywhere'): () => void {
    this.listeners.set(listener, reach);
    this.connectSources();
    return () => {
      this.listeners.delete(listener);
      this.connectSources();
    };
  }

  private connectSources(): void {
    const tell: Listener = (notice) => this.listeners.forEach((_, listener) => listener(notice));
    for (const [source, unsubscribe] of this.sources) {
      if (this.listeners.size === 0) unsubscribe?.();
      this.sources.set(source, this.listeners.size === 0 ? undefined : (unsubscribe ?? source.subscribe(tell)));
    }
  }

  /** Listens to the peers until `closed`. Resolves when those that answer are being heard. */
  async hearPeers(closed: Promise<unknown>): Promise<void> {
    this.streams++;
    void closed.then(() => {
      this.streams--;
      this.follow(this.others);
    });
    this.follow(this.others);
    await Promise.all([...this.feeds.values()].map(({ opened }) => opened));
  }

  /** Call it with the other engines, whenever they may have changed. */
  follow(others: readonly EngineRow[]): void {
    this.others = others;
    const wanted = this.streams > 0 ? others : [];
    for (const [id, { stop }] of this.feeds) {
      if (wanted.some((engine) => engine.id === id)) continue;
      stop.abort();
      this.feeds.delete(id);
    }
    for (const engine of wanted) if (!this.feeds.has(engine.id)) this.open(engine);
  }

  private open(engine: EngineRow): void {
    const stop = new AbortController();
    const forget = (): void => {
      if (this.feeds.get(engine.id)?.stop === stop) this.feeds.delete(engine.id);
    };
    const opened = this.peers.send(engine, { method: 'GET', path: NOTICES_PATH, signal: stop.signal }).then((feed) => {
      if (feed === NOT_TAKEN) return forget();
      feed.on('close', forget);
      if (feed.statusCode !== 200) return void feed.destroy();
      createInterface(feed)
        .on('error', () => {})
        .on('line', (line) => {
          // A feed that breaks off ends with half a line.
          if (feed.destroyed) return;
          const notice = JSON.parse(line) as Notice;
          for (const [listener, reach] of this.listeners) if (reach === 'everywhere') listener(notice);
        });
    }, forget);
    this.feeds.set(engine.id, { opened, stop });
  }
}
