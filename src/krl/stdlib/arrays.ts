import { type Host, PAUSE, type Value } from '../runtime/types.ts';
import {
  type AnyArray,
  checkValueSize,
  chunksOf,
  indexOf,
  isArray,
  isCollection,
  isNull,
  isPlainArray,
  itemAt,
  Large,
  loadItems,
  needNumber,
  replaceItems,
  reserveArray,
  reserveText,
  runsOf,
  sizeOf,
  str,
  TREE_CHANGE_COST,
} from '../values/index.ts';
import { needArray, type Operator, type WaitingOperator, wrapped } from './define.ts';
import { visibleLength } from './strings.ts';

function lengthOf(host: Host, value: Value): number {
  if (isPlainArray(value) || value instanceof Large) return value.length;
  if (typeof value === 'string') return visibleLength(host, value);
  const size = isCollection(value) ? sizeOf(value) : 0;
  host.meter.spend(size);
  return size;
}

/** Where JavaScript's `slice` would cut: a fraction is dropped, and a negative number counts from the end. */
function edge({ length }: AnyArray, position: number): number {
  const whole = Math.trunc(position) || 0;
  return whole < 0 ? Math.max(0, length + whole) : Math.min(length, whole);
}

function part({ meter }: Host, array: AnyArray, start: number, end: number): AnyArray {
  const [from, to] = [edge(array, start), edge(array, end)];
  if (from >= to) return [];
  if (isPlainArray(array)) reserveArray(meter, to - from);
  else meter.spend(2 * TREE_CHANGE_COST);
  return array.slice(from, to);
}

export const arrayOperators = {
  length: lengthOf,
  isEmpty: (host, value) => (typeof value === 'string' ? value === '' : lengthOf(host, value) === 0),
  head: (_host, value) => (isArray(value) ? itemAt(value, 0) : value),
  tail: (host, value) => (isArray(value) ? part(host, value, 1, value.length) : []),

  append({ meter }, ...values) {
    let array = values.length === 0 ? [] : wrapped(values[0]);
    for (let i = 1; i < values.length; i++)
      array = replaceItems(meter, array, array.length, array.length, wrapped(values[i]));
    return array;
  },

  slice(host, value, ...ends) {
    const array = needArray(value, 'slice');
    if (array.length === 0 || ends.length === 0) return array;
    const first = needNumber(host.meter, ends[0], 'slice()');
    if (ends.length === 1) return first > array.length ? [] : part(host, array, 0, first + 1);
    const second = needNumber(host.meter, ends[1], 'slice()');
    const low = Math.min(first, second);
    const high = Math.max(first, second);
    return low < 0 || high >= array.length ? [] : part(host, array, low, high + 1);
  },

  splice({ meter }, value, start, nElements, ...inserted) {
    const array = needArray(value, 'splice');
    if (array.length === 0) return array;
    const from = Math.max(0, Math.min(array.length - 1, needNumber(meter, start, 'splice()')));
    const count = needNumber(meter, nElements, 'splice()');
    const to = count < 0 ? array.length : edge(array, from + count);
    return replaceItems(meter, array, edge(array, from), to, inserted.length === 0 ? [] : wrapped(inserted[0]));
  },
} satisfies Record<string, Operator>;

export const waitingArrayOperators = {
  *index(host, value, element) {
    let start = 0;
    for (const { values } of chunksOf(host.meter, needArray(value, 'index'))) {
      const index = indexOf(host, values, element);
      if (index >= 0) return start + index;
      start += values.length;
      if (host.meter.fuel < 0 && host.meter.refuel()) yield PAUSE;
    }
    return -1;
  },

  *reverse({ meter }, value) {
    const array = needArray(value, 'reverse');
    reserveArray(meter, array.length);
    return (yield* loadItems(meter, array)).toReversed();
  },

  *join({ meter }, value, separator) {
    if (!isArray(value)) return str(value);
    const between = isNull(separator) ? ',' : str(separator);
    const runs: string[] = [];
    let size = between.length * Math.max(0, value.length - 1);
    for (const { values } of runsOf(meter, value)) {
      const texts = values.map(str);
      for (const text of texts) size += text.length;
      checkValueSize(meter, size);
      runs.push(texts.join(between));
      if ((meter.fuel -= texts.length) < 0 && meter.refuel()) yield PAUSE;
    }
    reserveText(meter, size);
    return runs.join(between);
  },
} satisfies Record<string, WaitingOperator>;
