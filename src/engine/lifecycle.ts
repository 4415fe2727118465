/** Resuming stored work at a start, and winding down at a stop. */
import { setTimeout as sleep } from 'node:timers/promises';
import { keys } from './state/keys.ts';
import type { Core } from './core.ts';
import { newId } from './ids.ts';
import { rootIds } from './state/picos.ts';
import { runEvent } from './run/dispatch.ts';
import { submit } from './run/transact.ts';
import { ENGINE, NORMAL, type TransactionSpec } from './run/transaction.ts';

/** Nothing is queued until all is read, because a job may add to any of these. */
export async function recover(core: Core): Promise<void> {
  for (const [, picoId] of await core.store.scan<string>({ prefix: keys.pausedPrefix }))
    core.scheduler.paused.add(picoId);
  const resumers = [await core.mail.recover(), await core.reaper.recover(), await core.outbox.recover()];
  for (const resume of resumers) resume();
}

export function announceStart(core: Core): void {
  for (const picoId of rootIds(core.store)) {
    const event = { domain: 'engine', name: 'started', attrs: {} };
    const time = core.clock.now();
    const spec: TransactionSpec = {
      id: newId(),
      picoId,
      eci: picoId,
      kind: 'event',
      title: 'engine:started',
      origin: ENGINE,
      mode: NORMAL,
      time,
    };
    submit(core, spec, (turn) => runEvent(turn, event)).catch(core.logFailure);
  }
  core.timers.expect(0);
}

export async function idle(core: Core): Promise<void> {
  do {
    await Promise.all([core.scheduler.idle(), ...core.chores]);
    await core.store.durable().catch(() => {});
  } while (!core.scheduler.isIdle || core.chores.size > 0);
}

/** Running work gets `limits.drainMs` before it is interrupted. Interrupted mail stays stored. */
export async function close(core: Core): Promise<void> {
  core.closing = true;
  core.timers.stop();
  core.scheduler.drain();
  const drained = new AbortController();
  await Promise.race([idle(core), sleep(core.limits.drainMs, undefined, { signal: drained.signal })]);
  drained.abort();
  core.stopped.abort();
  core.scheduler.stop();
  await idle(core);
}
