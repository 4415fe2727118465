// Connections to PostgreSQL, and what its failures mean.
import { Socket } from 'node:net';
import pg from 'pg';
import { messageOf, PicoError } from '../../errors.ts';

/** Engines wake each other on this channel. A notice may be lost, so each is also found by polling. */
export const NOTICES = 'picomesh';

/** A statement with a name is planned once for each connection. */
export interface Statement {
  name?: string;
  text: string;
  values?: unknown[];
}

export type Query = <Row>(statement: Statement) => Promise<Row[]>;

/** Every statement here reads by an index, and a plan made while a table was small must not outlive that. */
const SESSION_SETTINGS = `
  set search_path = picomesh; set enable_seqscan = off; set enable_bitmapscan = off; set jit = off;
  set plan_cache_mode = force_generic_plan; set default_transaction_isolation = 'read committed';
  select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'`;

/** The URL without its user, password and parameters, for messages. */
export function describeDatabase(url: string): string {
  return url.replace(/\/\/.*@/, '//').replace(/\?.*/s, '');
}

export function databaseUnavailable(cause?: unknown): PicoError {
  const why = cause === undefined ? '' : ` (${messageOf(cause) || (cause as { code?: string }).code})`;
  const message = `This engine cannot reach its database${why}. It recovers by itself; try again shortly.`;
  return new PicoError('unavailable', 'database_unavailable', message);
}

/** True if the connection, or a clash with another statement, failed it, so that the same statement may yet succeed. */
export function isTransient(error: unknown): boolean {
  return !(error instanceof pg.DatabaseError) || /^(08|40|57|53300)/.test(error.code ?? '');
}

export class Database {
  private readonly pool: pg.Pool;
  private readonly sockets = new Set<Socket>();
  private readonly prepared = new WeakSet<pg.PoolClient>();

  constructor(
    url: string,
    size: number,
    private readonly timeoutMs: number,
  ) {
    this.pool = new pg.Pool({
      connectionString: url,
      max: size,
      connectionTimeoutMillis: timeoutMs,
      idleTimeoutMillis: 60_000,
      keepAlive: true,
      application_name: 'picomesh',
      stream: () => {
        const socket = new Socket().once('close', () => this.sockets.delete(socket));
        this.sockets.add(socket);
        return socket;
      },
    });
    // A broken connection shows itself to whoever uses it next.
    this.pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  }

  /** This machine's address, as seen from the database's network. */
  get localAddress(): string | undefined {
    return [...this.sockets][0]?.localAddress;
  }

  /** A connection of the caller's own, who must release it. */
  async connect(): Promise<pg.PoolClient> {
    const client = await this.pool.connect();
    if (this.prepared.has(client)) return client;
    try {
      await this.run(client, { text: SESSION_SETTINGS });
    } catch (error) {
      client.release(true);
      throw error;
    }
    this.prepared.add(client);
    return client;
  }

  async run<Row>(client: pg.PoolClient, statement: Statement, timeoutMs = this.timeoutMs): Promise<Row[]> {
    const config = { ...statement, query_timeout: timeoutMs };
    return (await client.query(config)).rows as Row[];
  }

  async query<Row>(statement: Statement, timeoutMs?: number): Promise<Row[]> {
    const client = await this.connect();
    try {
      const rows = await this.run<Row>(client, statement, timeoutMs);
      client.release();
      return rows;
    } catch (error) {
      // After a timeout the connection may still be busy with the statement.
      client.release(true);
      throw error;
    }
  }

  /** For rare work. An engine that freezes inside a transaction keeps its locks, so all else is single statements. */
  async transaction<T>(work: (query: Query) => Promise<T>): Promise<T> {
    const client = await this.connect();
    const query = <Row>(statement: Statement) => this.run<Row>(client, statement);
    try {
      await query({ text: `begin; set local idle_in_transaction_session_timeout = ${this.timeoutMs}` });
      const result = await work(query);
      await query({ text: 'commit' });
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  /** Ends every connection at once, whether or not the server answers. */
  close(): void {
    this.pool.end().catch(() => {});
    for (const socket of this.sockets) socket.destroy();
  }
}

/** A `text[]` in PostgreSQL's binary form, which saves escaping every quote of every document. */
export function textArray(items: readonly (string | null)[]): Buffer {
  const TEXT_TYPE = 25;
  const header = [1, Number(items.includes(null)), TEXT_TYPE, items.length, 1];
  const room = items.reduce((sum, item) => sum + 4 + (item === null ? 0 : Buffer.byteLength(item)), 4 * header.length);
  const bytes = Buffer.allocUnsafe(room);
  let at = 0;
  for (const field of header) at = bytes.writeInt32BE(field, at);
  for (const item of items) {
    const length = item === null ? -1 : bytes.write(item, at + 4);
    at = bytes.writeInt32BE(length, at) + Math.max(0, length);
  }
  return bytes;
}
