import { createAdministration } from './administration.ts';
import type { Administration, Engine } from './api.ts';
import { createApprovals } from './approvals.ts';
import { createCalls, type Gate } from './calls.ts';
import { createDirectory } from './directory.ts';
import { announceStart, close, idle, recover } from './lifecycle.ts';
import type { EngineOptions } from './options.ts';
import { createParts } from './parts.ts';
import { stoppingError } from './scheduling/activity.ts';
import { engineStats } from './stats.ts';

export { systemClock } from './clock.ts';
export { tracedProgram } from './code/registry.ts';
export { type EventResponse, errorOf, eventResponse } from './results.ts';

/** The engine reads its stored work at once; calls that come sooner wait for that. */
export function createEngine(options: EngineOptions): Engine {
  const parts = createParts(options);
  const { basics, runtime } = parts;
  const { activity } = basics;
  let isRecovered = false;
  let closed: Promise<void> | undefined;
  const recovery = recover(parts).then(() => {
    isRecovered = true;
  });
  recovery.catch(activity.logFailure);

  const gate: Gate = (call, caller) => {
    // While the engine drains it takes only the calls that its own running transactions wait for.
    if (activity.closing && !runtime.runner.ownCalls.has(caller?.callId ?? '')) return Promise.reject(stoppingError());
    return isRecovered ? call() : recovery.then(call);
  };

  return {
    ...createDirectory(runtime),
    ...createCalls(basics, runtime, gate),
    ...createApprovals(basics, runtime, gate),
    ...behind(gate, createAdministration(parts)),
    images: parts.subtrees.images,
    secrets: runtime.secrets,
    settings: runtime.settings,
    clock: basics.clock,
    start: () => recovery.then(() => announceStart(parts)),
    subscribe: (listener) => parts.notices.subscribe(listener),
    stats: () => engineStats(parts),
    load: () => parts.counters.load(),
    idle: () => recovery.then(() => idle(basics)),
    close: () => (closed ??= recovery.catch(() => {}).then(() => close(parts))),
  };
}

function behind(gate: Gate, methods: Administration): Administration {
  const gated = Object.entries(methods).map(([name, method]: [string, (...args: unknown[]) => Promise<unknown>]) => [
    name,
    (...args: unknown[]) => gate(() => method(...args)),
  ]);
  return Object.fromEntries(gated) as Administration;
}
