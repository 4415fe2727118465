/** Cron texts as pico-engine reads them, in the engine's time zone. */
import type { Cron } from 'croner';
import { libraryOnUse } from '../../library-on-use.ts';
import { messageOf } from '../../errors.ts';
import { valueError } from '../../krl/values/index.ts';

/** How many values each field has, from seconds to days of the week. */
const FIELD_SIZES = [60, 60, 24, 31, 12, 7];
const EVERY_MINUTE = ['0', '*', '*', '*', '*', '*'];
const MAX_LENGTH = 500;
const MAX_REMEMBERED = 1_000;
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const MAX_JUMP_MS = 2 * HOUR_MS;
const NEVER = Number.POSITIVE_INFINITY;
const ADVICE = 'Give five cron fields, or six with seconds first, such as "*/5 * * * *".';

/** It reads a wall clock, which is given to it as if it were UTC. */
interface Schedule {
  cron: Cron;
  isHourly: boolean;
}

const remembered = new Map<string, Schedule>();

const croner = libraryOnUse<typeof import('croner')>('croner');
const cronOf = (text: string): Cron => new (croner().Cron)(text, { sloppyRanges: true, utcOffset: 0 });

/** True if the field at this place allows each of these times. */
function allows(place: number, field: string, times: number[]): boolean {
  const cron = cronOf(EVERY_MINUTE.with(place, field).join(' '));
  return times.every((time) => cron.nextRun(new Date(time - 1_000))?.getTime() === time);
}

const january = (count: number, stepMs: number): number[] =>
  Array.from({ length: count }, (_, i) => Date.UTC(2030, 0, 1) + i * stepMs);

function fieldsOf(timespec: string): string[] {
  const given = timespec.split(/\s+/);
  if (given.length < 2 || given.length > 6 || timespec.length > MAX_LENGTH) throw new Error('wrong number of fields');
  // Fields are left out from the front. Rulesets build steps such as 300 seconds from a period, and one that
  // overshoots its field means the first value only.
  const fields = [...EVERY_MINUTE.slice(0, -given.length), ...given].map((field, i) =>
    field
      .replace(/^\?$/, '*')
      .replace(/(?<=\/)\d+/g, (step) => String(Math.min(Number(step), FIELD_SIZES[i] as number))),
  );
  // Either day field is enough when both are restricted. One that allows every day is no restriction.
  const [day, weekday] = [fields[3] as string, fields[5] as string];
  if (day === '*' || weekday === '*') return fields;
  if (allows(3, day, january(31, DAY_MS))) return fields.with(3, '*');
  return /^([01]-7|\*)(\/1)?$/.test(weekday) ? fields.with(5, '*') : fields;
}

function scheduleOf(timespec: string): Schedule {
  let schedule = remembered.get(timespec);
  if (!schedule) {
    const fields = timespec.startsWith('@') && timespec.length <= MAX_LENGTH ? [timespec] : fieldsOf(timespec);
    const hour = fields[2] ?? (timespec === '@hourly' ? '*' : '0');
    const cron = cronOf(fields.join(' '));
    schedule = { cron, isHourly: hour === '*' || (/[-/]/.test(hour) && allows(2, hour, january(24, HOUR_MS))) };
    if (remembered.size >= MAX_REMEMBERED) remembered.clear();
    remembered.set(timespec, schedule);
  }
  return schedule;
}

const offsetAt = (time: number): number => -new Date(time).getTimezoneOffset() * 60_000;

/** The first moment from `start` to `end` at which the clocks have been changed from this offset. */
function changeBetween(start: number, end: number, offset: number): number {
  let [before, after] = [start - 1, end];
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (offsetAt(middle) === offset) before = middle;
    else after = middle;
  }
  return after;
}

function nextAt({ cron }: Schedule, now: number, offset: number): number {
  return (cron.nextRun(new Date(now + offset))?.getTime() ?? NEVER) - offset;
}

/**
 * A time that the clocks skip runs as much later as they jumped, so 02:30 runs at 03:30. In an hour that they repeat,
 * only a job for every hour runs again.
 */
function nextAfter(schedule: Schedule, now: number, offset: number): number {
  const next = nextAt(schedule, now, offset);
  if (next === NEVER || offsetAt(next) === offset) return next;
  const change = changeBetween(now + 1, next, offset);
  const jump = offsetAt(change) - offset;
  const from = Math.max(now, change - 1 + (jump < 0 && !schedule.isHourly ? -jump : 0));
  const later = nextAfter(schedule, from, offset + jump);
  return next < change + jump ? Math.min(next, later) : later;
}

/** Just after the clocks have jumped ahead, some of the times that they skipped are still to run. */
function nextSkipped(schedule: Schedule, now: number): number {
  const earlier = offsetAt(now - MAX_JUMP_MS);
  const jump = offsetAt(now) - earlier;
  const next = jump > 0 ? nextAt(schedule, now, earlier) : NEVER;
  return next - now <= jump && offsetAt(next - jump) === earlier ? next : NEVER;
}

/** A text that is malformed or never comes round is an error. */
export function nextTick(timespec: string, now: number): number {
  let next: number;
  try {
    const schedule = scheduleOf(timespec.trim());
    next = Math.min(nextSkipped(schedule, now), nextAfter(schedule, now, offsetAt(now)));
  } catch (error) {
    const why = messageOf(error).replace(/^CronPattern: /, '');
    throw valueError(`Cannot repeat at ${JSON.stringify(timespec.slice(0, 80))} (${why}). ${ADVICE}`);
  }
  if (next === NEVER) throw valueError(`The cron text "${timespec}" names a time that never comes. ${ADVICE}`);
  return next;
}
