import { fdatasync, fdatasyncSync } from 'node:fs';
import { performance } from 'node:perf_hooks';

/** Beside a longer sync, it no longer matters what two threads take to wake each other. */
const QUICK_MS = 1;
/** After so many syncs on the main thread, one more goes to another, to see whether the engine is still idle then. */
const RUN = 24;

/**
 * Syncs a file on another thread, so that picos run meanwhile. When that left the engine idle, because all its callers
 * were waiting for the disk, the next few quick syncs are made here: no answer could leave before they end.
 */
export class Syncer {
  private leftHere = 0;

  constructor(private readonly file: number) {}

  sync(): Promise<void> | undefined {
    if (this.leftHere === 0) return this.syncElsewhere();
    const start = performance.now();
    fdatasyncSync(this.file);
    this.leftHere = performance.now() - start < QUICK_MS ? this.leftHere - 1 : 0;
    return undefined;
  }

  private syncElsewhere(): Promise<void> {
    const [start, idleAtStart] = [performance.now(), performance.nodeTiming.idleTime];
    return new Promise((resolve, reject) =>
      fdatasync(this.file, (error) => {
        if (error) return reject(error);
        const [tookMs, idleMs] = [performance.now() - start, performance.nodeTiming.idleTime - idleAtStart];
        if (tookMs < QUICK_MS && idleMs > tookMs / 2) this.leftHere = RUN;
        resolve();
      }),
    );
  }
}
