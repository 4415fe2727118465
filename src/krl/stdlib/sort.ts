import { type Callable, type Host, PAUSE, type Value, type Work } from '../runtime/types.ts';
import { compare, compareText, isArray, isFunction, loadItems, meteredNum, reserveArray } from '../values/index.ts';
import type { WaitingOperator } from './define.ts';

type Order = Callable | (((host: Host, a: Value, b: Value) => number) & { waits?: false });

const NAMED_ORDERS = new Map<Value, Order>([
  ['reverse', (host: Host, a: Value, b: Value) => compareText(host, b, a)],
  ['numeric', compare],
  ['ciremun', (host: Host, a: Value, b: Value) => compare(host, b, a)],
]);

export const sort: WaitingOperator = function* (host, value, sortBy) {
  if (!isArray(value)) return value;
  reserveArray(host.meter, value.length);
  const values = yield* loadItems(host.meter, value);
  return yield* mergeSort(host, values, isFunction(sortBy) ? sortBy : (NAMED_ORDERS.get(sortBy) ?? compareText));
};

/** Stable. JavaScript's own sort could neither pause nor wait for a comparison. */
function* mergeSort(host: Host, values: readonly Value[], order: Order): Work<Value[]> {
  const { meter } = host;
  const { length } = values;
  let from = values.slice();
  let to = values.slice();
  for (let width = 1; width < length; width *= 2) {
    for (let start = 0; start < length; start += 2 * width) {
      const middle = Math.min(start + width, length);
      const end = Math.min(middle + width, length);
      let left = start;
      let right = middle;
      let next = start;
      while (left < middle && right < end) {
        const verdict = order.waits
          ? yield* order(host, from[left], from[right])
          : order(host, from[left], from[right]);
        to[next++] = (meteredNum(meter, verdict) ?? 0) > 0 ? from[right++] : from[left++];
        if (--meter.fuel < 0 && meter.refuel()) yield PAUSE;
      }
      while (left < middle) to[next++] = from[left++];
      while (right < end) to[next++] = from[right++];
    }
    [from, to] = [to, from];
  }
  return from;
}
