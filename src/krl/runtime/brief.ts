import type { Json } from '../../json.ts';
import type { Value } from './types.ts';
import { isArray, isCollection, isNull, str } from '../values/index.ts';

/** A value for a person to read: JSON of about `room` characters at most, with a note wherever something was cut. */
export function brief(value: Value, room = 4_000): Json {
  let left = room;
  const visit = (item: Value, depth: number): Json => {
    left -= 6;
    if (isNull(item)) return null;
    if (typeof item === 'boolean' || Number.isFinite(item)) return item as Json;
    if (!isCollection(item)) {
      const text = str(item);
      const shown = text.slice(0, Math.max(left, 40));
      left -= shown.length;
      return shown.length === text.length ? text : `${shown}… (${text.length} characters)`;
    }
    const names = isArray(item) ? undefined : Object.keys(item);
    const count = names?.length ?? (item as readonly Value[]).length;
    const entries: [string, Json][] = [];
    while (entries.length < count && left > 0 && depth < 50) {
      const name = names?.[entries.length] ?? String(entries.length);
      if (names) left -= name.length;
      entries.push([name.slice(0, room), visit((item as Record<string, Value>)[name], depth + 1)]);
    }
    if (entries.length < count) entries.push(['…', `… (${count - entries.length} more)`]);
    return names ? Object.fromEntries(entries) : entries.map(([, shown]) => shown);
  };
  return visit(value, 0);
}
