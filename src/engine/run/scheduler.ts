/** Gives each pico its turns: one job at a time for each, in arrival order, and short slices for all. */
import { PicoError } from '../../errors.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import type { Meter } from '../../krl/runtime/meter.ts';
import { PAUSE, type Work } from '../../krl/runtime/types.ts';
import type { Overlay } from '../../store/overlay.ts';
import type { Store } from '../../store/store.ts';
import { Queue } from '../queue.ts';

/** Time spent running jobs before the event loop gets a turn. */
const SLICE_MS = 8;
/** With this many characters unwritten, jobs wait for the disk. */
const MAX_BACKLOG = 16_000_000;

export interface Job {
  title: string;
  /** Its work is in the store, so it can be held by a pause or left for the next start. */
  stored: boolean;
  /** The mailbox entry it stands for. */
  mailKey?: string;
  /** The memory it holds while it is queued. */
  size?: number;
  run(actor: Actor): Work<void>;
  /** Called with what `run` threw, or when the job will never run. */
  fail(error: unknown): void;
}

interface Task {
  job: Job;
  work: Work<void>;
  startedAt: number;
  /** What the work is resumed with. */
  input: unknown;
  throws: boolean;
  /** Ends the current wait with an error. */
  interrupt?: (error: unknown) => void;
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
  task: Task | undefined;
  ready = false;
  /** The running transaction, whose meter counts this actor's slices. */
  metered: { meter: Meter; overlay: Overlay } | undefined;
  /** The pico whose answer the running job needs. */
  waitingOn: string | undefined;

  constructor(readonly picoId: string) {}

  get queued(): number {
    return this.jobs.length + this.held.length;
  }
}

export const stoppingError = (): PicoError =>
  new PicoError('unavailable', 'engine_stopping', 'The engine is stopping. Try again when it is back.');

export class Scheduler {
  readonly actors = new Map<string, Actor>();
  readonly paused = new Set<string>();
  /** The memory that all queued jobs hold. */
  waitingSize = 0;
  private readonly ready = new Queue<Actor>();
  readonly running = new Set<Actor>();
  private state: 'open' | 'draining' | 'stopped' = 'open';
  private pumping = false;
  private sliceEnd: number | undefined;
  private idleWaiters: (() => void)[] = [];

  constructor(
    private readonly store: Store,
    private readonly transactionMs: number,
  ) {}

  /** Queues the job. It never starts before this call returns. */
  submit(picoId: string, job: Job): void {
    let actor = this.actors.get(picoId);
    if (!actor) {
      actor = new Actor(picoId);
      this.actors.set(picoId, actor);
    }
    this.enqueue(actor, job);
  }

  /** Runs a job that only reads, outside every mailbox. */
  submitDetached(picoId: string, job: Job): void {
    this.enqueue(new Actor(picoId), job);
  }

  private enqueue(actor: Actor, job: Job): void {
    if (this.state === 'stopped') return job.fail(stoppingError());
    actor.jobs.push(job);
    this.countWaiting(actor, job, 1);
    if (!actor.task) this.wake(actor);
  }

  private countWaiting(actor: Actor, { stored, size = 0 }: Job, sign: 1 | -1): void {
    if (stored) return;
    actor.awaited += sign;
    actor.waitingSize += sign * size;
    this.waitingSize += sign * size;
  }

  /** True when a job of `holder` that waited for `targetId` would wait for itself. */
  closesCycle(holder: Actor, targetId: string): boolean {
    for (let id: string | undefined = targetId; id !== undefined; id = this.actors.get(id)?.waitingOn) {
      if (id === holder.picoId) return true;
    }
    return false;
  }

  resume(picoId: string): void {
    this.paused.delete(picoId);
    const actor = this.actors.get(picoId);
    if (!actor) return;
    for (const job of [...actor.held.splice(0), ...actor.jobs.takeAll()]) actor.jobs.push(job);
    if (!actor.task) this.wake(actor);
  }

  /** Takes the chosen stored jobs out of a pico's queue. */
  remove(picoId: string, chosen: (job: Job) => boolean): Job[] {
    const actor = this.actors.get(picoId);
    const removed: Job[] = [];
    if (!actor) return removed;
    for (const job of [...actor.held.splice(0), ...actor.jobs.takeAll()]) {
      (job.stored && chosen(job) ? removed : actor.jobs).push(job);
    }
    if (!actor.task) this.wake(actor);
    return removed;
  }

