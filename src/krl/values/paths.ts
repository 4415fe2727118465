/** Reading and changing nested values. Only own keys count, and a change copies each collection on its path. */
import type { Meter } from '../runtime/meter.ts';
import type { Host, KrlMap, Value } from '../runtime/types.ts';
import { checkCollectionSize, checkDepth, reserveArray } from './bounds.ts';
import { type Collection, isArray, isCollection, str } from './kinds.ts';

/** An Array is a list of keys; any other value is one key. */
export function toPath(value: Value): string[] {
  return isArray(value) ? value.map(str) : [str(value)];
}

/** Adds a key to a map that is still being built. Plain assignment of `__proto__` would change its prototype. */
export function setOwn<T>(map: Record<string, T>, key: string, value: T): void {
  if (key !== '__proto__') map[key] = value;
  else Object.defineProperty(map, key, { value, writable: true, enumerable: true, configurable: true });
}

/** The array index that a key spells, or -1. */
export function indexOfKey(key: string): number {
  return /^(?:0|[1-9]\d{0,14})$/.test(key) ? Number(key) : -1;
}

export function hasKey(value: Value, key: string): boolean {
  if (!isCollection(value)) return false;
  return Object.hasOwn(value, key) && (key !== 'length' || !isArray(value));
}

/** `value[key]`: one step, even when the key is an Array. */
export function getKey(value: Value, key: Value): Value {
  if (typeof key === 'number' && isArray(value)) return value[key] ?? null;
  const name = str(key);
  return hasKey(value, name) ? ((value as KrlMap)[name] ?? null) : null;
}

/** `value{path}`. `path` is a key or an Array of keys, so the result of `toPath` will do. */
export function getPath(value: Value, path: Value): Value {
  if (!isArray(path)) return getKey(value, path);
  let found = path.length === 0 ? null : value;
  for (let i = 0; i < path.length && found !== null; i++) found = getKey(found, path[i]);
  return found;
}

export function hasPath(value: Value, path: readonly Value[]): boolean {
  let found = value;
  for (const key of path) {
    if (!hasKey(found, str(key))) return false;
    found = getKey(found, key);
  }
  return path.length > 0;
}

/** KRL's `set`: a missing step becomes an Array when the next key is an index. */
export function setPath(host: Host, value: Value, path: Value, toSet: Value): Value {
  const keys = boundedPath(host.meter, path);
  const root = isCollection(value) ? value : {};
  return keys.length === 0 ? root : setBelow(host.meter, root, keys, toSet);
}

/**
 * What `set` leaves in a slot that holds `current`, when `keys` is the rest of the path.
 * A store that keeps a map by entry uses this to change one entry alone.
 */
export function setBelow(meter: Meter, current: Value, keys: readonly string[], toSet: Value): Value {
  const [key, ...rest] = keys;
  if (key === undefined) return toSet;
  checkDepth(meter, keys.length);
  const index = indexOfKey(key);
  const collection = isCollection(current) ? current : index < 0 ? {} : [];
  return withEntry(meter, collection, key, index, setBelow(meter, getKey(collection, key), rest, toSet));
}

/** KRL's `put` with a path: missing steps become Maps, and an Array never gains a gap. */
export function putPath(host: Host, value: Collection, path: Value, toSet: Value): Value {
  const { meter } = host;
  const keys = boundedPath(meter, path);
  const put = (current: Value, at: number): Value => {
    const key = keys[at];
    if (key === undefined) return toSet;
    const collection = isCollection(current) ? current : {};
    const index = isArray(collection) ? indexOfKey(key) : -1;
    const fits = isArray(collection) && (at === 0 || index <= collection.length);
    return withEntry(meter, collection, key, fits ? index : -1, put(getKey(collection, key), at + 1));
  };
  return put(value, 0);
}

/** KRL's `delete`. An Array keeps its length, with a null in the place. Give `meter` to pay for the copies. */
export function deletePath(value: Value, path: Value, meter?: Meter): Value {
  const keys = meter ? boundedPath(meter, path) : toPath(path);
  if (!hasPath(value, keys)) return value;
  const without = (current: Value, at: number): Value => {
    const key = keys[at] as string;
    const isLast = at === keys.length - 1;
    const inner = isLast ? undefined : without(getKey(current, key), at + 1);
    if (isArray(current)) {
      if (meter) reserveArray(meter, current.length);
      return current.with(Number(key), inner);
    }
    const copy = copyMap(current as KrlMap, meter, isLast ? key : undefined);
    if (!isLast) setOwn(copy, key, inner);
    return copy;
  };
  return without(value, 0);
}

/** A map that may be added to, with the entries of an Array or Map. */
export function copyMap(source: Collection, meter?: Meter, except?: string): Record<string, Value> {
  const keys = Object.keys(source);
  meter?.spend(1 + keys.length);
  const copy: Record<string, Value> = {};
  for (const key of keys) if (key !== except) setOwn(copy, key, (source as KrlMap)[key]);
  if (meter) checkCollectionSize(meter, keys.length);
  return copy;
}

function boundedPath(meter: Meter, path: Value): string[] {
  if (isArray(path)) checkDepth(meter, path.length);
  return toPath(path);
}

/** An Array given a key that is no index (-1) becomes a Map. */
function withEntry(meter: Meter, collection: Collection, key: string, index: number, value: Value): Collection {
  if (isArray(collection) && index >= 0) {
    reserveArray(meter, Math.max(collection.length, index + 1));
    const copy = collection.slice();
    while (copy.length < index) copy.push(undefined);
    copy[index] = value;
    return copy;
  }
  const copy = copyMap(collection, meter);
  setOwn(copy, key, value);
  return copy;
}
