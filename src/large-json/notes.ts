/** Merely listing the keys of a very large map takes long, so the parser notes what it built. */
import { type Json, type JsonMap, setOwn } from '../json.ts';

const NOTED_KEYS = 1_000;

interface Note {
  length: number;
  text?: { toString(): string };
  firstKeys: string[];
  /** Set by `withFields`, whose caller owns the map: it differs from the text only by these. */
  added?: JsonMap;
}

const notes = new WeakMap<object, Note>();

export const noteParsed = (map: JsonMap, note: Note): void => void notes.set(map, note);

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

/** Adds to a map that is being built, and to its `firstKeys`. */
export function setField(map: JsonMap, firstKeys: string[], key: string, value: Json): void {
  if (firstKeys.length < NOTED_KEYS && !Object.hasOwn(map, key)) firstKeys.push(key);
  setOwn(map, key, value);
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
