import { fdatasync, fdatasyncSync } from 'node:fs';
import { performance } from 'node:perf_hooks';

/** A disk that syncs in less than this is about as quick as two threads are at waking each other. */
const QUICK_MS = 0.5;
/** More bytes than these come from several callers at once. */
const LONE_BYTES = 6_000;
/** After so many syncs in a row that each followed a rest, there seems to be one caller. */
const LONE_SYNCS = 8;

/**
 * Syncs a file on another thread, so that picos run meanwhile. An engine that has one caller and a quick disk waits
 * for it here instead: it has nothing else to do, and no answer could leave before the sync ends.
 */
export class Syncer {
  private lastMs = Number.POSITIVE_INFINITY;
  /** How long the event loop had been idle in all, when the last sync ended. */
  private idleMs = 0;
  private loneSyncs = 0;

  constructor(private readonly file: number) {}

  /** `bytes` is how much has been written since the last call. */
  sync(bytes: number): Promise<void> | undefined {
    const start = performance.now();
    const hasRested = performance.nodeTiming.idleTime > this.idleMs;
    this.loneSyncs = hasRested && bytes <= LONE_BYTES ? this.loneSyncs + 1 : 0;
    if (this.loneSyncs > LONE_SYNCS && this.lastMs < QUICK_MS) {
      fdatasyncSync(this.file);
      this.ended(start);
      return undefined;
    }
    return new Promise((resolve, reject) =>
      fdatasync(this.file, (error) => (error ? reject(error) : resolve(this.ended(start)))),
    );
  }

  private ended(start: number): void {
    this.lastMs = performance.now() - start;
    this.idleMs = performance.nodeTiming.idleTime;
  }
}
