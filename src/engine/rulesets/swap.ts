/** New source on many picos at once, as after a rename. */
import { PicoError } from '../../errors.ts';
import type { Work } from '../../krl/runtime/types.ts';
import type { SourceSwap } from '../api.ts';
import type { Commit } from '../commit/commit.ts';
import type { Runtime } from '../run/runtime.ts';
import { operationSpec } from '../run/specs.ts';
import { CONSOLE, TRIAL } from '../run/transaction.ts';
import type { Turn } from '../run/turn.ts';
import type { StoredSwap } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { engineMail } from '../state/mail.ts';
import { writePico } from '../state/picos.ts';
import { storeSource } from '../state/sources.ts';
import { withSwap } from '../state/swaps.ts';
import { sha256 } from '../ids.ts';
import { obtain } from './obtain.ts';
import { tellOfUpgrade, type Upgrade } from './upgrade.ts';

/** Every source of the pico changes before any rule hears of it, since they may use each other's new names. */
export function* applySwaps(turn: Turn, swaps: StoredSwap[]): Work<void> {
  const { commit, runtime, picoId } = turn;
  const upgrades: Upgrade[] = [];
  for (const swap of swaps) {
    const after = yield* obtain(turn, 'install', 'the renamed source', commit.read(keys.source(swap.newHash)) ?? '');
    upgrades.push({ before: turn.code.find(after.rid)?.compiled, after });
    writePico(commit, withSwap(commit, turn.pico, swap, after, turn.now(), runtime.limits));
  }
  commit.notify({ type: 'rulesets', meshId: turn.pico.meshId, picoId });
  for (const upgrade of upgrades) yield* tellOfUpgrade(turn, 'ruleset_upgraded', upgrade);
}

/**
 * A pico with rules for an upgrade runs them in a transaction of its own. So the swap is tried on each such pico first,
 * and then mailed to it in the one commit, made by `swapAtOnce`, that changes all the others.
 */
export async function swapEverywhere(
  { runner, registry, deletions, store, clock }: Runtime,
  swaps: SourceSwap[],
  swapAtOnce: (swaps: SourceSwap[], alsoWrite: (commit: Commit) => void) => Promise<void>,
): Promise<void> {
  for (const { picoId } of swaps) await registry.prepareFor(store, deletions.requireLiving(picoId));
  const hears = (picoId: string) =>
    registry.codeOf(store, deletions.requireLiving(picoId)).listeners('engine', 'ruleset_upgraded').length > 0;
  const sources = new Map([...new Set(swaps.map(({ source }) => source))].map((source) => [source, sha256(source)]));
  const hearing = new Map<string, StoredSwap[]>();
  for (const { picoId, source, ...swap } of swaps.filter(({ picoId }) => hears(picoId)))
    hearing.set(picoId, [...(hearing.get(picoId) ?? []), { ...swap, newHash: sources.get(source) ?? '' }]);
  const meshId = deletions.findLiving(swaps[0]?.picoId ?? '')?.meshId ?? '';
  const writeSources = (commit: Commit) => sources.forEach((hash, source) => storeSource(commit, meshId, hash, source));

  for (const [picoId, own] of hearing) {
    const { fault } = await runner.run(operationSpec(clock.now(), picoId, 'rename', {}, TRIAL), (turn) => {
      writeSources(turn.commit);
      return applySwaps(turn, own);
    });
    // Rules that call outside can be judged only when they really run.
    if (!fault || fault.code === 'read_only') continue;
    const message = `On the pico "${deletions.requireLiving(picoId).name}": ${fault.message} Nothing was changed.`;
    throw new PicoError(fault.kind, fault.code, message);
  }
  for (const source of sources.keys()) await registry.prepare(source);
  await swapAtOnce(
    swaps.filter(({ picoId }) => !hearing.has(picoId)),
    (commit) => {
      writeSources(commit);
      const event = { domain: 'engine', name: 'ruleset_renamed', attrs: {} };
      for (const [picoId, own] of hearing)
        commit.send({ ...engineMail(clock.now(), picoId, picoId, event), swaps: own });
    },
  );
  for (const picoId of hearing.keys())
    await runner.run(operationSpec(clock.now(), picoId, 'rename', {}, CONSOLE), function* () {});
}
