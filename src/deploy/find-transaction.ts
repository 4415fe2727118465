import type { Engine } from '../engine/api.ts';
import { PicoTree } from '../tools/pico-tree.ts';
import { timeSlices } from '../time-slices.ts';

/** The latest few entries of every log are read before all of any, since what people look for is usually recent. */
const DEPTHS = [8, Number.POSITIVE_INFINITY];

/** The id of the pico under `topIds` whose log has this transaction. An index would cost every event a write. */
export async function picoOfTransaction(engine: Engine, topIds: string[], txnId: string): Promise<string | undefined> {
  const tree = PicoTree.of(engine);
  const slice = timeSlices();
  for (const limit of DEPTHS) {
    for (const { id } of tree.walk(topIds.flatMap((topId) => tree.node(topId) ?? []))) {
      if (engine.log(id, { limit }).some((entry) => entry.txnId === txnId)) return id;
      await slice();
    }
  }
  return undefined;
}
