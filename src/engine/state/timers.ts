/** Scheduled events. Jobs are kept by ruleset, and indexed by the time when they are due. */
import type { Reader, Writer } from '../../store/store.ts';
import { Table, WritableTable } from '../../store/table.ts';
import type { TimerRecord } from '../records.ts';
import { nextTick } from './cron.ts';
import type { TimerJob } from './documents.ts';
import { keys } from './keys.ts';

export function timersOf(reader: Reader, picoId: string, rid: string): Table<TimerJob> {
  return new Table(reader, keys.timers(picoId, rid));
}

export function storeTimer(writer: Writer, picoId: string, rid: string, job: TimerJob, isNew = false): void {
  const { dueAt, record } = job;
  new WritableTable(writer, keys.timers(picoId, rid)).set(record.id, job, isNew);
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

/** When the job is next due after `now`. A cron text that is malformed or never comes round is an error. */
export function nextDue(record: TimerRecord, now: number): number {
  return record.type === 'at' ? Math.max(0, Math.ceil(record.time)) : nextTick(record.timespec, now);
}
