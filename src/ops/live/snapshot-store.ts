// Snapshots in the store: for each mesh a short list, and one image for each entry of it.
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { SubtreeImage } from '../../engine/records.ts';
import { PicoError } from '../../errors.ts';
import { keys } from '../../store/keys.ts';
import type { OperationContext } from '../context.ts';

/** A pico that is stuck must still be quick to delete. */
const AUTOMATIC_WAIT_MS = 2_000;

export const snapshotInfo = z.object({
  id: z.string(),
  reason: z
    .enum(['create_snapshot', 'delete_pico', 'uninstall_ruleset', 'restore_snapshot'])
    .describe('The operation that took it.'),
  label: z.string().optional(),
  createdAt: z.number().describe('Epoch milliseconds.'),
  meshId: z.string(),
  picoId: z.string(),
  parentId: z.string().nullable(),
  name: z.string().describe("The pico's name then."),
  rid: z.string().optional().describe('It holds only this ruleset.'),
  picos: z.int().describe('How many picos it holds.'),
  bytes: z.int(),
});

export type SnapshotInfo = z.output<typeof snapshotInfo>;

type Occasion = Pick<SnapshotInfo, 'reason' | 'label' | 'rid'>;

const listKey = (meshId: string) => keys.ops<SnapshotInfo[]>(`snapshots/${meshId}`);
const imageKey = ({ meshId, id }: SnapshotInfo) => keys.ops(`snapshots/${meshId}/${id}`);

/** Newest first. */
export function snapshotsOf({ store }: OperationContext, meshId: string): SnapshotInfo[] {
  return store.read<SnapshotInfo[]>(listKey(meshId)) ?? [];
}

/** Only the owner's own meshes are searched, and the id that was given never becomes a key. */
export function findSnapshot(context: OperationContext, id: string): SnapshotInfo {
  const found = context
    .roots()
    .flatMap((root) => snapshotsOf(context, root.id))
    .find((each) => each.id === id);
  if (found) return found;
  const message = `There is no snapshot ${id.slice(0, 80)}. list_snapshots gives those that are kept (limits.snapshots).`;
  throw new PicoError('notFound', 'unknown_snapshot', message);
}

export const imageOf = ({ store }: OperationContext, info: SnapshotInfo) => store.read(imageKey(info)) as SubtreeImage;

export async function dropSnapshot(context: OperationContext, info: SnapshotInfo): Promise<void> {
  const rest = snapshotsOf(context, info.meshId).filter(({ id }) => id !== info.id);
  context.store.commit([
    [listKey(info.meshId), rest],
    [imageKey(info), undefined],
  ]);
  await context.store.durable();
}

/** Drops the oldest of whichever kind there are more of, so that neither automatic nor requested ones crowd out the other. */
export async function pruneSnapshots(context: OperationContext, meshId: string): Promise<void> {
  for (;;) {
    const all = snapshotsOf(context, meshId);
    if (all.length <= context.engine.settings.limits.snapshots) return;
    const older = all.slice(1);
    const requested = older.filter(({ reason }) => reason === 'create_snapshot');
    const kind = requested.length * 2 > older.length ? requested : older.filter((each) => !requested.includes(each));
    await dropSnapshot(context, kind.at(-1) as SnapshotInfo);
  }
}

/** Stores a snapshot of the operation's pico. The caller prunes once it knows that the snapshot stays. */
export async function takeSnapshot(context: OperationContext, { reason, label, rid }: Occasion): Promise<SnapshotInfo> {
  const { engine, store, pico } = context;
  const isAutomatic = reason !== 'create_snapshot';
  const image = await engine.exportSubtree(pico.id, { rid, waitMs: isAutomatic ? AUTOMATIC_WAIT_MS : undefined });
  const bytes = sizeOf(image);
  const { archiveBytes } = engine.settings.limits;
  if (bytes > archiveBytes) {
    const advice = isAutomatic ? 'or give permanent to go on without a way back' : 'or take one of each child';
    const message = `A snapshot of "${pico.name}" would have ${bytes} bytes, and limits.archiveBytes is ${archiveBytes}. Raise it, ${advice}.`;
    throw new PicoError('tooLarge', 'archive_too_large', message, { limit: 'limits.archiveBytes' });
  }
  const { id: picoId, meshId, parentId, name } = pico;
  const id = `s${randomBytes(8).toString('hex')}`;
  const info = {
    id,
    reason,
    label,
    createdAt: engine.clock.now(),
    meshId,
    picoId,
    parentId,
    name,
    rid,
    picos: image.picos.length,
    bytes,
  };
  store.commit([
    [imageKey(info), image],
    [listKey(meshId), [info, ...snapshotsOf(context, meshId)]],
  ]);
  await store.durable();
  return info;
}

/** Pico by pico, since the whole may be longer than a string can be. */
export function sizeOf({ picos, sources }: SubtreeImage): number {
  return [sources, ...picos].reduce((sum, part) => sum + Buffer.byteLength(JSON.stringify(part)) + 1, 0);
}

export const permanent = z.boolean().optional().describe('Take no snapshot first, so that it cannot be undone.');

export const snapshot = z.string().optional().describe('The id that restore_snapshot takes to undo this.');

export const showUndo = (id: string | undefined) => (id ? [`To undo it: engine restore_snapshot ${id} --confirm`] : []);

/** Makes a change after an automatic snapshot, which is kept only if the change was made. */
export async function undoable<T>(
  context: OperationContext,
  occasion: Occasion & { permanent?: boolean },
  change: () => Promise<T>,
): Promise<T & { snapshot?: string }> {
  if (occasion.permanent) return { ...(await change()), snapshot: undefined };
  const info = await takeSnapshot(context, occasion);
  try {
    return { ...(await change()), snapshot: info.id };
  } catch (error) {
    if (error instanceof PicoError && error.details.applied) error.details.snapshot = info.id;
    else if (error instanceof PicoError && error.kind !== 'unavailable') await dropSnapshot(context, info);
    throw error;
  } finally {
    await pruneSnapshots(context, info.meshId);
  }
}
