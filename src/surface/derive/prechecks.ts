// The shared functions that a rule's condition calls, so that a caller can ask them first.
import { attrValueOf } from '../../krl/analysis/attributes.ts';
import type { Bindings } from '../../krl/analysis/bindings.ts';
import { termsOf } from '../../krl/analysis/expressions.ts';
import type { Call, Expression } from '../../krl/syntax/ast.ts';
import { distinctBy } from '../collections.ts';
import type { Precheck } from '../types.ts';
import { textOf } from './text.ts';

function callsIn(condition: Expression): Call[] {
  return termsOf(condition, ['&&', '||']).flatMap((term) => {
    if (term.kind === 'Unary' && term.operator === 'not') return callsIn(term.operand);
    return term.kind === 'Call' ? [term] : [];
  });
}

function precheckOf(call: Call, bindings: Bindings, shares: Set<string>): Precheck[] {
  if (call.callee.kind !== 'Identifier') return [];
  const fn = call.callee.name;
  const target = bindings.follow(call.callee);
  if (!shares.has(fn) || !bindings.globalOf(call.callee) || target.kind !== 'Function') return [];
  const args: [string, { attr: string }][] = [];
  for (const [position, arg] of call.args.entries()) {
    const param = (arg.name ?? target.params[position]?.name)?.text;
    const attr = attrValueOf(arg.value, bindings);
    if (param === undefined || attr === undefined) return [{ fn, call: textOf(call) }];
    args.push([param, { attr }]);
  }
  return [{ fn, args: Object.fromEntries(args) }];
}

export function prechecksOf(condition: Expression, bindings: Bindings, shares: Set<string>): Precheck[] {
  return distinctBy(
    callsIn(condition).flatMap((call) => precheckOf(call, bindings, shares)),
    (each) => each.fn,
  );
}
