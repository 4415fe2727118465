import type { Json, JsonMap } from '../../json.ts';

export interface Side {
  label: string;
  value: Json;
  gained: boolean;
}

/** The items of `items` that `others` lacks, counting duplicates. */
function without(items: Json[], others: Json[]): Json[] {
  const counts = new Map<string, number>();
  for (const text of others.map((other) => JSON.stringify(other))) counts.set(text, (counts.get(text) ?? 0) + 1);
  return items.filter((item) => {
    const text = JSON.stringify(item);
    const left = counts.get(text) ?? 0;
    counts.set(text, left - 1);
    return left <= 0;
  });
}

const isMap = (value: Json): value is JsonMap => typeof value === 'object' && value !== null && !Array.isArray(value);

/** The entries of `map` that `other` lacks, or holds with another value. */
function differing(map: JsonMap, other: JsonMap): JsonMap {
  const differs = ([key, value]: [string, Json]) => !Object.hasOwn(other, key) || mayDiffer(value, other[key] ?? null);
  return Object.fromEntries(Object.entries(map).filter(differs));
}

/** How many keys of a map `sidesOf` leaves out, because they kept their values. */
export function keptKeys(before: Json, after: Json): number {
  if (!isMap(before) || !isMap(after)) return 0;
  return Object.keys(before).length - Object.keys(differing(before, after)).length;
}

/** A change of value as lines to show. Of a list or a map that kept some items, only those that changed. */
export function sidesOf(before: Json, after: Json): Side[] {
  if (isMap(before) && isMap(after)) [before, after] = [differing(before, after), differing(after, before)];
  if (Array.isArray(before) && Array.isArray(after)) {
    const [added, removed] = [without(after, before), without(before, after)];
    const side = (label: string, items: Json[], gained: boolean): Side[] =>
      items.length === 0 ? [] : [{ label, value: items.length === 1 ? (items[0] ?? null) : items, gained }];
    const sides = [...side('removed', removed, false), ...side('added', added, true)];
    if (sides.length > 0 && added.length < after.length) return sides;
  }
  return [
    { label: 'was', value: before, gained: false },
    { label: 'now', value: after, gained: true },
  ];
}

/** False when a write left a value as it was. Two values that were cut short may differ in what was cut. */
export function mayDiffer(before: Json, after: Json): boolean {
  const text = JSON.stringify(before);
  return text !== JSON.stringify(after) || text.includes('… (');
}
