import type { JsonMap } from '../../json.ts';
import { keys } from '../state/keys.ts';
import { Table } from '../../store/table.ts';
import type { Core } from '../core.ts';
import { timersOf } from '../delivery/timers.ts';
import { requireLiving } from '../directory.ts';
import { listChannels } from '../picos/channels.ts';
import { ceilingOf, childIds, type PicoRecord, requirePico } from '../state/picos.ts';
import type { SubtreeImage } from '../records.ts';
import { urlOf } from '../code/bundled.ts';
import { entityNames, storedEntity } from '../state/entities.ts';
import type { PicoImage } from '../export.generated.ts';

/** Waits for what is queued on the top pico, then reads the whole subtree's committed state in one go. */
export async function exportSubtree(
  core: Core,
  picoId: string,
  { rid, waitMs }: { rid?: string; waitMs?: number } = {},
): Promise<SubtreeImage> {
  requireLiving(core, picoId);
  let timer: NodeJS.Timeout | undefined;
  await new Promise<void>((resolve, fail) => {
    function* run(): Generator<never, void> {
      resolve();
    }
    if (waitMs !== undefined) timer = setTimeout(resolve, waitMs);
    core.scheduler.submit(picoId, { title: 'export', stored: false, run, fail });
  }).finally(() => clearTimeout(timer));
  const image = imageOf(core, requireLiving(core, picoId), rid);
  await core.store.durable();
  return image;
}

function imageOf(core: Core, whole: PicoRecord, rid: string | undefined): SubtreeImage {
  const { store } = core;
  const top = { ...whole, rulesets: whole.rulesets.filter((record) => (rid ?? record.rid) === record.rid) };
  const picos: PicoRecord[] = [top];
  if (rid === undefined)
    for (const { id } of picos) for (const childId of childIds(store, id)) picos.push(requirePico(store, childId));
  const sources: Record<string, string> = {};
  for (const { hash } of picos.flatMap(({ rulesets }) => rulesets)) {
    if (hash !== undefined) sources[hash] ??= store.read<string>(keys.source(hash)) ?? '';
  }
  return { picos: picos.map((pico) => picoImage(core, pico, pico === top)), sources };
}

function picoImage(core: Core, pico: PicoRecord, isTop: boolean): PicoImage {
  const { store } = core;
  const { id, name, createdAt, parentEci } = pico;
  return {
    id,
    parentId: isTop ? null : pico.parentId,
    name,
    createdAt,
    ceiling: ceilingOf(core, pico),
    parentEci,
    channels: listChannels(store, id).map(({ picoId: _, familyChannelPicoID: __, ...channel }) => channel),
    rulesets: pico.rulesets.map((record) => {
      const { rid, hash = null, config = {}, installedAt = createdAt } = record;
      const entities = Object.fromEntries(
        entityNames(store, id, rid).map((each) => [each, storedEntity(store, id, rid, each)]),
      );
      const selectors = new Table<JsonMap>(store, keys.selectors(id, rid)).map();
      const timers = Object.values(timersOf(store, id, rid).map()).map((job) => job.record);
      return { rid, url: urlOf(record), hash, config, installedAt, entities, selectors, timers };
    }),
  };
}
