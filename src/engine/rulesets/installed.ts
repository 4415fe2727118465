import { keys } from '../state/keys.ts';
import type { Reader } from '../../store/store.ts';
import type { InstalledRuleset } from '../api.ts';
import type { Core } from '../core.ts';
import type { PicoRecord } from '../state/picos.ts';
import { urlOf } from '../code/bundled.ts';

/** A pico's rulesets with their code, in install order. */
export function installedRulesets(core: Core, reader: Reader, pico: PicoRecord): InstalledRuleset[] {
  const code = core.registry.codeOf(reader, pico);
  return pico.rulesets.map((record) => {
    const { rid, config = {}, installedAt = pico.createdAt } = record;
    const { compiled, problem } = code.find(rid) ?? {};
    const hash = record.hash ?? compiled?.hash ?? '';
    const source = compiled?.source ?? reader.read<string>(keys.source(hash)) ?? '';
    return { rid, url: urlOf(record), config, hash, source, installedAt, compiled, problem };
  });
}
