import { PicoError } from '../../errors.ts';
import type { Basics } from '../background/basics.ts';
import type { Runtime } from '../run/runtime.ts';

/** What work on many picos at once needs. It runs no KRL. */
export type SubtreeParts = Basics & Pick<Runtime, 'settings' | 'registry' | 'deletions' | 'timers'>;

export function damaged(why: string): PicoError {
  return new PicoError(
    'invalid',
    'archive_damaged',
    `The archive is damaged: ${why}. Export it again; nothing was changed.`,
  );
}

/** Calls `act` after what is queued on the pico, between two of its transactions. */
export function inTurnOf({ scheduler }: Basics, picoId: string, title: string, act: () => void): Promise<void> {
  return new Promise((resolve, fail) => {
    function* run(): Generator<never, void> {
      resolve(act());
    }
    scheduler.submit(picoId, { title, stored: false, run, fail });
  });
}
