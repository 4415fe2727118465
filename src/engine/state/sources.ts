/** Stored sources. Each version in a pico's history and each piece of mail with new code uses one, and it goes with the last. */
import type { Writer } from '../../store/store.ts';
import type { Mail } from './documents.ts';
import { keys } from './keys.ts';
import { rootIds } from './picos.ts';

export interface SourceUse {
  meshId: string;
  hash: string;
  /** Uses gained, or lost if negative. */
  change: number;
  /** For putting it back, should another commit have removed it meanwhile. */
  source?: string;
}

/** Picos share the counts, so a writer changes them only at the moment of its commit. */
export interface SourceWriter extends Writer {
  useSource(use: SourceUse): void;
}

/** It stays only if the same commit gives it a use. */
export function storeSource(writer: SourceWriter, meshId: string, hash: string, source: string): void {
  if (writer.read(keys.source(hash)) !== source) writer.write(keys.source(hash), source);
  writer.useSource({ meshId, hash, change: 0, source });
}

export function sourcesInMail({ update, swaps = [] }: Mail): string[] {
  return [...(update ? [update.hash] : []), ...swaps.map(({ newHash }) => newHash)];
}

export function countUses(writer: Writer, uses: readonly SourceUse[]): void {
  const touched = new Map<string, string | undefined>();
  for (const { meshId, hash, change, source } of uses) {
    const count = (writer.read(keys.sourceUses(meshId, hash)) ?? 0) + change;
    if (change !== 0) writer.write(keys.sourceUses(meshId, hash), count > 0 ? count : undefined);
    touched.set(hash, source ?? touched.get(hash));
  }
  const meshIds = [...new Set([...uses.map(({ meshId }) => meshId), ...rootIds(writer)])];
  for (const [hash, source] of touched) {
    if (!meshIds.some((meshId) => writer.read(keys.sourceUses(meshId, hash))))
      writer.write(keys.source(hash), undefined);
    else if (source !== undefined && writer.read(keys.source(hash)) === undefined)
      writer.write(keys.source(hash), source);
  }
}
