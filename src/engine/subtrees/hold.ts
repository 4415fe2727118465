import { setTimeout as sleep } from 'node:timers/promises';
import { PicoError } from '../../errors.ts';
import { timeSlices } from '../../time-slices.ts';
import type { SubtreeParts } from './parts.ts';

const PATIENCE_MS = 30_000;

/**
 * Keeps these picos from starting anything, from a moment when none of them is in a transaction or being erased.
 * Holding them one by one could deadlock with queries between them. Gives the function that lets them go on.
 */
export async function holdWhenQuiet(parts: SubtreeParts, picoIds: ReadonlySet<string>): Promise<() => void> {
  const { scheduler, deletions, activity } = parts;
  const pause = timeSlices();
  let deadline = performance.now() + PATIENCE_MS;
  let erased = deletions.erased;
  async function waitAWhile(): Promise<void> {
    // Erasing a large subtree takes long, and is worth waiting for while it advances.
    if (erased !== deletions.erased) [erased, deadline] = [deletions.erased, performance.now() + PATIENCE_MS];
    if (performance.now() > deadline) {
      throw new PicoError('busy', 'pico_busy', 'The picos stayed busy. Pause them and try again; nothing was changed.');
    }
    await sleep(2);
    activity.assertRunning();
  }

  for (;;) {
    for (const id of picoIds) {
      while (deletions.isDeleted(id) || scheduler.isHeld(id)) await waitAWhile();
      const turn = pause();
      if (turn) await turn;
    }
    while (scheduler.isRunningAny(picoIds)) await waitAWhile();
    const release = scheduler.hold(picoIds);
    if (await isUndisturbed(parts, picoIds)) return release;
    release();
    await sleep(Math.random() * 20);
  }
}

/** Whether a deletion or another hold has reached one of them since they were looked at. */
async function isUndisturbed({ scheduler, deletions }: SubtreeParts, picoIds: ReadonlySet<string>): Promise<boolean> {
  const pause = timeSlices();
  for (const id of picoIds) {
    if (deletions.isDeleted(id) || scheduler.isHeld(id, picoIds)) return false;
    const turn = pause();
    if (turn) await turn;
  }
  return true;
}
