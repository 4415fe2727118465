/** JSON that is too large to write or parse in one go. Both are done in small pieces, between which other work can run. */
import type { Json, JsonMap } from './json.ts';

/** About the characters in one piece. */
export const PIECE = 131_072;

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_MAP, CLOSE_MAP] = Buffer.from('"\\,:[]{}');

const NOTED_KEYS = 1_000;

/** Merely listing the keys of a very large map takes long, so the parser notes what it built. */
interface Note {
  length: number;
  text?: JsonText;
  firstKeys: string[];
  /** Set by `withFields`, whose caller owns the map: it differs from the text only by these. */
  added?: JsonMap;
}

const notes = new WeakMap<object, Note>();

/** The length of the text that this very value was parsed from, if that was large. */
export const largeTextLength = (value: object): number | undefined => notes.get(value)?.length;

/** The keys, or of a very large map the first so many. */
export const someKeys = (map: JsonMap): string[] => notes.get(map)?.firstKeys ?? Object.keys(map);

/** `Object.fromEntries`, for values that were parsed. The map counts as large if one of them is a large map. */
export function mapOfParsed(entries: ReadonlyMap<string, Json>): JsonMap {
  const map = Object.fromEntries(entries);
  let length = 0;
  for (const value of entries.values()) length += notes.get(value as object)?.length ?? 0;
  if (length > 0) notes.set(map, { length, firstKeys: [...entries.keys()] });
  return map;
}

function setField(map: JsonMap, firstKeys: string[], key: string, value: Json): void {
  if (firstKeys.length < NOTED_KEYS && !Object.hasOwn(map, key)) firstKeys.push(key);
  if (key !== '__proto__') map[key] = value;
  else Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
}

/** `{...map, ...fields}`, for a map that the caller parsed and has not changed. A large one is changed in place. */
export function withFields(map: JsonMap, fields: JsonMap): JsonMap {
  const note = notes.get(map);
  if (!note) return { ...map, ...fields };
  for (const [key, value] of Object.entries(fields)) setField(map, note.firstKeys, key, value);
  note.added = { ...note.added, ...fields };
  return map;
}

/** For a large map from `withFields`: its text and what was added, since writing it out again could not be paused. */
export function sourceOf(map: JsonMap): { text: string; added: JsonMap } | undefined {
  const { text, added } = notes.get(map) ?? {};
  return text && added && { text: text.toString(), added };
}

/** The text of one map with the members of both. */
export function joinedMaps(...texts: string[]): string {
  return `{${texts.flatMap((text) => text.slice(1, -1).trim() || []).join()}}`;
}

/** A large array as a map whose keys are its indexes. It goes by way of text, so that the map has its note. */
export function* byIndex(array: Json[]): Generator<void, JsonMap> {
  const pieces: Buffer[] = [];
  let pending = '{';
  for (const [i, item] of array.entries()) {
    pending += `${i > 0 ? ',' : ''}"${i}":`;
    for (const piece of jsonPieces(item)) {
      if ((pending += piece).length < PIECE / 8) continue;
      yield void pieces.push(Buffer.from(pending));
      pending = '';
    }
  }
  return (yield* new JsonText(Buffer.concat([...pieces, Buffer.from(`${pending}}`)])).value()) as JsonMap;
}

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

/** UTF-8 that can be read by position, from memory or from a file. */
export interface Bytes {
  length: number;
  subarray(start: number, end: number): Buffer;
}

export interface Member {
  start: number;
  end: number;
}

const malformed = (at: number): SyntaxError => new SyntaxError(`Unexpected text in JSON near position ${at}`);

const isBlank = (byte: number | undefined): boolean => byte === 32 || byte === 10 || byte === 13 || byte === 9;

/** A stretch of JSON text. Each generator yields between pieces of its work, and throws a `SyntaxError` for bad text. */
export class JsonText {
  /** Known once `members` has run: how deeply arrays and maps nest, and how many there are. */
  depth = 0;
  collections = 0;

  constructor(
    private readonly bytes: Bytes,
    readonly start = 0,
    readonly end = bytes.length,
  ) {
    while (this.start < this.end && isBlank(this.byteAt(this.start))) this.start++;
    while (this.start < this.end && isBlank(this.byteAt(this.end - 1))) this.end--;
  }

