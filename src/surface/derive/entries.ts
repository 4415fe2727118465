// The ways into a rule, read from its select.
import { attrReadBy } from '../../krl/analysis/attributes.ts';
import { literalValue, termsOf } from '../../krl/analysis/expressions.ts';
import type { EventExpression, Expression, Select, SimpleEvent } from '../../krl/syntax/ast.ts';
import type { Constraint, Entry } from '../types.ts';
import { textOfEvent } from './text.ts';

function constantOf(read: Expression, literal: Expression): Constraint | undefined {
  const attr = attrReadBy(read, undefined, true);
  const value = literalValue(literal);
  return attr === undefined || value === undefined || typeof value === 'object'
    ? undefined
    : { attr, op: 'const', value };
}

/** Constants first, then the patterns that are literals. */
export function constraintsOf({ where, matches }: SimpleEvent): Constraint[] {
  const constants = (where ? termsOf(where, ['&&']) : []).flatMap((term) =>
    term.kind === 'Binary' && term.operator === '=='
      ? (constantOf(term.left, term.right) ?? constantOf(term.right, term.left) ?? [])
      : [],
  );
  const patterns = matches.flatMap(({ name, pattern }): Constraint[] => {
    if (pattern.kind !== 'RegExp') return [];
    const flags = (['im', 'i', 'm'] as const).find((each) => pattern.flags.includes(each));
    return [{ attr: name.text, op: 'pattern', pattern: pattern.pattern, ...(flags && { flags }) }];
  });
  return [...constants, ...patterns];
}

function entriesOfEvent(event: EventExpression): Entry[] {
  const sequence = (op: string) => [
    { domain: null, name: null, constraints: [], sequence: { op, text: textOfEvent(event) } },
  ];
  switch (event.kind) {
    case 'SimpleEvent':
      return [{ domain: event.domain.text, name: event.name.text, constraints: constraintsOf(event) }];
    case 'EventOperation':
      return event.operator === 'or' ? event.operands.flatMap(entriesOfEvent) : sequence(event.operator);
    case 'EventBetween':
      return sequence(event.negated ? 'not between' : 'between');
    case 'EventAny':
      return sequence('any');
    case 'EventGroup':
      return sequence(event.operator);
  }
}

export function entriesOf(select: Select): Entry[] {
  return select.kind === 'SelectWhen' ? entriesOfEvent(select.event) : [{ domain: null, name: null, constraints: [] }];
}
