/**
 * Small batches are synced here, and go on to LevelDB many at a time. Most keys have been rewritten by then, and a file
 * that is written over in place is quicker to sync than one that grows.
 *
 * The file has a head with the number of the round, and then a record for each batch. When LevelDB has them all, the
 * next round begins and writes over them. A record's checksum covers its round, so what is left of earlier rounds is
 * never taken for this one's. A store that was closed has no journal.
 */
import { randomInt } from 'node:crypto';
import { closeSync, fdatasyncSync, fsyncSync, openSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Batch } from '../store.ts';
import { JOURNAL_FILE, type JournalEnd, readFrom, storeDamaged, writeAt } from './folder.ts';
import { Syncer } from './syncer.ts';

/** Both the head and each record start with a number and a checksum. A record's number is the length of its text. */
const HEAD = 8;
/** A round ends at this many bytes or keys, so that handing it to LevelDB holds up nobody. */
const ROUND = { bytes: 2_000_000, keys: 4_000 };
/** The largest record. LevelDB is as quick with a larger batch. */
const RECORD = { characters: 100_000, keys: 400 };
/** The most characters that the two lengths before a change take. */
const LENGTHS = 12;
const DELETED = -1;

type Changes = Map<string, string | undefined>;

export function fitsInRecord(batch: Batch): boolean {
  if (batch.size > RECORD.keys) return false;
  let characters = 0;
  for (const [key, text] of batch) characters += LENGTHS + key.length + (text?.length ?? 0);
  return characters <= RECORD.characters;
}

/** Each change is `<length of key> <length of text> <key><text>`. */
function recordOf(batch: Batch): string {
  let record = '';
  for (const [key, text] of batch) record += `${key.length} ${text?.length ?? DELETED} ${key}${text ?? ''}`;
  return record;
}

function applyRecord(record: string, changes: Changes): void {
  let at = 0;
  const take = (length: number): string => record.slice(at, (at += length));
  const number = (): number => Number(take(record.indexOf(' ', at) + 1 - at));
  while (at < record.length) {
    const [keyLength, length] = [number(), number()];
    changes.set(take(keyLength), length === DELETED ? undefined : take(length));
  }
}

function headOf(round: number): Buffer {
  const head = Buffer.alloc(HEAD);
  head.writeUInt32LE(round);
  head.writeUInt32LE(crc32(head.subarray(0, 4)), 4);
  return head;
}

/** The changes that the journal holds. It throws unless they reach as far as `sealed`, and it changes nothing. */
export function readJournal(folder: string, sealed: JournalEnd | undefined): Changes {
  const damaged = (what: string) => storeDamaged(folder, `${JOURNAL_FILE} ${what}`);
  const changes: Changes = new Map();
  const bytes = readFrom(join(folder, JOURNAL_FILE));
  if (!bytes && sealed?.round) throw damaged('is missing');
  if (!bytes) return changes;
  if (bytes.length < HEAD) throw damaged('is cut short');
  const round = bytes.readUInt32LE();
  if (!headOf(round).equals(bytes.subarray(0, HEAD)) || round < (sealed?.round ?? 0)) throw damaged('has been altered');
  let end = HEAD;
  while (end + HEAD < bytes.length) {
    const length = bytes.readUInt32LE(end);
    const record = bytes.subarray(end + HEAD, end + HEAD + length);
    if (length === 0 || record.length < length || crc32(record, round) !== bytes.readUInt32LE(end + 4)) break;
    applyRecord(record.toString(), changes);
    end += HEAD + length;
  }
  // Nothing past the seal was acknowledged.
  if (sealed?.round !== round || end >= sealed.end) return changes;
  throw damaged(
    bytes.length < sealed.end
      ? `is cut short: ${end} of ${sealed.end} bytes are whole`
      : `has been altered at byte ${end}`,
  );
}

/** Makes a new name, or the lack of an old one, outlast a power cut. Windows has no way to ask for that. */
function syncFolder(folder: string): void {
  if (process.platform === 'win32') return;
  const file = openSync(folder, 'r');
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

/** LevelDB must have all that it holds, and the seal must no longer name it. */
export function removeJournal(folder: string): void {
  rmSync(join(folder, JOURNAL_FILE), { force: true });
  syncFolder(folder);
}

/** A journal that is being written. Each call must have ended before the next. */
export class Journal implements JournalEnd {
  /** Nobody can guess it, and so store a text that would pass for a record of a later round. */
  round = randomInt(1, 2 ** 31);
  end = HEAD;
  private readonly file: number;
  private readonly syncer: Syncer;
  private readonly bytes = Buffer.allocUnsafe(HEAD + 3 * RECORD.characters);

  constructor(folder: string) {
    // It gets its name only once it has a head, so that an empty one is always damage.
    const path = join(folder, JOURNAL_FILE);
    this.file = openSync(`${path}.new`, 'w', 0o600);
    this.syncer = new Syncer(this.file);
    writeAt(this.file, headOf(this.round), HEAD, 0);
    fdatasyncSync(this.file);
    renameSync(`${path}.new`, path);
    syncFolder(folder);
  }

  get isEmpty(): boolean {
    return this.end === HEAD;
  }

  isFull(keys: number): boolean {
    return this.end >= ROUND.bytes || keys >= ROUND.keys;
  }

  /** The batch must fit in a record. Resolves when it would survive a power cut. */
  append(batch: Batch): Promise<void> | undefined {
    const { bytes, end } = this;
    const length = bytes.write(recordOf(batch), HEAD);
    bytes.writeUInt32LE(length);
    bytes.writeUInt32LE(crc32(bytes.subarray(HEAD, HEAD + length), this.round), 4);
    writeAt(this.file, bytes, HEAD + length, end);
    this.end += HEAD + length;
    return this.syncer.sync();
  }

  /** Forgets the records, once LevelDB has them. Were some written over first, a start would apply only the others. */
  nextRound(): Promise<void> | undefined {
    writeAt(this.file, headOf(++this.round), HEAD, 0);
    this.end = HEAD;
    return this.syncer.sync();
  }

  close(): void {
    closeSync(this.file);
  }
}
