// The embedded store: LevelDB, with every file checked before it is trusted.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Level } from 'level';
import { messageOf, PicoError } from '../../errors.ts';
import type { Backend, BackendSnapshot, Batch, Range } from '../store.ts';
import { bytesOf, type Change, changedEntries, checkedText } from './entries.ts';
import { checkLogs, checkRunningLogs, isUnused, Manifest, storeDamaged } from './folder.ts';
import { countIterator } from './garbage.ts';
import { readJournal } from './journal.ts';
import { readSeal } from './seal.ts';
import { CHECKED_AT_OPEN, Tables } from './tables.ts';
import { BatchWriter } from './writer.ts';

const LAST_CHARACTER = '\u{10ffff}';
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
  const seal = readSeal(folder);
  checkLogs(folder, manifest, seal);
  readJournal(folder, seal);
  const tables = new Tables(folder, manifest);
  return { tables, unchecked: tables.checkAtOpen(tableBudget) };
}

class LevelBackend implements Backend {
  private writing: Promise<void> | undefined;
  private timer: NodeJS.Timeout;
  private damage: PicoError | undefined;
  private report: (damage: PicoError) => void = () => {};

  constructor(
    private readonly db: Level<string, string>,
    private readonly folder: string,
    private readonly tables: Tables,
    private readonly writer: BatchWriter,
    private readonly release: () => void,
  ) {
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

  private textOf(key: string, stored: string): string {
    const text = checkedText(key, stored);
    if (text === undefined) throw storeDamaged(this.folder, 'an entry does not match its checksum');
    return text;
  }

  private read(key: string, journaled: Batch, snapshot?: ReturnType<Level['snapshot']>): string | undefined {
    if (this.damage) throw this.damage;
    if (journaled.has(key)) return journaled.get(key);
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
  readonly get = (key: string): string | undefined => this.read(key, this.writer.journaled);

  readonly scan = ({ prefix, after, limit = Number.POSITIVE_INFINITY }: Range): AsyncIterable<[string, string]> => {
    const last = prefix + LAST_CHARACTER;
    const changes: Change[] = [];
    const passed = after === undefined ? undefined : bytesOf(after);
    for (const change of this.writer.journaled)
      if (change[0].startsWith(prefix) && (passed === undefined || bytesOf(change[0]) > passed)) changes.push(change);
    const start = after === undefined ? { gte: prefix } : { gt: after };
    const iterator = this.db.iterator({ ...start, lt: last, limit: limit + changes.length });
    countIterator();
    const stored = this.entries(iterator, after ?? prefix, last);
    return changes.length === 0 ? stored : changedEntries(stored, changes, limit);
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

  readonly write = async (changes: Batch, newKeys: readonly string[] = []): Promise<void> => {
    if (this.damage) throw this.damage;
    if (changes.size === 0) return;
    try {
      await (this.writing = this.writer.write(changes, newKeys));
    } catch (error) {
      throw this.noticed(error);
    }
  };

  readonly snapshot = (): BackendSnapshot => {
    const snapshot = this.db.snapshot();
    const journaled = new Map(this.writer.journaled);
    return { get: (key) => this.read(key, journaled, snapshot), close: () => void snapshot.close() };
  };

  readonly verify = async (): Promise<void> => {
    try {
      checkRunningLogs(this.folder, readSeal(this.folder));
      this.writer.read();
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
      await this.writing?.catch(() => {});
      // Whatever goes wrong here, the journal stays for the next start.
      if (!this.damage) await this.writer.finish().catch(() => {});
      await this.db.close();
      this.writer.close();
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
  let writer: BatchWriter | undefined;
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
    writer = new BatchWriter(db, folder);
    await writer.recover();
    return new LevelBackend(db, folder, tables, writer, release);
  } catch (error) {
    await db?.close();
    writer?.close();
    release();
    if (error instanceof PicoError) throw error;
    const cause = causeOf(error);
    if (cause.code === 'LEVEL_LOCKED') throw inUse(folder);
    if (cause.code === 'LEVEL_CORRUPTION' || cause.code === 'EIO') throw storeDamaged(folder, messageOf(cause));
    throw new PicoError('unavailable', 'store_unreadable', `Cannot open ${folder}: ${messageOf(cause)}`);
  }
}
