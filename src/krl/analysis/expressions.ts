// What can be told from one expression by itself. Text is given with LF line ends, however the file was saved.
import type { Json } from '../../json.ts';
import type { Action, Call, Expression, Node } from '../syntax/ast.ts';

export function isMember(node: Node, module: string, member: string): boolean {
  return node.kind === 'QualifiedName' && node.module.text === module && node.member.text === member;
}

/** An argument, whether it is given by name or by position. */
export function argumentOf({ args }: Call | Action, name: string, position: number): Expression | undefined {
  return (args.find((arg) => arg.name?.text === name) ?? args.filter((arg) => !arg.name)[position])?.value;
}

/** The value of a string, or of a chevron without beestings. */
export function literalText(node: Expression | undefined): string | undefined {
  if (node?.kind === 'String') return node.value.replace(/\r\n?/g, '\n');
  if (node?.kind !== 'Chevron' || !node.parts.every((part) => part.kind === 'ChevronText')) return undefined;
  return node.parts
    .map((part) => part.value)
    .join('')
    .replace(/\r\n?/g, '\n');
}

/** The value of an expression made of literals alone. */
export function literalValue(node: Expression): Json | undefined {
  switch (node.kind) {
    case 'Number':
    case 'Boolean':
      return node.value;
    case 'Null':
      return null;
    case 'Unary':
      return node.operator === '-' && node.operand.kind === 'Number' ? 0 - node.operand.value : undefined;
    case 'Array': {
      const items = node.items.map(literalValue);
      return items.every((item) => item !== undefined) ? items : undefined;
    }
    case 'Map': {
      const entries = node.entries.map((entry) => [entry.key.value, literalValue(entry.value)] as const);
      return entries.every(([, value]) => value !== undefined) ? (Object.fromEntries(entries) as Json) : undefined;
    }
    default:
      return literalText(node);
  }
}

/** The terms of a chain of these operators, left to right. */
export function termsOf(node: Expression, operators: readonly string[]): Expression[] {
  if (node.kind !== 'Binary' || !operators.includes(node.operator)) return [node];
  return [...termsOf(node.left, operators), ...termsOf(node.right, operators)];
}
