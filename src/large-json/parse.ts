/** Parsing JSON that is too large for one go in small pieces, between which other work can run. */
import type { Json, JsonMap } from '../json.ts';
import { noteParsed, setField } from './notes.ts';
import { jsonPieces, PIECE } from './write.ts';

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_MAP, CLOSE_MAP] = Buffer.from('"\\,:[]{}');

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
    if (kind === 'map') noteParsed(map, { length: this.length, text: this, firstKeys });
    return kind === 'array' ? array : map;
  }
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
