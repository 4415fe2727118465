import type { Limits } from '../../config/limits.ts';
import type { Store } from '../../store/store.ts';
import type { BeginCommit, Commit } from '../commit/commit.ts';
import type { Reservations } from '../commit/reservations.ts';
import type { Clock, Logger } from '../options.ts';
import type { LogEntry } from '../records.ts';
import type { Activity } from '../scheduling/activity.ts';
import type { Scheduler } from '../scheduling/scheduler.ts';
import { bareEntry } from '../state/log.ts';

/** What the engine's own work stands on. None of it can run KRL. */
export interface Basics {
  store: Store;
  begin: BeginCommit;
  reserved: Reservations;
  scheduler: Scheduler;
  activity: Activity;
  clock: Clock;
  logger: Logger;
  limits: Limits;
}

/** Tells a pico's log, and the engine's, of something that went wrong outside the pico's transactions. */
export function logProblem(
  { clock, logger }: Pick<Basics, 'clock' | 'logger'>,
  commit: Commit,
  picoId: string,
  problem: Pick<LogEntry, 'title' | 'error' | 'attrs' | 'cause'>,
): void {
  logger.warn({ picoId, code: problem.error?.code }, problem.title);
  commit.log(picoId, { ...bareEntry(clock.now(), 'engine', problem.title), ...problem });
}
