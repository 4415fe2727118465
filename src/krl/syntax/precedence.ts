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

export const EVENT_PRECEDENCE: Record<EventOperation['operator'], number> = {
  or: 1,
  and: 2,
  before: 3,
  then: 3,
  after: 3,
};
