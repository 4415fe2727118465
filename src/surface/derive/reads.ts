// Which event attributes a rule reads.
import { attrReadBy, attrValueOf } from '../../krl/analysis/attributes.ts';
import type { Bindings } from '../../krl/analysis/bindings.ts';
import { isMember, literalValue } from '../../krl/analysis/expressions.ts';
import type { Node, Range, Rule } from '../../krl/syntax/ast.ts';
import { walk } from '../../krl/syntax/walk.ts';
import { HEADERS, typeOfValue } from '../constraints.ts';
import type { Attr } from '../types.ts';
import type { Budget } from './budget.ts';

const WORK_FOR_A_NODE = 10;

export interface Reads {
  /** Where each attribute is first read. */
  attrs: Map<string, Range>;
  /** The type that the code gives an attribute. It is undefined where two uses disagree. */
  types: Map<string, Attr['usedAs']>;
  /** The rule also takes `event:attrs` whole, or reads computed names, so it may use any attribute. */
  isOpen: boolean;
}

/**
 * Notes the type in `attr.defaultsTo(10)` and `attr.as("Number")`. Anything can be made text or tested, so those say
 * nothing.
 */
function noteType(node: Node, bindings: Bindings, types: Reads['types']): void {
  if (node.kind !== 'MethodCall' || node.callee.kind !== 'Identifier' || !node.args[0]) return;
  const { name } = node.callee;
  const attr = name === 'defaultsTo' || name === 'as' ? attrValueOf(node.receiver, bindings) : undefined;
  if (attr === undefined) return;
  const value = literalValue(bindings.follow(node.args[0].value)) ?? null;
  const type = name === 'defaultsTo' ? typeOfValue(value) : value === 'Number' ? value : 'Null';
  if (type !== 'Null') types.set(attr, !types.has(attr) || types.get(attr) === type ? type : undefined);
}

/** Looks through the rule and through every global function or action that it can reach. */
export function readsOf(rule: Rule, bindings: Bindings, budget: Budget): Reads {
  const reads: Reads = { attrs: new Map(), types: new Map(), isOpen: false };
  const reached = new Set<Node>([rule]);
  for (const root of reached) {
    walk(root, (node, parent) => {
      budget.spend(WORK_FOR_A_NODE);
      const attr = attrReadBy(node, bindings);
      if (attr !== undefined && attr !== HEADERS && !reads.attrs.has(attr)) reads.attrs.set(attr, node.range);
      if (isMember(node, 'event', 'attrs') || isMember(node, 'event', 'attr'))
        reads.isOpen ||= parent === null || attrReadBy(parent) === undefined;
      noteType(node, bindings, reads.types);
      const global = bindings.globalOf(node);
      if (global) reached.add(bindings.follow(global.value));
    });
  }
  return reads;
}
