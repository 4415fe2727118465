import type { SourceSwap } from '../api.ts';
import type { Commit } from '../commit/commit.ts';
import { checkSourceSize } from '../rulesets/sources.ts';
import { bareEntry } from '../state/log.ts';
import { requirePico, writePico } from '../state/picos.ts';
import { withSwap } from '../state/swaps.ts';
import { holdWhenQuiet } from './hold.ts';
import type { SubtreeParts } from './parts.ts';

/** Changes the source on all these picos in one commit, between their transactions. No rule hears of it. */
export async function swapAtOnce(
  parts: SubtreeParts,
  swaps: SourceSwap[],
  alsoWrite: (commit: Commit) => void,
): Promise<void> {
  const { registry, limits, clock } = parts;
  const release = await holdWhenQuiet(parts, new Set(swaps.map(({ picoId }) => picoId)));
  try {
    const commit = parts.begin();
    const compiled = new Map(
      [...new Set(swaps.map(({ source }) => source))].map((source) => {
        checkSourceSize(limits, Buffer.byteLength(source));
        return [source, registry.compile(source).compiled];
      }),
    );
    const meshOfPico = new Map<string, string>();
    for (const { picoId, source, ...swap } of swaps) {
      const pico = withSwap(commit, requirePico(commit, picoId), swap, compiled.get(source), clock.now(), limits);
      writePico(commit, pico);
      meshOfPico.set(picoId, pico.meshId);
    }
    for (const [picoId, meshId] of meshOfPico) {
      commit.notify({ type: 'rulesets', meshId, picoId });
      commit.log(picoId, bareEntry(clock.now(), 'owner', 'rename'));
    }
    alsoWrite(commit);
    commit.apply();
  } finally {
    release();
  }
  await parts.store.durable();
}
