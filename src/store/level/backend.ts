// The embedded store: LevelDB, with every file checked before it is trusted.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { Level } from 'level';
import { messageOf, PicoError } from '../../errors.ts';
import { keys } from '../keys.ts';
import type { Backend, BackendSnapshot, Batch, Range } from '../store.ts';
import { checkLogs, checkRunningLogs, isUnused, Manifest, storeDamaged } from './folder.ts';
import { readSeal, Sealer } from './seal.ts';
import { CHECKED_AT_OPEN, Tables } from './tables.ts';

const LAST_CHARACTER = '\u{10ffff}';
/** No JSON text starts with this. Format 1 wrote no checksums, and those entries stay as they are. */
const CHECKSUM_MARK = '#';
const CHECKSUM_LENGTH = 9;
/**
 * The binding copies a key into a buffer, and can cut it at a wide character when that is nearly full.
 * So the buffer is made large enough for keys of this length, and longer ones are passed as bytes.
 */
const SHORT_KEY = 1_000;

/** A file lock does not keep out its own process, and asking for it twice would release it. */
const openHere = new Set<string>();

const inUse = (folder: string): PicoError =>
  new PicoError(
    'conflict',
    'home_in_use',
    `Another engine is using ${folder}. Stop it with \`engine stop\`, or choose another --home.`,
  );

const causeOf = (error: unknown) => (error as { cause?: { code?: string } }).cause ?? (error as { code?: string });

/** Throws if another process has the store open. It changes nothing in the folder, even if that is damaged. */
export async function requireNotInUse(folder: string): Promise<void> {
  const lock = join(folder, 'LOCK');
  if (!existsSync(lock)) return;
  let scratch: string | undefined;
  let place = folder;
  try {
    scratch = mkdtempSync(join(tmpdir(), 'picomesh-lock-'));
    symlinkSync(realpathSync(lock), join(scratch, 'LOCK'));
    place = scratch;
  } catch {
    // Asking in the folder itself renews only LevelDB's own diary, the file LOG.
  }
  // This takes the lock and then fails, whether or not a store is there.
  const refusal = await new Level(place, { createIfMissing: false, errorIfExists: true }).open().catch(causeOf);
  if (scratch) rmSync(scratch, { recursive: true, force: true });
  if (refusal?.code === 'LEVEL_LOCKED') throw inUse(folder);
}

/** Takes a lock that the system releases when the process dies. Gives the step that releases it sooner. */
export async function lockFolder(folder: string): Promise<() => Promise<void>> {
  const db = new Level(folder);
  await db.open().catch((error: unknown) => {
    throw causeOf(error).code === 'LEVEL_LOCKED' ? inUse(dirname(folder)) : error;
  });
  return () => db.close();
}

/** Throws unless the store's files are whole. It changes nothing. */
export function checkFiles(folder: string, tableBudget = Number.POSITIVE_INFINITY) {
  const manifest = new Manifest(folder);
  checkLogs(folder, manifest, readSeal(folder));
  const tables = new Tables(folder, manifest);
  return { tables, unchecked: tables.checkAtOpen(tableBudget) };
}

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

function checksumOf(key: string, text: string): string {
  const sum = crc32(text, crc32(key));
  // `toString(16)` would take longer than the sum itself.
  return CHECKSUM_MARK + HEX[sum >>> 24] + HEX[(sum >>> 16) & 255] + HEX[(sum >>> 8) & 255] + HEX[sum & 255];
}

class LevelBackend implements Backend {
  private readonly sealer: Sealer;
  private timer: NodeJS.Timeout;
  private damage: PicoError | undefined;
  private report: (damage: PicoError) => void = () => {};

  constructor(
    private readonly db: Level<string, string>,
    private readonly folder: string,
    private readonly tables: Tables,
    private readonly release: () => void,
  ) {
    this.sealer = new Sealer(folder);
    this.timer = setTimeout(this.checkInBackground, 1_000).unref();
  }

  private readonly checkInBackground = (): void => {
    try {
      this.timer = setTimeout(this.checkInBackground, this.tables.step()).unref();
    } catch (error) {
      // Trouble that is not damage, such as a shortage of file handles, may be gone at the next step.
      if (this.noticed(error) !== this.damage) this.timer = setTimeout(this.checkInBackground, 1_000).unref();
    }
  };

  /** Gives the error to throw. After the first sign of damage nothing more is read or written. */
  private noticed(error: unknown): unknown {
    const { code } = causeOf(error);
    if (code !== 'store_damaged' && code !== 'LEVEL_CORRUPTION' && code !== 'EIO') return error;
    if (this.damage) return this.damage;
    this.damage = error instanceof PicoError ? error : storeDamaged(this.folder, messageOf(error));
    this.report(this.damage);
    try {
      this.tables.markSuspect();
    } catch {
      // The disk may take no more writes. The next start then meets the damage as this one did.
    }
    return this.damage;
  }

