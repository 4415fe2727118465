// What stays in memory between requests: 2025 sessions and 2026 listening streams. It is bounded, and follows the engine.
import type { Auth } from '../../auth/api.ts';
import type { Engine } from '../../engine/api.ts';
import type { Notice } from '../../engine/records.ts';
import { exposesToMcp } from '../../policy/index.ts';
import type { ToolDefinition } from '../../surface/index.ts';
import type { Client } from './client.ts';

export interface Connection {
  readonly id: string;
  readonly client: Client;
  /** When it last did anything, in epoch milliseconds; infinite while a request or stream is open. */
  lastActive(): number;
  /** Whether anything that is open on it rests on this grant. */
  uses(grantId: string): boolean;
  announceToolsChanged(): void;
  /** Leaves memory. Its stream ends, and calls in progress are still answered. */
  release(): Promise<void>;
  /** Ends everything at once. */
  close(): Promise<void>;
}

interface Held {
  connection: Connection;
  /** The tools as its client last heard of them. */
  tools: Promise<ToolDefinition[]>;
  isDue: boolean;
}

const toolsOf = ({ client }: Connection) => client.toolbox.list().catch(() => []);

export class Connections {
  private readonly held = new Map<string, Held>();
  /** Released, with calls still in progress. Revocation must reach those too. */
  private readonly leaving = new Set<Connection>();
  private readonly unsubscribers: (() => void)[];

  constructor(
    private readonly engine: Engine,
    auth: Auth,
  ) {
    this.unsubscribers = [
      engine.subscribe((notice) => this.follow(notice)),
      auth.onRevoked((grantId) => {
        for (const connection of this.all()) if (connection.uses(grantId)) void this.end(connection);
      }),
    ];
  }

  get size(): number {
    return this.held.size;
  }

  get(id: string): Connection | undefined {
    return this.held.get(id)?.connection;
  }

  add(connection: Connection): void {
    if (this.held.size >= this.engine.settings.limits.mcpSessions) this.makeRoom();
    this.held.set(connection.id, { connection, tools: toolsOf(connection), isDue: false });
  }

  async release(connection: Connection): Promise<void> {
    if (!this.forget(connection)) return;
    for (const each of this.leaving) if (each.lastActive() < Infinity) this.leaving.delete(each);
    this.leaving.add(connection);
    await connection.release();
  }

  async end(connection: Connection): Promise<void> {
    if (this.forget(connection) || this.leaving.delete(connection)) await connection.close();
  }

  async close(): Promise<void> {
    for (const unsubscribe of this.unsubscribers) unsubscribe();
    await Promise.all(this.all().map((connection) => this.release(connection)));
  }

  private all(): Connection[] {
    return [...[...this.held.values()].map((held) => held.connection), ...this.leaving];
  }

  private forget(connection: Connection): boolean {
    return this.get(connection.id) === connection && this.held.delete(connection.id);
  }

  // Clients leave sessions behind, so a newcomer is never refused. The grant that holds most pays, so none can crowd out others.
  private makeRoom(): void {
    const all = [...this.held.values()].map((held) => held.connection);
    const grantOf = ({ client }: Connection) => client.access.grantId;
    const counts = new Map<string, number>();
    for (const grantId of all.map(grantOf)) counts.set(grantId, (counts.get(grantId) ?? 0) + 1);
    const share = (connection: Connection) => counts.get(grantOf(connection)) ?? 0;
    const goesBefore = (a: Connection, b: Connection) =>
      share(a) === share(b) ? a.lastActive() < b.lastActive() : share(a) > share(b);
    void this.release(all.reduce((chosen, other) => (goesBefore(other, chosen) ? other : chosen)));
  }

  private follow(notice: Notice): void {
    if (notice.type === 'log') return;
    for (const held of this.held.values()) {
      const { channel } = held.connection.client;
      // Deleting a pico takes its descendants' channels too.
      const isDeletion = notice.type === 'pico' && notice.change === 'deleted';
      if (channel.picoId === notice.picoId || isDeletion) void this.review(held);
    }
  }

  private async review(held: Held): Promise<void> {
    const { connection } = held;
    const channel = this.engine.channel(connection.client.channel.id);
    if (!channel || !exposesToMcp(channel)) return this.end(connection);
    if (held.isDue) return;
    held.isDue = true;
    const before = await held.tools;
    held.isDue = false;
    const now = await (held.tools = toolsOf(connection));
    if (before !== now && JSON.stringify(before) !== JSON.stringify(now)) connection.announceToolsChanged();
  }
}
