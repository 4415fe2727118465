/** Gives each pico its turns: one job at a time for each, in arrival order, and short slices for all. */
import type { Limits } from '../../config/limits.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import { PAUSE, type Work } from '../../krl/runtime/types.ts';
import { whenLoaded } from '../../store/loading.ts';
import { BULK_BACKLOG, type Store } from '../../store/store.ts';
import { BULK_SLICE_MS } from '../../time-slices.ts';
import { readPico } from '../state/picos.ts';
import { stoppingError } from './activity.ts';
import { Actor, type Job, type Running } from './actor.ts';
import type { MemoryWatch } from './memory.ts';
import { Queue } from './queue.ts';

/** Time spent running jobs before the event loop gets a turn. */
const SLICE_MS = 8;
/** With this many characters unwritten, jobs wait for the disk. */
const MAX_BACKLOG = 16_000_000;
/** A shorter step cannot have taken much memory. */
const MEASURED_STEP_MS = 0.5;
const MEASURE_EVERY_MS = 50;
/** A job that holds fewer bytes goes on while memory is short. */
const LIGHT_JOB = 1_000_000;

export class Scheduler {
  readonly actors = new Map<string, Actor>();
  /** The paused picos, each with the engine's reason if it was not the owner's wish. */
  readonly paused = new Map<string, string | undefined>();
  /** The jobs that wait in all queues. */
  queued = 0;
  /** The memory that all queued jobs hold. */
  waitingSize = 0;
  private readonly prompt = new Queue<Actor>();
  private readonly bulk = new Queue<Actor>();
  private isBulksTurn = false;
  private isBulkAwaitingDisk = false;
  private readonly running = new Set<Actor>();
  private readonly resting = new Map<Actor, NodeJS.Timeout>();
  private readonly holds = new Set<ReadonlySet<string>>();
  private state: 'open' | 'draining' | 'stopped' = 'open';
  private pumping = false;
  private sliceEnd: number | undefined;
  /** The time that bulk jobs have had in this slice. */
  private bulkMs = 0;
  private idleWaiters: (() => void)[] = [];

  constructor(
    private readonly store: Pick<Store, 'backlog' | 'durable' | 'isRemote' | 'read'>,
    private readonly memory: MemoryWatch,
    private readonly limits: Limits,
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
    this.count(actor, job, 1);
    this.wakeIfFree(actor);
  }

  private count(actor: Actor, { stored, size = 0 }: Job, sign: 1 | -1): void {
    this.queued += sign;
    if (stored) return;
    actor.awaited += sign;
    actor.waitingSize += sign * size;
    this.waitingSize += sign * size;
  }

  queuedFor(picoId: string): number {
    return this.actors.get(picoId)?.queued ?? 0;
  }

  /** The jobs in progress, most of which are waiting for something. */
  get inProgress(): number {
    return this.running.size;
  }

  /** True when a job of `holder` that waited for `targetId` would wait for itself. */
  closesCycle(holder: Actor, targetId: string): boolean {
    for (let id: string | undefined = targetId; id !== undefined; id = this.actors.get(id)?.waitingOn) {
      if (id === holder.picoId) return true;
    }
    return false;
  }

  isRunningAny(picoIds: ReadonlySet<string>): boolean {
    for (const { picoId } of this.running) if (picoIds.has(picoId)) return true;
    return false;
  }

  /** These picos start no job until the function that it gives is called. */
  hold(picoIds: ReadonlySet<string>): () => void {
    this.holds.add(picoIds);
    return () => {
      this.holds.delete(picoIds);
      for (const actor of this.actors.values()) if (picoIds.has(actor.picoId)) this.wakeIfFree(actor);
    };
  }

  isHeld(picoId: string, except?: ReadonlySet<string>): boolean {
    for (const picoIds of this.holds) if (picoIds !== except && picoIds.has(picoId)) return true;
    return false;
  }

  resume(picoId: string): void {
    if (this.paused.delete(picoId)) this.remove(picoId, () => false);
  }

