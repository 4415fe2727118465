// What a box on the map stands for when picos are folded into it.
import type { Activity } from './activity.ts';
import type { Mesh } from './store.ts';

export interface Tally {
  picos: number;
  /** In the engine's recent window. */
  events: number;
  faults: number;
}

export function sum(tallies: (Tally | undefined)[]): Tally {
  const total = { picos: 0, events: 0, faults: 0 };
  for (const tally of tallies) {
    total.picos += tally?.picos ?? 0;
    total.events += tally?.events ?? 0;
    total.faults += tally?.faults ?? 0;
  }
  return total;
}

/** For each pico, itself and its descendants together. */
export function talliesOf(mesh: Mesh, load: Activity): Map<string, Tally> {
  const tallies = new Map<string, Tally>();
  // Picos are listed parents first, so backwards every child is done before its parent.
  for (const id of [...mesh.picos.keys()].reverse()) {
    const below = (mesh.children.get(id) ?? []).map((child) => tallies.get(child.id));
    tallies.set(id, sum([{ events: 0, faults: 0, ...load.get(id), picos: 1 }, ...below]));
  }
  return tallies;
}
