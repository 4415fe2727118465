// Which event attributes a rule reads.
import type { Bindings } from '../../krl/analysis/bindings.ts';
import { isMember, literalText } from '../../krl/analysis/expressions.ts';
import type { Expression, Node, Range, Rule } from '../../krl/syntax/ast.ts';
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

/** The collection and key of `c{k}`, `c[k]`, `c.get(k)` and `c >< k`. */
function lookupOf(node: Node): [collection: Expression, key: Expression | undefined] | undefined {
  if (node.kind === 'PathRead') return [node.object, node.path];
  if (node.kind === 'IndexRead') return [node.object, node.key];
  if (node.kind === 'Binary' && node.operator === '><') return [node.left, node.right];
  const isGet = node.kind === 'MethodCall' && node.callee.kind === 'Identifier' && node.callee.name === 'get';
  return isGet ? [node.receiver, node.args[0]?.value] : undefined;
}

/** The attribute that `node` looks up by a literal name. A path into an attribute counts unless `whole` is asked for. */
export function attrReadBy(node: Node, bindings?: Bindings, whole = false): string | undefined {
  if (node.kind === 'Call' && isMember(node.callee, 'event', 'attr')) return literalText(node.args[0]?.value);
  if (node.kind === 'FieldRead' && isMember(node.object, 'event', 'attrs')) return node.field.text;
  const [collection, key] = lookupOf(node) ?? [];
  if (!collection || !isMember(bindings?.follow(collection) ?? collection, 'event', 'attrs')) return undefined;
  if (whole && (node.kind === 'Binary' || (key?.kind === 'Array' && key.items.length > 1))) return undefined;
  return literalText(key?.kind === 'Array' ? key.items[0] : key);
}

/** The attribute whose very value `node` is, directly or through names. */
export function attrValueOf(node: Expression, bindings: Bindings): string | undefined {
  return attrReadBy(bindings.follow(node), bindings, true);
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
