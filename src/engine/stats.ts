import type { Core } from './core.ts';
import type { EngineStats } from './records.ts';

const BUCKETS_MS = [0.25, 1, 2.5, 10, 25, 100, 250, 1_000, 2_500, 10_000];
const MAX_LISTED = 50;

/** Totals since the engine started. */
export class Counters {
  events = 0;
  queries = 0;
  faults = 0;
  sumMs = 0;
  readonly buckets = BUCKETS_MS.map((upToMs) => ({ upToMs, count: 0 }));

  countEvent(latencyMs: number): void {
    this.events++;
    this.sumMs += latencyMs;
    for (const bucket of this.buckets) if (latencyMs <= bucket.upToMs) bucket.count++;
  }
}

export function engineStats({ scheduler, counters, outbox, mail, store }: Core): EngineStats {
  const now = performance.now();
  const busy: EngineStats['busy'] = [...scheduler.actors.values()].map(({ picoId, queued, task, waitingOn }) => ({
    picoId,
    queued,
    paused: scheduler.paused.has(picoId),
    ...(task && { running: task.job.title, runningMs: Math.round(now - task.startedAt), waitingOn }),
  }));
  for (const picoId of scheduler.paused)
    if (!scheduler.actors.has(picoId)) busy.push({ picoId, queued: 0, paused: true });
  busy.sort((a, b) => (b.runningMs ?? 0) + b.queued - (a.runningMs ?? 0) - a.queued);
  const { events, queries, faults, sumMs, buckets } = counters;
  return {
    busy: busy.slice(0, MAX_LISTED),
    queued: busy.reduce((sum, { queued }) => sum + queued, 0),
    outbox: outbox.length,
    setAside: mail.setAside,
    storeBacklog: store.backlog,
    events,
    queries,
    faults,
    latency: { buckets: structuredClone(buckets), sumMs },
  };
}