  /** Takes the chosen stored jobs out of a pico's queue, and puts held ones back in it. */
  remove(picoId: string, chosen: (job: Job) => boolean): Job[] {
    const actor = this.actors.get(picoId);
    const removed: Job[] = [];
    if (!actor) return removed;
    for (const job of [...actor.held.splice(0), ...actor.jobs.takeAll()]) {
      (job.stored && chosen(job) ? removed : actor.jobs).push(job);
    }
    this.queued -= removed.length;
    this.wakeIfFree(actor);
    return removed;
  }

  get isIdle(): boolean {
    return this.prompt.length + this.bulk.length + this.running.size + this.resting.size === 0;
  }

  private get hasReady(): boolean {
    return this.prompt.length > 0 || this.hasBulkReady;
  }

  private get hasBulkReady(): boolean {
    return this.bulk.length > 0 && !this.isBulkAwaitingDisk && this.bulkMs < BULK_SLICE_MS;
  }

  idle(): Promise<void> {
    return this.isIdle ? Promise.resolve() : new Promise((resolve) => this.idleWaiters.push(resolve));
  }

  /** From now on only jobs that somebody waits for are run, with whatever is queued ahead of them. */
  drain(): void {
    this.state = 'draining';
    for (const actor of this.resting.keys()) this.endRest(actor);
  }

  stop(): void {
    this.state = 'stopped';
    for (const actor of this.actors.values()) for (const job of actor.jobs.takeAll()) job.fail(stoppingError());
    for (const actor of this.running) actor.running?.interrupt?.(stoppingError());
  }

  private wakeIfFree(actor: Actor): void {
    if (!actor.running && !this.resting.has(actor)) this.wake(actor);
  }

  private wake(actor: Actor): void {
    const isBulk = actor.awaited === 0 && (actor.running?.job ?? actor.jobs.peek())?.bulk;
    const line = isBulk ? this.bulk : this.prompt;
    if (actor.line === line || actor.line === this.prompt) return;
    actor.line = line;
    line.push(actor);
    this.pumpSoon();
  }

  private pumpSoon(): void {
    if (this.pumping) return;
    this.pumping = true;
    queueMicrotask(this.pump);
  }

  // The slice is renewed only by the event loop, so no chain of settled promises can starve it.
  private readonly renewSlice = (): void => {
    this.sliceEnd = undefined;
    this.bulkMs = 0;
    if (!this.hasReady || this.pumping) return;
    this.pumping = true;
    this.pump();
  };

  private readonly pump = (): void => {
    if (this.store.backlog > MAX_BACKLOG && this.state !== 'stopped') {
      this.store.durable().then(this.pump, () => this.halt());
      return;
    }
    let now = performance.now();
    if (this.sliceEnd === undefined) {
      this.sliceEnd = now + SLICE_MS;
      setImmediate(this.renewSlice);
    }
    while (this.hasReady && now < this.sliceEnd) {
      this.isBulksTurn = this.prompt.length === 0 || (this.hasBulkReady && !this.isBulksTurn);
      const line = this.isBulksTurn ? this.bulk : this.prompt;
      const actor = line.shift() as Actor;
      // An actor that moved up to the prompt line has left its old place behind.
      if (actor.line !== line) continue;
      actor.line = undefined;
      const start = now;
      now = this.step(actor, start);
      if (!this.isBulksTurn) continue;
      this.bulkMs += now - start;
      if (this.store.backlog > BULK_BACKLOG) this.letDiskCatchUp();
    }
    this.pumping = false;
    if (this.idleWaiters.length > 0 && this.isIdle) for (const resolve of this.idleWaiters.splice(0)) resolve();
  };

  private letDiskCatchUp(): void {
    const goOn = (): void => {
      this.isBulkAwaitingDisk = false;
      this.pumpSoon();
    };
    this.isBulkAwaitingDisk = true;
    this.store.durable().then(goOn, goOn);
  }

  private halt(): void {
    this.stop();
    this.pump();
  }

  /** Runs the actor until its job yields or ends. Gives the time then. */
  private step(actor: Actor, start: number): number {
    const running = actor.running ?? this.startNext(actor, start);
    if (!running) return start;
    const { memory } = this;
    if (start - memory.measuredAt > MEASURE_EVERY_MS) memory.measure();
    const yielded = this.advance(running);
    const end = performance.now();
    if (end - start > MEASURED_STEP_MS) running.memory = Math.max(0, running.memory + memory.measure());
    if (yielded === undefined) this.finish(actor);
    else if (this.holdsTooMuch(running)) return this.stopForMemory(actor, running, yielded);
    else if (yielded === PAUSE) this.wake(actor);
    else this.await(actor, running, yielded);
    return end;
  }

