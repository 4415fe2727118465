/** Reading and writing picos' records. */
import { PicoError } from '../../errors.ts';
import type { Ceiling } from '../../policy/index.ts';
import { fetchingAhead } from '../../store/loading.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { Table } from '../../store/table.ts';
import type { EngineSettings } from '../options.ts';
import type { PicoInfo } from '../records.ts';
import type { PicoRecord } from './documents.ts';
import { keys } from './keys.ts';

export function readPico(reader: Reader, picoId: string): PicoRecord | undefined {
  return reader.read(keys.pico(picoId));
}

export function requirePico(reader: Reader, picoId: string): PicoRecord {
  const pico = readPico(reader, picoId);
  if (!pico) throw picoGone();
  return pico;
}

export function picoGone(): PicoError {
  return new PicoError('notFound', 'unknown_pico', 'That pico does not exist; it may have been deleted.');
}

export function writePico(writer: Writer, pico: PicoRecord): void {
  writer.write(keys.pico(pico.id), pico);
}

/** Oldest first, a page at a time, for someone who will read their records. */
export function childIds(reader: Reader, picoId: string): Iterable<string> {
  return fetchingAhead(reader, new Table(reader, keys.children(picoId)).keys(), keys.pico);
}

export function rootIds(reader: Reader): string[] {
  return new Table(reader, keys.roots).names();
}

/** The operator's mesh is the first. It alone may read the machine's files. */
export function isOperatorMesh(settings: EngineSettings, reader: Reader, meshId: string): boolean {
  return meshId === (settings.operatorMeshId ?? rootIds(reader)[0]);
}

/** A root that was created without a ceiling follows the current setting. */
export function ceilingOf(settings: EngineSettings, pico: PicoRecord): Ceiling | null {
  return pico.ceiling ?? (pico.parentId === null ? (settings.defaultRootPolicyCeiling ?? null) : null);
}

export function picoInfo(settings: EngineSettings, pico: PicoRecord): PicoInfo {
  const { id, meshId, parentId, name, familyEci, standard, rulesets } = pico;
  const rids = rulesets.map(({ rid }) => rid);
  return { id, meshId, parentId, name, uiEci: standard.ui, familyEci, ceiling: ceilingOf(settings, pico), rids };
}
