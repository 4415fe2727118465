/** Reading and changing nested values. Only own keys count, and a change makes anew each collection on its path. */
import type { Meter } from '../runtime/meter.ts';
import type { Host, KrlMap, Value } from '../runtime/types.ts';
import { chargeText, checkDepth, reserveArray } from './bounds.ts';
import { changeableMap, itemAt, itemsOf, replaceItems, TREE_CHANGE_COST, withKey } from './collections.ts';
import { type AnyArray, type AnyMap, type Collection, isArray, isCollection, isPlainArray, str } from './kinds.ts';
import { Large, LargeMap } from './large/collections.ts';

/** Looking up a key or a path no longer than this costs about one step. */
const SHORT_KEY = 256;

/** Gives back a key or a path, after paying for looking it up. */
export function paidKey(meter: Meter, key: Value): Value {
  if (typeof key === 'string') {
    if (key.length > SHORT_KEY) chargeText(meter, key.length);
  } else if (isArray(key)) {
    if (key.length > SHORT_KEY) meter.spend(key.length);
    for (let i = 0; i < key.length; i++) {
      const step = itemAt(key, i);
      if (typeof step === 'string') paidKey(meter, step);
    }
  }
  return key;
}

/** An Array is a list of keys; any other value is one key. */
export function toPath(meter: Meter, path: Value): string[] {
  if (!isArray(path)) return [str(paidKey(meter, path))];
  checkDepth(meter, path.length);
  paidKey(meter, path);
  return itemsOf(path).map(str);
}

/** The array index that a key spells, or -1. */
export function indexOfKey(key: string): number {
  return /^(?:0|[1-9]\d{0,14})$/.test(key) ? Number(key) : -1;
}

export function hasKey(value: Value, key: string): boolean {
  if (!isCollection(value)) return false;
  if (!(value instanceof Large)) return Object.hasOwn(value, key) && (key !== 'length' || !isPlainArray(value));
  if (value instanceof LargeMap) return value.has(key);
  const index = indexOfKey(key);
  return index >= 0 && index < value.length;
}

/** What a collection holds under a key, with its own kind of null; undefined if it has no such key. */
export function entryOf(value: Value, key: string): Value {
  if (value instanceof Large) return value instanceof LargeMap ? value.get(key) : value.at(indexOfKey(key));
  return hasKey(value, key) ? (value as KrlMap)[key] : undefined;
}

/** `value[key]`: one step, even when the key is an Array. */
export function getKey(value: Value, key: Value): Value {
  return (typeof key === 'number' && isArray(value) ? itemAt(value, key) : entryOf(value, str(key))) ?? null;
}

/** `value{path}`. `path` is a key or an Array of keys. */
export function getPath(value: Value, path: Value): Value {
  if (!isArray(path)) return getKey(value, path);
  let found = path.length === 0 ? null : value;
  for (let i = 0; i < path.length && found !== null; i++) found = getKey(found, itemAt(path, i));
  return found;
}

export function hasPath(value: Value, path: AnyArray): boolean {
  let found = value;
  for (let i = 0; i < path.length; i++) {
    const key = str(itemAt(path, i));
    if (!hasKey(found, key)) return false;
    found = entryOf(found, key);
  }
  return path.length > 0;
}

/** KRL's `set`: a missing step becomes an Array when the next key is an index. */
export function setPath(host: Pick<Host, 'meter'>, value: Value, path: Value, toSet: Value): Value {
  const keys = toPath(host.meter, path);
  const root = isCollection(value) ? value : {};
  return keys.length === 0 ? root : setBelow(host.meter, root, keys, toSet);
}

/** What `set` leaves in a slot that holds `current`, when `keys` is the rest of the path. */
function setBelow(meter: Meter, current: Value, keys: readonly string[], toSet: Value): Value {
  const [key, ...rest] = keys;
  if (key === undefined) return toSet;
  const index = indexOfKey(key);
  const collection = isCollection(current) ? current : index < 0 ? {} : [];
  const inner = rest.length === 0 ? toSet : setBelow(meter, getKey(collection, key), rest, toSet);
  return withEntry(meter, collection, key, index, inner);
}

/** KRL's `put` with a path: missing steps become Maps, and an Array never gains a gap. */
export function putPath(host: Host, value: Collection, path: Value, toSet: Value): Value {
  const { meter } = host;
  const keys = toPath(meter, path);
  const put = (current: Value, at: number): Value => {
    const key = keys[at];
    if (key === undefined) return toSet;
    const collection = isCollection(current) ? current : {};
    const index = isArray(collection) ? indexOfKey(key) : -1;
    const fits = isArray(collection) && (at === 0 || index <= collection.length);
    const inner = at === keys.length - 1 ? toSet : put(getKey(collection, key), at + 1);
    return withEntry(meter, collection, key, fits ? index : -1, inner);
  };
  return put(value, 0);
}

/** KRL's `delete`. An Array keeps its length, with a null in the place. */
export function deletePath({ meter }: Host, value: Value, path: Value): Value {
  const keys = toPath(meter, path);
  if (!hasPath(value, keys)) return value;
  const without = (current: Collection, at: number): Collection => {
    const key = keys[at] as string;
    const isLast = at === keys.length - 1;
    if (isLast && !isArray(current)) return withoutKey(meter, current, key);
    const inner = isLast ? undefined : without(getKey(current, key) as Collection, at + 1);
    return withEntry(meter, current, key, indexOfKey(key), inner);
  };
  return without(value as Collection, 0);
}

function withoutKey(meter: Meter, source: AnyMap, key: string): AnyMap {
  const map = changeableMap(meter, source);
  meter.spend(TREE_CHANGE_COST);
  if (map instanceof LargeMap) return map.without(key);
  const { [key]: _, ...rest } = map;
  return rest;
}

/** An Array given a key that is no index (-1) becomes a Map. */
function withEntry(meter: Meter, collection: Collection, key: string, index: number, value: Value): Collection {
  if (!isArray(collection) || index < 0) return withKey(meter, changeableMap(meter, collection), key, value);
  const { length } = collection;
  if (index < length) return replaceItems(meter, collection, index, index + 1, [value]);
  reserveArray(meter, index + 1 - length);
  const added: Value[] = [];
  while (added.length < index - length) added.push(undefined);
  added.push(value);
  return replaceItems(meter, collection, length, length, added);
}
