import type { Parts } from './parts.ts';
import type { EngineStats } from './records.ts';

const MAX_LISTED = 50;

export function engineStats({ basics, runtime, mailboxes, counters }: Parts): EngineStats {
  const { scheduler, store } = basics;
  const { paused, actors } = scheduler;
  const now = performance.now();
  const pauseOf = (picoId: string) => {
    const reason = paused.get(picoId);
    return { paused: paused.has(picoId), ...(reason !== undefined && { reason }) };
  };
  const busy: EngineStats['busy'] = [];
  for (const { picoId, queued, running, waitingOn } of actors.values()) {
    // In a broadcast, very many picos have one event each.
    if (busy.length >= MAX_LISTED && !running && queued < 2 && !paused.has(picoId)) continue;
    const work = running && { running: running.job.title, runningMs: Math.round(now - running.startedAt), waitingOn };
    busy.push({ picoId, queued, ...pauseOf(picoId), ...work });
  }
  for (const picoId of paused.keys()) if (!actors.has(picoId)) busy.push({ picoId, queued: 0, ...pauseOf(picoId) });
  const weight = ({ runningMs = 0, queued, reason }: (typeof busy)[number]) => runningMs + queued + (reason ? 1e9 : 0);
  busy.sort((a, b) => weight(b) - weight(a));
  const { events, queries, faults, unheardFaults, unheard, postponed, sumMs, buckets } = counters;
  return {
    busy: busy.slice(0, MAX_LISTED),
    queued: scheduler.queued,
    outbox: runtime.tasks.length,
    failedTasks: runtime.tasks.failures,
    taskAttempts: structuredClone(Object.fromEntries(runtime.tasks.attempts)),
    taskKinds: runtime.tasks.byKind(),
    rulesets: counters.rulesets.all(),
    setAside: mailboxes.setAside,
    storeBacklog: store.backlog,
    events,
    queries,
    faults,
    unheardFaults,
    unheard: [...unheard],
    postponed,
    latency: { buckets: structuredClone(buckets), sumMs },
  };
}
