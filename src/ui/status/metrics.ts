import type { Output } from '../lib/ops.ts';

export type Stats = Output<'engine_stats'>;

/** Events a second between each reading and the next. A restart resets the counts, so that step is left out. */
export function eventRates(readings: Stats[]): number[] {
  return readings.flatMap((now, index) => {
    const before = readings[index - 1];
    return before && now.time > before.time && now.events >= before.events
      ? ((now.events - before.events) * 1000) / (now.time - before.time)
      : [];
  });
}

/** The bound of the bucket that holds this share of the events. Undefined when there are none, or past the last bound. */
export function latencyBoundMs({ latency, events }: Stats, share: number): number | undefined {
  return events === 0 ? undefined : latency.buckets.find(({ count }) => count >= events * share)?.upToMs;
}
