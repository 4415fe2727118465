import type { Json } from '../../json.ts';
import type { Meter } from './meter.ts';
import type { Value } from './types.ts';
import { chargeText, chunksOf, isArray, isCollection, isNull, Large, sizeOf, str } from '../values/index.ts';

/**
 * A value for a person to read: JSON of about `room` characters at most, with a note wherever something was cut.
 * Running code gives its meter, since even the start of a long text or a plain Map costs as much as the whole.
 */
export function brief(value: Value, room = 4_000, meter?: Meter): Json {
  let left = room;
  const visit = (item: Value, depth: number): Json => {
    left -= 6;
    if (isNull(item)) return null;
    if (typeof item === 'boolean' || Number.isFinite(item)) return item as Json;
    if (!isCollection(item)) {
      const text = str(item);
      if (meter) chargeText(meter, text.length);
      const shown = text.slice(0, Math.max(left, 40));
      left -= shown.length;
      return shown.length === text.length ? text : `${shown}… (${text.length} characters)`;
    }
    const entries: [string, Json][] = [];
    let count = item instanceof Large ? sizeOf(item) : 0;
    for (const { keys, values } of chunksOf(meter, item)) {
      count ||= values.length;
      for (let i = 0; i < values.length && left > 0 && depth < 50; i++) {
        const name = keys?.[i] ?? '';
        left -= name.length;
        entries.push([name.slice(0, room), visit(values[i], depth + 1)]);
      }
      if (left <= 0 || depth >= 50) break;
    }
    if (entries.length < count) entries.push(['…', `… (${count - entries.length} more)`]);
    return isArray(item) ? entries.map(([, shown]) => shown) : Object.fromEntries(entries);
  };
  return visit(value, 0);
}
