// Which event attributes a rule reads.
import type { Expression, Node, Range, Rule } from '../../krl/syntax/ast.ts';
import { childrenOf, walk } from '../../krl/syntax/walk.ts';
import { HEADERS } from '../constraints.ts';
import type { Budget } from './budget.ts';
import { isMember, type Names } from './names.ts';
import { literalText } from './text.ts';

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
export function attrReadBy(node: Node, names?: Names, whole = false): string | undefined {
  if (node.kind === 'Call' && isMember(node.callee, 'event', 'attr')) return literalText(node.args[0]?.value);
  if (node.kind === 'FieldRead' && isMember(node.object, 'event', 'attrs')) return node.field.text;
  const [collection, key] = lookupOf(node) ?? [];
  if (!collection || !isMember(names?.resolve(collection).node ?? collection, 'event', 'attrs')) return undefined;
  if (whole && (node.kind === 'Binary' || (key?.kind === 'Array' && key.items.length > 1))) return undefined;
  return literalText(key?.kind === 'Array' ? key.items[0] : key);
}

/** The attribute whose very value `node` is, directly or through names. */
export function attrValueOf(node: Expression, names: Names): string | undefined {
  const resolved = names.resolve(node);
  return attrReadBy(resolved.node, resolved.names, true);
}

/** Looks through the rule and through every global function or action that it can reach. */
export function readsOf(rule: Rule, names: Names, budget: Budget): Reads {
  const reads: Reads = { attrs: new Map(), isOpen: false };
  const reached = new Set<Node>([rule]);
  const pending: [Node, Names][] = [[rule, names]];
  const scan = (root: Node, scope: Names): void =>
    walk(root, (node, parent) => {
      budget.spend(WORK_FOR_A_NODE);
      const attr = attrReadBy(node, scope);
      if (attr !== undefined && attr !== HEADERS && !reads.attrs.has(attr)) reads.attrs.set(attr, node.range);
      if (isMember(node, 'event', 'attrs') || isMember(node, 'event', 'attr')) {
        reads.isOpen ||= parent === null || attrReadBy(parent) === undefined;
      } else if (node.kind === 'Identifier' && scope.isGlobal(node.name)) {
        const target = scope.resolve(node);
        if (!reached.has(target.node)) pending.push([target.node, target.names]);
        reached.add(target.node);
      } else if (node.kind === 'Function' || node.kind === 'Defaction') {
        const inner = scope.inner(
          node.params.map((param) => param.name.text),
          node.declarations,
        );
        for (const child of childrenOf(node)) scan(child, inner);
        return false;
      }
      return true;
    });
  for (const [root, scope] of pending) scan(root, scope);
  return reads;
}
