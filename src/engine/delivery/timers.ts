/** Scheduled events. Jobs are kept by ruleset and indexed by due time; only the next due time is in memory. */
import { Cron } from 'croner';
import { messageOf } from '../../errors.ts';
import { parseInstant } from '../../krl/modules/time.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import type { KrlEvent, Value, Work } from '../../krl/runtime/types.ts';
import { jsonSize, str, valueError } from '../../krl/values/index.ts';
import { keys } from '../state/keys.ts';
import { Overlay } from '../../store/overlay.ts';
import { scanAll } from '../../store/scan.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { Table, WritableTable } from '../../store/table.ts';
import type { Core } from '../core.ts';
import { orderedId } from '../ids.ts';
import type { LogEntry, TimerEvent, TimerRecord } from '../records.ts';
import type { Turn } from '../run/turn.ts';
import { engineMail } from './mail.ts';

/** Sleeping no longer than this keeps timers right after the system clock jumps or the machine wakes. */
const LONGEST_SLEEP_MS = 60_000;

export interface TimerJob {
  record: TimerRecord;
  dueAt: number;
  cause?: LogEntry['cause'];
}

interface Due {
  picoId: string;
  rid: string;
  id: string;
  dueAt: number;
}

export function timersOf(reader: Reader, picoId: string, rid: string): Table<TimerJob> {
  return new Table(reader, keys.timers(picoId, rid));
}

export function storeTimer(writer: Writer, picoId: string, rid: string, job: TimerJob): void {
  const { dueAt, record } = job;
  new WritableTable<TimerJob>(writer, keys.timers(picoId, rid)).set(record.id, job);
  writer.write(keys.due(dueAt, record.id), { picoId, rid, id: record.id, dueAt } satisfies Due);
}

export function removeTimer(writer: Writer, picoId: string, rid: string, id: string): void {
  const jobs = new WritableTable<TimerJob>(writer, keys.timers(picoId, rid));
  const job = jobs.get(id);
  if (job) writer.write(keys.due(job.dueAt, id), undefined);
  jobs.delete(id);
}

export function clearTimers(writer: Writer, picoId: string, rid: string): void {
  const jobs = new WritableTable<TimerJob>(writer, keys.timers(picoId, rid));
  if (jobs.count() === 0) return;
  for (const { dueAt, record } of Object.values(jobs.map())) writer.write(keys.due(dueAt, record.id), undefined);
  jobs.assign(undefined);
}

/** How many values each field has, from seconds to days of the week. */
const FIELD_SIZES = [60, 60, 24, 31, 12, 7];

/** Rulesets build steps such as 300 seconds from a period. One that overshoots its field means the first value only. */
function withinRange(timespec: string): string {
  const fields = timespec.trim().split(/\s+/);
  const sizes = FIELD_SIZES.slice(-fields.length);
  return fields
    .map((field, i) => field.replace(/(?<=\/)\d+/g, (step) => String(Math.min(Number(step), sizes[i] as number))))
    .join(' ');
}

/** When the job is next due after `now`. A cron text that is malformed or never comes round is an error. */
export function nextDue(record: TimerRecord, now: number): number {
  if (record.type === 'at') return Math.max(0, Math.ceil(record.time));
  const advice = 'Give five cron fields, or six with seconds first, such as "*/5 * * * *".';
  const { timespec } = record;
  let next: Date | null;
  try {
    if (!/^(\S+(\s+\S+){4,5}|@\w+)$/.test(timespec.trim()) || timespec.length > 500)
      throw new Error('wrong number of fields');
    next = new Cron(withinRange(timespec), { sloppyRanges: true }).nextRun(new Date(now));
  } catch (error) {
    throw valueError(
      `Cannot repeat at ${JSON.stringify(timespec.slice(0, 80))} (${messageOf(error).replace(/^CronPattern: /, '')}). ${advice}`,
    );
  }
  if (!next) throw valueError(`The cron text "${timespec}" names a time that never comes. ${advice}`);
  return next.getTime();
}

