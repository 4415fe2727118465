/** Operators that call a function for each element. They pause between calls, so other picos get their turn. */
import { type Callable, type Host, type KrlMap, PAUSE, type Value, type Work } from '../runtime/types.ts';
import {
  checkMapSize,
  type Collection,
  describe,
  isArray,
  isCollection,
  isFunction,
  isNull,
  setOwn,
  str,
  valueError,
} from '../values/index.ts';
import { needArray, sizedArray, type WaitingOperator, wrapped } from './define.ts';

/** Each list is an argument, and arguments live on the stack. */
const MOST_LISTS = 10_000;

/** The steps that storing a value under a key costs. */
const KEY_COST = 4;

/** A collection laid out for a loop. `keys` is absent for an Array. */
interface Entries {
  operator: string;
  collection: Collection;
  values: readonly Value[];
  keys: string[] | undefined;
}

function entriesOf(host: Host, collection: Value, operator: string): Entries {
  if (isArray(collection)) return { operator, collection, values: collection, keys: undefined };
  if (!isCollection(collection))
    throw valueError(`${operator}() works on an Array or a Map, but got ${describe(collection)}.`);
  const keys = Object.keys(collection);
  host.meter.spend(keys.length);
  return { operator, collection, values: keys.map((key) => collection[key]), keys };
}

function needFunction(value: Value, operator: string): Callable {
  if (isFunction(value)) return value;
  throw valueError(`${operator}() needs a function to call, but got ${describe(value)}.`);
}

/** The callback's result for each entry. */
function* resultsOf(host: Host, { operator, collection, values, keys }: Entries, iter: Value): Work<readonly Value[]> {
  const { meter } = host;
  const { length } = values;
  if (isNull(iter) || length === 0) {
    meter.spend(length);
    return values;
  }
  const callback = needFunction(iter, operator);
  const results = sizedArray(length);
  for (let i = 0; i < length; i++) {
    const key = keys === undefined ? i : keys[i];
    results[i] = callback.waits
      ? yield* callback(host, values[i], key, collection)
      : callback(host, values[i], key, collection);
    if (--meter.fuel < 0 && meter.refuel()) yield PAUSE;
  }
  return results;
}

/** An operator that gives `answer` at the first result whose truthiness is `wanted`, and otherwise the opposite. */
function search(operator: string, wanted: boolean, answer: boolean): WaitingOperator {
  return function* (host, collection, iter) {
    const { meter } = host;
    const { values, keys } = entriesOf(host, collection, operator);
    if (values.length === 0) return !answer;
    const callback = needFunction(iter, operator);
    for (let i = 0; i < values.length; i++) {
      const key = keys === undefined ? i : keys[i];
      const result = callback.waits
        ? yield* callback(host, values[i], key, collection)
        : callback(host, values[i], key, collection);
      if (Boolean(result) === wanted) return answer;
      if (--meter.fuel < 0 && meter.refuel()) yield PAUSE;
    }
    return !answer;
  };
}

function* mapOf({ meter }: Host, keys: readonly string[], values: readonly Value[]): Work<KrlMap> {
  const map: Record<string, Value> = {};
  for (let i = 0; i < keys.length; i++) {
    setOwn(map, keys[i] as string, values[i]);
    if ((meter.fuel -= KEY_COST) < 0 && meter.refuel()) yield PAUSE;
  }
  return map;
}

function chosen<T>(items: readonly T[], verdicts: readonly Value[]): T[] {
  const kept = sizedArray<T>(items.length);
  let count = 0;
  for (let i = 0; i < items.length; i++) if (verdicts[i]) kept[count++] = items[i] as T;
  kept.length = count;
  return kept;
}

export const iterationOperators = {
  all: search('all', false, false),
  notall: search('notall', false, true),
  any: search('any', true, true),
  none: search('none', true, false),

  *map(host, collection, iter) {
    const entries = entriesOf(host, collection, 'map');
    const results = yield* resultsOf(host, entries, iter);
    return entries.keys ? yield* mapOf(host, entries.keys, results) : results;
  },

  *filter(host, collection, iter) {
    const entries = entriesOf(host, collection, 'filter');
    const verdicts = yield* resultsOf(host, entries, iter);
    const values = chosen(entries.values, verdicts);
    return entries.keys ? yield* mapOf(host, chosen(entries.keys, verdicts), values) : values;
  },

  *collect(host, collection, iter) {
    const entries = entriesOf(host, collection, 'collect');
    const results = yield* resultsOf(host, entries, iter);
    const groups: Record<string, Value[]> = {};
    let size = 0;
    for (let i = 0; i < results.length; i++) {
      const value = entries.values[i];
      const name = str(results[i]);
      if (Object.hasOwn(groups, name)) groups[name]?.push(value);
      else {
        checkMapSize(host.meter, ++size);
        setOwn(groups, name, [value]);
      }
      if ((host.meter.fuel -= KEY_COST) < 0 && host.meter.refuel()) yield PAUSE;
    }
    return groups;
  },

  *reduce(host, value, iter, ...initial) {
    const { meter } = host;
    const array = needArray(value, 'reduce');
    const isSeeded = initial.length > 0;
    if (array.length === 0) return isSeeded ? initial[0] : 0;
    const callback = needFunction(iter, 'reduce');
    let result = isSeeded ? initial[0] : array[0];
    for (let i = isSeeded ? 0 : 1; i < array.length; i++) {
      result = callback.waits
        ? yield* callback(host, result, array[i], i, array)
        : callback(host, result, array[i], i, array);
      if (--meter.fuel < 0 && meter.refuel()) yield PAUSE;
    }
    return result;
  },

  *pairwise(host, value, iter) {
    const { meter } = host;
    const lists = needArray(value, 'pairwise').map(wrapped);
    if (lists.length < 2) throw valueError('pairwise() needs an Array of two or more Arrays.');
    if (lists.length > MOST_LISTS) throw valueError(`pairwise() takes at most ${MOST_LISTS} Arrays.`);
    const callback = needFunction(iter, 'pairwise');
    const results = sizedArray(Math.max(...lists.map((list) => list.length)));
    for (let i = 0; i < results.length; i++) {
      const args = lists.map((list) => list[i]);
      results[i] = callback.waits ? yield* callback(host, ...args) : callback(host, ...args);
      if ((meter.fuel -= args.length) < 0 && meter.refuel()) yield PAUSE;
    }
    return results;
  },
} satisfies Record<string, WaitingOperator>;
