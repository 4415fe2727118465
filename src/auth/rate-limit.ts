import type { Clock } from '../engine/options.ts';
import { PicoError } from '../errors.ts';
import type { RateLimits } from './api.ts';
import { ShortLived } from './short-lived.ts';
import { MINUTE_MS } from './time.ts';

const MAX_WINDOWS = 10_000;

/** Counts the requests of each address, or of each grant, in windows of one minute. */
export class RateLimiter {
  private readonly windows: ShortLived<{ count: number; endsAt: number }>;

  constructor(
    private readonly clock: Clock,
    private readonly limits: RateLimits,
  ) {
    this.windows = new ShortLived(clock, MINUTE_MS, MAX_WINDOWS);
  }

  /** Throws once the caller is over the limit. */
  count(kind: keyof RateLimits, caller: string): void {
    const now = this.clock.now();
    const key = `${kind} ${networkOf(caller)}`;
    const window = this.windows.get(key) ?? this.windows.set(key, { count: 0, endsAt: now + MINUTE_MS });
    const limit = this.limits[kind];
    if (++window.count <= limit) return;
    const retryAfterSeconds = Math.ceil((window.endsAt - now) / 1000);
    const message = `Over ${limit} requests in a minute (rateLimits.${kind}). Try again in ${retryAfterSeconds} s.`;
    throw new PicoError('busy', 'rate_limited', message, { retryAfterSeconds });
  }
}

/** One IPv6 subscriber has a whole /64 to pick addresses from. */
function networkOf(address: string): string {
  if (!address.includes(':') || address.includes('.')) return address;
  const [head = [], tail = []] = address.split('::').map((part) => (part ? part.split(':') : []));
  const zeros = Array<string>(Math.max(0, 8 - head.length - tail.length)).fill('0');
  return [...head, ...zeros, ...tail].slice(0, 4).join(':');
}
