import { createAdministration } from './administration.ts';
import type { Caller, Engine } from './api.ts';
import { createCalls } from './calls.ts';
import { Core } from './core.ts';
import { createDirectory } from './directory.ts';
import { announceStart, close, idle, recover } from './lifecycle.ts';
import type { EngineOptions } from './options.ts';
import { stoppingError } from './run/scheduler.ts';
import { engineStats } from './stats.ts';

export { systemClock } from './clock.ts';
export { tracedProgram } from './code/registry.ts';
export { type EventResponse, eventResponse } from './run/report.ts';

type AsyncMethod = (...args: unknown[]) => Promise<unknown>;

/** The engine reads its stored work at once; calls that come sooner wait for that. */
export function createEngine(options: EngineOptions): Engine {
  const core = new Core(options);
  let isRecovered = false;
  let closed: Promise<void> | undefined;
  const recovery = recover(core).then(() => {
    isRecovered = true;
  });
  recovery.catch(core.logFailure);

  /** While the engine drains it takes only the calls that its own running transactions wait for. */
  const isOwnCall = (argument: unknown): boolean => core.ownCalls.has((argument as Caller | undefined)?.callId ?? '');

  function gated<Methods extends object>(methods: Methods): Methods {
    const entries = Object.entries(methods as Record<string, AsyncMethod>).map(
      ([name, method]): [string, AsyncMethod] => [
        name,
        (...args) => {
          if (core.closing && !args.some(isOwnCall)) return Promise.reject(stoppingError());
          return isRecovered ? method(...args) : recovery.then(() => method(...args));
        },
      ],
    );
    return Object.fromEntries(entries) as Methods;
  }

  return {
    ...createDirectory(core),
    ...gated(createCalls(core)),
    ...gated(createAdministration(core)),
    settings: core.settings,
    clock: core.clock,
    start: () => recovery.then(() => announceStart(core)),
    subscribe(listener) {
      core.listeners.add(listener);
      return () => core.listeners.delete(listener);
    },
    stats: () => engineStats(core),
    idle: () => recovery.then(() => idle(core)),
    close: () => (closed ??= recovery.catch(() => {}).then(() => close(core))),
  };
}
