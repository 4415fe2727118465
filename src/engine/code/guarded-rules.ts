/** The rules tagged `@confirm`, and which of them an event might reach. */
import type { Entry, Operation } from '../../surface/index.ts';
import { isPlatformDomain } from '../platform.ts';
import type { PicoCode } from './pico-code.ts';

export interface GuardedRule extends Operation {
  rid: string;
}

const guardedByCode = new WeakMap<PicoCode, GuardedRule[]>();

function guardedRules(code: PicoCode): GuardedRule[] {
  let rules = guardedByCode.get(code);
  if (!rules) {
    rules = code.slots.flatMap(({ rid, compiled }) =>
      (compiled?.schema?.operations ?? []).flatMap((operation) => (operation.confirm ? { rid, ...operation } : [])),
    );
    guardedByCode.set(code, rules);
  }
  return rules;
}

/** The bundled rulesets turn one of their events into others, so any of theirs may lead to any other. */
function mayEnter(entry: Entry, domain: string, name: string): boolean {
  if (entry.domain === null) {
    const text = entry.sequence?.text;
    return text === undefined || isPlatformDomain(domain) || (text.includes(domain) && text.includes(name));
  }
  return (
    (entry.domain === domain && entry.name === name) || (isPlatformDomain(entry.domain) && isPlatformDomain(domain))
  );
}

/** It errs on the side of too many. A dry run then shows which of them select the event. */
export function guardsOf(code: PicoCode, domain: string, name: string): GuardedRule[] {
  const rules = guardedRules(code);
  return rules.length === 0 ? rules : rules.filter(({ entry }) => entry.some((each) => mayEnter(each, domain, name)));
}
