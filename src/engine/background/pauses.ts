/** Holding a pico's queued events, across restarts. */
import { scanAll } from '../../store/scan.ts';
import type { PicoRecord } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { type Basics, logProblem } from './basics.ts';

/** `reason` is given when the engine decides so itself. */
export function pause(basics: Basics, { id: picoId, meshId }: PicoRecord, reason?: string): void {
  const commit = basics.begin();
  commit.write(keys.pause(picoId), reason === undefined ? picoId : { picoId, reason });
  commit.notify({ type: 'pico', meshId, picoId, change: 'changed' });
  if (reason !== undefined)
    logProblem(basics, commit, picoId, { title: 'paused', error: { error: reason, code: 'storm' } });
  commit.apply();
  basics.scheduler.paused.set(picoId, reason);
}

export function resume({ begin, scheduler }: Basics, { id: picoId, meshId }: PicoRecord): void {
  const commit = begin();
  commit.write(keys.pause(picoId), undefined);
  commit.notify({ type: 'pico', meshId, picoId, change: 'changed' });
  commit.apply();
  scheduler.resume(picoId);
}

export async function recoverPauses({ store, scheduler }: Basics): Promise<void> {
  for await (const [, stored] of scanAll(store, keys.pause())) {
    if (typeof stored === 'string') scheduler.paused.set(stored, undefined);
    else scheduler.paused.set(stored.picoId, stored.reason);
  }
}
