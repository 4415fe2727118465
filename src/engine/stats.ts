import type { Parts } from './parts.ts';
import type { EngineStats } from './records.ts';

const MAX_LISTED = 50;

type Busy = EngineStats['busy'];

const weightOf = ({ runningMs = 0, queued, reason }: Busy[number]): number => runningMs + queued + (reason ? 1e9 : 0);
const busiest = (busy: Busy): Busy => busy.sort((a, b) => weightOf(b) - weightOf(a)).slice(0, MAX_LISTED);

export function engineStats({ basics, runtime, mailboxes, counters }: Parts): EngineStats {
  const { scheduler, store } = basics;
  const { paused, actors } = scheduler;
  const now = performance.now();
  const pauseOf = (picoId: string) => {
    const reason = paused.get(picoId);
    return { paused: paused.has(picoId), ...(reason !== undefined && { reason }) };
  };
  let busy: Busy = [];
  let lightest = -1;
  for (const { picoId, queued, running, waitingOn } of actors.values()) {
    // In a broadcast or a deletion, very many picos have as much queued as the last of the list.
    if (queued <= lightest && !running && !paused.has(picoId)) continue;
    const work = running && { running: running.job.title, runningMs: Math.round(now - running.startedAt), waitingOn };
    if (busy.push({ picoId, queued, ...pauseOf(picoId), ...work }) < 2 * MAX_LISTED) continue;
    busy = busiest(busy);
    lightest = weightOf(busy.at(-1) as Busy[number]);
  }
  for (const picoId of paused.keys()) if (!actors.has(picoId)) busy.push({ picoId, queued: 0, ...pauseOf(picoId) });
  const { events, queries, faults, unheardFaults, unheard, postponed, sumMs, buckets } = counters;
  return {
    busy: busiest(busy),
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
