import type { Clock } from '../engine/options.ts';

/** Entries in memory that expire. When it is full the oldest goes, so no caller can make it grow without bound. */
export class ShortLived<T> {
  private readonly entries = new Map<string, { value: T; expiresAt: number }>();

  constructor(
    private readonly clock: Clock,
    private readonly lifetimeMs: number,
    private readonly capacity: number,
  ) {}

  get(key: string): T | undefined {
    const entry = this.entries.get(key);
    return entry && entry.expiresAt > this.clock.now() ? entry.value : undefined;
  }

  /** Gives the value at most once. */
  take(key: string): T | undefined {
    const value = this.get(key);
    this.entries.delete(key);
    return value;
  }

  set(key: string, value: T, lifetimeMs = this.lifetimeMs): T {
    const now = this.clock.now();
    this.entries.delete(key);
    for (const [oldest, { expiresAt }] of this.entries) {
      if (expiresAt > now && this.entries.size < this.capacity) break;
      this.entries.delete(oldest);
    }
    this.entries.set(key, { value, expiresAt: now + lifetimeMs });
    return value;
  }
}
