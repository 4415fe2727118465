import type { BinaryOperator, EventOperation } from './ast.ts';

/** How tightly each operator binds. All group to the left. */
export const PRECEDENCE: Record<BinaryOperator, number> = {
  '||': 1,
  '&&': 2,
  '==': 3,
  '!=': 3,
  '<': 3,
  '<=': 3,
  '>': 3,
  '>=': 3,
  '<=>': 3,
  '><': 3,
  cmp: 3,
  like: 3,
  '+': 4,
  '-': 4,
  '*': 5,
  '/': 5,
  '%': 5,
};

/** `before`, `then` and `after` bind alike, and tighter than `and`, which binds tighter than `or`. */
export function eventPrecedence(operator: EventOperation['operator']): number {
  return operator === 'or' ? 1 : operator === 'and' ? 2 : 3;
}
