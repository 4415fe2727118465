// Where a ruleset selects events, and where it raises, schedules or sends them. Schemas and search both read this.
import type * as Ast from '../syntax/ast.ts';
import { findAll, walk } from '../syntax/walk.ts';
import { type Bindings, bindingsOf } from './bindings.ts';
import { argumentOf, isMember } from './expressions.ts';

export interface EventName {
  domain?: string;
  name?: string;
}

/** A part that is computed at run time is null. */
export interface Emitter {
  via: 'raise' | 'schedule' | 'send';
  domain: string | null;
  name: string | null;
  node: Ast.Raise | Ast.Schedule | Ast.Action;
  /** The source of each part. With `raise event "d:n"` there is only `name`, which holds both. */
  parts: { domain?: Ast.Name | Ast.Expression; name?: Ast.Expression; target?: Ast.Expression };
}

/** Whether an event could be the wanted one. What is not known, or not asked for, fits anything. */
export function mayBe(event: { domain: string | null; name: string | null }, wanted: EventName): boolean {
  const fits = (part: string | null, want?: string) => part === null || want === undefined || part === want;
  return fits(event.domain, wanted.domain) && fits(event.name, wanted.name);
}

/** The events that a rule names. `select where` names none. */
export function selectedBy({ select }: Ast.Rule): { domain: string; name: string; node: Ast.SimpleEvent }[] {
  const events = select ? findAll(select, 'SimpleEvent') : [];
  return events.map((node) => ({ domain: node.domain.text, name: node.name.text, node }));
}

function raised(bindings: Bindings, node: Ast.Raise | Ast.Schedule): Emitter {
  const via = node.kind === 'Raise' ? 'raise' : 'schedule';
  const text = bindings.textOf(node.name);
  const parts = { domain: node.domain ?? undefined, name: node.name };
  if (node.domain || text === undefined)
    return { via, domain: node.domain?.text ?? null, name: text ?? null, node, parts };
  const [domain = '', ...rest] = text.replace(/\s/g, '').split(':');
  return { via, domain, name: rest.join(':'), node, parts };
}

type SentParts = Record<keyof Emitter['parts'], Ast.Expression | undefined>;

function sentParts(bindings: Bindings, action: Ast.Action): SentParts | undefined {
  const { callee } = action;
  if (isMember(callee, 'ctx', 'event') || isMember(callee, 'ctx', 'eventQuery')) {
    const [target, domain, name] = ['eci', 'domain', 'name'].map((key, index) => argumentOf(action, key, index));
    return { target, domain, name };
  }
  if (!isMember(callee, 'event', 'send')) return undefined;
  const given = argumentOf(action, 'options', 0);
  const options = given && bindings.follow(given);
  const field = (key: string) =>
    options?.kind === 'Map' ? options.entries.findLast((entry) => entry.key.value === key)?.value : undefined;
  return { target: field('eci') ?? field('sub'), domain: field('domain'), name: field('name') ?? field('type') };
}

/** The event that this one statement or action emits, if it emits one. */
export function emitterAt(bindings: Bindings, node: Ast.Node): Emitter | undefined {
  if (node.kind === 'Raise' || node.kind === 'Schedule') return raised(bindings, node);
  if (node.kind !== 'Action') return undefined;
  const parts = sentParts(bindings, node);
  if (!parts) return undefined;
  const [domain = null, name = null] = [bindings.textOf(parts.domain), bindings.textOf(parts.name)];
  return { via: 'send', domain, name, node, parts };
}

/** In source order. */
export function emittersIn(ast: Ast.Ruleset): Emitter[] {
  const bindings = bindingsOf(ast);
  const found: Emitter[] = [];
  walk(ast, (node) => {
    const emitter = emitterAt(bindings, node);
    if (emitter) found.push(emitter);
  });
  return found;
}
