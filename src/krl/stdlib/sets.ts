/** Arrays as sets, under KRL's `==`. Elements are hashed, so each operator is linear. */
import { type Host, PAUSE, type Value, type Work } from '../runtime/types.ts';
import {
  type AnyArray,
  chargeText,
  checkCollectionSize,
  checkDepth,
  checkValueSize,
  chunksOf,
  equal,
  isArray,
  isCollection,
  isNull,
  itemAt,
  str,
} from '../values/index.ts';
import { type WaitingOperator, wrapped } from './define.ts';

interface Tally {
  value: Value;
  count: number;
}

/** JavaScript's Map hashes a string longer than this by its length alone. */
const MAX_HASHED_STRING = 16_383;

/** Counts equal values, and remembers the order in which they first came. */
class Census {
  readonly tallies: Tally[] = [];
  private readonly scalars = new Map<Value, Tally>();
  private readonly buckets = new Map<number, Tally[]>();
  private hashedSize = 0;

  private constructor(private readonly host: Host) {}

  static *of(host: Host, ...lists: AnyArray[]): Work<Census> {
    const { meter } = host;
    const census = new Census(host);
    for (const list of lists) {
      for (let i = 0; i < list.length; i++) {
        census.find(itemAt(list, i), true);
        if (meter.fuel < 0 && meter.refuel()) yield PAUSE;
      }
    }
    return census;
  }

  /** Those of `values` that were counted, or with `wanted` false those that were not. */
  *sift(values: AnyArray, wanted: boolean): Work<Value[]> {
    const { meter } = this.host;
    const kept: Value[] = [];
    for (let i = 0; i < values.length; i++) {
      const value = itemAt(values, i);
      if ((this.find(value, false) !== undefined) === wanted) kept.push(value);
      if (meter.fuel < 0 && meter.refuel()) yield PAUSE;
    }
    return kept;
  }

  values(keep: (count: number) => boolean = () => true): Value[] {
    return this.tallies.filter(({ count }) => keep(count)).map(({ value }) => value);
  }

  private find(value: Value, adding: boolean): Tally | undefined {
    const { meter } = this.host;
    meter.spend(4);
    const key = isNull(value) ? null : value;
    const isScalar =
      typeof key === 'string' ? key.length <= MAX_HASHED_STRING : key === null || typeof key !== 'object';
    this.hashedSize = 0;
    const hash = isScalar ? 0 : this.hash(value, 1);
    const bucket = isScalar ? undefined : this.buckets.get(hash);
    let tally = isScalar ? this.scalars.get(key) : bucket?.find((known) => equal(this.host, known.value, value));
    if (!adding) return tally;
    if (!tally) {
      tally = { value, count: 0 };
      checkCollectionSize(meter, this.tallies.push(tally));
      if (isScalar) this.scalars.set(key, tally);
      else if (bucket) bucket.push(tally);
      else this.buckets.set(hash, [tally]);
    }
    tally.count++;
    return tally;
  }

  /** Equal values have equal hashes, so a Map's entries are summed: their order must not matter. */
  private hash(value: Value, depth: number): number {
    if (!isCollection(value)) return this.hashText(str(value));
    const { meter } = this.host;
    checkDepth(meter, depth);
    checkValueSize(meter, (this.hashedSize += 2));
    meter.spend(1);
    let hash = isArray(value) ? 1 : 2;
    for (const { keys, values } of chunksOf(undefined, value)) {
      for (let i = 0; i < values.length; i++) {
        const inner = this.hash(values[i], depth + 1);
        hash = keys ? (hash + mix(this.hashText(keys[i] as string), inner)) | 0 : mix(hash, inner);
      }
    }
    return hash;
  }

  private hashText(text: string): number {
    this.hashedSize += text.length + 1;
    chargeText(this.host.meter, text.length);
    let hash = 0x811c9dc5;
    for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
    return hash;
  }
}

function mix(a: number, b: number): number {
  const product = Math.imul(Math.imul(a, 0x9e3779b1) ^ b, 0x85ebca6b);
  return product ^ (product >>> 15);
}

export const setOperators = {
  *union(host, value, ...other) {
    return other.length === 0 ? value : (yield* Census.of(host, wrapped(value), wrapped(other[0]))).values();
  },

  *intersection(host, value, ...other) {
    if (other.length === 0) return [];
    const others = yield* Census.of(host, wrapped(other[0]));
    return (yield* Census.of(host, yield* others.sift(wrapped(value), true))).values();
  },

  *difference(host, value, ...other) {
    if (other.length === 0) return value;
    const others = yield* Census.of(host, wrapped(other[0]));
    return yield* others.sift(wrapped(value), false);
  },

  *has(host, value, other) {
    const present = yield* Census.of(host, wrapped(value));
    return (yield* present.sift(wrapped(other), false)).length === 0;
  },

  *unique(host, value) {
    return isArray(value) ? (yield* Census.of(host, value)).values() : value;
  },

  *once(host, value) {
    return isArray(value) ? (yield* Census.of(host, value)).values((count) => count === 1) : value;
  },

  *duplicates(host, value) {
    return isArray(value) ? (yield* Census.of(host, value)).values((count) => count > 1) : [];
  },
} satisfies Record<string, WaitingOperator>;
