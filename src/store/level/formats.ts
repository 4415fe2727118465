// Reads LevelDB's logs, manifests and tables far enough to tell whether they are whole.
// LevelDB writes checksums into all three, but Node's binding cannot ask it to respect them.
import { Cursor, storedChecksum, unsnappy } from './bytes.ts';

export const LOG_BLOCK = 32_768;
const RECORD_HEADER = 7;
const [WHOLE, FIRST, LAST] = [1, 2, 4];

export interface Records {
  /** Where the last complete record ends. */
  end: number;
  /** Where a record fails its checksum. A file that only stops short, as after `kill -9`, has no such place. */
  alteredAt?: number;
}

/** Visits the records of a log or manifest, from `start` to the first that is incomplete or altered. */
export function readRecords(bytes: Buffer, start: number, visit: (record: Buffer) => void): Records {
  let end = start;
  let pieces: Buffer[] = [];
  for (let at = start; ; ) {
    const room = LOG_BLOCK - (at % LOG_BLOCK);
    if (room < RECORD_HEADER) at += room;
    if (at + RECORD_HEADER > bytes.length) return { end };
    const next = at + RECORD_HEADER + bytes.readUInt16LE(at + 4);
    if (next - at > LOG_BLOCK - (at % LOG_BLOCK)) return { end, alteredAt: at };
    if (next > bytes.length) return { end };
    const type = bytes[at + 6];
    const begins = type === WHOLE || type === FIRST;
    if (storedChecksum(bytes, at + 6, next) !== bytes.readUInt32LE(at) || begins !== (pieces.length === 0)) {
      // After a power cut, some file systems show an unwritten end as zeros.
      return bytes.subarray(at).every((byte) => byte === 0) ? { end } : { end, alteredAt: at };
    }
    pieces.push(bytes.subarray(at + RECORD_HEADER, next));
    at = next;
    if (type !== WHOLE && type !== LAST) continue;
    visit(pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces));
    [pieces, end] = [[], at];
  }
}

/** A log's record is one batch. Its changes are numbered, and the next batch goes on where this one ends. */
export function sequencesOf(record: Buffer): { first: number; next: number } {
  const first = Number(record.readBigUInt64LE(0));
  return { first, next: first + record.readUInt32LE(8) };
}

export interface TableFile {
  number: number;
  size: number;
  /** Its range of keys, with a character for each byte. */
  smallest: string;
  largest: string;
}

/** What a manifest says, once all its records are applied. */
export interface Version {
  tables: Map<number, TableFile>;
  /** Logs before this one are in the tables. Absent until a record names it. */
  firstLog?: number;
  lastSequence: number;
}

const EDIT = { comparator: 1, log: 2, sequence: 4, compactFrom: 5, deleteTable: 6, addTable: 7 };
const KEY_TRAILER = 8;

export function applyEdit(version: Version, record: Buffer): void {
  const edit = new Cursor(record);
  const key = (): string => edit.sized().toString('latin1').slice(0, -KEY_TRAILER);
  while (!edit.isDone) {
    const tag = edit.varint();
    // Every field starts with a number: its value, its length, or the level of a table.
    const value = edit.varint();
    if (tag === EDIT.comparator) edit.take(value);
    else if (tag === EDIT.log) version.firstLog = value;
    else if (tag === EDIT.sequence) version.lastSequence = value;
    else if (tag === EDIT.compactFrom) key();
    else if (tag === EDIT.deleteTable) version.tables.delete(edit.varint());
    else if (tag === EDIT.addTable) {
      const table = { number: edit.varint(), size: edit.varint(), smallest: key(), largest: key() };
      version.tables.set(table.number, table);
    }
  }
}

const FOOTER = 48;
const TABLE_MAGIC = Buffer.from('57fb808b247547db', 'hex');
const BLOCK_TRAILER = 5;

/** True if every block of the table matches its checksum, and the blocks fill the file. */
export function isWholeTable(bytes: Buffer): boolean {
  let covered = FOOTER;

  /** Checks the block whose place the cursor reads next. An index lists further blocks. */
  function check(place: Cursor, isIndex: boolean): boolean {
    const start = place.varint();
    const end = start + place.varint();
    if (bytes.readUInt32LE(end + 1) !== storedChecksum(bytes, start, end + 1)) return false;
    covered += end - start + BLOCK_TRAILER;
    if (!isIndex) return true;
    const block = bytes[end] === 0 ? bytes.subarray(start, end) : unsnappy(bytes.subarray(start, end));
    const restartPoints = block.readUInt32LE(block.length - 4);
    for (const entries = new Cursor(block.subarray(0, -4 * (restartPoints + 1))); !entries.isDone; ) {
      const [_shared, keyLength] = [entries.varint(), entries.varint(), entries.varint()];
      entries.take(keyLength);
      if (!check(entries, false)) return false;
    }
    return true;
  }

  try {
    const footer = new Cursor(bytes.subarray(-FOOTER));
    if (!check(footer, true) || !check(footer, true)) return false;
    const padding = footer.take(FOOTER - TABLE_MAGIC.length - footer.at);
    const endsWell = padding.every((byte) => byte === 0) && footer.take(TABLE_MAGIC.length).equals(TABLE_MAGIC);
    return endsWell && covered === bytes.length;
  } catch (error) {
    if (error instanceof RangeError) return false;
    throw error;
  }
}
