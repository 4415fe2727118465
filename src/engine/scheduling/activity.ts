import { setMaxListeners } from 'node:events';
import { PicoError } from '../../errors.ts';
import type { Logger } from '../options.ts';

export const stoppingError = (): PicoError =>
  new PicoError('unavailable', 'engine_stopping', 'The engine is stopping. Try again when it is back.');

/** Whether the engine still runs, and its work outside every mailbox, such as a scan for timers. */
export class Activity {
  /** Set when the engine begins to stop. Nothing new is started from then on. */
  closing = false;
  readonly pending = new Set<Promise<void>>();
  private readonly stopper = new AbortController();
  /** Aborted when the engine stops: outside calls end, and nothing more is committed. */
  readonly stopped: AbortSignal = this.stopper.signal;

  constructor(private readonly logger: Logger) {
    // Every outside call in flight listens to it.
    setMaxListeners(0, this.stopped);
  }

  /** The engine is not idle until this work ends. Its failure is logged. */
  track(work: Promise<void>): void {
    const tracked: Promise<void> = work.catch(this.logFailure).then(() => void this.pending.delete(tracked));
    this.pending.add(tracked);
  }

  /** For failures that have no caller to tell. */
  readonly logFailure = (error: unknown): void => {
    if (!this.stopped.aborted) this.logger.error({ err: error }, 'background work failed');
  };

  assertRunning(): void {
    if (this.stopped.aborted) throw stoppingError();
  }

  stop(): void {
    this.stopper.abort();
  }
}
