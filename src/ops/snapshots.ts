// Taking snapshots, and going back to one.
import { z } from 'zod';
import { previewRestore } from '../archive/preview.ts';
import { infoOf, SNAPSHOT_REASONS, type Snapshot, type SnapshotInfo } from '../archive/snapshots.ts';
import { PicoError } from '../errors.ts';
import type { OperationContext } from './context.ts';
import { defineOperation } from './define.ts';
import { picoEci, text } from './fields.ts';
import { permanent, showUndo, snapshot, snapshotsIn, undoable } from './undo.ts';

const snapshotInfo = z.object({
  id: z.string(),
  reason: z.enum(SNAPSHOT_REASONS).describe('The operation that took it.'),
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

const ownSnapshots = (context: OperationContext) => context.roots().flatMap(({ id }) => snapshotsIn(context).list(id));

/** Only the owner's own meshes are searched, and the id that was given never becomes a key. */
function findSnapshot(context: OperationContext, id: string): Snapshot {
  const found = ownSnapshots(context).find((each) => each.id === id);
  if (found) return found;
  const message = `There is no snapshot ${id.slice(0, 80)}. list_snapshots gives those that are kept (limits.snapshots).`;
  throw new PicoError('notFound', 'unknown_snapshot', message);
}

const snapshotId = text("The snapshot's id.");

const showSnapshot = ({ id, createdAt, reason, label, name, rid, picos }: SnapshotInfo) =>
  `${id}  ${new Date(createdAt).toISOString()}  ${name}${rid ? ` (${rid})` : ''}${picos > 1 ? ` and ${picos - 1} below it` : ''}  ${label ?? reason}`;

const createSnapshot = defineOperation({
  name: 'create_snapshot',
  description:
    'Save the rulesets, state and timers of a pico and its descendants, so that later changes can be undone.',
  effect: 'write',
  input: { eci: picoEci, label: text('A note for list_snapshots.').max(200).optional() },
  positional: ['eci'],
  output: snapshotInfo,
  show: showSnapshot,
  async run({ label }, context) {
    const snapshots = snapshotsIn(context);
    const taken = await snapshots.take(context.pico, { reason: 'create_snapshot', label });
    await snapshots.prune(taken.meshId);
    return infoOf(taken);
  },
});

const listSnapshots = defineOperation({
  name: 'list_snapshots',
  description:
    'List the snapshots, newest first. Among them are those taken automatically to undo a deletion or an uninstall.',
  effect: 'read',
  listsAllMeshes: true,
  input: {
    eci: text('Only those of this pico, its descendants and their deleted children. Default: all of yours.').optional(),
  },
  positional: ['eci'],
  output: z.object({ snapshots: z.array(snapshotInfo) }),
  show: ({ snapshots }) => snapshots.map(showSnapshot).join('\n') || 'No snapshots.',
  run({ eci }, context) {
    const { engine, pico } = context;
    if (eci === undefined) return { snapshots: ownSnapshots(context).map(infoOf) };
    const isWithin = (id: string | null | undefined): boolean =>
      id === pico.id || (!!id && isWithin(engine.pico(id)?.parentId));
    const isBelow = ({ picoId, parentId }: SnapshotInfo) =>
      pico.parentId === null || isWithin(picoId) || isWithin(parentId);
    return { snapshots: snapshotsIn(context).list(pico.meshId).filter(isBelow).map(infoOf) };
  },
});

const restoreSnapshot = defineOperation({
  name: 'restore_snapshot',
  description:
    'Undo changes by going back to a snapshot, which also brings back a deleted pico or an uninstalled ruleset. ' +
    'It only previews unless confirmed, and never revives a revoked grant or a deleted channel.',
  effect: 'destroy',
  input: {
    id: snapshotId,
    confirm: z.boolean().optional().describe('Do it. Without this nothing is changed.'),
    eci: text('Where to put a deleted pico whose parent is gone too.').optional(),
    permanent,
  },
  positional: ['id'],
  output: z.object({
    restored: z.boolean().describe('False for a preview.'),
    eci: z.string().optional().describe("The pico's UI channel, if it exists."),
    changes: z.array(z.string()).describe('What differs from the snapshot.'),
    notes: z.array(z.string()).describe('What a restore leaves as it is.'),
    snapshot,
  }),
  show: ({ restored, changes, notes, snapshot }) =>
    [
      ...(changes.length > 0 ? changes : ['Nothing differs from the snapshot.']),
      ...notes.map((note) => `Note: ${note}`),
      restored ? 'Restored.' : 'This is a preview. To restore, add --confirm',
      ...showUndo(snapshot),
    ].join('\n'),
  async run({ id, confirm = false, eci, permanent }, context) {
    const { engine } = context;
    const info = findSnapshot(context, id);
    const { meshId, picoId, rid } = info;
    const snapshots = snapshotsIn(context);
    const inMesh = (wanted: string | null) => [engine.pico(wanted ?? '')].find((pico) => pico?.meshId === meshId);
    const toDelete = snapshots.revivedAfter(info).flatMap((each) => inMesh(each) ?? []);
    const { changes, notes } = await snapshots.read(info, (image) => previewRestore(engine, info, image, toDelete));
    const answer = (restored: boolean) => ({
      restored,
      eci: inMesh(picoId)?.uiEci,
      changes: changes.list,
      notes: notes.list,
    });
    if (!confirm) return answer(false);
    const pico = inMesh(picoId);
    const parentId = inMesh(info.parentId) || eci === undefined ? info.parentId : context.pico.id;
    async function restore(undo?: Snapshot) {
      const { revived, endedSubscriptions } = await engine.restoreSubtree(snapshots.imageOf(info), {
        meshId,
        parentId,
        rid,
      });
      if (undo) await snapshots.noteRevived(undo, revived);
      for (const { id } of toDelete) if (engine.pico(id)) await engine.deletePico(id);
      for (const { name, id } of endedSubscriptions)
        notes.add(name, `its subscription ${id} has ended, so ask for it again`);
      return answer(true);
    }
    const overwrites = pico && (rid === undefined || pico.rids.includes(rid));
    return overwrites
      ? undoable({ ...context, pico }, { reason: 'restore_snapshot', rid, permanent }, restore)
      : restore();
  },
});

const deleteSnapshot = defineOperation({
  name: 'delete_snapshot',
  description: 'Erase a snapshot, and with it the last copy of whatever was deleted after it was taken.',
  effect: 'destroy',
  input: { id: snapshotId },
  positional: ['id'],
  output: z.object({ deleted: z.string().describe("The snapshot's id.") }),
  async run({ id }, context) {
    await snapshotsIn(context).drop(findSnapshot(context, id));
    return { deleted: id };
  },
});

export const snapshotOperations = [createSnapshot, listSnapshots, restoreSnapshot, deleteSnapshot];
