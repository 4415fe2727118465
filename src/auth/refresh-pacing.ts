// When a token expires under parallel calls, each call gets a 401 and refreshes. Real clients survive that only if
// the answers come in a kind order: the official 2025 client fails a call whose 401 arrives after a refresh has
// finished, and mcp-remote loses its files when two refreshes finish in the same millisecond.
import { setTimeout as pause } from 'node:timers/promises';
import type { Clock } from '../engine/options.ts';
import { ShortLived } from './short-lived.ts';
import { MINUTE_MS } from './time.ts';

const QUIET_MS = 150;
const MAX_GAP_MS = 400;
const MAX_WAIT_MS = 5000;
const POLL_MS = 10;
const MAX_GRANTS = 2000;

/** Times are `performance.now()`, not the engine's clock, since they pace the network. */
interface Burst {
  quietAt: number;
  /** The last answer counts as saved once a call comes, or else at this time. */
  savedAt: number;
}

export class RefreshPacing {
  private readonly bursts: ShortLived<Burst>;

  constructor(clock: Clock) {
    this.bursts = new ShortLived(clock, MINUTE_MS, MAX_GRANTS);
  }

  /** A call came with a token of this grant that is no longer good. */
  noteRefused(grantId: string): void {
    const burst = this.bursts.get(grantId) ?? this.bursts.set(grantId, { quietAt: 0, savedAt: 0 });
    burst.quietAt = performance.now() + QUIET_MS;
  }

  /** Each answer is followed by the call that waited for it. A stream that reconnects is no such sign. */
  noteCall(grantId: string): void {
    const burst = this.bursts.get(grantId);
    if (burst) burst.savedAt = Math.min(burst.savedAt, performance.now() + POLL_MS);
  }

  /** Resolves once the refusals have stopped and the answer before was saved. With no refusal before it, at once. */
  async turn(grantId: string): Promise<void> {
    const burst = this.bursts.get(grantId);
    if (!burst) return;
    const deadline = performance.now() + MAX_WAIT_MS;
    for (let now = performance.now(); now < Math.min(Math.max(burst.quietAt, burst.savedAt), deadline); ) {
      await pause(POLL_MS);
      const before = now;
      now = performance.now();
      // Time in which this process did not run is no sign of quiet: calls may be waiting to be read.
      if (before < burst.quietAt && now - before > QUIET_MS / 2) burst.quietAt = now + QUIET_MS / 2;
    }
    burst.savedAt = performance.now() + MAX_GAP_MS;
  }
}
