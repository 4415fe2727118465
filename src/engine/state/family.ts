/** Writing a new pico, and its link to its parent. */
import { PicoError } from '../../errors.ts';
import { type Ceiling, isNarrower } from '../../policy/index.ts';
import type { Overlay } from '../../store/overlay.ts';
import type { Writer } from '../../store/store.ts';
import { WritableTable } from '../../store/table.ts';
import { newId } from '../ids.ts';
import type { EngineSettings } from '../options.ts';
import { STANDARD_RULESETS } from '../platform.ts';
import { standardRecord, storeChannel } from './channels.ts';
import type { ChannelRecord, PicoRecord, StandardKind } from './documents.ts';
import { keys } from './keys.ts';
import { ceilingOf, writePico } from './picos.ts';

const MAX_NAME_LENGTH = 1_000;

/** Writes a complete pico: its record, its bundled rulesets, its channels and its link to a parent. */
export function writeNewPico(
  writer: Overlay,
  settings: EngineSettings,
  parent: PicoRecord | undefined,
  { name, ceiling, createdAt }: { name: string; ceiling: Ceiling | null; createdAt: number },
): PicoRecord {
  const id = newId();
  const pico: PicoRecord = {
    id,
    meshId: parent?.meshId ?? id,
    parentId: parent?.id ?? null,
    name: checkedName(name),
    createdAt,
    ceiling,
    familyEci: parent ? newId() : id,
    parentEci: parent ? newId() : null,
    standard: { ui: newId(), discovery: newId(), pds: newId(), wellKnown: newId() },
    rulesets: STANDARD_RULESETS,
  };
  writer.assumeEmpty(keys.ofPico(id));
  // Without a prototype V8 keeps this as a dictionary, instead of making hidden classes for keys that never recur.
  const listed: Record<string, 1> = Object.create(null);
  const open = (eci: string, record: ChannelRecord): void => {
    writer.write(keys.channel(eci), record);
    listed[eci] = 1;
  };
  open(id, { picoId: id, kind: 'self', user: id });
  if (parent) open(pico.familyEci, { picoId: id, kind: 'child', user: parent.id });
  for (const [kind, eci] of Object.entries(pico.standard)) open(eci, standardRecord(id, kind as StandardKind, ceiling));
  new WritableTable(writer, keys.channels(id)).assign(listed);
  writePico(writer, pico);
  if (parent) linkToParent(writer, settings, parent, pico, true);
  return pico;
}

/** Lists the child with its parent, and opens the channel it reaches the parent by. */
export function linkToParent(
  writer: Writer,
  settings: EngineSettings,
  parent: PicoRecord,
  child: PicoRecord,
  isNew = false,
): void {
  const kind = isNarrower(child.ceiling, ceilingOf(settings, parent)) ? 'confinedParent' : 'parent';
  storeChannel(writer, child.parentEci as string, { picoId: parent.id, kind, user: child.id }, isNew);
  new WritableTable(writer, keys.children(parent.id)).set(child.id, 1, isNew);
}

export function checkedName(name: string): string {
  if (name.length <= MAX_NAME_LENGTH) return name;
  throw new PicoError('invalid', 'bad_name', `A pico's name has at most ${MAX_NAME_LENGTH} characters.`);
}
