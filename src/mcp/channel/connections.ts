// What stays in memory between requests: 2025 sessions, 2026 listening streams and calls that wait.
// It is bounded, and follows the engine.
import { setTimeout as pause } from 'node:timers/promises';
import type { Auth } from '../../auth/api.ts';
import type { Engine } from '../../engine/api.ts';
import type { Notice } from '../../engine/records.ts';
import { exposesToMcp } from '../../policy/index.ts';
import type { Catalogue } from '../../tools/toolbox.ts';
import type { Client } from './client.ts';

export interface Connection {
  readonly id: string;
  readonly client: Client;
  /** When it last did anything, in epoch milliseconds; infinite while a request or stream is open. */
  lastActive(): number;
  /** Whether anything that is open on it rests on this grant. */
  uses(grantId: string): boolean;
  announceToolsChanged?(): void;
  announceResourcesChanged?(): void;
  /** Leaves memory. Its stream ends, and calls in progress are still answered. */
  release(): Promise<void>;
  /** Ends everything at once. */
  close(): Promise<void>;
}

interface Held {
  connection: Connection;
  meshId: string | undefined;
  /** The tools as its client last heard of them. */
  tools: Promise<Catalogue | undefined>;
  isDue: boolean;
}

const MAX_TIMER_MS = 2 ** 31 - 1;
/** A rollout changes many picos in a row, and a mesh's tools are looked at once for each burst. */
const BURST_MS = 50;

const toolsOf = ({ client }: Connection) => (async () => client.toolbox.catalogue())().catch(() => undefined);
const toolsText = (catalogue?: Catalogue) => JSON.stringify(catalogue?.definitions);
const resourcesText = (catalogue?: Catalogue) =>
  JSON.stringify([...(catalogue?.tools.values() ?? [])].flatMap((tool) => (tool.watch ? tool.definition : [])));

export class Connections {
  private readonly held = new Map<string, Held>();
  /** Released, with calls still in progress. Revocation must reach those too. */
  private readonly leaving = new Set<Connection>();
  private readonly unsubscribers: (() => void)[];

  constructor(
    private readonly engine: Engine,
    private readonly auth: Auth,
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
    const meshId = this.engine.pico(connection.client.channel.picoId)?.meshId;
    this.held.set(connection.id, { connection, meshId, tools: toolsOf(connection), isDue: false });
    // The grant may have been revoked since the token was checked.
    if (!this.auth.isLive(connection.client.access.grantId)) void this.end(connection);
  }

  /** Calls `end` when the client's token expires. Gives a function that cancels that. */
  atExpiry({ access: { expiresAt } }: Client, end: () => void): () => void {
    const { clock } = this.engine;
    return expiresAt === null ? () => {} : clock.after(Math.min(expiresAt - clock.now(), MAX_TIMER_MS), end);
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

  // Clients leave sessions behind, so a newcomer is never refused. The grant that holds most pays, so none can crowd
  // out others.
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
    if (notice.type !== 'pico' && notice.type !== 'rulesets' && notice.type !== 'channel') return;
    for (const held of this.held.values()) {
      const { surface, channel } = held.connection.client;
      // Deleting a pico takes its descendants' channels too.
      const isDeletion = notice.type === 'pico' && notice.change === 'deleted';
      const mayMatter = channel.picoId === notice.picoId || isDeletion || surface === 'mesh';
      if (mayMatter && held.meshId === notice.meshId) void this.review(held);
    }
  }

  private async review(held: Held): Promise<void> {
    const { connection } = held;
    const isMesh = connection.client.surface === 'mesh';
    const channel = this.engine.channel(connection.client.channel.id);
    if (!channel || !(isMesh || exposesToMcp(channel))) return this.end(connection);
    if (held.isDue || !connection.announceToolsChanged) return;
    held.isDue = true;
    if (isMesh) await pause(BURST_MS);
    const before = await held.tools;
    held.isDue = false;
    const now = await (held.tools = toolsOf(connection));
    if (before === now) return;
    if (toolsText(before) !== toolsText(now)) connection.announceToolsChanged();
    if (resourcesText(before) !== resourcesText(now)) connection.announceResourcesChanged?.();
  }
}
