/** Bounds on the transactions that wait for one another. */
import { PicoError } from '../../errors.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import { readPico } from '../state/picos.ts';
import type { Runtime } from './runtime.ts';
import { type Chain, type TransactionSpec, titleOfSpec } from './transaction.ts';

type Parts = Pick<Runtime, 'store' | 'limits'>;

/** Counts one more wait in the chain, which may be neither too long nor too wide. */
export function lengthenChain(parts: Parts, chain: Chain, picoId: string): void {
  const { queryDepth, queries } = parts.limits;
  if (++chain.spent.queries > queries)
    throw limitError('queries', queries, 'one call led to too many queries between picos');
  if (chain.picoIds.length < queryDepth) return;
  const shape = chain.picoIds.includes(picoId) ? 'a cycle' : 'too long a chain';
  throw limitError('queryDepth', queryDepth, `queries between picos form ${shape}: ${describe(parts, chain, picoId)}`);
}

export function cycleError(parts: Parts, chain: Chain, spec: TransactionSpec): PicoError {
  const cycle = describe(parts, chain, spec.picoId);
  const message = `Waiting for ${titleOfSpec(spec)} would close a cycle (${cycle}). Send it without waiting, with event:send.`;
  return new PicoError('conflict', 'wait_cycle', message);
}

function describe({ store }: Parts, { picoIds }: Chain, lastId: string): string {
  const ids = [...picoIds.slice(Math.max(0, picoIds.lastIndexOf(lastId))), lastId];
  return ids.map((id) => readPico(store, id)?.name ?? 'a deleted pico').join(' → ');
}
