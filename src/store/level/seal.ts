/**
 * A log that was cut looks just like one that `kill -9` tore. The seal tells them apart: after each batch is synced,
 * and before it is acknowledged, the seal records how long the log is.
 * The seal itself is not synced. It outlives the process anyway, and after a power cut it can only say too little.
 */
import { closeSync, constants, fdatasyncSync, fstatSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { fileName, logNumbers, readFrom, SEAL_FILE, type Seal, storeDamaged } from './folder.ts';

const NUMBER = 6;
const LENGTH = 2 * NUMBER + 4;

/** A seal that is missing or unreadable holds no data, so the store is checked without it and gets a new one. */
export function readSeal(folder: string): Seal | undefined {
  const bytes = readFrom(join(folder, SEAL_FILE));
  if (bytes?.length !== LENGTH || bytes.readUInt32LE(2 * NUMBER) !== crc32(bytes.subarray(0, 2 * NUMBER))) return;
  return { log: bytes.readUIntLE(0, NUMBER), size: bytes.readUIntLE(NUMBER, NUMBER) };
}

export class Sealer {
  private readonly bytes = Buffer.alloc(LENGTH);
  private readonly numbers = this.bytes.subarray(0, 2 * NUMBER);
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

  /** Call it after each batch. It throws if that batch went to a log which has been deleted or cut. */
  advance(): void {
    let stats = fstatSync(this.log.file);
    // A log that did not grow is full, and LevelDB has begun the next.
    if (stats.size === this.log.size) {
      const full = this.log;
      this.log = this.openNewestLog();
      closeSync(full.file);
      stats = fstatSync(this.log.file);
    }
    if (stats.nlink === 0 || stats.size < this.log.size) {
      throw storeDamaged(this.folder, `${fileName(this.log.number, 'log')} has been deleted or cut`);
    }
    this.log.size = stats.size;
    this.bytes.writeUIntLE(this.log.number, 0, NUMBER);
    this.bytes.writeUIntLE(stats.size, NUMBER, NUMBER);
    this.bytes.writeUInt32LE(crc32(this.numbers), 2 * NUMBER);
    writeSync(this.file, this.bytes, 0, LENGTH, 0);
  }

  close(): void {
    fdatasyncSync(this.file);
    closeSync(this.file);
    closeSync(this.log.file);
  }
}
