// Snapshots: for each mesh a short list in the store, and a saved image for each entry of it.
import { randomBytes } from 'node:crypto';
import { DEFAULT_LIMITS } from '../config/limits.ts';
import type { Engine } from '../engine/api.ts';
import type { ImageRef, ImageStream } from '../engine/images.ts';
import type { PicoInfo, SubtreeImage } from '../engine/records.ts';
import { streamOf } from '../engine/subtrees/streams.ts';
import { PicoError } from '../errors.ts';
import { keys } from '../store/keys.ts';
import type { Store } from '../store/store.ts';

/** A pico that is stuck must still be quick to delete. */
const AUTOMATIC_WAIT_MS = 2_000;

export const SNAPSHOT_REASONS = ['create_snapshot', 'delete_pico', 'uninstall_ruleset', 'restore_snapshot'] as const;

export interface SnapshotInfo {
  id: string;
  reason: (typeof SNAPSHOT_REASONS)[number];
  label?: string;
  createdAt: number;
  meshId: string;
  picoId: string;
  parentId: string | null;
  name: string;
  rid?: string;
  picos: number;
  bytes: number;
}

export interface Snapshot extends SnapshotInfo {
  /** Absent in a snapshot from store format 1, whose image is one document. */
  imageId?: string;
}

export type Occasion = Pick<SnapshotInfo, 'reason' | 'label' | 'rid'>;

const listKey = (meshId: string) => keys.ops<Snapshot[]>(`snapshots/${meshId}`);
const documentKey = ({ meshId, id }: Snapshot) => keys.ops<SubtreeImage>(`snapshots/${meshId}/${id}`);
const revivedKey = ({ meshId, id }: Snapshot) => keys.ops<string[]>(`snapshots/${meshId}/${id}/revived`);

export const infoOf = ({ imageId: _, ...info }: Snapshot): SnapshotInfo => info;

export class Snapshots {
  constructor(
    private readonly engine: Engine,
    private readonly store: Store,
  ) {}

  /** Newest first. */
  list(meshId: string): Snapshot[] {
    return this.store.read(listKey(meshId)) ?? [];
  }

  /** The caller prunes once it knows that the snapshot stays. */
  async take(pico: PicoInfo, { reason, label, rid }: Occasion): Promise<Snapshot> {
    const { engine, store } = this;
    const { id: picoId, meshId, parentId, name } = pico;
    const isAutomatic = reason !== 'create_snapshot';
    const { archiveBytes } = engine.settings.limits;
    const checkSize = (bytes: number): void => {
      // Only the disk bounds a snapshot, unless the operator has asked for less than usual.
      if (bytes <= archiveBytes || archiveBytes >= DEFAULT_LIMITS.archiveBytes) return;
      const advice = isAutomatic ? 'or give permanent to go on without a way back' : 'or take one of each child';
      const message = `A snapshot of "${name}" would have over ${archiveBytes} bytes (limits.archiveBytes). Raise it, ${advice}.`;
      throw new PicoError('tooLarge', 'archive_too_large', message, { limit: 'limits.archiveBytes' });
    };
    const options = { rid, waitMs: isAutomatic ? AUTOMATIC_WAIT_MS : undefined };
    const saved = await engine.images.readLive(picoId, options, (image) =>
      engine.images.save(meshId, image, checkSize),
    );
    const { id: imageId, picos, bytes } = saved;
    const id = `s${randomBytes(8).toString('hex')}`;
    const snapshot = {
      id,
      reason,
      label,
      createdAt: engine.clock.now(),
      meshId,
      picoId,
      parentId,
      name,
      rid,
      picos,
      bytes,
      imageId,
    };
    // Two commits with no wait between them reach the disk together.
    engine.images.keep(saved);
    store.commit([[listKey(meshId), [snapshot, ...this.list(meshId)]]]);
    await store.durable();
    return snapshot;
  }

  imageOf(snapshot: Snapshot): ImageRef | SubtreeImage {
    const { meshId, imageId } = snapshot;
    return imageId === undefined ? (this.store.read(documentKey(snapshot)) as SubtreeImage) : { meshId, id: imageId };
  }

  read<T>(snapshot: Snapshot, use: (image: ImageStream) => Promise<T>): Promise<T> {
    const image = this.imageOf(snapshot);
    return 'sources' in image ? use(streamOf(image)) : this.engine.images.read(image, use);
  }

  /** The picos that the restore after this snapshot brought back. Undoing that restore deletes them again. */
  revivedAfter(snapshot: Snapshot): string[] {
    return this.store.read(revivedKey(snapshot)) ?? [];
  }

  async noteRevived(snapshot: Snapshot, picoIds: string[]): Promise<void> {
    if (picoIds.length > 0) this.store.commit([[revivedKey(snapshot), picoIds]]);
    await this.store.durable();
  }

  async drop(snapshot: Snapshot): Promise<void> {
    const { meshId, id, imageId } = snapshot;
    if (imageId !== undefined) this.engine.images.drop({ meshId, id: imageId });
    this.store.commit([
      [listKey(meshId), this.list(meshId).filter((each) => each.id !== id)],
      [documentKey(snapshot), undefined],
      [revivedKey(snapshot), undefined],
    ]);
    await this.store.durable();
  }

  /** Drops the oldest of whichever kind there are more of, so that neither automatic nor requested ones crowd out the other. */
  async prune(meshId: string): Promise<void> {
    for (let all = this.list(meshId); all.length > this.engine.settings.limits.snapshots; all = this.list(meshId)) {
      const older = all.slice(1);
      const requested = older.filter(({ reason }) => reason === 'create_snapshot');
      const kind = requested.length * 2 > older.length ? requested : older.filter((each) => !requested.includes(each));
      await this.drop(kind.at(-1) as Snapshot);
    }
  }
}
