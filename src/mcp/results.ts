// Tool results of bounded size. Clients throw away an answer that is too large, so it is cut here, and says so.
import type { CallToolResult } from '@modelcontextprotocol/server';
import { isJsonMap, type Json, type JsonMap } from '../json.ts';

const SMALLEST_LIMIT = 2_000;
/** Kept free for the note that says what was cut. */
const NOTE_ROOM = 800;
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

export interface ResultOptions {
  /** The most characters of JSON, normally `limits.mcpResultSize`. */
  limit: number;
  /** A sentence on how to ask for less. */
  advice?: string;
}

/** The body cut to fit, with `truncated` saying what is missing. */
function truncate(body: JsonMap, { limit, advice = 'Ask for less to see the rest.' }: ResultOptions): JsonMap {
  const cutter = new Cutter();
  const kept = cutter.cut(body, Math.max(limit, SMALLEST_LIMIT) - NOTE_ROOM, '') as JsonMap;
  const cuts = cutter.cuts.slice(0, SHOWN_CUTS).join('; ') + (cutter.cuts.length > SHOWN_CUTS ? '; and more' : '');
  return {
    truncated: `The answer was too large and was cut (limits.mcpResultSize is ${limit}): ${cuts}. ${advice}`,
    ...kept,
  };
}

function bounded(body: JsonMap, shown: Json, options: ResultOptions): { body: JsonMap; text: string } {
  const text = JSON.stringify(shown);
  if (text.length <= Math.max(options.limit, SMALLEST_LIMIT)) return { body, text };
  const cut = truncate(body, options);
  return { body: cut, text: JSON.stringify(cut) };
}

/** A success whose text and structured content are both `body`. */
export function objectResult(body: JsonMap, options: ResultOptions): CallToolResult {
  const answer = bounded(body, body, options);
  return { content: [{ type: 'text', text: answer.text }], structuredContent: answer.body };
}

/** A success whose text is the value as JSON and whose structured content is `{result}`, as it must be an object. */
export function valueResult(result: Json, options: ResultOptions): CallToolResult {
  const answer = bounded({ result }, result, options);
  return { content: [{ type: 'text', text: answer.text }], structuredContent: answer.body };
}

/** A failure. It has no structured content, which clients would hold to the tool's output schema. */
export function errorResult(body: JsonMap, options: ResultOptions): CallToolResult {
  return { isError: true, content: [{ type: 'text', text: bounded(body, body, options).text }] };
}
