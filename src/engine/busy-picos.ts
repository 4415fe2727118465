import type { Engine } from './api.ts';
import type { EngineStats } from './records.ts';

/** A transaction this old is waiting for something: computing alone is stopped sooner. */
export const STUCK_MS = 5_000;

const STATES = ['stuck', 'paused', 'busy'] as const;

/** The picos that have work, by name, with the stuck ones first. */
export function busyPicos(engine: Engine, stats: EngineStats = engine.stats()) {
  const picos = stats.busy.flatMap(({ paused, ...work }) => {
    const pico = engine.pico(work.picoId);
    const state = (work.runningMs ?? 0) >= STUCK_MS ? STATES[0] : paused ? STATES[1] : STATES[2];
    return pico ? [{ ...work, meshId: pico.meshId, name: pico.name, state }] : [];
  });
  return picos.sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
}
