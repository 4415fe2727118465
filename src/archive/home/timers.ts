// The timers that pico-engine keeps in a ruleset's entity variable `_schedule`.
import type { TimerImage } from '../../engine/export.generated.ts';
import { nextTick } from '../../engine/state/cron.ts';
import { briefJson, isJsonMap, type Json } from '../../json.ts';
import { ownerOf } from './family.ts';
import type { OldDatabase } from './old-home.ts';
import type { Note } from './report.ts';

export const SCHEDULE = '_schedule';

/** Gives the timer, or why there can be none. */
function timerOf(db: OldDatabase, id: string, job: Json): TimerImage | string {
  if (!isJsonMap(job) || !isJsonMap(job.event)) return 'it holds no event';
  const { eci, domain, name, data } = job.event;
  if (typeof domain !== 'string' || typeof name !== 'string') return 'its event has no domain or no name';
  if (typeof eci !== 'string' || ownerOf(db, eci) === undefined) {
    return `the channel on which it sent ${domain}:${name} has been deleted, so it no longer fired`;
  }
  const attrs = isJsonMap(data) && isJsonMap(data.attrs) ? data.attrs : {};
  const event = { eci, domain, name, data: { attrs }, time: 0 } as const;
  const { type, time, timespec = null } = job;
  if (type === 'at') return typeof time === 'number' ? { id, type, time, event } : 'it has no time';
  const timer = { id, type: 'repeat', timespec: typeof timespec === 'string' ? timespec : '', event } as const;
  try {
    nextTick(timer.timespec, Date.now());
    return timer;
  } catch {
    return `it would send ${domain}:${name} at ${briefJson(timespec)}, which is no cron text that comes round`;
  }
}

export function timersIn(db: OldDatabase, rid: string, schedule: Json | undefined, note: Note): TimerImage[] {
  return Object.entries(isJsonMap(schedule) ? schedule : {}).flatMap(([id, job]) => {
    const timer = timerOf(db, id, job);
    if (typeof timer !== 'string') return [timer];
    note('timer_dropped', `A timer of ${rid} is left out: ${timer}.`);
    return [];
  });
}
