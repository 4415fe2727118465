import type { Engine } from '../engine/api.ts';
import { PicoTree } from '../tools/pico-tree.ts';

/** The latest few entries of every log are read before all of any, since what people look for is usually recent. */
const DEPTHS = [8, Number.POSITIVE_INFINITY];

/** The id of the pico under `topIds` whose log has this transaction. An index would cost every event a write. */
export async function picoOfTransaction(engine: Engine, topIds: string[], txnId: string): Promise<string | undefined> {
  const tree = PicoTree.of(engine);
  for (const limit of DEPTHS) {
    for await (const { id } of tree.walk(topIds.flatMap((topId) => tree.node(topId) ?? []))) {
      if (engine.log(id, { limit }).some((entry) => entry.txnId === txnId)) return id;
    }
  }
  return undefined;
}
