/** Bringing an image of a subtree to life, as new picos or over those it was taken from, and other changes that span picos. */
import { setTimeout as sleep } from 'node:timers/promises';
import { PicoError } from '../../errors.ts';
import type { Administration, SourceSwap } from '../api.ts';
import type { Commit } from '../commit/commit.ts';
import { platformEvents } from '../platform.ts';
import type { PicoInfo, SubtreeImage } from '../records.ts';
import { engineMail } from '../state/mail.ts';
import { picoInfo, readPico, requirePico } from '../state/picos.ts';
import type { SubtreeParts } from './parts.ts';
import { damaged, Rebuilder } from './rebuilder.ts';

const QUIET_WAIT_MS = 30_000;

export async function importSubtree(parts: SubtreeParts, parentId: string, image: SubtreeImage): Promise<PicoInfo> {
  const rebuilder = new Rebuilder(parts, 'import', image.sources);
  const ids = idsIn(image);
  await whenQuiet(parts, [parentId, ...ids], rebuilder, () => {
    for (const pico of image.picos) {
      const { id, familyEci } = rebuilder.revive(pico, pico.parentId ?? parentId);
      if (pico.parentId !== null) continue;
      rebuilder.send(engineMail(parts.clock.now(), id, id, platformEvents.imported(familyEci)));
    }
  });
  return picoInfo(parts.settings, requirePico(parts.store, ids[0] as string));
}

export async function restoreSubtree(
  parts: SubtreeParts,
  image: SubtreeImage,
  { meshId, parentId, rid }: Parameters<Administration['restoreSubtree']>[1],
): Promise<void> {
  const rebuilder = new Rebuilder(parts, 'restore', image.sources);
  await whenQuiet(parts, [parentId ?? meshId, ...idsIn(image)], rebuilder, () => {
    for (const pico of image.picos) {
      const living = readPico(parts.store, pico.id);
      if (living && living.meshId !== meshId) {
        const message = `The pico "${pico.name}" now lives in another mesh, so it cannot be restored here.`;
        throw new PicoError('conflict', 'id_clash', message);
      }
      const home = pico.parentId ?? (readPico(parts.store, parentId ?? '')?.meshId === meshId ? parentId : null);
      if (living) rebuilder.rewind(living, pico, rid);
      else if (rid === undefined && home !== null) rebuilder.revive(pico, home);
      else {
        const gone = rid === undefined ? `The parent of "${pico.name}"` : `The pico "${pico.name}"`;
        throw new PicoError('notFound', 'unknown_pico', `${gone} has been deleted. Restore that first.`);
      }
    }
  });
}

export function swapSources(
  parts: SubtreeParts,
  swaps: SourceSwap[],
  alsoWrite: (commit: Commit) => void,
): Promise<void> {
  const rebuilder = new Rebuilder(parts, 'rename');
  const ids = swaps.map(({ picoId }) => picoId);
  return whenQuiet(parts, ids, rebuilder, () => {
    for (const swap of swaps) rebuilder.swap(swap);
    alsoWrite(rebuilder.commit);
  });
}

/** The ids of the image's picos, which must form one tree with parents first. */
function idsIn({ picos }: SubtreeImage): string[] {
  const seen = new Set<string>();
  for (const { id, parentId, name } of picos) {
    if (seen.has(id) || (parentId === null ? seen.size > 0 : !seen.has(parentId)))
      throw damaged(`the pico "${name}" is repeated or has no parent before it`);
    seen.add(id);
  }
  if (seen.size === 0) throw damaged('it holds no pico');
  return [...seen];
}

/**
 * Runs `rebuild` and commits it in one batch, at a moment when none of the picos is in a transaction or being erased.
 * Holding their mailboxes instead could deadlock with queries between them.
 */
async function whenQuiet(parts: SubtreeParts, ids: string[], rebuilder: Rebuilder, rebuild: () => void): Promise<void> {
  const isBusy = (id: string): boolean =>
    parts.scheduler.actors.get(id)?.running !== undefined || parts.deletions.isDeleted(id);
  for (const deadline = performance.now() + QUIET_WAIT_MS; ids.some(isBusy); await sleep(2)) {
    parts.activity.assertRunning();
    if (performance.now() > deadline)
      throw new PicoError('busy', 'pico_busy', 'The picos stayed busy. Pause them and try again; nothing was changed.');
  }
  try {
    rebuild();
    rebuilder.apply();
  } finally {
    rebuilder.commit.close();
  }
  await parts.store.durable();
}
