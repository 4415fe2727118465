// How a batch reaches the disk: through the journal if it is small, and otherwise straight through LevelDB.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Level } from 'level';
import type { Batch } from '../store.ts';
import { storedForm } from './entries.ts';
import { JOURNAL_FILE, requireFile } from './folder.ts';
import { fitsInRecord, Journal, readJournal, removeJournal } from './journal.ts';
import { readSeal, Sealer } from './seal.ts';

/** Large batches come in runs. So many small ones after each skip the journal too, since leaving it takes two syncs. */
const AFTER_LARGE = 8;

/** Each call must have ended before the next. */
export class BatchWriter {
  /** What the journal has and LevelDB may not. Every read must look here first. */
  journaled = new Map<string, string | undefined>();
  /** Keys that LevelDB does not have, so that it need not hear of their deletion. */
  private readonly unknown = new Set<string>();
  private readonly sealer: Sealer;
  private journal: Journal | undefined;
  /**
   * How many more batches go straight to LevelDB, whatever their size. A migration's first batch raises the format's
   * number. Older releases must see that, and they know no journal.
   */
  private direct = 1;

  constructor(
    private readonly db: Level<string, string>,
    private readonly folder: string,
  ) {
    this.sealer = new Sealer(folder);
  }

  /** Takes over the journal of an engine that was killed. It may have grown since it was checked, before the lock. */
  async recover(): Promise<void> {
    if (!existsSync(join(this.folder, JOURNAL_FILE))) return;
    await this.toLevel(this.read());
    this.dropJournal();
  }

  async write(batch: Batch, newKeys: readonly string[]): Promise<void> {
    const isSmall = fitsInRecord(batch);
    const isDirect = !isSmall || this.direct > 0;
    this.direct = isSmall ? Math.max(0, this.direct - 1) : AFTER_LARGE;
    if (isDirect || this.journal?.isFull(this.journaled.size)) await this.endRound();
    if (isDirect) await this.toLevel(batch);
    else {
      this.journal ??= new Journal(this.folder);
      requireFile(this.folder, JOURNAL_FILE);
      requireFile(this.folder, this.sealer.logName);
      await this.journal.append(batch);
      // A restored pico numbers its nodes anew, and LevelDB may not have heard yet that its old ones are gone.
      for (const key of newKeys) if (!this.journaled.has(key)) this.unknown.add(key);
      for (const [key, text] of batch) {
        if (text === undefined && this.unknown.delete(key)) this.journaled.delete(key);
        else this.journaled.set(key, text);
      }
    }
    this.sealer.write(this.journal);
  }

  private async toLevel(changes: Batch): Promise<void> {
    if (changes.size === 0) return;
    const batch = this.db.batch();
    for (const [key, text] of changes) {
      if (text === undefined) batch.del(key);
      else batch.put(key, storedForm(key, text));
    }
    await batch.write({ sync: true });
    this.sealer.followLog();
  }

  private async endRound(): Promise<void> {
    if (!this.journal || this.journal.isEmpty) return;
    await this.toLevel(this.journaled);
    this.journaled = new Map();
    this.unknown.clear();
    await this.journal.nextRound();
  }

  private dropJournal(): void {
    this.sealer.write(undefined);
    this.sealer.sync();
    removeJournal(this.folder);
  }

  /** The changes in the journal on disk. It throws if that is not what was written. */
  read(): Batch {
    return readJournal(this.folder, readSeal(this.folder));
  }

  /** Leaves everything in LevelDB, and no journal. */
  async finish(): Promise<void> {
    if (!this.journal) return;
    await this.toLevel(this.journaled);
    this.dropJournal();
  }

  close(): void {
    this.journal?.close();
    this.sealer.close();
  }
}
