// An entry as LevelDB holds it: the text after a checksum, under a key that sorts by its bytes.
import { crc32 } from 'node:zlib';
import { keys } from '../keys.ts';

/** No JSON text starts with this. Format 1 wrote no checksums, and those entries stay as they are. */
const CHECKSUM_MARK = '#';
const CHECKSUM_LENGTH = 9;

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

function checksumOf(key: string, text: string): string {
  const sum = crc32(text, crc32(key));
  // `toString(16)` would take longer than the sum itself.
  return CHECKSUM_MARK + HEX[sum >>> 24] + HEX[(sum >>> 16) & 255] + HEX[(sum >>> 8) & 255] + HEX[sum & 255];
}

/** Every release must be able to read the format's number. */
export const storedForm = (key: string, text: string): string =>
  key === keys.format ? text : checksumOf(key, text) + text;

/** Undefined if it fails its checksum, which catches what changes on the disk between two checks of a table. */
export function checkedText(key: string, stored: string): string | undefined {
  if (!stored.startsWith(CHECKSUM_MARK)) return stored;
  const text = stored.slice(CHECKSUM_LENGTH);
  return stored.startsWith(checksumOf(key, text)) ? text : undefined;
}

/** A character for each byte of the key, so that strings compare as LevelDB's keys do. */
export const bytesOf = (key: string): string =>
  Buffer.byteLength(key) === key.length ? key : Buffer.from(key).toString('latin1');

export type Entry = [key: string, text: string];
export type Change = [key: string, text: string | undefined];

/** The first `limit` of `stored`, as they are after `changes`. */
export async function* changedEntries(
  stored: AsyncIterable<Entry>,
  changes: Change[],
  limit: number,
): AsyncGenerator<Entry> {
  const waiting = changes.map(([key, text]) => ({ key, text, bytes: bytesOf(key) }));
  waiting.sort((a, b) => (a.bytes < b.bytes ? 1 : -1));
  let left = limit;
  for await (const entry of stored) {
    const bytes = waiting.length > 0 ? bytesOf(entry[0]) : '';
    let isChanged = false;
    for (let next; (next = waiting.at(-1)) && next.bytes <= bytes; waiting.pop()) {
      isChanged = next.bytes === bytes;
      if (next.text !== undefined && left-- > 0) yield [next.key, next.text];
    }
    if (!isChanged && left-- > 0) yield entry;
    if (left <= 0) return;
  }
  for (const { key, text } of waiting.reverse()) if (text !== undefined && left-- > 0) yield [key, text];
}
