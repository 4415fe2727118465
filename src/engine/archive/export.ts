import type { JsonMap } from '../../json.ts';
import { keys } from '../../store/keys.ts';
import { Table } from '../../store/table.ts';
import type { Core } from '../core.ts';
import { timersOf } from '../delivery/timers.ts';
import { requireLiving } from '../directory.ts';
import { listChannels } from '../picos/channels.ts';
import { ceilingOf, childIds, type PicoRecord, requirePico } from '../picos/records.ts';
import type { PicoImage, SubtreeImage } from '../records.ts';
import { urlOf } from '../rulesets/bundled.ts';
import { entityNames, storedEntity } from '../run/entities.ts';

/** Waits for what is queued on the top pico, then reads the whole subtree in one go, between transactions. */
export async function exportSubtree(core: Core, picoId: string): Promise<SubtreeImage> {
  const image = await new Promise<SubtreeImage>((resolve, fail) => {
    function* run(): Generator<never, void> {
      resolve(imageOf(core, requireLiving(core, picoId)));
    }
    core.scheduler.submit(picoId, { title: 'export', stored: false, run, fail });
  });
  await core.store.durable();
  return image;
}

function imageOf(core: Core, top: PicoRecord): SubtreeImage {
  const { store } = core;
  const picos = [top];
  for (const { id } of picos) for (const childId of childIds(store, id)) picos.push(requirePico(store, childId));
  const sources: Record<string, string> = {};
  for (const { hash } of picos.flatMap(({ rulesets }) => rulesets)) {
    if (hash !== undefined) sources[hash] ??= store.read<string>(keys.source(hash)) ?? '';
  }
  return { picos: picos.map((pico) => picoImage(core, pico, pico === top)), sources };
}

function picoImage(core: Core, pico: PicoRecord, isTop: boolean): PicoImage {
  const { store } = core;
  const { id, name, parentEci } = pico;
  return {
    id,
    parentId: isTop ? null : pico.parentId,
    name,
    ceiling: ceilingOf(core, pico),
    parentEci,
    channels: listChannels(store, id)
      .filter(({ kind }) => kind !== 'parent' && kind !== 'confinedParent')
      .map(({ picoId: _, ...channel }) => channel),
    rulesets: pico.rulesets.map((record) => {
      const { rid, hash = null, config = {} } = record;
      const entities = Object.fromEntries(
        entityNames(store, id, rid).map((each) => [each, storedEntity(store, id, rid, each)]),
      );
      const selectors = new Table<JsonMap>(store, keys.selectors(id, rid)).map();
      const timers = Object.values(timersOf(store, id, rid).map()).map((job) => job.record);
      return { rid, url: urlOf(record), hash, config, entities, selectors, timers };
    }),
  };
}
