import type { Json } from '../../json.ts';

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

/** A change of value as lines to show. For a list that kept some items, only those that came and went. */
export function sidesOf(before: Json, after: Json): Side[] {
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
