// Cuts a JSON value down to a size, and says what is missing.
import { isJsonMap, type Json, type JsonMap } from '../json.ts';

/** A map with less room than this for each entry loses entries, rather than a little of every one. */
const SMALLEST_SHARE = 100;
const SHOWN_CUTS = 3;
const SHOWN_PATH = 60;

/** The length of a value's JSON, or some larger number than `most` as soon as it is known to be longer. */
function sizeOf(value: Json, most: number): number {
  if (typeof value === 'string' && value.length > most) return value.length;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value).length;
  let size = 2;
  for (const [key, item] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    size += (typeof key === 'string' ? sizeOf(key, most) + 1 : 0) + sizeOf(item, most - size) + 1;
    if (size > most) break;
  }
  return size;
}

class Cutter {
  readonly cuts: string[] = [];

  cut(value: Json, room: number, path: string): Json {
    if (sizeOf(value, room) <= room) return value;
    if (typeof value === 'string') return this.cutText(value, room, path);
    if (Array.isArray(value)) return this.cutArray(value, room, path);
    return isJsonMap(value) ? this.cutMap(value, room, path) : value;
  }

  private note(path: string, kept: number, total: number, unit: string): void {
    if (kept < total)
      this.cuts.push(`${path.slice(0, SHOWN_PATH) || 'the answer'} shows the first ${kept} of ${total} ${unit}`);
  }

  private cutText(text: string, room: number, path: string): string {
    let length = Math.max(0, room - 2);
    // Escapes make the JSON longer than the text.
    while (length > 0 && JSON.stringify(text.slice(0, length)).length > room) length = Math.floor(length * 0.9);
    const kept = text.slice(0, length).replace(/[\ud800-\udbff]$/, '');
    this.note(path, kept.length, text.length, 'characters');
    return kept;
  }

  private cutArray(items: Json[], room: number, path: string): Json[] {
    const kept: Json[] = [];
    let left = room - 2;
    for (const item of items) {
      left -= sizeOf(item, left) + 1;
      if (left < 0) break;
      kept.push(item);
    }
    const [first = null] = items;
    if (kept.length === 0 && room > SMALLEST_SHARE) kept.push(this.cut(first, room - 2, `${path}[0]`));
    this.note(path, kept.length, items.length, 'items');
    return kept;
  }

  /** Small entries stay whole, and the large ones share what is left. */
  private cutMap(map: JsonMap, room: number, path: string): JsonMap {
    const all = Object.entries(map);
    const chosen: { key: string; value: Json; size: number }[] = [];
    let left = room - 2;
    let promised = 0;
    for (const [key, value] of all) {
      const [keySize, size] = [sizeOf(key, room) + 2, sizeOf(value, room)];
      promised += Math.min(size, SMALLEST_SHARE);
      if (promised > left - keySize) break;
      left -= keySize;
      chosen.push({ key, value, size });
    }
    this.note(path, chosen.length, all.length, 'entries');
    for (const [done, entry] of chosen.toSorted((a, b) => a.size - b.size).entries()) {
      const share = Math.floor(left / (chosen.length - done));
      entry.value = this.cut(entry.value, share, path ? `${path}.${entry.key}` : entry.key);
      left -= sizeOf(entry.value, room);
    }
    return Object.fromEntries(chosen.map(({ key, value }) => [key, value]));
  }
}

/** The map in about `room` characters of JSON, and a clause that says what was left out. */
export function cutToFit(body: JsonMap, room: number): { kept: JsonMap; missing: string } {
  const cutter = new Cutter();
  const kept = cutter.cut(body, room, '') as JsonMap;
  const missing = cutter.cuts.slice(0, SHOWN_CUTS).join('; ') + (cutter.cuts.length > SHOWN_CUTS ? '; and more' : '');
  return { kept, missing };
}
