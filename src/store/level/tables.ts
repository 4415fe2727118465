/**
 * Checks each table before anything is read from it. An altered table can hide a key as well as change a value.
 *
 * A small store is checked whole before it opens. In a large one that would slow the start, so a table is checked when
 * a read first needs it, and the rest in the background. Meanwhile LevelDB may merge a table into new ones and delete
 * it, so each keeps a second name until its turn.
 */
import { existsSync, linkSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { bytesOf } from './entries.ts';
import { fileName, type Manifest, readFrom, storeDamaged } from './folder.ts';
import { isWholeTable, type TableFile } from './formats.ts';

/** Tables of up to this many bytes in all are checked before the store opens. */
export const CHECKED_AT_OPEN = 16_000_000;
const KEPT = '.kept';
/** Left by an engine that met damage. The next start then checks every table first. */
const SUSPECT_FILE = 'SUSPECT';
const RECHECK_MS = 24 * 3_600_000;
/** Looking for changed files takes at most one part in this many of the time spent. */
const LOOK_SHARE = 200;

export class Tables {
  /** Tables that have yet to be checked, under their second name. */
  private readonly waiting = new Set<TableFile>();
  /** How each table's file looked, and when it was last checked. */
  private readonly seen = new Map<number, { stamp: string; checkedAt: number }>();
  private nextLook = 0;

  constructor(
    private readonly folder: string,
    private manifest: Manifest,
  ) {}

  private path(number: number): string {
    return join(this.folder, fileName(number, 'ldb'));
  }

  private damaged(number: number, what: string) {
    return storeDamaged(this.folder, `${fileName(number, 'ldb')} ${what}`);
  }

  /** Gives false if there is no such file. */
  private check(number: number, path = this.path(number)): boolean {
    const bytes = readFrom(path);
    if (bytes && !isWholeTable(bytes)) throw this.damaged(number, 'has been altered');
    return bytes !== undefined;
  }

  private keptNumbers(): number[] {
    const names = readdirSync(this.folder).filter((name) => name.endsWith(KEPT));
    return names.map((name) => Number.parseInt(name, 10));
  }

  /** The check before LevelDB opens the folder, which changes nothing. Gives the tables that it left for later. */
  checkAtOpen(budget: number): TableFile[] {
    const tables = [...this.manifest.tables.values()];
    for (const { number, size } of tables) {
      const found = statSync(this.path(number), { throwIfNoEntry: false })?.size;
      if (found !== size) throw this.damaged(number, found === undefined ? 'is missing' : 'has the wrong length');
    }
    for (const number of this.keptNumbers()) {
      if (!this.manifest.tables.has(number)) this.check(number, this.path(number) + KEPT);
    }
    const isLarge = tables.reduce((sum, { size }) => sum + size, 0) > budget;
    if (isLarge && !existsSync(join(this.folder, SUSPECT_FILE))) return tables;
    for (const { number } of tables) this.check(number);
    return [];
  }

  /** Sets aside the tables to check later. No engine may be using the folder. */
  postpone(tables: TableFile[]): void {
    rmSync(join(this.folder, SUSPECT_FILE), { force: true });
    for (const number of this.keptNumbers()) rmSync(this.path(number) + KEPT);
    for (const table of tables) {
      if (this.keep(table.number)) this.waiting.add(table);
      else this.check(table.number);
    }
  }

  /** Gives false where the file system has no hard links. */
  private keep(number: number): boolean {
    try {
      linkSync(this.path(number), this.path(number) + KEPT);
      return true;
    } catch {
      return false;
    }
  }

  /** LevelDB begins a new manifest whenever it opens a folder. */
  opened(manifest: Manifest): void {
    this.manifest = manifest;
    this.look();
  }

  private checkWaiting(table: TableFile): void {
    const path = this.path(table.number) + KEPT;
    if (!this.check(table.number, path)) this.check(table.number);
    this.waiting.delete(table);
    rmSync(path, { force: true });
  }

  private waitingBetween(first: string, last: string): TableFile[] {
    if (performance.now() > this.nextLook) this.look();
    if (this.waiting.size === 0) return [];
    const [from, to] = [bytesOf(first), bytesOf(last)];
    return [...this.waiting].filter(({ smallest, largest }) => smallest <= to && from <= largest);
  }

  beforeGet(key: string): void {
    for (const table of this.waitingBetween(key, key)) this.checkWaiting(table);
  }

  async beforeScan(first: string, last: string): Promise<void> {
    for (const table of this.waitingBetween(first, last)) {
      if (this.waiting.has(table)) this.checkWaiting(table);
      await nextTurn();
    }
  }

  /** Notices files that were deleted or written to under the running engine. */
  private look(): void {
    const { manifest, seen } = this;
    const started = performance.now();
    if (manifest.current() !== manifest.name) throw storeDamaged(this.folder, 'CURRENT has been altered');
    manifest.follow();
    for (const number of manifest.tables.keys()) {
      const stats = statSync(this.path(number), { throwIfNoEntry: false });
      if (!stats) {
        // LevelDB takes a table off the manifest before it deletes it.
        manifest.follow();
        if (manifest.tables.has(number)) throw this.damaged(number, 'is missing');
        continue;
      }
      const stamp = `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
      const earlier = seen.get(number)?.stamp;
      if (earlier === stamp) continue;
      if (earlier !== undefined) this.recheck(number);
      seen.set(number, { stamp, checkedAt: started });
    }
    for (const number of seen.keys()) if (!manifest.tables.has(number)) seen.delete(number);
    this.nextLook = started + Math.min(1_000, LOOK_SHARE * (performance.now() - started));
  }

  private recheck(number: number): void {
    try {
      this.check(number);
    } catch (error) {
      this.keep(number);
      throw error;
    }
    const seen = this.seen.get(number);
    if (seen) seen.checkedAt = performance.now();
  }

  /** One step of the background check, which comes round to each table daily. Gives the time until the next. */
  step(): number {
    const now = performance.now();
    if (now > this.nextLook) this.look();
    const [waiting] = this.waiting;
    if (waiting) {
      this.checkWaiting(waiting);
      return 10 * (performance.now() - now);
    }
    const stale = [...this.seen].find(([, { checkedAt }]) => now - checkedAt > RECHECK_MS);
    if (stale) this.recheck(stale[0]);
    return 1_000;
  }

  async checkAll(): Promise<void> {
    this.look();
    const done = new Set([...this.waiting].map(({ number }) => number));
    await this.beforeScan('', '\u{10ffff}');
    for (const number of [...this.manifest.tables.keys()].filter((each) => !done.has(each))) {
      this.recheck(number);
      await nextTurn();
    }
  }

  markSuspect(): void {
    writeFileSync(join(this.folder, SUSPECT_FILE), '');
  }

  /** Call it once LevelDB has closed. A table that it still has needs no second name. */
  close(): void {
    for (const { number } of this.waiting) {
      if (existsSync(this.path(number))) rmSync(this.path(number) + KEPT, { force: true });
    }
    this.waiting.clear();
  }
}
