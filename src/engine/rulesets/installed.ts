import { keys } from '../../store/keys.ts';
import type { Reader } from '../../store/store.ts';
import type { InstalledRuleset } from '../api.ts';
import type { Core } from '../core.ts';
import type { PicoRecord } from '../picos/records.ts';
import { urlOf } from './bundled.ts';

/** A pico's rulesets with their code, in install order. */
export function installedRulesets(core: Core, reader: Reader, pico: PicoRecord): InstalledRuleset[] {
  const loadout = core.registry.loadout(reader, pico);
  return pico.rulesets.map((record) => {
    const { rid, config = {}, installedAt = pico.createdAt } = record;
    const { compiled, problem } = loadout.find(rid) ?? {};
    const hash = record.hash ?? compiled?.hash ?? '';
    const source = compiled?.source ?? reader.read<string>(keys.source(hash)) ?? '';
    return { rid, url: urlOf(record), config, hash, source, installedAt, compiled, problem };
  });
}
