/** Operators on keys and paths, for Maps and Arrays alike. */
import { type Host, type KrlMap, PAUSE, type Value } from '../runtime/types.ts';
import {
  type Collection,
  copyMap,
  deletePath,
  getPath,
  isArray,
  isCollection,
  isMap,
  putPath,
  reserveArray,
  setOwn,
  setPath,
  truthy,
} from '../values/index.ts';
import { type Operator, sizedArray, type WaitingOperator } from './define.ts';

function collectionAt(value: Value, path: Value): Collection {
  const found = truthy(path) ? getPath(value, path) : value;
  return isCollection(found) ? found : [];
}

function keysOf({ meter }: Host, collection: Collection): string[] {
  const names = Object.keys(collection);
  meter.spend(names.length);
  return names;
}

/** One level deep: an entry of `source` replaces the whole entry of `target`. */
function merged(host: Host, target: Collection, source: Value): Value {
  if (isArray(target) && isArray(source)) {
    reserveArray(host.meter, Math.max(target.length, source.length));
    return source.concat(target.slice(source.length));
  }
  if (!isMap(target) || !isMap(source)) return source;
  const copy = copyMap(target, host.meter);

  for (const key of keysOf(host, source)) setOwn(copy, key, source[key]);
  return copy;
}

export const keys: WaitingOperator = function* (host, value, path) {
  const collection = collectionAt(value, path);
  if (!isArray(collection)) return keysOf(host, collection);
  const indexes = sizedArray(collection.length);
  for (let i = 0; i < indexes.length; i++) {
    indexes[i] = String(i);
    if (--host.meter.fuel < 0 && host.meter.refuel()) yield PAUSE;
  }
  return indexes;
};

export const mapOperators = {
  values(host, value, path) {
    const collection = collectionAt(value, path);
    return isArray(collection) ? collection : keysOf(host, collection).map((key) => (collection as KrlMap)[key]);
  },

  get: (_host, value, path) => getPath(value, path),
  set: (host, value, path, toSet) => setPath(host, value, path, toSet),
  delete: (host, value, path) => deletePath(value, path, host.meter),

  put(host, value, ...args) {
    if (!isCollection(value) || args.length === 0) return value;
    const [path, toSet] = args;
    if (args.length === 1) return merged(host, value, path);
    return isArray(path) && path.length === 0 ? merged(host, value, toSet) : putPath(host, value, path, toSet);
  },
} satisfies Record<string, Operator>;
