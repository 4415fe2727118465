/** Operators on keys and paths, for Maps and Arrays alike. */
import { setOwn } from '../../json.ts';
import { type Host, type KrlMap, PAUSE, type Value, type Work } from '../runtime/types.ts';
import {
  changeableMap,
  type Collection,
  deletePath,
  getPath,
  isArray,
  isCollection,
  isMap,
  LargeMap,
  paidKey,
  putPath,
  replaceItems,
  runsOf,
  setPath,
  sizeOf,
  TREE_CHANGE_COST,
  truthy,
} from '../values/index.ts';
import { sizedArray } from '../values/large/pieces.ts';
import { type Operator, type WaitingOperator } from './define.ts';

/** A plain Map that gains more keys than this in one merge goes on as a large one. */
const MAX_PLAIN_MERGES = 1_000;

function collectionAt({ meter }: Host, value: Value, path: Value): Collection {
  const found = truthy(path) ? getPath(value, paidKey(meter, path)) : value;
  return isCollection(found) ? found : [];
}

function keysOf({ meter }: Host, map: KrlMap): string[] {
  const names = Object.keys(map);
  meter.spend(names.length);
  return names;
}

/** One level deep: an entry of `source` replaces the whole entry of `target`. */
function* merged({ meter }: Host, target: Collection, source: Value): Work<Value> {
  if (isArray(target) && isArray(source))
    return replaceItems(meter, target, 0, Math.min(target.length, source.length), source);
  if (!isMap(target) || !isMap(source)) return source;
  let map = changeableMap(meter, target);
  if (sizeOf(map) === 0) return source;
  let merges = 0;
  for (const { keys = [], values } of runsOf(meter, source)) {
    if (!(map instanceof LargeMap) && (merges += keys.length) > MAX_PLAIN_MERGES) map = changeableMap(meter, map);
    if (map instanceof LargeMap) map = map.withAll(keys, values);
    else for (const [i, key] of keys.entries()) setOwn(map, key, values[i]);
    const cost = keys.length * (map instanceof LargeMap ? TREE_CHANGE_COST : 1);
    if ((meter.fuel -= cost) < 0 && meter.refuel()) yield PAUSE;
  }
  return map;
}

export const put: WaitingOperator = function* (host, value, ...args) {
  if (!isCollection(value) || args.length === 0) return value;
  const [path, toSet] = args;
  if (args.length === 1) return yield* merged(host, value, path);
  return isArray(path) && path.length === 0 ? yield* merged(host, value, toSet) : putPath(host, value, path, toSet);
};

export const keys: WaitingOperator = function* (host, value, path) {
  const collection = collectionAt(host, value, path);
  if (collection instanceof LargeMap) return collection.keys();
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
    const collection = collectionAt(host, value, path);
    if (collection instanceof LargeMap) return collection.values();
    return isArray(collection) ? collection : keysOf(host, collection).map((key) => collection[key]);
  },

  get: ({ meter }, value, path) => getPath(value, paidKey(meter, path)),
  set: setPath,
  delete: deletePath,
} satisfies Record<string, Operator>;
