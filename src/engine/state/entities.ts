/** Entity variables as plain JSON, outside any transaction of KRL. */
import type { Json } from '../../json.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { Table, WritableTable } from '../../store/table.ts';
import { keys } from './keys.ts';

/** Sets or, with null, unsets a variable, and keeps the ruleset's list of names. */
export function storeEntity(writer: Writer, picoId: string, rid: string, name: string, value: Json): void {
  const key = keys.entity(picoId, rid, name);
  const existed = writer.read(key) !== undefined;
  if (!existed && value === null) return;
  new WritableTable(writer, key).assign(value ?? undefined);
  if (existed && value !== null) return;
  const names = new WritableTable<true>(writer, keys.entityNames(picoId, rid));
  if (existed) names.delete(name);
  else names.set(name, true);
}

export function entityNames(reader: Reader, picoId: string, rid: string): string[] {
  return new Table(reader, keys.entityNames(picoId, rid)).names();
}

export function storedEntity(reader: Reader, picoId: string, rid: string, name: string): Json {
  return new Table(reader, keys.entity(picoId, rid, name)).value() ?? null;
}
