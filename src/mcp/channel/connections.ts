// What stays open between requests: 2025 sessions and 2026 listening streams. It is bounded, and follows the engine.
import type { Auth } from '../../auth/api.ts';
import type { Engine } from '../../engine/api.ts';
import type { Notice } from '../../engine/records.ts';
import { type Channel, exposesToMcp } from '../../policy/index.ts';
import type { Toolset, Toolsets } from './toolsets.ts';

export interface Connection {
  readonly id: string;
  readonly eci: string;
  readonly grantId: string;
  /** When it last did anything, in epoch milliseconds; infinite while a request or stream is open. */
  lastActive(): number;
  announceToolsChanged(): void;
  close(): Promise<void>;
}

interface Held {
  connection: Connection;
  picoId: string;
  /** The tools as its client last heard of them. */
  tools: Toolset;
}

export class Connections {
  private readonly held = new Map<string, Held>();
  private readonly unsubscribers: (() => void)[];

  constructor(
    private readonly engine: Engine,
    auth: Auth,
    private readonly toolsets: Toolsets,
  ) {
    this.unsubscribers = [
      engine.subscribe((notice) => this.follow(notice)),
      auth.onRevoked((grantId) => {
        for (const { connection } of this.held.values()) if (connection.grantId === grantId) void this.end(connection);
      }),
    ];
  }

  get size(): number {
    return this.held.size;
  }

  get(id: string): Connection | undefined {
    return this.held.get(id)?.connection;
  }

  add(connection: Connection, channel: Channel): void {
    if (this.held.size >= this.engine.settings.limits.mcpSessions) this.makeRoom();
    this.held.set(connection.id, { connection, picoId: channel.picoId, tools: this.toolsets.of(channel) });
  }

  async end(connection: Connection): Promise<void> {
    if (this.held.delete(connection.id)) await connection.close();
  }

  async close(): Promise<void> {
    for (const unsubscribe of this.unsubscribers) unsubscribe();
    await Promise.all([...this.held.values()].map(({ connection }) => this.end(connection)));
  }

  // Clients leave sessions behind, so a newcomer is never refused. The grant that holds most pays, so none can crowd out others.
  private makeRoom(): void {
    const all = [...this.held.values()].map((held) => held.connection);
    const counts = new Map<string, number>();
    for (const { grantId } of all) counts.set(grantId, (counts.get(grantId) ?? 0) + 1);
    const share = (connection: Connection) => counts.get(connection.grantId) ?? 0;
    const goesBefore = (a: Connection, b: Connection) =>
      share(a) === share(b) ? a.lastActive() < b.lastActive() : share(a) > share(b);
    void this.end(all.reduce((chosen, other) => (goesBefore(other, chosen) ? other : chosen)));
  }

  private follow(notice: Notice): void {
    if (notice.type === 'log' || (notice.type !== 'rulesets' && notice.change === 'created')) return;
    for (const held of this.held.values()) {
      // Deleting a pico takes its descendants' channels too.
      if (held.picoId === notice.picoId || notice.type === 'pico') this.review(held);
    }
  }

  private review(held: Held): void {
    const channel = this.engine.channel(held.connection.eci);
    if (!channel || !exposesToMcp(channel)) return void this.end(held.connection);
    const [before, now] = [held.tools, this.toolsets.of(channel)];
    held.tools = now;
    if (before !== now && before.text !== now.text) held.connection.announceToolsChanged();
  }
}
