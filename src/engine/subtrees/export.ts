import { Table } from '../../store/table.ts';
import { urlOf } from '../code/bundled.ts';
import type { PicoImage } from '../export.generated.ts';
import type { SubtreeImage } from '../records.ts';
import { listChannels } from '../state/channels.ts';
import type { PicoRecord } from '../state/documents.ts';
import { entityNames, storedEntity } from '../state/entities.ts';
import { keys } from '../state/keys.ts';
import { ceilingOf, childIds, requirePico } from '../state/picos.ts';
import { timersOf } from '../state/timers.ts';
import type { SubtreeParts } from './parts.ts';

/** Waits for what is queued on the top pico, then reads the whole subtree's committed state in one go. */
export async function exportSubtree(
  parts: SubtreeParts,
  picoId: string,
  { rid, waitMs }: { rid?: string; waitMs?: number } = {},
): Promise<SubtreeImage> {
  parts.deletions.requireLiving(picoId);
  let timer: NodeJS.Timeout | undefined;
  await new Promise<void>((resolve, fail) => {
    function* run(): Generator<never, void> {
      resolve();
    }
    if (waitMs !== undefined) timer = setTimeout(resolve, waitMs);
    parts.scheduler.submit(picoId, { title: 'export', stored: false, run, fail });
  }).finally(() => clearTimeout(timer));
  const image = imageOf(parts, parts.deletions.requireLiving(picoId), rid);
  await parts.store.durable();
  return image;
}

function imageOf(parts: SubtreeParts, whole: PicoRecord, rid: string | undefined): SubtreeImage {
  const { store } = parts;
  const top = { ...whole, rulesets: whole.rulesets.filter((record) => (rid ?? record.rid) === record.rid) };
  const picos: PicoRecord[] = [top];
  if (rid === undefined)
    for (const { id } of picos) for (const childId of childIds(store, id)) picos.push(requirePico(store, childId));
  const sources: Record<string, string> = {};
  for (const { hash } of picos.flatMap(({ rulesets }) => rulesets)) {
    if (hash !== undefined) sources[hash] ??= store.read(keys.source(hash)) ?? '';
  }
  return { picos: picos.map((pico) => picoImage(parts, pico, pico === top)), sources };
}

function picoImage(parts: SubtreeParts, pico: PicoRecord, isTop: boolean): PicoImage {
  const { store } = parts;
  const { id, name, createdAt, parentEci } = pico;
  return {
    id,
    parentId: isTop ? null : pico.parentId,
    name,
    createdAt,
    ceiling: ceilingOf(parts.settings, pico),
    parentEci,
    channels: listChannels(store, id).map(({ picoId: _, familyChannelPicoID: __, ...channel }) => channel),
    rulesets: pico.rulesets.map((record) => {
      const { rid, hash = null, config = {}, installedAt = createdAt } = record;
      const entities = Object.fromEntries(
        entityNames(store, id, rid).map((each) => [each, storedEntity(store, id, rid, each)]),
      );
      const selectors = new Table(store, keys.selectors(id, rid)).map();
      const timers = Object.values(timersOf(store, id, rid).map()).map((job) => job.record);
      return { rid, url: urlOf(record), hash, config, installedAt, entities, selectors, timers };
    }),
  };
}
