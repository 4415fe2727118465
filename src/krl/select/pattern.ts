/** An event expression reduced to the few forms that the state machine knows. */
import type { Aggregate, EventExpression, SimpleEvent } from '../syntax/ast.ts';
import { printEvent } from '../syntax/print.ts';

export type Pattern =
  | { kind: 'event'; event: SimpleEvent }
  | { kind: 'either'; parts: Pattern[] }
  /** With `strict`, an event that does not start the next part sends the sequence back to its start. */
  | { kind: 'sequence'; parts: Pattern[]; strict: boolean }
  /** `wanted` completes it, unless `spoiler` completes first. */
  | { kind: 'unless'; wanted: Pattern; spoiler: Pattern }
  /** `count` of the parts, one after another in any order. `twins[i]` is the nearest earlier part with the same text, or -1. */
  | { kind: 'some'; count: number; parts: Pattern[]; twins: number[] }
  | { kind: 'group'; event: SimpleEvent; count: number; repeats: boolean; aggregate: Aggregate | null };

export function patternOf(node: EventExpression): Pattern {
  switch (node.kind) {
    case 'SimpleEvent':
      return { kind: 'event', event: node };
    case 'EventGroup': {
      const { event, aggregate } = node;
      return { kind: 'group', event, aggregate, count: Math.max(1, node.count), repeats: node.operator === 'repeat' };
    }
    case 'EventAny':
      return some(Math.max(1, node.count), node.operands);
    case 'EventBetween': {
      const [event, first, last] = [patternOf(node.event), patternOf(node.first), patternOf(node.last)];
      if (!node.negated) return { kind: 'sequence', parts: [first, event, last], strict: false };
      return { kind: 'sequence', parts: [first, { kind: 'unless', wanted: last, spoiler: event }], strict: false };
    }
    case 'EventOperation': {
      if (node.operator === 'and') return some(node.operands.length, node.operands);
      const parts = node.operands.map(patternOf);
      if (node.operator === 'or') return { kind: 'either', parts };
      if (node.operator === 'after') parts.reverse();
      return { kind: 'sequence', parts, strict: node.operator === 'then' };
    }
  }
}

function some(count: number, operands: EventExpression[]): Pattern {
  const lastWithText = new Map<string, number>();
  const twins = operands.map((operand, index) => {
    const text = printEvent(operand);
    const twin = lastWithText.get(text) ?? -1;
    lastWithText.set(text, index);
    return twin;
  });
  return { kind: 'some', count, parts: operands.map(patternOf), twins };
}

/** True when one event always settles the pattern, so that nothing need be saved between events. */
export function isStateless(pattern: Pattern): boolean {
  return pattern.kind === 'event' || (pattern.kind === 'either' && pattern.parts.every(isStateless));
}
