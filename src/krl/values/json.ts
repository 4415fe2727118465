/** Values on their way out of KRL: into storage, a reply or another pico. */
import { type Json, type JsonMap, setOwn } from '../../json.ts';
import type { Meter } from '../runtime/meter.ts';
import type { Value } from '../runtime/types.ts';
import { chargeText, checkDepth, checkValueSize } from './bounds.ts';
import { isCollection, isNull, isPlainArray, str } from './kinds.ts';
import { Large, LargeArray, LargeMap } from './large/collections.ts';
import { UNMEASURED } from './large/tree.ts';

/** Nulls and numbers that JSON lacks become null; regexps and functions their `str`. Clean parts are not copied. */
export function toJson(meter: Meter, value: Value): Json {
  return measure(meter, value).clean ? (value as Json) : asJson(value);
}

/** `toJson` and `jsonSize` in one walk. */
export function toSizedJson(meter: Meter, value: Value): { json: Json; size: number } {
  const { clean, size } = measure(meter, value);
  return { json: clean ? (value as Json) : asJson(value), size };
}

/** The length of the JSON text, not counting escapes. Enforces the same limits as `toJson`. */
export function jsonSize(meter: Meter, value: Value): number {
  return measure(meter, value).size;
}

/** `toJson` for a part that lies at `depth`. Undefined, after little work, if it has more than `room` characters. */
export function toJsonWithin(meter: Meter, value: Value, depth: number, room: number): Json | undefined {
  const { clean, size } = measure(meter, value, depth, room);
  if (size > room) return undefined;
  return clean ? (value as Json) : asJson(value);
}

function measure(meter: Meter, value: Value, depth = 1, room = Number.POSITIVE_INFINITY): Measure {
  const result = new Measure(meter, room);
  result.add(value, depth);
  checkValueSize(meter, result.size);
  chargeText(meter, Math.min(result.size, room));
  return result;
}

/** Visits a shared part once for each use, as JSON would write it, and stops as soon as a limit or `room` is passed. */
class Measure {
  size = 0;
  clean = true;

  constructor(
    private readonly meter: Meter,
    private readonly room: number,
  ) {}

  add(value: Value, depth: number): void {
    if (typeof value === 'string') this.size += value.length + 2;
    else if (typeof value === 'number' && Number.isFinite(value)) this.size += digits(value);
    else if (value === null || value === true) this.size += 4;
    else if (value === false) this.size += 5;
    else if (isPlainArray(value)) {
      this.open(value.length, depth);
      for (let i = 0; i < value.length && this.size <= this.room; i++) this.add(value[i], depth + 1);
    } else if (value instanceof Large) this.addLarge(value, depth);
    else if (isCollection(value)) {
      const keys = Object.keys(value);
      this.open(keys.length, depth);
      for (let i = 0; i < keys.length && this.size <= this.room; i++) {
        const key = keys[i] as string;
        this.size += key.length + 3;
        this.add(value[key], depth + 1);
      }
    } else {
      this.clean = false;
      this.add(asJson(value), depth);
    }
  }

  private addLarge(value: LargeArray | LargeMap, depth: number): void {
    this.clean = false;
    const [, , size, below] = (value instanceof LargeMap ? value.entries : value.tree).root;
    if (size !== UNMEASURED && (value instanceof LargeMap || value.column === undefined)) {
      checkDepth(this.meter, depth + below);
      const recent = value instanceof LargeArray ? value.recent : [];
      for (const item of recent) this.add(item, depth + 1);
      checkValueSize(this.meter, (this.size += size + recent.length + 1));
      return;
    }
    this.open(value.length, depth);
    for (const { keys = [], values } of value.chunks()) {
      if (this.size > this.room) return;
      for (const key of keys) this.size += key.length + 3;
      for (const item of values) this.add(item, depth + 1);
      checkValueSize(this.meter, this.size);
    }
  }

  private open(entries: number, depth: number): void {
    checkDepth(this.meter, depth);
    this.size += Math.max(2, entries + 1);
    checkValueSize(this.meter, this.size);
    this.meter.spend(1 + entries);
  }
}

/** The length of a string, number, Boolean or null as JSON, not counting escapes. */
export function scalarSize(value: Json): number {
  if (typeof value === 'string') return value.length + 2;
  if (typeof value === 'number') return digits(value);
  return value === false ? 5 : 4;
}

function digits(number: number): number {
  if (number < 0 || number >= 1e9 || !Number.isInteger(number)) return String(number).length;
  let count = 1;
  for (let power = 10; power <= number; power *= 10) count++;
  return count;
}

/** `toJson` without its limits, for a value that is known to be within them. */
export function asJson(value: Value): Json {
  if (typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'number') return Number.isFinite(value) ? value : null;
  if (isNull(value)) return null;
  if (!isCollection(value)) return str(value);
  if (value instanceof LargeArray) {
    const items: Json[] = [];
    for (const { values } of value.chunks()) for (const item of values) items.push(asJson(item));
    return items;
  }
  if (value instanceof LargeMap) {
    const map: JsonMap = {};
    for (const entries of value.entries.chunks()) for (const entry of entries) setOwn(map, entry[1], asJson(entry[2]));
    return map;
  }
  if (isPlainArray(value)) {
    const copy = Array.from(value, asJson);
    return copy.every((item, i) => item === value[i]) ? (value as Json) : copy;
  }
  let copy: JsonMap | undefined;
  for (const key of Object.keys(value)) {
    const item = asJson(value[key]);
    if (item === value[key]) continue;
    copy ??= { ...(value as JsonMap) };
    setOwn(copy, key, item);
  }
  return copy ?? (value as JsonMap);
}
