/** Turns timers into mail when they are due. Only the next due time is in memory. */
import type { Work } from '../../krl/runtime/types.ts';
import { scanAll } from '../../store/scan.ts';
import type { Key } from '../../store/store.ts';
import type { Commit } from '../commit/commit.ts';
import type { DueTimer, TimerJob } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { engineMail } from '../state/mail.ts';
import { nextDue, removeTimer, storeTimer, timersOf } from '../state/timers.ts';
import type { Basics } from './basics.ts';
import type { Deletions } from './deletions.ts';

/** Sleeping no longer than this keeps timers right after the system clock jumps or the machine wakes. */
const MAX_SLEEP_MS = 60_000;
/** Timers that are due together, beyond this many, take their turns as a crowd. */
const PROMPT_TIMERS = 100;

export class Timers {
  private wakeAt = Number.POSITIVE_INFINITY;
  private cancel: (() => void) | undefined;
  private scanning = false;
  private scanAgain = false;
  /** Index keys whose job is already in a mailbox. */
  private readonly queued = new Set<string>();

  constructor(
    private readonly basics: Basics,
    private readonly deletions: Deletions,
    private readonly isHeld = false,
  ) {}

  add(commit: Commit, picoId: string, rid: string, job: TimerJob, isNew = false): void {
    storeTimer(commit, picoId, rid, job, isNew);
    commit.afterwards(() => this.expect(job.dueAt));
  }

  /** Makes sure that the index is looked at no later than this. */
  expect(dueAt: number): void {
    const { clock, activity } = this.basics;
    if (dueAt >= this.wakeAt || activity.closing || this.isHeld) return;
    this.cancel?.();
    const now = clock.now();
    this.wakeAt = Math.min(dueAt, now + MAX_SLEEP_MS);
    if (dueAt <= now) this.wake();
    else this.cancel = clock.after(this.wakeAt - now, () => this.wake());
  }

  stop(): void {
    this.cancel?.();
  }

  private wake(): void {
    this.wakeAt = Number.POSITIVE_INFINITY;
    this.scanAgain = true;
    if (!this.scanning) this.basics.activity.track(this.scan());
  }

  private async scan(): Promise<void> {
    const { store, clock, scheduler, activity } = this.basics;
    this.scanning = true;
    try {
      while (this.scanAgain && !activity.closing) {
        this.scanAgain = false;
        let found = 0;
        for await (const [key, due] of scanAll(store, keys.duePrefix)) {
          if (due.dueAt > clock.now()) {
            this.expect(due.dueAt);
            break;
          }
          if (this.queued.has(key)) continue;
          this.queued.add(key);
          const bulk = ++found > PROMPT_TIMERS;
          const run = () => this.fire(key, due, bulk);
          scheduler.submit(due.picoId, { title: 'timer', stored: true, bulk, run, fail: activity.logFailure });
        }
      }
    } finally {
      this.scanning = false;
    }
  }

  /** Turns the job into mail in one commit. A repeating job fires once for any ticks it missed. */
  private *fire(key: Key<DueTimer>, { picoId, rid, id, dueAt }: DueTimer, isBulk: boolean): Work<void> {
    const { begin, clock } = this.basics;
    this.queued.delete(key);
    const commit = begin();
    commit.write(key, undefined);
    const job = timersOf(commit, picoId, rid).get(id);
    if (job?.dueAt === dueAt && !this.deletions.isDeleted(picoId)) {
      const { record, cause } = job;
      const now = clock.now();
      if (record.type === 'at') removeTimer(commit, picoId, rid, id);
      else this.add(commit, picoId, rid, { ...job, dueAt: nextDue(record, Math.max(now, dueAt)) });
      const { eci, domain, name, data } = record.event;
      const mail = engineMail(now, picoId, eci, { domain, name, attrs: data.attrs }, cause);
      commit.send(isBulk ? { ...mail, fanOuts: 0 } : mail);
    }
    commit.apply();
  }
}
