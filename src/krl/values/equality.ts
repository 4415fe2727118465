import type { Meter } from '../runtime/meter.ts';
import type { Host, KrlMap, Value } from '../runtime/types.ts';
import { chargeText, checkDepth, checkValueSize } from './bounds.ts';
import { itemAt } from './collections.ts';
import { type AnyArray, type AnyMap, isArray, isCollection, isMap, isNull, sizeOf } from './kinds.ts';
import { Large, LargeArray, LargeMap } from './large/collections.ts';
import { entryOf, hasKey } from './paths.ts';

/** KRL's `==`: deep, without coercion, ignoring key order. */
export function equal(host: Host, a: Value, b: Value): boolean {
  if (typeof a !== 'object' || a === null) return scalarsEqual(host.meter, a, b);
  return a === b || new Comparison(host.meter).equal(a, b, 1);
}

function scalarsEqual(meter: Meter, a: Value, b: Value): boolean {
  if (typeof a !== 'string') return a === b || (isNull(a) && isNull(b));
  if (a.length > 256) chargeText(meter, a.length);
  return a === b;
}

/** Two reads of one variable have one root, and so do a variable and its copy. */
const shareTree = (a: LargeArray, b: LargeArray): boolean => a.tree.root[0] === b.tree.root[0] && a.column === b.column;

/** Counts what it visits as JSON would, so that a small value whose parts are shared many times cannot run for ever. */
class Comparison {
  private size = 0;

  constructor(private readonly meter: Meter) {}

  equal(a: Value, b: Value, depth: number): boolean {
    if (a instanceof RegExp) return b instanceof RegExp && a.source === b.source && a.flags === b.flags;
    if (!isCollection(a)) return scalarsEqual(this.meter, a, b);
    if (a === b) return true;
    if (a instanceof LargeMap && b instanceof LargeMap && a.entries.root[0] === b.entries.root[0]) return true;
    if (a instanceof LargeArray && b instanceof LargeArray && shareTree(a, b))
      return this.equal(a.recent, b.recent, depth);
    checkDepth(this.meter, depth);
    if (isArray(a)) return isArray(b) && this.arraysEqual(a, b, depth + 1);
    if (!isMap(b)) return false;
    if (a instanceof LargeMap) return this.largeMapEquals(a, b, depth + 1);
    return b instanceof LargeMap ? this.largeMapEquals(b, a, depth + 1) : this.mapsEqual(a, b, depth + 1);
  }

  private arraysEqual(a: AnyArray, b: AnyArray, depth: number): boolean {
    if (a.length !== b.length) return false;
    this.visit(a.length, 1);
    for (let i = 0; i < a.length; i++) if (!this.equal(itemAt(a, i), itemAt(b, i), depth)) return false;
    return true;
  }

  private mapsEqual(a: KrlMap, b: KrlMap, depth: number): boolean {
    const keys = Object.keys(a);
    const others = Object.keys(b).length;
    this.visit(Math.max(keys.length, others), 5);
    if (keys.length !== others) return false;
    for (const key of keys) if (!Object.hasOwn(b, key) || !this.equal(a[key], b[key], depth)) return false;
    return true;
  }

  private largeMapEquals(large: LargeMap, other: AnyMap, depth: number): boolean {
    const count = sizeOf(other);
    if (count === large.length || !(other instanceof Large)) this.visit(count, 5);
    if (count !== large.length) return false;
    for (const entries of large.entries.chunks()) {
      for (const [, key, value] of entries) {
        const twin = entryOf(other, key);
        if ((twin === undefined && !hasKey(other, key)) || !this.equal(value, twin, depth)) return false;
      }
    }
    return true;
  }

  private visit(entries: number, charactersEach: number): void {
    this.size += 1 + entries * charactersEach;
    checkValueSize(this.meter, this.size);
    this.meter.spend(1 + entries);
  }
}