  /** Gives what the work yielded, or undefined at its end. */
  private advance(running: Running): Promise<unknown> | typeof PAUSE | undefined {
    const isStopped = this.state === 'stopped';
    const { input, throws, work } = running;
    running.input = undefined;
    running.throws = false;
    try {
      running.meter?.resume();
      const result = isStopped ? work.throw(stoppingError()) : throws ? work.throw(input) : work.next(input);
      if (result.done) return undefined;
      running.meter?.suspend();
      return result.value;
    } catch (error) {
      running.job.fail(error);
      return undefined;
    }
  }

  /** Each value is bounded, but not the number of transactions that hold some while they wait. One alone is left to its meter. */
  private holdsTooMuch({ meter, memory: held }: Running): boolean {
    const { isShort } = this.memory;
    return isShort && meter !== undefined && (this.memory.isCritical || (held > LIGHT_JOB && this.running.size > 1));
  }

  /** It lets go at once. If it waited for its turn, each job ahead of it could take as much again. */
  private stopForMemory(actor: Actor, running: Running, abandoned: Promise<unknown> | typeof PAUSE): number {
    abandoned?.catch(() => {});
    running.input = limitError('heapPercent', this.limits.heapPercent, 'the transaction took too much memory');
    running.throws = true;
    return this.step(actor, performance.now());
  }

  private startNext(actor: Actor, startedAt: number): Running | undefined {
    if (this.holds.size > 0 && this.isHeld(actor.picoId)) return undefined;
    while (actor.jobs.peek()?.stored && this.paused.has(actor.picoId)) actor.held.push(actor.jobs.shift() as Job);
    const job = this.state === 'open' || actor.awaited > 0 ? actor.jobs.shift() : undefined;
    if (!job) {
      this.retire(actor);
      return undefined;
    }
    this.count(actor, job, -1);
    this.running.add(actor);
    const work = this.store.isRemote && job.stored ? this.onceLoaded(actor, job) : job.run(actor);
    actor.running = {
      job,
      work,
      startedAt,
      meter: undefined,
      memory: 0,
      input: undefined,
      throws: false,
      interrupt: undefined,
    };
    return actor.running;
  }

  private finish(actor: Actor): void {
    const { restMs } = actor;
    actor.running = actor.waitingOn = undefined;
    actor.restMs = 0;
    this.running.delete(actor);
    if (restMs > 0 && this.state === 'open')
      this.resting.set(
        actor,
        setTimeout(() => this.endRest(actor), restMs),
      );
    else if (actor.jobs.length > 0) this.wake(actor);
    else this.retire(actor);
  }

  private endRest(actor: Actor): void {
    clearTimeout(this.resting.get(actor));
    this.resting.delete(actor);
    this.wake(actor);
  }

  /** Mail and timers come for picos that nobody has read yet, and the others must not wait while one is fetched. */
  private *onceLoaded(actor: Actor, job: Job): Work<void> {
    const pico = whenLoaded(() => readPico(this.store, actor.picoId));
    if (pico instanceof Promise) yield pico;
    yield* job.run(actor);
  }

  private retire(actor: Actor): void {
    if (actor.queued === 0 && this.actors.get(actor.picoId) === actor) this.actors.delete(actor.picoId);
  }

  private await(actor: Actor, running: Running, promise: Promise<unknown>): void {
    const { transactionMs } = this.limits;
    let settled = false;
    const settle = (input: unknown, throws: boolean): void => {
      if (settled) return;
      settled = true;
      clearTimeout(timer);
      Object.assign(running, { input, throws, interrupt: undefined });
      this.wake(actor);
    };
    const fail = (error: unknown): void => settle(error, true);
    const expire = (): void => fail(limitError('transactionMs', transactionMs, 'the transaction waited too long'));
    // Only a transaction has a deadline. The engine's own waits, as for the disk, end by themselves.
    const timer =
      running.meter && setTimeout(expire, Math.max(0, running.startedAt + transactionMs - performance.now()));
    running.interrupt = fail;
    promise.then((value) => settle(value, false), fail);
  }
}
