import { useMemo } from 'preact/hooks';
import { useLoad } from '../lib/hooks.ts';
import { op } from '../lib/ops.ts';

/** Recent events and faults, by the id of each pico that had any. */
export type Activity = Map<string, { events: number; faults: number }>;

export function useActivity(): Activity {
  const { data } = useLoad(() => op('engine_stats', {}), []);
  return useMemo(
    () => new Map(data?.busy.map(({ picoId, queued }) => [picoId, { events: queued, faults: 0 }])),
    [data],
  );
}
