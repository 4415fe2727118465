/** Slow outside work. A task commits with the event that asked for it, runs outside every mailbox, and is answered by an event. */
import { type ErrorBody, messageOf, PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { scanAll } from '../../store/scan.ts';
import type { Key } from '../../store/store.ts';
import type { Commit, StoredQueue } from '../commit/commit.ts';
import type { TaskOutcome, TaskRunner } from '../options.ts';
import type { EngineStats, TaskInfo } from '../records.ts';
import type { Task } from '../state/documents.ts';
import { keys, numberIn } from '../state/keys.ts';
import { readPico } from '../state/picos.ts';
import { type Basics, logProblem } from './basics.ts';
import { upgradeTask } from './http-tasks.ts';
import { TaskLanes } from './task-lanes.ts';

const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 60_000;
/** Tasks that were given up are kept for the owner, up to this many. */
const MAX_FAILED = 1_000;

/** A parked task is also looked at again after this long. */
const PARKED_MS = 3_600_000;

type Ending = Exclude<TaskOutcome, { status: 'parked' }>;

/** What is kept of a task in memory. */
interface Entry {
  key: Key<Task>;
  id: string;
  picoId: string;
  kind: string;
  lane: string;
  group: string;
  createdAt: number;
  concurrency: number | undefined;
  /** Ends the attempt in progress. */
  attempt?: AbortController;
}

export class Tasks implements StoredQueue<Task> {
  /** Attempts since the start, by kind and by how they ended. */
  readonly attempts = new Map<string, Record<Ending['status'], number>>();
  private seq = 0;
  private readonly waiting = new Map<string, Entry>();
  private readonly failed = new Map<string, Entry>();
  private readonly waitingByPico = new Map<string, number>();
  private readonly lanes: TaskLanes<Entry>;

  constructor(
    private readonly basics: Basics,
    private readonly runners: Record<string, TaskRunner>,
  ) {
    this.lanes = new TaskLanes(basics, (entry) => this.attempt(entry));
    basics.activity.stopped.addEventListener('abort', () => this.waiting.forEach(({ attempt }) => attempt?.abort()));
  }

  get length(): number {
    return this.waiting.size;
  }

  get failures(): number {
    return this.failed.size;
  }

  waitingFor(picoId: string): number {
    return this.waitingByPico.get(picoId) ?? 0;
  }

  byKind(): EngineStats['taskKinds'] {
    const rows = new Map<string, EngineStats['taskKinds'][number]>();
    const rowOf = (kind: string) => rows.get(kind) ?? rows.set(kind, { kind, waiting: 0, failed: 0 }).get(kind)!;
    for (const kind of this.attempts.keys()) rowOf(kind);
    for (const { kind } of this.failed.values()) rowOf(kind).failed++;
    for (const { kind, createdAt } of this.waiting.values()) {
      const row = rowOf(kind);
      row.waiting++;
      row.oldestAt = Math.min(row.oldestAt ?? createdAt, createdAt);
    }
    return [...rows.values()];
  }

  keyFor({ picoId }: Task): Key<Task> {
    return keys.task(++this.seq, picoId);
  }

  enqueue(key: Key<Task>, task: Task): void {
    this.admit(this.entryFor(key, task));
  }

  /** Reads the stored tasks. The function it gives starts them. */
  async recover(): Promise<() => void> {
    const found: Entry[] = [];
    for await (const [key, stored] of scanAll(this.basics.store, keys.taskPrefix)) {
      const task = upgradeTask(key, stored);
      this.seq = numberIn(key, keys.taskPrefix);
      if (task.failed) this.failed.set(task.id, this.entryFor(key, task));
      else found.push(this.entryFor(key, task));
    }
    return () => found.forEach((entry) => this.admit(entry));
  }

  /** Those that wait or run, oldest first, and then those that were given up. */
  *list(): Iterable<TaskInfo> {
    for (const entries of [this.waiting, this.failed]) for (const entry of entries.values()) yield this.describe(entry);
  }

  find(id: string): TaskInfo | undefined {
    const entry = this.waiting.get(id) ?? this.failed.get(id);
    return entry && this.describe(entry);
  }

  /** Tries it now, with a fresh allowance of time. */
  retry(id: string): void {
    const entry = this.waiting.get(id) ?? this.failed.get(id);
    if (!entry || entry.attempt) return;
    const { failed: _, notBefore: __, ...task } = this.read(entry);
    this.save(entry, { ...task, renewedAt: this.basics.clock.now() });
    if (this.failed.delete(id)) this.admit(this.entryFor(entry.key, task));
    else this.lanes.hurry(entry);
  }

  /** Forgets a task with this commit. An attempt in progress is aborted, and no event answers it. */
  drop(commit: Commit, id: string): void {
    const entry = this.waiting.get(id) ?? this.failed.get(id);
    if (!entry) return;
    commit.write(entry.key, undefined);
    commit.afterwards(() => {
      this.failed.delete(id);
      this.release(entry);
      entry.attempt?.abort();
      this.lanes.hurry(entry);
    });
  }

  private entryFor(key: Key<Task>, { id, picoId, kind, lane = id, group = '', createdAt }: Task): Entry {
    const concurrency = this.runners[kind]?.concurrency;
    return { key, id, picoId, kind, lane, group: `${kind} ${group}`, createdAt, concurrency };
  }

  private read({ key }: Entry): Task {
    return upgradeTask(key, this.basics.store.read(key) as Task);
  }

  private describe(entry: Entry): TaskInfo {
    const task = this.read(entry);
    const { id, picoId, txnId, kind, title, group, createdAt, attempts = 0, notBefore: nextAttemptAt, error } = task;
    const state = task.failed ? 'failed' : entry.attempt ? 'running' : error ? 'retrying' : 'waiting';
    const meshId = this.meshOf(task);
    return { id, picoId, meshId, txnId, kind, title, group, createdAt, attempts, state, nextAttemptAt, error };
  }

  private meshOf({ meshId, picoId }: Task): string {
    return meshId ?? readPico(this.basics.store, picoId)?.meshId ?? '';
  }

  private save({ key }: Entry, task: Task, commit = this.basics.begin()): void {
    commit.write(key, task);
    commit.apply();
  }

  private admit(entry: Entry): void {
    this.waiting.set(entry.id, entry);
    this.waitingByPico.set(entry.picoId, this.waitingFor(entry.picoId) + 1);
    this.lanes.add(entry);
  }

  private release({ id, picoId }: Entry): void {
    if (!this.waiting.delete(id)) return;
    const left = this.waitingFor(picoId) - 1;
    if (left > 0) this.waitingByPico.set(picoId, left);
    else this.waitingByPico.delete(picoId);
  }

  /** Gives the milliseconds until the next attempt, or nothing when the task has ended. */
  private async attempt(entry: Entry): Promise<number | undefined> {
    const { store, clock, activity } = this.basics;
    const isDropped = (): boolean => this.waiting.get(entry.id) !== entry;
    if (isDropped()) return undefined;
    const stored = this.read(entry);
    if ((stored.notBefore ?? 0) > clock.now()) return (stored.notBefore as number) - clock.now();
    const task = { ...stored, attempts: (stored.attempts ?? 0) + 1, notBefore: undefined };
    // An attempt that ended has left the time of the next.
    const interrupted = stored.attempts !== undefined && stored.notBefore === undefined;
    if (task.noteStart) this.save(entry, task);
    const { signal } = (entry.attempt = new AbortController());
    try {
      // Nothing leaves before what it rests on is durable.
      await store.durable();
      const outcome = isDropped() ? undefined : await this.run(task, interrupted, signal);
      activity.assertRunning();
      if (!outcome || isDropped()) return undefined;
      return outcome.status === 'parked' ? this.park(entry, stored, outcome.until) : this.settle(entry, task, outcome);
    } finally {
      entry.attempt = undefined;
    }
  }

  private park(entry: Entry, asBefore: Task, until: Promise<unknown>): number {
    if (asBefore.noteStart) this.save(entry, asBefore);
    // By then its lane has begun the delay that this ends.
    const wake = () => void setImmediate(() => this.lanes.hurry(entry));
    until.then(wake, wake);
    return PARKED_MS;
  }

  private async run(task: Task, interrupted: boolean, signal: AbortSignal): Promise<TaskOutcome> {
    const { id, picoId, kind, input, attempts = 1, retry = false } = task;
    const runner = this.runners[kind];
    const meshId = this.meshOf(task);
    try {
      if (runner) return await runner.run({ id, picoId, meshId, input, attempt: attempts, interrupted, retry, signal });
      throw new PicoError('unavailable', 'outside_failed', `This engine is not set up for tasks of the kind ${kind}.`);
    } catch (error) {
      const known =
        error instanceof PicoError ? error : new PicoError('unavailable', 'outside_failed', messageOf(error));
      return {
        status: known.kind === 'unavailable' || known.kind === 'busy' ? 'retry' : 'failed',
        error: known.toJSON(),
      };
    }
  }

  private settle(entry: Entry, task: Task & { attempts: number }, outcome: Ending): number | undefined {
    const { begin, clock, limits } = this.basics;
    const counts = this.attempts.get(task.kind) ?? { done: 0, retry: 0, failed: 0 };
    this.attempts.set(task.kind, counts);
    const commit = begin();
    const now = clock.now();
    const timeLeftMs = (task.renewedAt ?? task.createdAt) + limits.deliveryMs - now;
    if (outcome.status === 'retry' && task.retry && timeLeftMs > 0) {
      counts.retry++;
      const backOffMs = Math.min(FIRST_RETRY_MS * 2 ** (task.attempts - 1), MAX_RETRY_MS);
      const delayMs = Math.max(backOffMs, Math.min(outcome.afterMs ?? 0, timeLeftMs));
      if (!task.error) this.complain(commit, task, outcome.error, true);
      this.save(entry, { ...task, notBefore: now + delayMs, error: outcome.error }, commit);
      return delayMs;
    }
    const error = outcome.status === 'done' ? undefined : outcome.error;
    counts[error ? 'failed' : 'done']++;
    if (task.reply) {
      const { event } = task.reply;
      const attrs = { ...event.attrs, ...(error as JsonMap | undefined), ...outcome.result };
      commit.send({ ...task.reply, event: { ...event, attrs }, time: now });
    }
    if (error && (task.retry || !task.reply)) this.complain(commit, task, error, false);
    commit.write(entry.key, error && task.retry ? { ...task, error, failed: true } : undefined);
    if (error && task.retry) this.keepFailed(commit, entry);
    commit.apply();
    this.release(entry);
    return undefined;
  }

  private keepFailed(commit: Commit, entry: Entry): void {
    this.failed.set(entry.id, entry);
    if (this.failed.size > MAX_FAILED) this.drop(commit, this.failed.keys().next().value as string);
  }

  private complain(commit: Commit, { picoId, txnId, title }: Task, { error }: ErrorBody, retried: boolean): void {
    const outlook = retried ? 'It will be tried again.' : 'It was given up.';
    const problem = { error: `${error} ${outlook}`, code: 'delivery_failed', retried };
    logProblem(this.basics, commit, picoId, { title, error: problem, cause: { picoId, txnId } });
  }
}
