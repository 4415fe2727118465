/**
 * A log that was cut looks just like one that `kill -9` tore. The seal tells them apart: after each batch is synced,
 * and before it is acknowledged, the seal records how long LevelDB's log and the journal are.
 * The seal itself is not synced. It outlives the process anyway, and after a power cut it can only say too little.
 */
import { closeSync, constants, fdatasyncSync, fstatSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import {
  fileName,
  type JournalEnd,
  logNumbers,
  readFrom,
  SEAL_FILE,
  type Seal,
  storeDamaged,
  writeAt,
} from './folder.ts';

const NUMBER = 6;
const AT = { log: 0, size: NUMBER, round: 2 * NUMBER, end: 3 * NUMBER, checksum: 4 * NUMBER };
const LENGTH = AT.checksum + 4;

/** A seal that is missing or unreadable holds no data, so the store is checked without it and gets a new one. */
export function readSeal(folder: string): Seal | undefined {
  const bytes = readFrom(join(folder, SEAL_FILE));
  if (bytes?.length !== LENGTH || bytes.readUInt32LE(AT.checksum) !== crc32(bytes.subarray(0, AT.checksum))) return;
  const number = (at: number): number => bytes.readUIntLE(at, NUMBER);
  return { log: number(AT.log), size: number(AT.size), round: number(AT.round), end: number(AT.end) };
}

export class Sealer {
  private readonly bytes = Buffer.alloc(LENGTH);
  private readonly numbers = this.bytes.subarray(0, AT.checksum);
  private readonly file: number;
  private log: { number: number; file: number; size: number };

  /** LevelDB must have the folder open. */
  constructor(private readonly folder: string) {
    this.file = openSync(join(folder, SEAL_FILE), constants.O_WRONLY | constants.O_CREAT, 0o600);
    this.log = this.openNewestLog();
  }

  private openNewestLog() {
    const number = logNumbers(this.folder).at(-1);
    if (number === undefined) throw storeDamaged(this.folder, 'its log is missing');
    return { number, file: openSync(join(this.folder, fileName(number, 'log')), 'r'), size: 0 };
  }

  get logName(): string {
    return fileName(this.log.number, 'log');
  }

  /** Call it after each batch that LevelDB took. It throws if that went to a log which has been deleted or cut. */
  followLog(): void {
    // A log that did not grow is full, and LevelDB has begun the next.
    if (fstatSync(this.log.file).size === this.log.size) {
      const full = this.log;
      this.log = this.openNewestLog();
      closeSync(full.file);
    }
    const { nlink, size } = fstatSync(this.log.file);
    if (nlink === 0 || size < this.log.size) throw storeDamaged(this.folder, `${this.logName} has been deleted or cut`);
    this.log.size = size;
  }

  write(journal: JournalEnd | undefined): void {
    const { bytes, log } = this;
    bytes.writeUIntLE(log.number, AT.log, NUMBER);
    bytes.writeUIntLE(log.size, AT.size, NUMBER);
    bytes.writeUIntLE(journal?.round ?? 0, AT.round, NUMBER);
    bytes.writeUIntLE(journal?.end ?? 0, AT.end, NUMBER);
    bytes.writeUInt32LE(crc32(this.numbers), AT.checksum);
    writeAt(this.file, bytes, LENGTH, 0);
  }

  /** For the one case in which an old seal would say too much: before the journal is removed. */
  sync(): void {
    fdatasyncSync(this.file);
  }

  close(): void {
    this.sync();
    closeSync(this.file);
    closeSync(this.log.file);
  }
}
