// What a rule may do, and under which conditions.
import type { Action, ActionBlock, Expression, Raise, Rule, Schedule, Statement } from '../../krl/syntax/ast.ts';
import type { Emit, Guard } from '../types.ts';
import type { Budget } from './budget.ts';
import { isMember, type Names } from './names.ts';
import { attrValueOf } from './reads.ts';
import { literalText, textOf } from './text.ts';

const SILENT_ACTIONS = ['send_directive', 'noop'];
/** How many of the ruleset's own actions are looked into for one action of a rule. */
const MOST_FOLLOWED = 50;

/** Where an action stands. */
interface Place {
  names: Names;
  when: Guard[];
  budget: Budget;
  /** The ruleset's own actions already looked into on the way here. */
  followed?: Set<Expression>;
}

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

function emitsOfAction(action: Action, { names, when, budget, followed = new Set() }: Place): Emit[] {
  const { callee } = action;
  if (isMember(callee, 'event', 'send')) return [budget.keep(sendOf(action, names, when))];
  if (callee.kind === 'Identifier' && SILENT_ACTIONS.includes(callee.name) && !names.home(callee.name)) return [];
  const own = budget.keep<Emit>({ via: 'action', name: textOf(callee), when });
  const { node: body, names: home } = names.resolve(callee);
  if (body.kind !== 'Defaction' || !body.actions || followed.has(body) || followed.size >= MOST_FOLLOWED) return [own];
  const inner = home.inner(
    body.params.map((param) => param.name.text),
    body.declarations,
  );
  budget.spend(body.range.end - body.range.start);
  const guards = [...when, ...conditionOf(body.actions)];
  return [own, ...emitsOfBlock(body.actions, { names: inner, when: guards, budget, followed: followed.add(body) })];
}

function emitsOfBlock({ discriminant, mode, actions }: ActionBlock, place: Place): Emit[] {
  const choose = discriminant && textOf(discriminant);
  const guardOf = ({ label }: Action): Guard => {
    if (choose !== null) return { choose, key: label?.text ?? '' };
    return mode === 'sample' ? { sample: true } : { every: true };
  };
  return actions.flatMap((action) => emitsOfAction(action, { ...place, when: [...place.when, guardOf(action)] }));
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

function emitsOfStatements(statements: Statement[], when: Guard[], budget: Budget): Emit[] {
  return statements.flatMap(({ effect, condition, onFinal }): Emit[] => {
    if (effect.kind !== 'Raise' && effect.kind !== 'Schedule') return [];
    const guards: Guard[] = condition ? [{ if: textOf(condition) }] : onFinal ? [{ onFinal }] : [];
    const via = effect.kind === 'Raise' ? 'raise' : 'schedule';
    return [budget.keep<Emit>({ via, ...eventNameOf(effect), when: [...when, ...guards] })];
  });
}

/** Actions first, then `fired`, `notfired` and `always`. */
export function emitsOf({ foreach, actions, postlude }: Rule, names: Names, budget: Budget): Emit[] {
  const when: Guard[] = [...foreach.map((each) => ({ foreach: textOf(each.collection) })), ...conditionOf(actions)];
  return [
    ...(actions ? emitsOfBlock(actions, { names, when, budget }) : []),
    ...emitsOfStatements(postlude?.fired ?? [], [...when, { branch: 'fired' }], budget),
    ...emitsOfStatements(postlude?.notFired ?? [], [...when, { branch: 'notfired' }], budget),
    ...emitsOfStatements(postlude?.always ?? [], [...when, { branch: 'always' }], budget),
  ];
}