  /** The checksum catches what changes on the disk between two checks of a table. */
  private textOf(key: string, stored: string): string {
    if (!stored.startsWith(CHECKSUM_MARK)) return stored;
    const text = stored.slice(CHECKSUM_LENGTH);
    if (stored.startsWith(checksumOf(key, text))) return text;
    throw storeDamaged(this.folder, 'an entry does not match its checksum');
  }

  private read(key: string, snapshot?: ReturnType<Level['snapshot']>): string | undefined {
    if (this.damage) throw this.damage;
    try {
      this.tables.beforeGet(key);
      const stored =
        snapshot || key.length > SHORT_KEY
          ? this.db.getSync<Buffer, string>(Buffer.from(key), { snapshot, keyEncoding: 'buffer' })
          : this.db.getSync(key);
      return stored === undefined ? undefined : this.textOf(key, stored);
    } catch (error) {
      throw this.noticed(error);
    }
  }

  // These are fields, so that a program can wrap the backend by spreading it.
  readonly get = (key: string): string | undefined => this.read(key);

  readonly scan = ({ prefix, after, limit = Number.POSITIVE_INFINITY }: Range): AsyncIterable<[string, string]> => {
    const last = prefix + LAST_CHARACTER;
    const iterator = this.db.iterator({ ...(after === undefined ? { gte: prefix } : { gt: after }), lt: last, limit });
    return this.entries(iterator, after ?? prefix, last);
  };

  private async *entries(
    iterator: { nextv(size: number): Promise<[string, string][]>; close(): Promise<void> },
    first: string,
    last: string,
  ): AsyncGenerator<[string, string]> {
    try {
      if (this.damage) throw this.damage;
      await this.tables.beforeScan(first, last);
      for (let page = await iterator.nextv(1_000); page.length > 0; page = await iterator.nextv(1_000)) {
        for (const [key, stored] of page) yield [key, this.textOf(key, stored)];
      }
    } catch (error) {
      throw this.noticed(error);
    } finally {
      await iterator.close();
    }
  }

  readonly write = async (changes: Batch): Promise<void> => {
    if (this.damage) throw this.damage;
    if (changes.size === 0) return;
    try {
      const batch = this.db.batch();
      for (const [key, text] of changes) {
        if (text === undefined) batch.del(key);
        // Every release must be able to read the format's number.
        else batch.put(key, key === keys.format ? text : checksumOf(key, text) + text);
      }
      await batch.write({ sync: true });
      this.sealer.advance();
    } catch (error) {
      throw this.noticed(error);
    }
  };

  readonly snapshot = (): BackendSnapshot => {
    const snapshot = this.db.snapshot();
    return { get: (key) => this.read(key, snapshot), close: () => void snapshot.close() };
  };

  readonly verify = async (): Promise<void> => {
    try {
      checkRunningLogs(this.folder, readSeal(this.folder));
      await this.tables.checkAll();
    } catch (error) {
      throw this.noticed(error);
    }
  };

  readonly onFailure = (listener: (damage: PicoError) => void): void => {
    this.report = listener;
  };

  readonly close = async (): Promise<void> => {
    if (this.db.status !== 'open') return;
    clearTimeout(this.timer);
    try {
      await this.db.close();
      this.sealer.close();
      this.tables.close();
    } finally {
      this.release();
    }
  };
}

async function checkBeforeOpening(folder: string, tableBudget: number): Promise<Tables | undefined> {
  if (isUnused(folder)) return undefined;
  let checked: ReturnType<typeof checkFiles>;
  try {
    checked = checkFiles(folder, tableBudget);
  } catch (error) {
    // The files of a running engine change as they are read, which could pass for damage.
    await requireNotInUse(folder);
    throw error;
  }
  if (checked.unchecked.length > 0) await requireNotInUse(folder);
  checked.tables.postpone(checked.unchecked);
  return checked.tables;
}

/** Opens the store in `folder`, or makes one. A damaged store is refused before LevelDB sees it. */
export async function openLevelBackend(folder: string, tableBudget = CHECKED_AT_OPEN): Promise<Backend> {
  let db: Level<string, string> | undefined;
  let release = (): void => {};
  try {
    mkdirSync(folder, { recursive: true });
    const path = realpathSync(folder);
    if (openHere.has(path)) throw inUse(folder);
    openHere.add(path);
    release = () => void openHere.delete(path);
    const checked = await checkBeforeOpening(folder, tableBudget);
    db = new Level<string, string>(folder, { writeBufferSize: 16 * 2 ** 20, createIfMissing: !checked });
    await db.open();
    const manifest = new Manifest(folder);
    const tables = checked ?? new Tables(folder, manifest);
    tables.opened(manifest);
    db.getSync(' '.repeat(3 * SHORT_KEY));
    return new LevelBackend(db, folder, tables, release);
  } catch (error) {
    await db?.close();
    release();
    if (error instanceof PicoError) throw error;
    const cause = causeOf(error);
    if (cause.code === 'LEVEL_LOCKED') throw inUse(folder);
    if (cause.code === 'LEVEL_CORRUPTION' || cause.code === 'EIO') throw storeDamaged(folder, messageOf(cause));
    throw new PicoError('unavailable', 'store_unreadable', `Cannot open ${folder}: ${messageOf(cause)}`);
  }
}
