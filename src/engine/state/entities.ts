/** Entity variables in the store. `store/values.ts` has the form of each. */
import type { Json } from '../../json.ts';
import type { Value } from '../../krl/runtime/types.ts';
import { asJson } from '../../krl/values/index.ts';
import { type Storable, storableJson } from '../../krl/values/large/storable.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { Table, WritableTable } from '../../store/table.ts';
import { documentFor, nodeSource, valueIn } from '../../store/values.ts';
import { keys } from './keys.ts';

/** Sets or, with null, unsets a variable, and keeps the ruleset's list of names. */
export function writeEntity(writer: Writer, picoId: string, rid: string, name: string, ready: Storable): void {
  const key = keys.entity(picoId, rid, name);
  const old = writer.read(key);
  const existed = old !== undefined && old.value !== null;
  const exists = ready.value !== null;
  if (!existed && !exists) return;
  writer.write(key, documentFor(old, keys.nodes(picoId), ready));
  if (existed === exists) return;
  const names = new WritableTable(writer, keys.entityNames(picoId, rid));
  if (exists) names.set(name, true);
  else names.delete(name);
}

/** `writeEntity` for plain JSON. Only this, with null, may remove a variable: its nodes must go with it. */
export function storeEntity(writer: Writer, picoId: string, rid: string, name: string, value: Json): void {
  writeEntity(writer, picoId, rid, name, storableJson(value));
}

export function entityNames(reader: Reader, picoId: string, rid: string): string[] {
  return new Table(reader, keys.entityNames(picoId, rid)).names();
}

/** A variable whose large parts are loaded as they are read, which must happen before the pico's next commit. */
export function lazyEntity(
  reader: Reader,
  picoId: string,
  rid: string,
  name: string,
  onLoad?: (size: number) => void,
): Value {
  const document = reader.read(keys.entity(picoId, rid, name));
  return valueIn(document, () => nodeSource(reader, keys.nodes(picoId), onLoad));
}

/** The whole of a variable as plain JSON. */
export function storedEntity(reader: Reader, picoId: string, rid: string, name: string): Json {
  return asJson(lazyEntity(reader, picoId, rid, name));
}
