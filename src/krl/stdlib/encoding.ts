/** `encode` and `decode`. JavaScript's own cannot pause, so a large value goes through them in pieces. */
import { setOwn } from '../../json.ts';
import type { Meter } from '../runtime/meter.ts';
import { type KrlMap, PAUSE, type Value, type Work } from '../runtime/types.ts';
import {
  checkCollectionSize,
  checkDepth,
  checkMapSize,
  checkValueSize,
  type Collection,
  isArray,
  isCollection,
  runsOf,
  str,
  toJsonWithin,
} from '../values/index.ts';
import type { WaitingOperator } from './define.ts';

const MAX_INDENT = 10;
/** JavaScript reads or writes this much JSON in a few milliseconds. */
const PIECE_SIZE = 100_000;

export const encodingOperators = {
  *encode({ meter }, value, indent) {
    const spaces = Math.max(0, Math.min(MAX_INDENT, Number.parseInt(str(indent), 10) || 0));
    return yield* new Encoder(meter, spaces).text(value, 1);
  },

  *decode({ meter }, value) {
    if (typeof value !== 'string') return value;
    meter.spend(1 + (value.length >>> 1));
    // Parsed, `[{},{},…]` takes twenty times the memory of its text, so elements are counted where they might be many.
    const isSmall = value.length <= PIECE_SIZE && value.length * 2 <= meter.limits.collectionSize;
    try {
      return isSmall ? (JSON.parse(value) as Value) : yield* decodeInPieces(meter, value, PIECE_SIZE);
    } catch (error) {
      if (error instanceof SyntaxError) return value;
      throw error;
    }
  },
} satisfies Record<string, WaitingOperator>;

class Encoder {
  private size = 0;

  constructor(
    private readonly meter: Meter,
    private readonly spaces: number,
  ) {}

  *text(value: Value, depth: number): Work<string> {
    return this.piece(value, depth) ?? (yield* this.inPieces(value as Collection, depth));
  }

  /** Undefined for a collection that is too large for one piece. */
  private piece(value: Value, depth: number): string | undefined {
    const { meter, spaces } = this;
    const json = toJsonWithin(meter, value, depth, isCollection(value) ? PIECE_SIZE : Number.POSITIVE_INFINITY);
    if (json === undefined) return undefined;
    const text = JSON.stringify(json, null, spaces);
    const indented = spaces === 0 || depth === 1 ? text : text.replaceAll('\n', this.lineAt(depth - 1));
    checkValueSize(meter, (this.size += indented.length));
    return indented;
  }

  private lineAt(depth: number): string {
    return this.spaces === 0 ? '' : `\n${' '.repeat(depth * this.spaces)}`;
  }

  private *inPieces(collection: Collection, depth: number): Work<string> {
    const { meter } = this;
    checkDepth(meter, depth);
    const end = this.lineAt(depth - 1);
    const pieces: string[] = [];
    for (const { keys, values } of runsOf(meter, collection)) {
      const run = this.piece(keys ? Object.fromEntries(keys.map((key, i) => [key, values[i]])) : values, depth);
      if (run !== undefined) {
        pieces.push(run.slice(1, -1 - end.length));
        this.size -= 1 + end.length;
      }
      for (let i = 0; run === undefined && i < values.length; i++) {
        const label = this.lineAt(depth) + (keys ? `${JSON.stringify(keys[i])}:${this.spaces ? ' ' : ''}` : '');
        this.size += label.length + 1;
        pieces.push(label + (yield* this.text(values[i], depth + 1)));
        if (meter.fuel < 0 && meter.refuel()) yield PAUSE;
      }
      if (meter.fuel < 0 && meter.refuel()) yield PAUSE;
    }
    checkValueSize(meter, (this.size += 1 + end.length));
    const inside = pieces.reduce((all, piece) => `${all},${piece}`) + end;
    return isArray(collection) ? `[${inside}]` : `{${inside}}`;
  }
}

/** An Array or Map whose closing bracket has not been reached. */
interface Open {
  isArray: boolean;
  /** The place of its opening bracket. */
  start: number;
  /** Where its text begins that has not been parsed. */
  from: number;
  /** The place of its latest comma, or `start`. */
  comma: number;
  keys: number;
  /** What has been parsed, once it is too long for one piece. */
  built?: Value[] | Record<string, Value>;
  /** The text at `from` follows an entry of `built`, and not a comma. */
  followsEntry?: boolean;
}

/** `JSON.parse`, which still does all the parsing: this only finds commas at which to cut. */
export function* decodeInPieces(meter: Meter, text: string, pieceSize: number): Work<Value> {
  if (!/^\s*[[{]/.test(text)) return JSON.parse(text) as Value;
  // The whole text is read as the one element of an outer Array.
  const outer: Open = { isArray: true, start: -1, from: 0, comma: -1, keys: 0, built: [] };
  const stack = [outer];
  let top = outer;
  let elements = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at);
    else if (character === ':') checkMapSize(meter, ++top.keys);
    else if (character === '[' || character === '{') {
      checkCollectionSize(meter, ++elements);
      checkDepth(meter, stack.length);
      stack.push((top = { isArray: character === '[', start: at, from: at + 1, comma: at, keys: 0 }));
    } else if (character === ',') {
      checkCollectionSize(meter, ++elements);
      top.comma = at;
      if (at - top.from < pieceSize) continue;
      addPiece(top, text.slice(top.from, at));
      Object.assign(top, { from: at + 1, followsEntry: false });
      if (meter.refuel()) yield PAUSE;
    } else if (character === ']' || character === '}') {
      const closed = stack.pop() as Open;
      if (closed === outer || closed.isArray !== (character === ']'))
        throw new SyntaxError('A bracket does not match.');
      top = stack.at(-1) as Open;
      if (!closed.built) continue;
      addPiece(closed, text.slice(closed.from, at));
      // The parent is parsed up to here with a stand-in, which is then replaced.
      const built = addPiece(top, `${text.slice(top.from, closed.start)}[]`);
      if (Array.isArray(built)) built[built.length - 1] = closed.built;
      else
        setOwn(
          built,
          JSON.parse(text.slice(top.comma + 1, text.lastIndexOf(':', closed.start))) as string,
          closed.built,
        );
      Object.assign(top, { from: at + 1, followsEntry: true });
    }
  }
  addPiece(outer, text.slice(outer.from));
  const [value, ...extra] = outer.built as Value[];
  if (top !== outer || extra.length > 0) throw new SyntaxError('The text is not one value.');
  return value;
}

/** Parses one or more entries, and adds them to what is built. */
function addPiece(open: Open, text: string): NonNullable<Open['built']> {
  const built = (open.built ??= open.isArray ? [] : {});
  let entries = text;
  if (open.followsEntry) {
    const joint = /^[ \t\r\n]*(,|$)/.exec(text);
    if (!joint) throw new SyntaxError('A comma is missing.');
    if (joint[1] === '') return built;
    entries = text.slice(joint[0].length);
  }
  if (entries.trim() === '') throw new SyntaxError('An entry is missing.');
  if (Array.isArray(built)) for (const item of JSON.parse(`[${entries}]`) as Value[]) built.push(item);
  else for (const [key, item] of Object.entries(JSON.parse(`{${entries}}`) as KrlMap)) setOwn(built, key, item);
  return built;
}

/** The place of the closing quote, or the end of the text. */
function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}
