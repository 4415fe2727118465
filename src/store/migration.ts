/**
 * Brings a store of an older format up to date, a page of documents at a time.
 * Each page commits together with a note of how far the work has come, so an interrupted migration goes on from there.
 */
import { PicoError } from '../errors.ts';
import { entitiesAsNodes } from './format-1-entities.ts';
import { countedSources } from './format-1-sources.ts';
import { keys } from './keys.ts';
import { Overlay } from './overlay.ts';
import type { Store, Writer } from './store.ts';

/** Raise this whenever the key layout or a stored document changes its meaning. */
export const FORMAT_VERSION = 2;

const PAGE = 500;

/** One change of layout. It spells out the old keys and shapes itself, since the rest of the code has moved on. */
export interface MigrationStep {
  /** The format that brought the change. */
  format: number;
  prefix: string;
  /** Called once for each document under the prefix. That includes any it writes further on under the same prefix. */
  rewrite(writer: Writer, key: string, document: unknown): void;
}

/** In the order in which they run. A document that the engine still reads in its old form needs no step. */
const STEPS: MigrationStep[] = [entitiesAsNodes, ...countedSources];

async function formatOf(store: Store): Promise<number | undefined> {
  const format = store.read(keys.format);
  if (format === undefined && (await store.scan({ prefix: '', limit: 1 })).length === 0) return undefined;
  if (format === undefined || !Number.isInteger(format) || format < 1) {
    const message = 'The store is damaged: it holds data but no format number. Run `engine restore <backup> --force`.';
    throw new PicoError('unavailable', 'store_damaged', message);
  }
  if (format <= FORMAT_VERSION) return format;
  const message = `This store has format ${format}, and this release reads format ${FORMAT_VERSION}. Upgrade picomesh; the store is unchanged.`;
  throw new PicoError('conflict', 'store_format_newer', message);
}

export async function migrate(store: Store, steps: readonly MigrationStep[] = STEPS): Promise<void> {
  const format = await formatOf(store);
  let progress = store.read(keys.migration);
  if (format !== FORMAT_VERSION) {
    if (format !== undefined) progress ??= { from: format, step: 0 };
    // The number changes first, so that an older release refuses a store that is half migrated.
    store.commit([
      [keys.format, FORMAT_VERSION],
      [keys.migration, progress],
    ]);
  }
  while (progress) {
    const { from, step: index, after } = progress;
    const step = steps[index];
    const page = step && step.format > from ? await store.scan({ prefix: step.prefix, after, limit: PAGE }) : [];
    const overlay = new Overlay(store);
    for (const [key, document] of page) step?.rewrite(overlay, key, document);
    const last = page.at(-1)?.[0];
    progress = step && (last === undefined ? { from, step: index + 1 } : { from, step: index, after: last });
    overlay.write(keys.migration, progress);
    store.commit(overlay.changes);
  }
  await store.durable();
}
