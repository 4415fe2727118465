/** A pico's installed rulesets as they are stored: their records, their versions and their state. */
import type { JsonMap } from '../../json.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { WritableTable } from '../../store/table.ts';
import type { CompiledRuleset } from '../api.ts';
import { newId } from '../ids.ts';
import type { RulesetVersion } from '../records.ts';
import type { InstallRecord, PicoRecord } from './documents.ts';
import { entityNames, storeEntity } from './entities.ts';
import { keys } from './keys.ts';
import { type SourceWriter, storeSource } from './sources.ts';
import { clearTimers } from './timers.ts';
import { setUrlUser } from './urls.ts';

/** `addVersion` stores the source that it points at. */
export function recordFor(
  { rid, hash, bundled }: CompiledRuleset,
  url: string,
  config: JsonMap,
  now: number,
): InstallRecord {
  return { rid, ...(!bundled && { url, hash }), config, installedAt: now, stamp: newId() };
}

/** The pico with this ruleset in the old one's place, or at the end. */
export function withRuleset(writer: Writer, pico: PicoRecord, record: InstallRecord): PicoRecord {
  const index = pico.rulesets.findIndex(({ rid }) => rid === record.rid);
  const old = pico.rulesets[index];
  if (old) setUrlUser(writer, pico, old, false);
  setUrlUser(writer, pico, record, true);
  return { ...pico, rulesets: old ? pico.rulesets.with(index, record) : [...pico.rulesets, record] };
}

export function readVersions(reader: Reader, picoId: string, rid: string): RulesetVersion[] {
  return reader.read(keys.versions(picoId, rid)) ?? [];
}

/** Stores the source as the pico's newest version of the ruleset, and forgets all but the last `kept`. */
export function addVersion(
  writer: SourceWriter,
  { id: picoId, meshId }: PicoRecord,
  { rid, hash, source }: Pick<CompiledRuleset, 'rid' | 'hash' | 'source'>,
  url: string,
  now: number,
  kept: number,
): void {
  const versions = readVersions(writer, picoId, rid);
  storeSource(writer, meshId, hash, source);
  if (versions[0]?.hash === hash && versions[0].url === url) return;
  const all = [{ hash, url, installedAt: now }, ...versions];
  writer.write(keys.versions(picoId, rid), all.slice(0, kept));
  writer.useSource({ meshId, hash, change: 1 });
  for (const old of all.slice(kept)) writer.useSource({ meshId, hash: old.hash, change: -1 });
}

/** Erases a ruleset's entity variables, selector state and timers. */
export function eraseState(writer: Writer, picoId: string, rid: string): void {
  for (const name of entityNames(writer, picoId, rid)) storeEntity(writer, picoId, rid, name, null);
  for (const key of [keys.entityNames(picoId, rid), keys.selectors(picoId, rid)]) {
    new WritableTable<unknown>(writer, key).assign(undefined);
  }
  writer.write(keys.globalReads(picoId, rid), undefined);
  clearTimers(writer, picoId, rid);
}
