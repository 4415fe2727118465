/** Entity variables. A large map is stored by entry, so most of these cost one entry and not the whole. */
import { isJsonMap, type Json } from '../../json.ts';
import type { Value } from '../../krl/runtime/types.ts';
import {
  checkValueSize,
  contains,
  deletePath,
  getPath,
  setBelow,
  setPath,
  toPath,
  toSizedJson,
} from '../../krl/values/index.ts';
import { keys } from '../state/keys.ts';
import { type Table, WritableTable } from '../../store/table.ts';
import { brief } from '../../krl/runtime/brief.ts';
import { storeEntity } from '../state/entities.ts';
import type { Turn } from './turn.ts';

/** What the store's work on one document costs, in steps. */
const ACCESS_COST = 20;

function variable(turn: Turn, rid: string, name: string): WritableTable {
  turn.meter.spend(ACCESS_COST);
  return new WritableTable(turn.overlay, keys.entity(turn.picoId, rid, name));
}

export function read(turn: Turn, rid: string, name: string): Json {
  const stored = variable(turn, rid, name);
  checkValueSize(turn.meter, stored.pagedSize() ?? 0);
  return stored.value() ?? null;
}

export function readAt(turn: Turn, rid: string, name: string, path: Value): Value {
  const stored = variable(turn, rid, name);
  if (stored.pagedSize() === undefined) return getPath(stored.value(), path);
  const [key, ...rest] = toPath(path);
  const entry = key === undefined ? null : (stored.get(key) ?? null);
  return rest.length === 0 ? entry : getPath(entry, rest);
}

export function has(turn: Turn, rid: string, name: string, key: Value): boolean {
  const stored = variable(turn, rid, name);
  if (stored.pagedSize() === undefined) return contains(turn, stored.value(), key);
  // `><` may retry a key as a dotted path, so it can look at either of two entries.
  const first = toPath(key)[0] ?? '';
  const entries = [first, first.split('.', 1)[0] as string].map((entry) => [entry, stored.get(entry)] as const);
  return contains(turn, Object.fromEntries(entries.filter(([, value]) => value !== undefined)), key);
}

export function write(turn: Turn, rid: string, name: string, value: Value): void {
  const { json, size } = toSizedJson(turn.meter, value);
  const stored = variable(turn, rid, name);
  turn.txn.countSize(size, `${turn.picoId}/${rid}/${name}`);
  noteChange(turn, rid, name, undefined, turn.wantsValues ? stored.value() : null, json);
  storeEntity(turn.overlay, turn.picoId, rid, name, json);
}

export function writeAt(turn: Turn, rid: string, name: string, path: Value, value: Value): void {
  const stored = variable(turn, rid, name);
  const [key, ...rest] = toPath(path);
  if (key === undefined || !holdsMap(stored)) return write(turn, rid, name, setPath(turn, stored.value(), path, value));
  const before = stored.get(key);
  const { json, size } = toSizedJson(turn.meter, setBelow(turn.meter, before, rest, value));
  turn.txn.countSize(key.length + size + 100, `${turn.picoId}/${rid}/${name}/${key}`);
  noteChange(turn, rid, name, key, before, json);
  stored.set(key, json);
}

export function clearAt(turn: Turn, rid: string, name: string, path: Value): void {
  const stored = variable(turn, rid, name);
  const [key, ...rest] = toPath(path);
  if (key === undefined) return;
  if (!holdsMap(stored)) return write(turn, rid, name, deletePath(stored.value(), path, turn.meter));
  const before = stored.get(key);
  if (before === undefined) return;
  if (rest.length > 0) return writeAt(turn, rid, name, [key], deletePath(before, rest, turn.meter));
  noteChange(turn, rid, name, key, before, null);
  stored.delete(key);
}

function holdsMap(stored: Table): boolean {
  return stored.pagedSize() !== undefined || isJsonMap(stored.value());
}

function noteChange(turn: Turn, rid: string, name: string, key: string | undefined, before: Value, after: Value): void {
  if (turn.nested) return;
  const values = turn.wantsValues ? { key, before: brief(before), after: brief(after) } : undefined;
  turn.txn.effects.push({ type: 'change', rid, name, ...values });
}
