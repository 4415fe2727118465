// Which event attribute an expression reads.
import type { Expression, Node } from '../syntax/ast.ts';
import type { Bindings } from './bindings.ts';
import { isMember, literalText } from './expressions.ts';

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
