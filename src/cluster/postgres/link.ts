/**
 * An engine's link to the database, for as long as it holds its lease.
 * Once the lease has lapsed the link is over for good: nothing that was read through it may be used again.
 */
import { setTimeout as pause } from 'node:timers/promises';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import type { PicoError } from '../../errors.ts';
import { packagePath } from '../../package.ts';
import { currentAttempt, NotLoaded } from '../../store/loading.ts';
import { Database, databaseUnavailable, isTransient, type Statement } from './database.ts';
import { moment, type Reply, type Request, Signals, type ThreadData } from './signals.ts';

const CONNECTIONS = 8;
const RETRY_MS = 50;
const WATCH_MS = 50;
/** After a read that was not worth its wait, repeatable work waits for none for this long. */
const SLOW_SPELL_MS = 1_000;
const SLOW_MS = 100;
const MAX_WAIT_MS = 30_000;

/** A read in progress on the database thread. */
export interface Read {
  /** Never rejects. */
  done: Promise<void>;
  isDone: boolean;
  error?: PicoError;
}

export class Link {
  readonly database: Database;
  /** Resolves when the lease has lapsed, or the link was closed. */
  readonly ended: Promise<void>;
  private end!: () => void;
  private isOver = false;
  private readonly signals = new Signals();
  private readonly channel = new MessageChannel();
  private readonly thread: Worker;
  private readonly threadStarted: Read;
  private readonly reads = new Map<number, (reply: Reply) => void>();
  private serial = 0;
  private slowUntil = 0;
  private watch: NodeJS.Timeout | undefined;

  constructor(
    url: string,
    readonly engineId: string,
    readonly leaseMs: number,
  ) {
    this.database = new Database(url, CONNECTIONS, 2 * leaseMs);
    this.ended = new Promise((resolve) => (this.end = resolve));
    this.threadStarted = this.expect(0, () => {});
    const { port1, port2: port } = this.channel;
    const workerData: ThreadData = { url, engineId, leaseMs, port, memory: this.signals.memory };
    const entry = import.meta.url.endsWith('.ts')
      ? new URL('./thread-from-source.mjs', import.meta.url)
      : packagePath('dist', 'database-thread.js');
    this.thread = new Worker(entry, { workerData, transferList: [port], execArgv: [] });
    this.thread.on('error', () => this.close());
    port1.on('message', (reply: Reply) => this.reads.get(reply.id)?.(reply));
  }

  /** `enrol` gives the engine its row, with a lease. The thread then keeps that lease. */
  async begin(enrol: () => Promise<void>): Promise<void> {
    await this.threadStarted.done;
    const asked = moment();
    await enrol();
    this.signals.renewLease(asked, this.leaseMs);
    this.signals.mainIsAlive();
    this.requireLease();
    this.watch = setInterval(() => this.holdsLease && this.signals.mainIsAlive(), WATCH_MS);
    await this.read({ text: 'select' }, () => {}).done;
  }

  get holdsLease(): boolean {
    if (!this.isOver && !this.signals.holdsLease) this.close();
    return !this.isOver;
  }

  requireLease(): void {
    if (!this.holdsLease) throw databaseUnavailable();
  }

  /** Tries until the lease lapses, so the statement must be safe to run twice. */
  async query<Row>(statement: Statement, timeoutMs?: number): Promise<Row[]> {
    for (;;) {
      this.requireLease();
      try {
        return await this.unlessEnded(this.database.query<Row>(statement, timeoutMs));
      } catch (error) {
        if (!isTransient(error)) throw error;
        await pause(RETRY_MS);
      }
    }
  }

  /** A statement that waits for a free connection is not told when the pool closes. */
  private unlessEnded<T>(pending: Promise<T>): Promise<T> {
    const id = ++this.serial;
    return new Promise<T>((resolve, reject) => {
      this.reads.set(id, () => reject(databaseUnavailable()));
      pending.then(resolve, reject);
    }).finally(() => this.reads.delete(id));
  }

  /** Reads on the database thread. `use` is given the rows before the read counts as done. */
  read<Row>(statement: Statement, use: (rows: Row[]) => void, place?: Pick<Request, 'session' | 'ends'>): Read {
    const id = ++this.serial;
    const read = this.expect(id, use);
    if (this.isOver) this.reads.get(id)?.({ id, error: 'its lease has lapsed' });
    else this.channel.port1.postMessage({ id, statement, ...place } satisfies Request);
    return read;
  }

  private expect<Row>(id: number, use: (rows: Row[]) => void): Read {
    let finish!: () => void;
    const read: Read = { done: new Promise((resolve) => (finish = resolve)), isDone: false };
    this.reads.set(id, (reply) => {
      this.reads.delete(id);
      if ('error' in reply) read.error = databaseUnavailable(reply.error);
      else use(reply.rows as Row[]);
      read.isDone = true;
      finish();
    });
    return read;
  }

  /** Stops the process until the read is done. Repeatable work gets `NotLoaded` rather than wait long. */
  waitFor(read: Read): void {
    const attempt = currentAttempt();
    if (attempt && !attempt.mustWait) {
      const { patienceMs } = attempt;
      const mayWait = patienceMs > 0 && performance.now() > this.slowUntil;
      if (mayWait) this.block(read, patienceMs);
      if (mayWait && !read.isDone) {
        const since = performance.now();
        // A busy machine also makes a read late, but only a little.
        void read.done.then(() => {
          if (performance.now() - since > SLOW_MS) this.slowUntil = performance.now() + SLOW_SPELL_MS;
        });
      }
      if (!read.isDone) throw (attempt.miss ??= new NotLoaded(read.done));
    }
    this.block(read, MAX_WAIT_MS);
    if (read.error || !read.isDone) throw read.error ?? databaseUnavailable('a read took too long');
  }

  private block(read: Read, mostMs: number): void {
    const { replies } = this.signals;
    for (const until = performance.now() + mostMs; !read.isDone && this.holdsLease; ) {
      const seen = Atomics.load(replies, 0);
      const reply = receiveMessageOnPort(this.channel.port1)?.message as Reply | undefined;
      const left = until - performance.now();
      if (reply) this.reads.get(reply.id)?.(reply);
      else if (left <= 0) return;
      else Atomics.wait(replies, 0, seen, Math.min(left, WATCH_MS));
    }
  }

  close(): void {
    if (this.isOver) return;
    this.isOver = true;
    clearInterval(this.watch);
    for (const [id, finish] of this.reads) finish({ id, error: 'its lease has lapsed' });
    this.channel.port1.close();
    void this.thread.terminate();
    this.database.close();
    this.end();
  }
}
