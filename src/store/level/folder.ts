// The files of a store, read without LevelDB, which on opening drops what it cannot read and deletes the evidence.
import { closeSync, existsSync, fstatSync, openSync, readdirSync, readFileSync, readSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { PicoError } from '../../errors.ts';
import { applyEdit, LOG_BLOCK, readRecords, sequencesOf, type TableFile, type Version } from './formats.ts';

/** How far the logs had been written when the last commit was acknowledged. */
export const SEAL_FILE = 'SEAL';
export const JOURNAL_FILE = 'journal.log';

export function storeDamaged(folder: string, what: string): PicoError {
  const message =
    `The store in ${folder} is damaged: ${what}. Its files are kept as they are. ` +
    'Run `engine restore <backup> --force`, which moves them aside and fills the home from a backup.';
  return new PicoError('unavailable', 'store_damaged', message, { damage: what });
}

export const fileName = (number: number, ending: 'log' | 'ldb'): string =>
  `${String(number).padStart(6, '0')}.${ending}`;

/** The numbers of the logs in the folder, oldest first. */
export function logNumbers(folder: string): number[] {
  const logs = readdirSync(folder).filter((name) => /^\d+\.log$/.test(name));
  return logs.map((name) => Number.parseInt(name, 10)).sort((a, b) => a - b);
}

/** The file from `start` on, or `undefined` if there is no such file or it ends before that. */
export function readFrom(path: string, start = 0): Buffer | undefined {
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    const length = fstatSync(file).size - start;
    if (length < 0) return undefined;
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(file, bytes, 0, length, start));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** It does not ask for the file's times, since after that Linux would store new ones with each write. */
export function requireFile(folder: string, name: string): void {
  if (!existsSync(`${folder}/${name}`)) throw storeDamaged(folder, `${name} has been deleted`);
}

/** A disk that is nearly full may take only a part at first. The next call then says why. */
export function writeAt(file: number, bytes: Buffer, length: number, position: number): void {
  for (let done = 0; done < length; ) done += writeSync(file, bytes, done, length - done, position + done);
}

/** The list of a store's tables, which LevelDB extends as it runs. */
export class Manifest implements Version {
  readonly tables = new Map<number, TableFile>();
  firstLog: number | undefined;
  lastSequence = 0;
  readonly name: string;
  private end = 0;

  constructor(private readonly folder: string) {
    this.name = this.current();
    this.follow();
    if (this.firstLog === undefined) throw storeDamaged(folder, `${this.name} is cut short`);
  }

  current(): string {
    const text = readFrom(join(this.folder, 'CURRENT'))?.toString('latin1');
    if (text === undefined) throw storeDamaged(this.folder, 'CURRENT is missing');
    if (!/^MANIFEST-\d+\n$/.test(text)) throw storeDamaged(this.folder, 'CURRENT has been altered');
    return text.trim();
  }

  /** Applies the records added since the last call. */
  follow(): void {
    const { folder, name } = this;
    const blockStart = this.end - (this.end % LOG_BLOCK);
    const bytes = readFrom(join(folder, name), blockStart);
    if (!bytes || blockStart + bytes.length < this.end) {
      throw storeDamaged(folder, `${name} is ${existsSync(join(folder, name)) ? 'cut short' : 'missing'}`);
    }
    const { end, alteredAt } = readRecords(bytes, this.end - blockStart, (record) => applyEdit(this, record));
    if (alteredAt !== undefined) throw storeDamaged(folder, `${name} has been altered`);
    this.end = blockStart + end;
  }
}

/** True unless the folder holds what only a store that has been in use leaves. */
export function isUnused(folder: string): boolean {
  const isEvidence = (name: string): boolean =>
    [SEAL_FILE, JOURNAL_FILE].includes(name) || /^(CURRENT|MANIFEST-(?!000001)\d+|\d+\.(log|ldb|sst))$/.test(name);
  return !existsSync(folder) || !readdirSync(folder).some(isEvidence);
}

/** Round 0 stands for no journal. */
export interface JournalEnd {
  round: number;
  end: number;
}

export interface Seal extends JournalEnd {
  log: number;
  size: number;
}

/** Throws unless the logs hold, without a gap, every batch that the tables lack. The last batch may be torn. */
export function checkLogs(folder: string, { firstLog = 0, lastSequence }: Version, seal: Seal | undefined): void {
  const numbers = logNumbers(folder).filter((number) => number >= firstLog);
  // Log 0 stands for none, in a store whose first opening was cut short.
  const missing = [firstLog, seal?.log ?? 0].find((log) => log > 0 && log >= firstLog && !numbers.includes(log));
  if (missing !== undefined) throw storeDamaged(folder, `${fileName(missing, 'log')} is missing`);
  let expected: number | undefined;
  for (const number of numbers) {
    const name = fileName(number, 'log');
    const { end, alteredAt } = readRecords(readFileSync(join(folder, name)), 0, (record) => {
      const { first, next } = sequencesOf(record);
      if (expected === undefined ? first > lastSequence + 1 : first !== expected) {
        throw storeDamaged(folder, `changes are missing in or before ${name}`);
      }
      expected = next;
    });
    const sealed = seal?.log === number ? seal.size : undefined;
    // Nothing past the seal was acknowledged, so a power cut may have left anything there.
    if (sealed !== undefined && end >= sealed) continue;
    if (alteredAt !== undefined) throw storeDamaged(folder, `${name} has been altered at byte ${alteredAt}`);
    if (sealed !== undefined) throw storeDamaged(folder, `${name} is cut short: ${end} of ${sealed} bytes are whole`);
  }
}

/** A running LevelDB may retire a log while it is being read. The manifest then shows that, and the check is repeated. */
export function checkRunningLogs(folder: string, seal: Seal | undefined): void {
  const before = new Manifest(folder);
  try {
    checkLogs(folder, before, seal);
  } catch (error) {
    if (new Manifest(folder).firstLog === before.firstLog) throw error;
    checkRunningLogs(folder, seal);
  }
}
