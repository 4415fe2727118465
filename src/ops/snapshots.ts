// Taking snapshots, and going back to one.
import { OAUTH_RID, SUBSCRIPTION_RID } from '../engine/platform.ts';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Engine } from '../engine/api.ts';
import type { PicoImage } from '../engine/export.generated.ts';
import type { PicoInfo, SubtreeImage } from '../engine/records.ts';
import { type OperationContext, subtree } from './context.ts';
import { defineOperation } from './define.ts';
import { picoEci, text } from './fields.ts';
import {
  dropSnapshot,
  findSnapshot,
  imageOf,
  permanent,
  pruneSnapshots,
  showUndo,
  type SnapshotInfo,
  snapshot,
  snapshotInfo,
  snapshotsOf,
  takeSnapshot,
  undoable,
} from './live/snapshot-store.ts';

const MOST_LINES = 200;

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
    const info = await takeSnapshot(context, { reason: 'create_snapshot', label });
    await pruneSnapshots(context, info.meshId);
    return info;
  },
});

const listSnapshots = defineOperation({
  name: 'list_snapshots',
  description:
    'List the snapshots, newest first. Among them are those taken automatically to undo a deletion or an uninstall.',
  effect: 'read',
  input: {
    eci: text('Only those of this pico, its descendants and their deleted children. Default: all of yours.').optional(),
  },
  positional: ['eci'],
  output: z.object({ snapshots: z.array(snapshotInfo) }),
  show: ({ snapshots }) => snapshots.map(showSnapshot).join('\n') || 'No snapshots.',
  run({ eci }, context) {
    const { engine, pico } = context;
    if (eci === undefined) return { snapshots: context.roots().flatMap(({ id }) => snapshotsOf(context, id)) };
    const ids = new Set<string | null>([...subtree(engine, [pico])].map(({ id }) => id));
    const isBelow = ({ picoId, parentId }: SnapshotInfo) =>
      pico.parentId === null || ids.has(picoId) || ids.has(parentId);
    return { snapshots: snapshotsOf(context, pico.meshId).filter(isBelow) };
  },
});

/** What going back does to a pico that still exists. */
function rewinding(engine: Engine, pico: PicoInfo, image: PicoImage, isWhole: boolean): string[] {
  const present = engine.rulesets(pico.id);
  const timers = engine.timers(pico.id);
  const lines = image.rulesets.flatMap(({ rid, hash, config, entities, ...saved }) => {
    const now = present.find((each) => each.rid === rid);
    if (!now) return `install ${rid} with its state`;
    if (isWhole && rid === SUBSCRIPTION_RID) return [];
    const names = [...new Set([...Object.keys(entities), ...engine.entityNames(pico.id, rid)])];
    const was = (name: string) => (Object.hasOwn(entities, name) ? entities[name] : null);
    const nowTimers = timers.flatMap((timer) => (timer.rid === rid ? timer.record : []));
    const parts = [
      ...(hash !== (now.compiled?.bundled ? null : now.hash) ? ['the source'] : []),
      ...(isDeepStrictEqual(config, now.config) ? [] : ['the config']),
      ...names
        .filter((name) => !isDeepStrictEqual(was(name), engine.entity(pico.id, rid, name)))
        .map((name) => `ent:${name}`),
      ...(isDeepStrictEqual(saved.timers, nowTimers) ? [] : ['the timers']),
    ];
    return parts.length > 0 ? `put back ${parts.join(', ')} of ${rid}` : [];
  });
  if (!isWhole) return lines;
  const added = pico.rids.filter((rid) => rid !== OAUTH_RID && !image.rulesets.some((each) => each.rid === rid));
  return [
    ...lines,
    ...added.map((rid) => `uninstall ${rid}`),
    ...(pico.name === image.name ? [] : [`rename it "${image.name}"`]),
  ];
}

function previewOf({ engine }: OperationContext, info: SnapshotInfo, { picos }: SubtreeImage) {
  const changes: string[] = [];
  const notes: string[] = [];
  const ids = new Set(picos.map(({ id }) => id));
  for (const image of picos) {
    const pico = engine.pico(image.id);
    const said = (line: string) => `${image.name}: ${line}`;
    if (pico && pico.meshId !== info.meshId) {
      notes.push(said('it now lives in another mesh, so the restore will be refused'));
    } else if (!pico) {
      changes.push(
        said(info.rid ? 'it has been deleted, and must be restored first' : 'bring it back, with its state and ECIs'),
      );
      if (image.parentId === null && !info.rid)
        notes.push(
          said('its tokens stay revoked, and picos outside the snapshot have ended their relationships with it'),
        );
    } else {
      changes.push(...rewinding(engine, pico, image, !info.rid).map(said));
      if (info.rid) continue;
      const gone = image.channels.filter(({ id, kind }) => kind === 'ordinary' && !engine.channel(id));
      notes.push(...gone.map(({ id }) => said(`the channel ${id} was deleted, and stays so`)));
      notes.push(
        ...engine
          .children(pico.id)
          .flatMap(({ id, name }) => (ids.has(id) ? [] : said(`the newer child "${name}" stays`))),
      );
    }
  }
  const bounded = (lines: string[]) =>
    lines.length > MOST_LINES ? [...lines.slice(0, MOST_LINES), `And ${lines.length - MOST_LINES} more.`] : lines;
  return { changes: bounded(changes), notes: bounded(notes) };
}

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
    const image = imageOf(context, info);
    const inMesh = (wanted: string | null) => [engine.pico(wanted ?? '')].find((pico) => pico?.meshId === meshId);
    const preview = previewOf(context, info, image);
    const pico = inMesh(picoId);
    if (!confirm) return { restored: false, eci: pico?.uiEci, ...preview };
    const parentId = inMesh(info.parentId) || eci === undefined ? info.parentId : context.pico.id;
    async function restore() {
      await engine.restoreSubtree(image, { meshId, parentId, rid });
      return { restored: true, eci: engine.pico(picoId)?.uiEci, ...preview };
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
    await dropSnapshot(context, findSnapshot(context, id));
    return { deleted: id };
  },
});

export const snapshotOperations = [createSnapshot, listSnapshots, restoreSnapshot, deleteSnapshot];
