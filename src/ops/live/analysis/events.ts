// Where a ruleset selects events, and where it raises, schedules or sends them.
import type * as Ast from '../../../krl/syntax/ast.ts';
import { findAll, walk } from '../../../krl/syntax/walk.ts';
import { isMember } from '../../../surface/derive/names.ts';
import { argumentOf, constantText, valueOf } from './names.ts';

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
  parts: { domain?: Ast.Name | Ast.Expression; name?: Ast.Expression };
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

function raised(ast: Ast.Ruleset, node: Ast.Raise | Ast.Schedule): Emitter {
  const via = node.kind === 'Raise' ? 'raise' : 'schedule';
  const text = constantText(ast, node.name);
  const parts = { domain: node.domain ?? undefined, name: node.name };
  if (node.domain || text === undefined)
    return { via, domain: node.domain?.text ?? null, name: text ?? null, node, parts };
  const [domain = '', ...rest] = text.replace(/\s/g, '').split(':');
  return { via, domain, name: rest.join(':'), node, parts };
}

function sentParts(
  ast: Ast.Ruleset,
  action: Ast.Action,
): Record<'domain' | 'name', Ast.Expression | undefined> | undefined {
  const { callee } = action;
  if (isMember(callee, 'ctx', 'event') || isMember(callee, 'ctx', 'eventQuery'))
    return { domain: argumentOf(action, 'domain', 1), name: argumentOf(action, 'name', 2) };
  if (!isMember(callee, 'event', 'send')) return undefined;
  const given = argumentOf(action, 'options', 0);
  const options = given && valueOf(ast, given);
  const field = (key: string) =>
    options?.kind === 'Map' ? options.entries.findLast((entry) => entry.key.value === key)?.value : undefined;
  return { domain: field('domain'), name: field('name') ?? field('type') };
}

/** In source order, at or under `root`. */
export function emittersIn(ast: Ast.Ruleset, root: Ast.Node = ast): Emitter[] {
  const found: Emitter[] = [];
  walk(root, (node) => {
    if (node.kind === 'Raise' || node.kind === 'Schedule') found.push(raised(ast, node));
    if (node.kind !== 'Action') return;
    const parts = sentParts(ast, node);
    if (!parts) return;
    const [domain = null, name = null] = [constantText(ast, parts.domain), constantText(ast, parts.name)];
    found.push({ via: 'send', domain, name, node, parts });
  });
  return found;
}
