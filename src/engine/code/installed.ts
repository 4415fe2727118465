import type { Reader } from '../../store/store.ts';
import type { InstalledRuleset } from '../api.ts';
import type { PicoRecord } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { urlOf } from './bundled.ts';
import type { Registry } from './registry.ts';

/** A pico's rulesets with their code, in install order. */
export function installedRulesets(registry: Registry, reader: Reader, pico: PicoRecord): InstalledRuleset[] {
  const code = registry.codeOf(reader, pico);
  return pico.rulesets.map((record) => {
    const { rid, config = {}, installedAt = pico.createdAt } = record;
    const { compiled, problem } = code.find(rid) ?? {};
    const hash = record.hash ?? compiled?.hash ?? '';
    const source = compiled?.source ?? reader.read(keys.source(hash)) ?? '';
    return { rid, url: urlOf(record), config, hash, source, installedAt, compiled, problem };
  });
}
