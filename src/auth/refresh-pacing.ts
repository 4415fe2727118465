// When a token expires under parallel calls, each call gets a 401 and refreshes. Real clients survive that only if
// the answers come in a kind order: the official 2025 client fails a call whose 401 arrives after a refresh has
// finished, and mcp-remote loses its files when two refreshes finish in the same millisecond.
import { setTimeout as pause } from 'node:timers/promises';
import type { Clock } from '../engine/options.ts';
import { ShortLived } from './short-lived.ts';
import { MINUTE_MS } from './time.ts';

const QUIET_MS = 150;
const GAP_MS = 25;
const MAX_WAIT_MS = 3000;
const MAX_GRANTS = 2000;

/** It waits in real time, not on the engine's clock, since it paces the network. */
export class RefreshPacing {
  private readonly bursts: ShortLived<{ nextAnswerAt: number }>;

  constructor(clock: Clock) {
    this.bursts = new ShortLived(clock, MINUTE_MS, MAX_GRANTS);
  }

  /** A call came with a token of this grant that is no longer good. */
  noteRefusal(grantId: string): void {
    const burst = this.bursts.get(grantId) ?? this.bursts.set(grantId, { nextAnswerAt: 0 });
    burst.nextAnswerAt = performance.now() + QUIET_MS;
  }

  /** Resolves once the refusals have stopped, for one refresh at a time. With no refusal before it, at once. */
  async turn(grantId: string): Promise<void> {
    const burst = this.bursts.get(grantId);
    if (!burst) return;
    const deadline = performance.now() + MAX_WAIT_MS;
    for (let dueAt = burst.nextAnswerAt; dueAt > performance.now(); dueAt = Math.min(burst.nextAnswerAt, deadline)) {
      await pause(dueAt - performance.now());
      // A late timer means a busy machine, where calls that are on their way need as long again to be refused.
      await pause(Math.max(1, Math.min(performance.now() - dueAt, QUIET_MS)));
    }
    burst.nextAnswerAt = Math.max(burst.nextAnswerAt, performance.now() + GAP_MS);
  }
}