export function addTimer(
  turn: Turn,
  { domain, name, attrs }: KrlEvent,
  kind: 'at' | 'repeat',
  when: Value,
): TimerRecord {
  const { core, txn, picoId, overlay } = turn;
  const rid = turn.rid as string;
  txn.countEffect();
  txn.countSize(jsonSize(turn.meter, attrs));
  if (timersOf(overlay, picoId, rid).count() >= core.limits.timers) {
    throw limitError('timers', core.limits.timers, 'the ruleset has too many timers');
  }
  const id = orderedId();
  const event: TimerEvent = { eci: turn.eci ?? picoId, domain, name, data: { attrs }, time: 0 };
  const record: TimerRecord =
    kind === 'at'
      ? { id, type: 'at', time: parseInstant(turn, when), event }
      : { id, type: 'repeat', timespec: str(when), event };
  const dueAt = nextDue(record, turn.now());
  storeTimer(overlay, picoId, rid, { record, dueAt, cause: turn.cause });
  txn.effects.push({ type: 'timer', record });
  txn.afterCommit(() => core.timers.expect(dueAt));
  return record;
}

export class Timers {
  private wakeAt = Number.POSITIVE_INFINITY;
  private cancel: (() => void) | undefined;
  private scanning = false;
  private scanAgain = false;
  /** Index keys whose job is already in a mailbox. */
  private readonly queued = new Set<string>();

  constructor(private readonly core: Core) {}

  /** Makes sure that the index is looked at no later than this. */
  expect(dueAt: number): void {
    if (dueAt >= this.wakeAt || this.core.closing) return;
    this.cancel?.();
    const now = this.core.clock.now();
    this.wakeAt = Math.min(dueAt, now + LONGEST_SLEEP_MS);
    if (dueAt <= now) this.wake();
    else this.cancel = this.core.clock.after(this.wakeAt - now, () => this.wake());
  }

  stop(): void {
    this.cancel?.();
  }

  private wake(): void {
    this.wakeAt = Number.POSITIVE_INFINITY;
    this.scanAgain = true;
    if (!this.scanning) this.core.startChore(this.scan());
  }

  private async scan(): Promise<void> {
    const { core } = this;
    this.scanning = true;
    try {
      while (this.scanAgain && !core.closing) {
        this.scanAgain = false;
        for await (const [key, due] of scanAll<Due>(core.store, keys.duePrefix)) {
          if (due.dueAt > core.clock.now()) {
            this.expect(due.dueAt);
            break;
          }
          if (this.queued.has(key)) continue;
          this.queued.add(key);
          core.scheduler.submit(due.picoId, {
            title: 'timer',
            stored: true,
            run: () => this.fire(key, due),
            fail: core.logFailure,
          });
        }
      }
    } finally {
      this.scanning = false;
    }
  }

  /** Turns the job into mail in one batch. A repeating job fires once for any ticks it missed. */
  private *fire(key: string, { picoId, rid, id, dueAt }: Due): Work<void> {
    const { core } = this;
    this.queued.delete(key);
    const overlay = new Overlay(core.store);
    const job = timersOf(overlay, picoId, rid).get(id);
    if (job?.dueAt !== dueAt || core.reaper.isDoomed(picoId)) return core.store.commit([[key, undefined]]);
    const { record, cause } = job;
    const next = record.type === 'repeat' ? nextDue(record, Math.max(core.clock.now(), dueAt)) : undefined;
    overlay.write(key, undefined);
    if (next === undefined) removeTimer(overlay, picoId, rid, id);
    else storeTimer(overlay, picoId, rid, { ...job, dueAt: next });
    const { eci, domain, name, data } = record.event;
    const event = { domain, name, attrs: data.attrs };
    const deliver = core.mail.stage(overlay, engineMail(core, picoId, eci, event, cause));
    core.store.commit(overlay.changes);
    deliver();
    if (next !== undefined) this.expect(next);
  }
}
