// The automatic snapshot before a change that destroys something.
import { z } from 'zod';
import { type Occasion, type Snapshot, Snapshots } from '../archive/snapshots.ts';
import { FaultAfterChange } from '../engine/results.ts';
import { PicoError } from '../errors.ts';
import type { OperationContext } from './context.ts';

export const snapshotsIn = ({ engine, store }: OperationContext) => new Snapshots(engine, store);

export const permanent = z.boolean().optional().describe('Take no snapshot first, so that it cannot be undone.');

export const snapshot = z.string().optional().describe('The id that restore_snapshot takes to undo this.');

export const showUndo = (id: string | undefined) => (id ? [`To undo it: engine restore_snapshot ${id} --confirm`] : []);

/** Makes a change after an automatic snapshot, which is kept only if the change was made. */
export async function undoable<T>(
  context: OperationContext,
  occasion: Occasion & { permanent?: boolean },
  change: (taken?: Snapshot) => Promise<T>,
): Promise<T & { snapshot?: string }> {
  if (occasion.permanent) return { ...(await change()), snapshot: undefined };
  const snapshots = snapshotsIn(context);
  const taken = await snapshots.take(context.pico, occasion);
  try {
    return { ...(await change(taken)), snapshot: taken.id };
  } catch (error) {
    if (error instanceof FaultAfterChange) error.details.snapshot = taken.id;
    else if (error instanceof PicoError && error.kind !== 'unavailable') await snapshots.drop(taken);
    throw error;
  } finally {
    await snapshots.prune(taken.meshId);
  }
}
