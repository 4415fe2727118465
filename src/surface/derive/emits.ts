// What a rule may do, and under which conditions.
import type { Action, ActionBlock, Expression, Raise, Rule, Schedule, Statement } from '../../krl/syntax/ast.ts';
import type { Emit, Guard } from '../types.ts';
import { isMember, type Names } from './names.ts';
import { attrValueOf } from './reads.ts';
import { literalText, textOf } from './text.ts';

const SILENT_ACTIONS = ['send_directive', 'noop'];
/** How many of the ruleset's own actions are looked into for one action of a rule. */
const MOST_FOLLOWED = 50;

function sendOf(action: Action, names: Names, when: Guard[]): Emit {
  const given = (action.args.find((arg) => arg.name?.text === 'options') ?? action.args.find((arg) => !arg.name))
    ?.value;
  const options = given && names.resolve(given);
  const field = (key: string) =>
    options?.node.kind === 'Map' ? options.node.entries.findLast((entry) => entry.key.value === key)?.value : undefined;
  const shown = (node: Expression | undefined) => (node ? (literalText(node) ?? textOf(node)) : null);
  const target = field('eci') ?? field('sub');
  const replyTo = target && options && attrValueOf(target, options.names);
  return {
    via: 'send',
    domain: shown(field('domain')),
    type: shown(field('name') ?? field('type')),
    target: target ? textOf(target) : null,
    ...(replyTo !== undefined && { replyTo }),
    when,
  };
}

function emitsOfAction(action: Action, names: Names, when: Guard[], followed: Set<Expression>): Emit[] {
  const { callee } = action;
  if (isMember(callee, 'event', 'send')) return [sendOf(action, names, when)];
  if (callee.kind === 'Identifier' && SILENT_ACTIONS.includes(callee.name) && !names.home(callee.name)) return [];
  const own: Emit = { via: 'action', name: textOf(callee), when };
  const { node: body, names: home } = names.resolve(callee);
  if (body.kind !== 'Defaction' || !body.actions || followed.has(body) || followed.size >= MOST_FOLLOWED) return [own];
  const inner = home.inner(
    body.params.map((param) => param.name.text),
    body.declarations,
  );
  return [own, ...emitsOfBlock(body.actions, inner, [...when, ...conditionOf(body.actions)], followed.add(body))];
}

function emitsOfBlock(block: ActionBlock, names: Names, when: Guard[], followed?: Set<Expression>): Emit[] {
  const guardOf = ({ label }: Action): Guard => {
    if (block.discriminant) return { choose: textOf(block.discriminant), key: label?.text ?? '' };
    return block.mode === 'sample' ? { sample: true } : { every: true };
  };
  return block.actions.flatMap((action) =>
    emitsOfAction(action, names, [...when, guardOf(action)], followed ?? new Set()),
  );
}

function conditionOf(block: ActionBlock | null): Guard[] {
  return block?.condition ? [{ condition: textOf(block.condition) }] : [];
}

function eventNameOf({ domain, name }: Raise | Schedule): {
  domain: string | null;
  type: string | null;
  typeExpr?: string;
} {
  const text = literalText(name);
  if (text === undefined) return { domain: domain?.text ?? null, type: null, typeExpr: textOf(name) };
  if (domain) return { domain: domain.text, type: text };
  const [head = '', ...rest] = text.replace(/\s/g, '').split(':');
  return { domain: head, type: rest.join(':') };
}

function emitsOfStatements(statements: Statement[], when: Guard[]): Emit[] {
  return statements.flatMap(({ effect, condition, onFinal }): Emit[] => {
    if (effect.kind !== 'Raise' && effect.kind !== 'Schedule') return [];
    const guards: Guard[] = condition ? [{ if: textOf(condition) }] : onFinal ? [{ onFinal }] : [];
    return [
      { via: effect.kind === 'Raise' ? 'raise' : 'schedule', ...eventNameOf(effect), when: [...when, ...guards] },
    ];
  });
}

/** Actions first, then `fired`, `notfired` and `always`. */
export function emitsOf({ foreach, actions, postlude }: Rule, names: Names): Emit[] {
  const when: Guard[] = [...foreach.map((each) => ({ foreach: textOf(each.collection) })), ...conditionOf(actions)];
  return [
    ...(actions ? emitsOfBlock(actions, names, when) : []),
    ...emitsOfStatements(postlude?.fired ?? [], [...when, { branch: 'fired' }]),
    ...emitsOfStatements(postlude?.notFired ?? [], [...when, { branch: 'notfired' }]),
    ...emitsOfStatements(postlude?.always ?? [], [...when, { branch: 'always' }]),
  ];
}
