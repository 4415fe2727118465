import { type Host, PAUSE, type Value } from '../runtime/types.ts';
import {
  indexOf,
  isArray,
  isCollection,
  isNull,
  needNumber,
  reserveArray,
  reserveText,
  sizeOf,
  str,
} from '../values/index.ts';
import { needArray, type Operator, sizedArray, type WaitingOperator, wrapped } from './define.ts';
import { visibleLength } from './strings.ts';

function lengthOf(host: Host, value: Value): number {
  if (isArray(value)) return value.length;
  if (typeof value === 'string') return visibleLength(host, value);
  const size = isCollection(value) ? sizeOf(value) : 0;
  host.meter.spend(size);
  return size;
}

function joined(host: Host, parts: (readonly Value[])[]): Value[] {
  reserveArray(
    host.meter,
    parts.reduce((length, part) => length + part.length, 0),
  );
  return ([] as Value[]).concat(...parts);
}

function part(host: Host, array: readonly Value[], start: number, end?: number): Value[] {
  const elements = array.slice(start, end);
  reserveArray(host.meter, elements.length);
  return elements;
}

export const arrayOperators = {
  length: lengthOf,
  isEmpty: (host, value) => (typeof value === 'string' ? value === '' : lengthOf(host, value) === 0),
  append: (host, ...values) => joined(host, values.map(wrapped)),
  head: (_host, value) => (isArray(value) ? value[0] : value),
  tail: (host, value) => (isArray(value) ? part(host, value, 1) : []),
  index: (host, value, element) => indexOf(host, needArray(value, 'index'), element),
  reverse: (host, value) => part(host, needArray(value, 'reverse'), 0).reverse(),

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

  splice(host, value, start, nElements, ...inserted) {
    const array = needArray(value, 'splice');
    if (array.length === 0) return array;
    const from = Math.max(0, Math.min(array.length - 1, needNumber(host.meter, start, 'splice()')));
    const count = needNumber(host.meter, nElements, 'splice()');
    const after = count < 0 ? [] : array.slice(from + count);
    return joined(host, [array.slice(0, from), inserted.length === 0 ? [] : wrapped(inserted[0]), after]);
  },
} satisfies Record<string, Operator>;

export const join: WaitingOperator = function* ({ meter }, value, separator) {
  if (!isArray(value)) return str(value);
  const between = isNull(separator) ? ',' : str(separator);
  const texts = sizedArray<string>(value.length);
  let size = between.length * Math.max(0, value.length - 1);
  for (let i = 0; i < value.length; i++) {
    size += (texts[i] = str(value[i])).length;
    if (--meter.fuel < 0 && meter.refuel()) yield PAUSE;
  }
  reserveText(meter, size);
  return texts.join(between);
};
