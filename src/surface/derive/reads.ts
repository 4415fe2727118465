// Which event attributes a rule reads.
import { attrReadBy } from '../../krl/analysis/attributes.ts';
import type { Bindings } from '../../krl/analysis/bindings.ts';
import { isMember } from '../../krl/analysis/expressions.ts';
import type { Node, Range, Rule } from '../../krl/syntax/ast.ts';
import { walk } from '../../krl/syntax/walk.ts';
import { HEADERS } from '../constraints.ts';
import type { Budget } from './budget.ts';

const WORK_FOR_A_NODE = 10;

export interface Reads {
  /** Where each attribute is first read. */
  attrs: Map<string, Range>;
  /** The rule also takes `event:attrs` whole, or reads computed names, so it may use any attribute. */
  isOpen: boolean;
}

/** Looks through the rule and through every global function or action that it can reach. */
export function readsOf(rule: Rule, bindings: Bindings, budget: Budget): Reads {
  const reads: Reads = { attrs: new Map(), isOpen: false };
  const reached = new Set<Node>([rule]);
  for (const root of reached) {
    walk(root, (node, parent) => {
      budget.spend(WORK_FOR_A_NODE);
      const attr = attrReadBy(node, bindings);
      if (attr !== undefined && attr !== HEADERS && !reads.attrs.has(attr)) reads.attrs.set(attr, node.range);
      if (isMember(node, 'event', 'attrs') || isMember(node, 'event', 'attr'))
        reads.isOpen ||= parent === null || attrReadBy(parent) === undefined;
      const global = bindings.globalOf(node);
      if (global) reached.add(bindings.follow(global.value));
    });
  }
  return reads;
}
