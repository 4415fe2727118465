/** Bringing an image of a subtree to life: as new picos, or over the picos it was taken from. */
import { setTimeout as sleep } from 'node:timers/promises';
import { PicoError } from '../../errors.ts';
import { requireLiving } from '../directory.ts';
import type { Core } from '../core.ts';
import { newId } from '../ids.ts';
import { picoInfo, readPico, requirePico } from '../picos/records.ts';
import type { PicoInfo, SubtreeImage } from '../records.ts';
import { ENGINE } from '../run/transaction.ts';
import { damaged, Rebuilder } from './rebuilder.ts';

const QUIET_WAIT_MS = 30_000;

export async function importSubtree(core: Core, parentId: string, image: SubtreeImage): Promise<PicoInfo> {
  const top = await whenQuiet(core, parentId, image, (rebuilder) => {
    const picos = image.picos.map((pico) => rebuilder.revive(pico, pico.parentId ?? parentId));
    const { id, familyEci } = picos[0] as (typeof picos)[number];
    const event = { domain: 'wrangler', name: 'pico_imported', attrs: { eci: familyEci } };
    rebuilder.send({ picoId: id, txnId: newId(), time: core.clock.now(), eci: id, origin: ENGINE, event });
    return id;
  });
  return picoInfo(core, requirePico(core.store, top));
}

export function restoreSubtree(core: Core, parentId: string | null, image: SubtreeImage, rid?: string): Promise<void> {
  return whenQuiet(core, parentId, image, (rebuilder) => {
    const anchor = requireLiving(core, (readPico(core.store, image.picos[0]?.id ?? '')?.id ?? parentId) as string);
    for (const pico of rid === undefined ? image.picos : image.picos.slice(0, 1)) {
      const living = readPico(core.store, pico.id);
      if (living && living.meshId !== anchor.meshId) {
        throw new PicoError(
          'conflict',
          'id_clash',
          `The pico "${pico.name}" now lives in another mesh, so it cannot be restored here.`,
        );
      }
      if (living) rebuilder.rewind(living, pico, rid);
      else if (rid === undefined) rebuilder.revive(pico, (pico.parentId ?? parentId) as string, true);
      else
        throw new PicoError(
          'notFound',
          'unknown_pico',
          `The pico "${pico.name}" has been deleted. Restore that first.`,
        );
    }
  });
}

/**
 * Runs `rebuild` and commits it in one batch, at a moment when none of the picos is in a transaction or being erased.
 * Holding their mailboxes instead could deadlock with queries between them.
 */
async function whenQuiet<T>(
  core: Core,
  parentId: string | null,
  image: SubtreeImage,
  rebuild: (rebuilder: Rebuilder) => T,
): Promise<T> {
  const seen = new Set<string | null>();
  for (const [index, { id, parentId: above, name }] of image.picos.entries()) {
    if (seen.has(id) || (index === 0 ? above !== null : !seen.has(above)))
      throw damaged(`the pico "${name}" is repeated or has no parent before it`);
    seen.add(id);
  }
  if (seen.size === 0) throw damaged('it holds no pico');
  const ids = [...image.picos.map(({ id }) => id), ...(parentId === null ? [] : [parentId])];
  const isBusy = (id: string): boolean => core.scheduler.actors.get(id)?.task !== undefined || core.reaper.isDoomed(id);
  for (const deadline = performance.now() + QUIET_WAIT_MS; ids.some(isBusy); await sleep(2)) {
    core.assertRunning();
    if (performance.now() > deadline)
      throw new PicoError('busy', 'pico_busy', 'The picos stayed busy. Pause them and try again; nothing was changed.');
  }
  const rebuilder = new Rebuilder(core, image.sources);
  const result = rebuild(rebuilder);
  rebuilder.commit();
  await core.store.durable();
  return result;
}
