/** Resuming stored work at a start, and winding down at a stop. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Basics } from './background/basics.ts';
import { recoverPauses } from './background/pauses.ts';
import type { Parts } from './parts.ts';
import { runEvent } from './run/dispatch.ts';
import { specFor } from './run/specs.ts';
import { NORMAL } from './run/transaction.ts';
import { ENGINE } from './state/mail.ts';
import { rootIds } from './state/picos.ts';

/** Nothing is queued until all is read, because a job may add to any of these. */
export async function recover({ basics, mailboxes, runtime, subtrees }: Parts): Promise<void> {
  await recoverPauses(basics);
  const resumers = [await mailboxes.recover(), await runtime.deletions.recover(), await runtime.tasks.recover()];
  const rebuilds = await subtrees.recover();
  for (const resume of resumers) resume();
  await rebuilds();
}

export function announceStart({ basics, runtime }: Parts): void {
  for (const picoId of rootIds(basics.store)) {
    const event = { eci: picoId, domain: 'engine', name: 'started', attrs: {} };
    const spec = specFor(basics.clock.now(), { picoId, eci: picoId, origin: ENGINE }, event, NORMAL);
    runtime.runner.queue(spec, (turn) => runEvent(turn, event)).catch(basics.activity.logFailure);
  }
  runtime.timers.expect(0);
}

export async function idle({ scheduler, activity, store }: Basics): Promise<void> {
  do {
    await Promise.all([scheduler.idle(), ...activity.pending]);
    await store.durable().catch(() => {});
  } while (!scheduler.isIdle || activity.pending.size > 0);
}

/** Running work gets `limits.drainMs` before it is interrupted. Interrupted mail stays stored. */
export async function close({ basics, runtime, stalls }: Parts): Promise<void> {
  const { activity, scheduler, limits } = basics;
  activity.closing = true;
  runtime.timers.stop();
  scheduler.drain();
  const drained = new AbortController();
  await Promise.race([idle(basics), sleep(limits.drainMs, undefined, { signal: drained.signal })]);
  drained.abort();
  activity.stop();
  scheduler.stop();
  stalls.stop();
  await idle(basics);
}
