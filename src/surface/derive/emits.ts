// What a rule may do, and under which conditions.
import { attrValueOf } from '../../krl/analysis/attributes.ts';
import type { Bindings } from '../../krl/analysis/bindings.ts';
import { type Emitter, emitterAt } from '../../krl/analysis/events.ts';
import type { Action, ActionBlock, Expression, Name, Rule, Statement } from '../../krl/syntax/ast.ts';
import type { Emit, Guard } from '../types.ts';
import type { Budget } from './budget.ts';
import { textOf } from './text.ts';

const SILENT_ACTIONS = ['send_directive', 'noop'];
/** How many of the ruleset's own actions are looked into for one action of a rule. */
const MAX_FOLLOWED = 50;

/** Where an action stands. */
interface Place {
  bindings: Bindings;
  when: Guard[];
  budget: Budget;
  /** The ruleset's own actions already looked into on the way here. */
  followed?: Set<Expression>;
}

/** A part that is computed stands as its source text. */
function sendOf({ domain, name, parts }: Emitter, { bindings, when }: Place): Emit {
  const shown = (node: Name | Expression | undefined) => (node && 'kind' in node ? textOf(node) : null);
  const replyTo = parts.target && attrValueOf(parts.target, bindings);
  return {
    via: 'send',
    domain: domain ?? shown(parts.domain),
    type: name ?? shown(parts.name),
    target: shown(parts.target),
    ...(replyTo !== undefined && { replyTo }),
    when,
  };
}

function emitsOfAction(action: Action, place: Place): Emit[] {
  const { bindings, when, budget, followed = new Set() } = place;
  const { callee } = action;
  const sent = emitterAt(bindings, action);
  if (sent) return [budget.keep(sendOf(sent, place))];
  if (SILENT_ACTIONS.includes(bindings.standardName(callee) ?? '')) return [];
  const own = budget.keep<Emit>({ via: 'action', name: textOf(callee), when });
  const body = bindings.follow(callee);
  if (body.kind !== 'Defaction' || !body.actions || followed.has(body) || followed.size >= MAX_FOLLOWED) return [own];
  budget.spend(body.range.end - body.range.start);
  const guards = [...when, ...conditionOf(body.actions)];
  return [own, ...emitsOfBlock(body.actions, { ...place, when: guards, followed: followed.add(body) })];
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

function emitsOfStatements(statements: Statement[], { bindings, when, budget }: Place): Emit[] {
  return statements.flatMap(({ effect, condition, onFinal }): Emit[] => {
    if (effect.kind !== 'Raise' && effect.kind !== 'Schedule') return [];
    const { domain, name } = emitterAt(bindings, effect) as Emitter;
    const guards: Guard[] = condition ? [{ if: textOf(condition) }] : onFinal ? [{ onFinal }] : [];
    const via = effect.kind === 'Raise' ? 'raise' : 'schedule';
    const computed = name === null && { typeExpr: textOf(effect.name) };
    return [budget.keep<Emit>({ via, domain, type: name, ...computed, when: [...when, ...guards] })];
  });
}

/** Actions first, then `fired`, `notfired` and `always`. */
export function emitsOf({ foreach, actions, postlude }: Rule, bindings: Bindings, budget: Budget): Emit[] {
  const when: Guard[] = [...foreach.map((each) => ({ foreach: textOf(each.collection) })), ...conditionOf(actions)];
  const under = (...guards: Guard[]): Place => ({ bindings, when: [...when, ...guards], budget });
  return [
    ...(actions ? emitsOfBlock(actions, under()) : []),
    ...emitsOfStatements(postlude?.fired ?? [], under({ branch: 'fired' })),
    ...emitsOfStatements(postlude?.notFired ?? [], under({ branch: 'notfired' })),
    ...emitsOfStatements(postlude?.always ?? [], under({ branch: 'always' })),
  ];
}