  get kind(): 'array' | 'map' | 'other' {
    const first = this.byteAt(this.start);
    return first === OPEN_ARRAY ? 'array' : first === OPEN_MAP ? 'map' : 'other';
  }

  /** In bytes. */
  get length(): number {
    return this.end - this.start;
  }

  toString(): string {
    return this.text(this.start, this.end);
  }

  private byteAt(position: number): number | undefined {
    return this.bytes.subarray(position, position + 1)[0];
  }

  private text(start: number, end: number): string {
    return this.bytes.subarray(start, end).toString();
  }

  /** Where the members of this array or map are. Neighbours are taken together up to `joinUpTo` bytes. */
  *members(joinUpTo = 0): Generator<void, Member[]> {
    const members: Member[] = [];
    let [depth, from, inString, isEscaped] = [0, this.start + 1, false, false];
    const endMember = (end: number): void => {
      const last = members.at(-1);
      if (last && end - last.start <= joinUpTo) last.end = end;
      else members.push({ start: from, end });
      from = end + 1;
    };
    this.collections = 0;
    for (let offset = this.start; offset < this.end; offset += PIECE) {
      const piece = this.bytes.subarray(offset, Math.min(offset + PIECE, this.end));
      for (let i = 0; i < piece.length; i++) {
        const byte = piece[i];
        if (isEscaped) isEscaped = false;
        else if (inString) {
          const quote = piece.indexOf(QUOTE as number, i);
          const stop = quote < 0 ? piece.length : quote;
          let backslashes = 0;
          while (stop - backslashes > i && piece[stop - backslashes - 1] === BACKSLASH) backslashes++;
          if (quote < 0) isEscaped = backslashes % 2 === 1;
          else inString = backslashes % 2 === 1;
          i = stop;
        } else if (byte === QUOTE) inString = true;
        else if (byte === COMMA && depth === 1) endMember(offset + i);
        else if (byte === OPEN_ARRAY || byte === OPEN_MAP) {
          this.collections++;
          if (++depth > this.depth) this.depth = depth;
        } else if ((byte === CLOSE_ARRAY || byte === CLOSE_MAP) && --depth === 0) {
          if (offset + i !== this.end - 1 || (byte === CLOSE_MAP) !== (this.kind === 'map'))
            throw malformed(offset + i);
          endMember(offset + i);
          const [only, other] = members as [Member, Member?];
          const { start, end } = this.item(only);
          return !other && start === end ? [] : members;
        }
      }
      yield;
    }
    throw new SyntaxError('Unexpected end of JSON input');
  }

  /** One member of an array. */
  item({ start, end }: Member): JsonText {
    return new JsonText(this.bytes, start, end);
  }

  /** One member of a map. */
  entry({ start, end }: Member): [key: string, value: JsonText] {
    const head = this.bytes.subarray(start, Math.min(end, start + 64 * PIECE));
    let at = head.indexOf(QUOTE as number) + 1;
    while (at < head.length && head[at] !== QUOTE) at += head[at] === BACKSLASH ? 2 : 1;
    const colon = head.indexOf(COLON as number, at);
    const key: unknown = colon < 0 ? undefined : JSON.parse(head.toString('utf8', 0, colon));
    if (typeof key !== 'string') throw malformed(start);
    return [key, new JsonText(this.bytes, start + colon + 1, end)];
  }

  *value(): Generator<void, Json> {
    const kind = this.length > PIECE ? this.kind : 'other';
    if (kind === 'other') return JSON.parse(this.toString()) as Json;
    const firstKeys: string[] = [];
    const [array, map]: [Json[], JsonMap] = [[], {}];
    const set = (key: string, value: Json) => setField(map, firstKeys, key, value);
    for (const member of yield* this.members(PIECE)) {
      if (member.end - member.start <= PIECE) {
        const text = this.text(member.start, member.end);
        if (text.trim() === '') throw malformed(member.start);
        if (kind === 'array') for (const item of JSON.parse(`[${text}]`) as Json[]) array.push(item);
        else for (const [key, item] of Object.entries(JSON.parse(`{${text}}`) as JsonMap)) set(key, item);
      } else if (kind === 'array') {
        array.push(yield* this.item(member).value());
      } else {
        const [key, item] = this.entry(member);
        set(key, yield* item.value());
      }
      yield;
    }
    if (kind === 'map') notes.set(map, { length: this.length, text: this, firstKeys });
    return kind === 'array' ? array : map;
  }
}
