import type { Limits } from '../../config/limits.ts';
import { PicoError } from '../../errors.ts';
import { WritableTable } from '../../store/table.ts';
import type { CompiledRuleset, SourceSwap } from '../api.ts';
import type { PicoRecord } from './documents.ts';
import { keys } from './keys.ts';
import { addVersion, recordFor, withRuleset } from './rulesets.ts';
import type { SourceWriter } from './sources.ts';

/** The pico with the new source in place of the old. Its state, URL and config stay. */
export function withSwap(
  writer: SourceWriter,
  pico: PicoRecord,
  { hash, renamedRule }: Pick<SourceSwap, 'hash' | 'renamedRule'>,
  compiled: CompiledRuleset | undefined,
  now: number,
  limits: Limits,
): PicoRecord {
  const record = pico.rulesets.find((each) => each.hash === hash);
  if (record?.url === undefined || compiled?.rid !== record.rid) {
    const message = `The rulesets of the pico "${pico.name}" have changed meanwhile, so nothing was changed. Try again.`;
    throw new PicoError('conflict', 'source_changed', message);
  }
  const selectors = new WritableTable(writer, keys.selectors(pico.id, record.rid));
  const progress = renamedRule && selectors.get(renamedRule.from);
  if (renamedRule && progress) {
    selectors.delete(renamedRule.from);
    selectors.set(renamedRule.to, progress);
  }
  addVersion(writer, pico, compiled, record.url, now, limits.rulesetVersions);
  return withRuleset(writer, pico, recordFor(compiled, record.url, record.config ?? {}, now));
}
