import type { Meter } from '../../krl/runtime/meter.ts';
import type { Work } from '../../krl/runtime/types.ts';
import { Queue } from './queue.ts';

export interface Job {
  title: string;
  /** Its work is in the store, so it can be held by a pause or left for the next start. */
  stored: boolean;
  /** It is one of a crowd, as in a broadcast. Such jobs together get no more turns than all others together. */
  bulk?: boolean;
  /** The memory it holds while it is queued. */
  size?: number;
  run(actor: Actor): Work<void>;
  /** Called with what `run` threw, or when the job will never run. */
  fail(error: unknown): void;
}

/** A job in progress. */
export interface Running {
  job: Job;
  work: Work<void>;
  /** When its present attempt began, by `performance.now()`. */
  startedAt: number;
  /** Counts the time that it computes. */
  meter: Meter | undefined;
  /** Roughly the bytes that it has taken. */
  memory: number;
  /** What the work is resumed with. */
  input: unknown;
  throws: boolean;
  /** Ends the current wait with an error. */
  interrupt: ((error: unknown) => void) | undefined;
}

/** A pico with work to do. An idle pico has no actor. */
export class Actor {
  readonly jobs = new Queue<Job>();
  /** Stored jobs that came up while the pico was paused. */
  readonly held: Job[] = [];
  /** Queued jobs that somebody waits for. */
  awaited = 0;
  /** The memory that its queued jobs hold. */
  waitingSize = 0;
  running: Running | undefined;
  /** The line in which it waits for its next step. */
  line: Queue<Actor> | undefined;
  /** The pico whose answer the running job needs. */
  waitingOn: string | undefined;
  /** How long it rests after the running job, because it sends faster than others can take. */
  restMs = 0;

  constructor(readonly picoId: string) {}

  get queued(): number {
    return this.jobs.length + this.held.length;
  }
}

/** Waits for a promise inside `Work`, keeping its type. */
export function* wait<T>(promise: Promise<T>): Work<T> {
  return (yield promise) as T;
}
