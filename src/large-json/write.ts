/** Writing JSON that is too large for one go in small pieces, between which other work can run. */
import type { JsonMap } from '../json.ts';
import { largeTextLength } from './notes.ts';

/** About the characters in one piece. */
export const PIECE = 131_072;

/** Whether the value has about this many characters at most. It costs no more than that to find out. */
export function fitsIn(value: unknown, characters: number): boolean {
  let left = characters;
  function fits(item: unknown): boolean {
    left -= typeof item === 'string' ? item.length + 3 : 2;
    if (typeof item !== 'object' || item === null || left < 0) return left >= 0;
    if (Array.isArray(item)) return item.every(fits);
    if ((largeTextLength(item) ?? 0) > characters) return false;
    for (const key in item) if (!fits(key) || !fits((item as Record<string, unknown>)[key])) return false;
    return true;
  }
  return fits(value);
}

const keysOf = (map: object): string[] => Object.keys(map).filter((key) => (map as JsonMap)[key] !== undefined);

/** RFC 8785: neither layout nor the order of keys matters. */
export function canonicalJson(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join()}]`;
  const member = (key: string) => `${JSON.stringify(key)}:${canonicalJson((value as JsonMap)[key])}`;
  return `{${keysOf(value).sort().map(member).join()}}`;
}

function* stringPieces(text: string): Generator<string> {
  yield '"';
  for (let start = 0, end = 0; start < text.length; start = end) {
    // The two halves of one character stay together, since each alone would be escaped.
    end = start + PIECE + Number((text.codePointAt(start + PIECE - 1) ?? 0) > 0xffff);
    yield JSON.stringify(text.slice(start, end)).slice(1, -1);
  }
  yield '"';
}

/** The value's text, in pieces to be joined. */
export function* jsonPieces(value: unknown, form: 'plain' | 'canonical' = 'plain'): Generator<string> {
  if (typeof value === 'string' && value.length > PIECE) return yield* stringPieces(value);
  if (typeof value !== 'object' || value === null || fitsIn(value, PIECE)) {
    yield form === 'plain' ? (JSON.stringify(value) ?? 'null') : canonicalJson(value);
    return;
  }
  const keys = Array.isArray(value) ? undefined : keysOf(value);
  if (form === 'canonical') keys?.sort();
  const { length } = keys ?? (value as unknown[]);
  for (let i = 0; i < length; i++) {
    const key = keys?.[i];
    yield `${i > 0 ? ',' : keys ? '{' : '['}${key === undefined ? '' : `${JSON.stringify(key)}:`}`;
    yield* jsonPieces((value as Record<string, unknown>)[key ?? i], form);
  }
  yield keys ? (length > 0 ? '}' : '{}') : ']';
}

/** The text of one map with the members of both. */
export function joinedMaps(...texts: string[]): string {
  return `{${texts.flatMap((text) => text.slice(1, -1).trim() || []).join()}}`;
}
