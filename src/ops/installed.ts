import type { InstalledRuleset } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import { pathOf } from '../tools/paths.ts';
import type { OperationContext } from './context.ts';

/** The ruleset with this id on the operation's pico, or an error that lists what is there. */
export function installedRuleset({ engine, pico }: OperationContext, rid: string): InstalledRuleset {
  const found = engine.rulesets(pico.id).find((ruleset) => ruleset.rid === rid);
  if (found) return found;
  const message = `The ruleset ${rid} is not installed on the pico ${pathOf(engine, pico.id)}. It has: ${pico.rids.join(', ')}.`;
  throw new PicoError('notFound', 'unknown_ruleset', message);
}

export const isBundled = (ruleset: InstalledRuleset) => ruleset.url.startsWith('bundled:');

export { runningCode } from '../deploy/code.ts';
