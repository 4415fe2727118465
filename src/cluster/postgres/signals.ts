// What the main thread and the database thread tell each other through shared memory.
import type { MessagePort } from 'node:worker_threads';
import type { Statement } from './database.ts';

export interface ThreadData {
  url: string;
  engineId: string;
  leaseMs: number;
  port: MessagePort;
  memory: SharedArrayBuffer;
}

/** Statements with one `session` share a connection, until one of them `ends` it. */
export interface Request {
  id: number;
  statement: Statement;
  session?: number;
  ends?: boolean;
}

export type Reply = { id: number; rows: unknown[] } | { id: number; error: string };

const [LEASE_END, LEASE_END_BY_CALENDAR, MAIN_SEEN] = [0, 1, 2];

/** The engine stops using a lease this much before the database would end it, in case their clocks run differently. */
const MARGIN = 0.1;

/** Both clocks count: one can be set back, and the other stands still while a machine is suspended. */
export const moment = () => ({ steady: process.hrtime.bigint() / 1_000_000n, calendar: BigInt(Date.now()) });

export class Signals {
  private readonly times: BigInt64Array;
  /** Counts the thread's replies, so that the main thread can wait for the next. */
  readonly replies: Int32Array;

  constructor(readonly memory = new SharedArrayBuffer(32)) {
    this.times = new BigInt64Array(memory, 0, 3);
    this.replies = new Int32Array(memory, 24, 1);
  }

  /** `asked` is from before the database was asked, so the lease ends here before it does there. */
  renewLease(asked: ReturnType<typeof moment>, leaseMs: number): void {
    const length = BigInt(Math.floor(leaseMs * (1 - MARGIN)));
    if (asked.steady + length < Atomics.load(this.times, LEASE_END)) return;
    Atomics.store(this.times, LEASE_END, asked.steady + length);
    Atomics.store(this.times, LEASE_END_BY_CALENDAR, asked.calendar + length);
  }

  endLease(): void {
    Atomics.store(this.times, LEASE_END, 0n);
  }

  get holdsLease(): boolean {
    const { steady, calendar } = moment();
    return steady < Atomics.load(this.times, LEASE_END) && calendar < Atomics.load(this.times, LEASE_END_BY_CALENDAR);
  }

  mainIsAlive(): void {
    Atomics.store(this.times, MAIN_SEEN, moment().steady);
  }

  get mainSilentMs(): number {
    return Number(moment().steady - Atomics.load(this.times, MAIN_SEEN));
  }
}
