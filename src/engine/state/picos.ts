/** A pico as it is stored. */
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import type { Ceiling, STANDARD_CHANNELS } from '../../policy/index.ts';
import { keys } from './keys.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { Table } from '../../store/table.ts';
import type { Core } from '../core.ts';
import type { PicoInfo } from '../records.ts';

export type StandardKind = keyof typeof STANDARD_CHANNELS;

/** A ruleset on a pico. A bundled one has no `url` or `hash`, so it follows the package when that is upgraded. */
export interface InstallRecord {
  rid: string;
  url?: string;
  hash?: string;
  config?: JsonMap;
  installedAt?: number;
  /** New at each install and flush, which is when globals run again. */
  stamp?: string;
}

export interface PicoRecord {
  id: string;
  meshId: string;
  parentId: string | null;
  name: string;
  createdAt: number;
  ceiling: Ceiling | null;
  /** The channel its parent reaches it by; for a root, its id. */
  familyEci: string;
  /** The channel it reaches its parent by. */
  parentEci: string | null;
  standard: Record<StandardKind, string>;
  rulesets: readonly InstallRecord[];
}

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

/** Oldest first. */
export function childIds(reader: Reader, picoId: string): string[] {
  return new Table(reader, keys.children(picoId)).names();
}

export function rootIds(reader: Reader): string[] {
  return new Table(reader, keys.roots).names();
}

/** A root that was created without a ceiling follows the current setting. */
export function ceilingOf(core: Core, pico: PicoRecord): Ceiling | null {
  return pico.ceiling ?? (pico.parentId === null ? (core.settings.defaultRootPolicyCeiling ?? null) : null);
}

export function picoInfo(core: Core, pico: PicoRecord): PicoInfo {
  const { id, meshId, parentId, name, familyEci, standard, rulesets } = pico;
  const rids = rulesets.map(({ rid }) => rid);
  return { id, meshId, parentId, name, uiEci: standard.ui, familyEci, ceiling: ceilingOf(core, pico), rids };
}
