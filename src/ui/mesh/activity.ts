import { useMemo } from 'preact/hooks';
import { useLoad } from '../lib/hooks.ts';
import { op } from '../lib/ops.ts';

/** Recent events and faults, by the id of each pico that had any. */
export type Activity = Map<string, { events: number; faults: number }>;

export function useActivity(): Activity {
  const { data } = useLoad(() => op('mesh_load', {}), []);
  return useMemo(() => new Map(data?.load.map(({ picoId, ...counts }) => [picoId, counts])), [data]);
}
