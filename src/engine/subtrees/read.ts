/** Reading a subtree as it was at one moment, a pico at a time, while every pico goes on running. */
import type { JsonMap } from '../../json.ts';
import type { Reader } from '../../store/store.ts';
import { Table } from '../../store/table.ts';
import { inSlices, timeSlices } from '../../time-slices.ts';
import type { ImageStream, ReadOptions } from '../images.ts';
import { urlOf } from '../code/bundled.ts';
import type { ChannelImage, PicoImage, RulesetImage } from '../export.generated.ts';
import { Queue } from '../scheduling/queue.ts';
import { channelsOf } from '../state/channels.ts';
import type { InstallRecord, PicoRecord } from '../state/documents.ts';
import { readEntityInSteps } from '../state/entities-in-steps.ts';
import { entityNames } from '../state/entities.ts';
import { keys } from '../state/keys.ts';
import { ceilingOf, requirePico } from '../state/picos.ts';
import { timersOf } from '../state/timers.ts';
import { inTurnOf, type SubtreeParts } from './parts.ts';

/** So many earlier neighbours are noted, in case the nearest are gone by the time of a restore. */
const NEIGHBOURS = 20;

/** The stream may be read any number of times, until `use` ends. */
export async function readSubtree<T>(
  parts: SubtreeParts,
  picoId: string,
  { rid, waitMs }: ReadOptions,
  use: (image: ImageStream) => Promise<T>,
): Promise<T> {
  const { store, deletions } = parts;
  deletions.requireLiving(picoId);
  let timer: NodeJS.Timeout | undefined;
  const impatience = new Promise((resolve) => (timer = waitMs === undefined ? undefined : setTimeout(resolve, waitMs)));
  await Promise.race([inTurnOf(parts, picoId, 'export', () => {}), impatience]).finally(() => clearTimeout(timer));
  const top = deletions.requireLiving(picoId);
  const snapshot = store.snapshot();
  try {
    await store.durable();
    return await use({
      picos: () => picosBelow(parts, snapshot, top, rid),
      source: (hash) => snapshot.read(keys.source(hash)),
      after: await inSlices(earlierNeighbours(snapshot, top, rid)),
    });
  } finally {
    snapshot.close();
  }
}

function* earlierNeighbours(
  reader: Reader,
  { id, parentId, rulesets }: PicoRecord,
  rid?: string,
): Generator<void, string[]> {
  const siblings = parentId === null ? [] : new Table(reader, keys.children(parentId)).keys();
  const earlier: string[] = [];
  for (const name of rid === undefined ? siblings : rulesets.map((record) => record.rid)) {
    if (name === (rid ?? id)) break;
    earlier.unshift(name);
    if (earlier.length > NEIGHBOURS) earlier.pop();
    yield;
  }
  return earlier;
}

async function* picosBelow(
  parts: SubtreeParts,
  reader: Reader,
  top: PicoRecord,
  rid?: string,
): AsyncGenerator<PicoImage> {
  const pause = timeSlices();
  const rulesets = top.rulesets.filter((record) => (rid ?? record.rid) === record.rid);
  yield await inSlices(imageOf(parts, reader, { ...top, rulesets }, null), pause);
  const parents = new Queue<string>();
  if (rid === undefined) parents.push(top.id);
  for (let parentId = parents.shift(); parentId !== undefined; parentId = parents.shift()) {
    for (const id of new Table(reader, keys.children(parentId)).keys()) {
      parts.activity.assertRunning();
      parents.push(id);
      yield await inSlices(imageOf(parts, reader, requirePico(reader, id), parentId), pause);
    }
    await pause();
  }
}

function* imageOf(
  { settings }: SubtreeParts,
  reader: Reader,
  pico: PicoRecord,
  parentId: string | null,
): Generator<void, PicoImage> {
  const { id, name, createdAt, parentEci } = pico;
  const channels: ChannelImage[] = [];
  for (const { picoId: _, familyChannelPicoID: __, ...image } of channelsOf(reader, id)) {
    channels.push(image);
    yield;
  }
  const rulesets: RulesetImage[] = [];
  for (const record of pico.rulesets) rulesets.push(yield* rulesetImage(reader, pico, record));
  return { id, parentId, name, createdAt, ceiling: ceilingOf(settings, pico), parentEci, channels, rulesets };
}

function* rulesetImage(
  reader: Reader,
  { id, createdAt }: PicoRecord,
  record: InstallRecord,
): Generator<void, RulesetImage> {
  const { rid, hash = null, config = {}, installedAt = createdAt } = record;
  const entities: [string, JsonMap[string]][] = [];
  for (const name of entityNames(reader, id, rid)) {
    entities.push([name, yield* readEntityInSteps(reader, id, rid, name)]);
    yield;
  }
  const timers: RulesetImage['timers'] = [];
  for (const [, job] of timersOf(reader, id, rid).entries()) {
    timers.push(job.record);
    yield;
  }
  const selectors = new Table(reader, keys.selectors(id, rid)).map();
  return {
    rid,
    url: urlOf(record),
    hash,
    config,
    installedAt,
    entities: Object.fromEntries(entities),
    selectors,
    timers,
  };
}
