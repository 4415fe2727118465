/** `storedEntity` and `storeEntity` for archives, which must let other picos run. Each yield follows little work. */
import { type Json, type JsonMap, setOwn } from '../../json.ts';
import type { Value } from '../../krl/runtime/types.ts';
import {
  type AnyArray,
  type AnyMap,
  changeableMap,
  chunksOf,
  type Collection,
  getPath,
  isArray,
  isCollection,
  Large,
  LargeMap,
  replaceItems,
  runsOf,
  setPath,
  toJsonWithin,
} from '../../krl/values/index.ts';
import { storable, unlimitedMeter } from '../../krl/values/large/storable.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { lazyEntity, writeEntity } from './entities.ts';

const CHARACTERS_PER_STEP = 100_000;
const CHUNKS_PER_STEP = 50;

/** `reader` must not change meanwhile: give a snapshot, or hold the pico. */
export function* readEntityInSteps(reader: Reader, picoId: string, rid: string, name: string): Generator<void, Json> {
  let chunks = 0;
  function* whole(collection: Collection): Generator<void, Json> {
    const json: Json[] | JsonMap = isArray(collection) ? [] : {};
    for (const { keys, values } of chunksOf(undefined, collection)) {
      for (const [i, value] of values.entries()) {
        const item = isCollection(value) ? yield* whole(value) : (value as Json);
        if (Array.isArray(json)) json.push(item);
        else setOwn(json, keys?.[i] as string, item);
      }
      if (collection instanceof Large && ++chunks % CHUNKS_PER_STEP === 0) yield;
    }
    return json;
  }
  const value = lazyEntity(reader, picoId, rid, name);
  return isCollection(value) ? yield* whole(value) : (value as Json);
}

/** The writer may be committed and replaced at each yield, so the variable grows by parts. Hold the pico meanwhile. */
export function* storeEntityInSteps(
  writer: () => Writer,
  picoId: string,
  rid: string,
  name: string,
  json: Json,
): Generator<void> {
  const meter = unlimitedMeter();
  const isSmall = (value: Value): boolean =>
    !isCollection(value) || toJsonWithin(meter, value, 1, CHARACTERS_PER_STEP) !== undefined;

  function update(path: string[], change: (old: Value) => Value): void {
    const old = lazyEntity(writer(), picoId, rid, name);
    const value = path.length === 0 ? change(old) : setPath({ meter }, old, path, change(getPath(old, path)));
    writeEntity(writer(), picoId, rid, name, storable(meter, value));
  }

  function extended(old: Value, keys: readonly string[] | undefined, values: readonly Value[]): Value {
    const { length } = old as AnyArray;
    if (!keys) return replaceItems(meter, old as AnyArray, length, length, values);
    const map = changeableMap(meter, old as AnyMap);
    return (map instanceof LargeMap ? map : LargeMap.of(Object.keys(map), Object.values(map))).withAll(keys, values);
  }

  function* store(path: string[], value: Value): Generator<void> {
    if (isSmall(value)) return yield update(path, () => value);
    update(path, () => (isArray(value) ? [] : {}));
    let index = 0;
    for (const { keys, values } of runsOf(meter, value as Collection)) {
      if (isSmall(values)) yield update(path, (old) => extended(old, keys, values));
      else for (const [i, item] of values.entries()) yield* store([...path, keys?.[i] ?? String(index + i)], item);
      index += values.length;
    }
  }
  yield* store([], json);
}
