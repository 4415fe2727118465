/** Scheduled events. Jobs are kept by ruleset, and indexed by the time when they are due. */
import { Cron } from 'croner';
import { messageOf } from '../../errors.ts';
import { valueError } from '../../krl/values/index.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { Table, WritableTable } from '../../store/table.ts';
import type { TimerRecord } from '../records.ts';
import type { TimerJob } from './documents.ts';
import { keys } from './keys.ts';

export function timersOf(reader: Reader, picoId: string, rid: string): Table<TimerJob> {
  return new Table(reader, keys.timers(picoId, rid));
}

export function storeTimer(writer: Writer, picoId: string, rid: string, job: TimerJob): void {
  const { dueAt, record } = job;
  new WritableTable(writer, keys.timers(picoId, rid)).set(record.id, job);
  writer.write(keys.due(dueAt, record.id), { picoId, rid, id: record.id, dueAt });
}

export function removeTimer(writer: Writer, picoId: string, rid: string, id: string): void {
  const jobs = new WritableTable(writer, keys.timers(picoId, rid));
  const job = jobs.get(id);
  if (job) writer.write(keys.due(job.dueAt, id), undefined);
  jobs.delete(id);
}

export function clearTimers(writer: Writer, picoId: string, rid: string): void {
  const jobs = new WritableTable(writer, keys.timers(picoId, rid));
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