  get isIdle(): boolean {
    return this.ready.length === 0 && this.running.size === 0;
  }

  idle(): Promise<void> {
    return this.isIdle ? Promise.resolve() : new Promise((resolve) => this.idleWaiters.push(resolve));
  }

  /** From now on only jobs that somebody waits for are run, with whatever is queued ahead of them. */
  drain(): void {
    this.state = 'draining';
  }

  stop(): void {
    this.state = 'stopped';
    for (const actor of this.actors.values()) for (const job of actor.jobs.takeAll()) job.fail(stoppingError());
    for (const actor of this.running) actor.task?.interrupt?.(stoppingError());
  }

  private wake(actor: Actor): void {
    if (actor.ready) return;
    actor.ready = true;
    this.ready.push(actor);
    if (this.pumping) return;
    this.pumping = true;
    queueMicrotask(this.pump);
  }

  // The slice is renewed only by the event loop, so no chain of settled promises can starve it.
  private readonly renewSlice = (): void => {
    this.sliceEnd = undefined;
    if (this.ready.length === 0 || this.pumping) return;
    this.pumping = true;
    this.pump();
  };

  private readonly pump = (): void => {
    if (this.store.backlog > MAX_BACKLOG && this.state !== 'stopped') {
      this.store.durable().then(this.pump, () => this.halt());
      return;
    }
    if (this.sliceEnd === undefined) {
      this.sliceEnd = performance.now() + SLICE_MS;
      setImmediate(this.renewSlice);
    }
    while (this.ready.length > 0 && performance.now() < this.sliceEnd) {
      const actor = this.ready.shift() as Actor;
      actor.ready = false;
      this.step(actor);
    }
    this.pumping = false;
    if (this.idleWaiters.length > 0 && this.isIdle) for (const resolve of this.idleWaiters.splice(0)) resolve();
  };

  private halt(): void {
    this.stop();
    this.pump();
  }

  private step(actor: Actor): void {
    const task = actor.task ?? this.startNext(actor);
    if (!task) return;
    if (this.state === 'stopped') Object.assign(task, { input: stoppingError(), throws: true });
    const { input, throws } = task;
    task.input = undefined;
    task.throws = false;
    try {
      actor.metered?.meter.resume();
      const result = throws ? task.work.throw(input) : task.work.next(input);
      if (!result.done) {
        actor.metered?.meter.suspend();
        return result.value === PAUSE ? this.wake(actor) : this.await(actor, task, result.value);
      }
    } catch (error) {
      task.job.fail(error);
    }
    actor.task = actor.metered = actor.waitingOn = undefined;
    this.running.delete(actor);
    if (actor.jobs.length > 0) this.wake(actor);
    else this.retire(actor);
  }

  private startNext(actor: Actor): Task | undefined {
    while (actor.jobs.peek()?.stored && this.paused.has(actor.picoId)) actor.held.push(actor.jobs.shift() as Job);
    const job = this.state === 'open' || actor.awaited > 0 ? actor.jobs.shift() : undefined;
    if (!job) {
      this.retire(actor);
      return undefined;
    }
    this.countWaiting(actor, job, -1);
    this.running.add(actor);
    actor.task = { job, work: job.run(actor), startedAt: performance.now(), input: undefined, throws: false };
    return actor.task;
  }

  private retire(actor: Actor): void {
    if (actor.queued === 0 && this.actors.get(actor.picoId) === actor) this.actors.delete(actor.picoId);
  }

  private await(actor: Actor, task: Task, promise: Promise<unknown>): void {
    let settled = false;
    const settle = (input: unknown, throws: boolean): void => {
      if (settled) return;
      settled = true;
      clearTimeout(timer);
      Object.assign(task, { input, throws, interrupt: undefined });
      this.wake(actor);
    };
    const fail = (error: unknown): void => settle(error, true);
    const expire = (): void => fail(limitError('transactionMs', this.transactionMs, 'the transaction waited too long'));
    const timer = setTimeout(expire, Math.max(0, task.startedAt + this.transactionMs - performance.now()));
    task.interrupt = fail;
    promise.then((value) => settle(value, false), fail);
  }
}

/** Waits for a promise inside `Work`, keeping its type. */
export function* wait<T>(promise: Promise<T>): Work<T> {
  return (yield promise) as T;
}
