/** Arrays as sets, under KRL's `==`. Elements are hashed, so each operator is linear. */
import type { Host, Value } from '../runtime/types.ts';
import {
  chargeText,
  checkCollectionSize,
  checkDepth,
  checkValueSize,
  equal,
  isArray,
  isCollection,
  isNull,
  str,
} from '../values/index.ts';
import { type Operator, wrapped } from './define.ts';

interface Tally {
  value: Value;
  count: number;
}

/** JavaScript's Map hashes a string longer than this by its length alone. */
const LONGEST_HASHED_STRING = 16_383;

/** Counts equal values, and remembers the order in which they first came. */
class Census {
  readonly tallies: Tally[] = [];
  private readonly scalars = new Map<Value, Tally>();
  private readonly buckets = new Map<number, Tally[]>();
  private hashedSize = 0;

  constructor(
    private readonly host: Host,
    ...lists: (readonly Value[])[]
  ) {
    for (const list of lists) for (const value of list) this.find(value, true);
  }

  has(value: Value): boolean {
    return this.find(value, false) !== undefined;
  }

  values(keep: (tally: Tally) => boolean = () => true): Value[] {
    return this.tallies.filter(keep).map((tally) => tally.value);
  }

  private find(value: Value, adding: boolean): Tally | undefined {
    const { meter } = this.host;
    meter.spend(4);
    const key = isNull(value) ? null : value;
    const isScalar =
      typeof key === 'string' ? key.length <= LONGEST_HASHED_STRING : key === null || typeof key !== 'object';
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
    if (isArray(value)) for (const item of value) hash = mix(hash, this.hash(item, depth + 1));
    else
      for (const key of Object.keys(value))
        hash = (hash + mix(this.hashText(key), this.hash(value[key], depth + 1))) | 0;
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
  union: (host, value, ...other) =>
    other.length === 0 ? value : new Census(host, wrapped(value), wrapped(other[0])).values(),

  intersection(host, value, ...other) {
    if (other.length === 0) return [];
    const others = new Census(host, wrapped(other[0]));
    return new Census(host, wrapped(value)).values((tally) => others.has(tally.value));
  },

  difference(host, value, ...other) {
    if (other.length === 0) return value;
    const others = new Census(host, wrapped(other[0]));
    return wrapped(value).filter((item) => !others.has(item));
  },

  has(host, value, other) {
    const present = new Census(host, wrapped(value));
    return wrapped(other).every((item) => present.has(item));
  },

  unique: (host, value) => (isArray(value) ? new Census(host, value).values() : value),
  once: (host, value) => (isArray(value) ? new Census(host, value).values(({ count }) => count === 1) : value),
  duplicates: (host, value) => (isArray(value) ? new Census(host, value).values(({ count }) => count > 1) : []),
} satisfies Record<string, Operator>;
