/** Values on their way out of KRL: into storage, a reply or another pico. */
import type { Json, JsonMap } from '../../json.ts';
import type { Meter } from '../runtime/meter.ts';
import type { Value } from '../runtime/types.ts';
import { chargeText, checkDepth, checkValueSize } from './bounds.ts';
import { isArray, isCollection, isNull, str } from './kinds.ts';
import { setOwn } from './paths.ts';

/** Nulls and numbers that JSON lacks become null; regexps and functions their `str`. Clean parts are not copied. */
export function toJson(meter: Meter, value: Value): Json {
  return measure(meter, value, 0).clean ? (value as Json) : cleaned(value);
}

/** `toJson` and `jsonSize` in one walk. */
export function toSizedJson(meter: Meter, value: Value): { json: Json; size: number } {
  const { clean, size } = measure(meter, value, 0);
  return { json: clean ? (value as Json) : cleaned(value), size };
}

/** The length of the JSON text, not counting escapes. Enforces the same limits as `toJson`. */
export function jsonSize(meter: Meter, value: Value): number {
  return measure(meter, value, 0).size;
}

/** KRL's `encode`. `indent` is the number of spaces for each level. */
export function toJsonText(meter: Meter, value: Value, indent = 0): string {
  const text = JSON.stringify(measure(meter, value, indent).clean ? value : cleaned(value), null, indent);
  checkValueSize(meter, text.length);
  return text;
}

function measure(meter: Meter, value: Value, indent: number): Measure {
  const result = new Measure(meter, indent);
  result.add(value, 1);
  checkValueSize(meter, result.size);
  chargeText(meter, result.size);
  return result;
}

/** Visits a shared part once for each use, as JSON would write it, and stops as soon as the limit is passed. */
class Measure {
  size = 0;
  clean = true;

  constructor(
    private readonly meter: Meter,
    private readonly indent: number,
  ) {}

  add(value: Value, depth: number): void {
    if (typeof value === 'string') this.size += value.length + 2;
    else if (typeof value === 'number' && Number.isFinite(value)) this.size += digits(value);
    else if (value === null || value === true) this.size += 4;
    else if (value === false) this.size += 5;
    else if (isArray(value)) {
      this.open(value.length, depth);
      for (let i = 0; i < value.length; i++) this.add(value[i], depth + 1);
    } else if (isCollection(value)) {
      const keys = Object.keys(value);
      this.open(keys.length, depth);
      for (const key of keys) {
        this.size += key.length + 3;
        this.add(value[key], depth + 1);
      }
    } else {
      this.clean = false;
      this.add(cleaned(value), depth);
    }
  }

  private open(entries: number, depth: number): void {
    checkDepth(this.meter, depth);
    this.size += Math.max(2, entries + 1) + entries * depth * this.indent;
    checkValueSize(this.meter, this.size);
    this.meter.spend(1 + entries);
  }
}

function digits(number: number): number {
  if (number < 0 || number >= 1e9 || !Number.isInteger(number)) return String(number).length;
  let count = 1;
  for (let power = 10; power <= number; power *= 10) count++;
  return count;
}

function cleaned(value: Value): Json {
  if (typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'number') return Number.isFinite(value) ? value : null;
  if (isNull(value)) return null;
  if (!isCollection(value)) return str(value);
  if (isArray(value)) {
    const copy = Array.from(value, cleaned);
    return copy.every((item, i) => item === value[i]) ? (value as Json) : copy;
  }
  let copy: JsonMap | undefined;
  for (const key of Object.keys(value)) {
    const item = cleaned(value[key]);
    if (item === value[key]) continue;
    copy ??= { ...(value as JsonMap) };
    setOwn(copy, key, item);
  }
  return copy ?? (value as JsonMap);
}
