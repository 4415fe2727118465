// Source text and literal values as the schema holds them: the same however the file was saved.
import type { Json } from '../../json.ts';
import type { EventExpression, Expression, Select } from '../../krl/syntax/ast.ts';
import { printEvent, printExpression, printSelect } from '../../krl/syntax/print.ts';

export function trimLines(text: string): string {
  return text
    .split(/\r\n|\r|\n/)
    .map((line) => line.trim())
    .join('\n')
    .trim();
}

export const textOf = (node: Expression): string => trimLines(printExpression(node));
export const textOfEvent = (node: EventExpression): string => trimLines(printEvent(node));
export const textOfSelect = (node: Select): string => trimLines(printSelect(node));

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
