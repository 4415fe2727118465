/** A `select when` as plain data: its simple events, and a pattern in the few forms that the state machine knows. */
import { createHash } from 'node:crypto';
import { quoted } from '../runtime/explain.ts';
import type { Aggregate, EventExpression, Name, SelectWhen, SimpleEvent } from '../syntax/ast.ts';
import { printEvent, printSelect } from '../syntax/print.ts';
import { findAll, selectorNames } from '../syntax/walk.ts';

/** One simple event. */
export interface Trigger {
  domain: string;
  name: string;
  /** `regex` is absent for a pattern that is computed. */
  matches: { attribute: string; regex?: [source: string, flags: string]; reason: string }[];
  /** For each `setting` name, its position among the settings. */
  slots: number[];
}

export interface Aggregation {
  operator: Aggregate['operator'];
  slots: number[];
}

/** An `event` is a position in `SelectorPlan.triggers`. */
export type Pattern =
  | { kind: 'event'; event: number }
  | { kind: 'either'; parts: Pattern[] }
  /** With `strict`, an event that does not start the next part sends the sequence back to its start. */
  | { kind: 'sequence'; parts: Pattern[]; strict: boolean }
  /** `wanted` completes it, unless `spoiler` completes first. */
  | { kind: 'unless'; wanted: Pattern; spoiler: Pattern }
  /**
   * `count` of the parts, one after another in any order.
   * `twins[i]` is the nearest earlier part with the same text, or -1.
   */
  | { kind: 'some'; count: number; parts: Pattern[]; twins: number[] }
  | { kind: 'group'; event: number; count: number; repeats: boolean; aggregate: Aggregation | null };

export interface SelectorPlan {
  triggers: Trigger[];
  /** Absent when one event always settles the pattern, so that nothing need be saved between events. */
  machine?: {
    pattern: Pattern;
    /** Tells this selector's saved state from that of an earlier version. */
    fingerprint: string;
  };
}

export interface PlannedSelector {
  plan: SelectorPlan;
  /** The source of each trigger. */
  events: SimpleEvent[];
  /** Every name that `setting` or an aggregator binds, with its position among the settings. */
  slots: ReadonlyMap<string, number>;
}

export function planSelector(node: SelectWhen): PlannedSelector {
  const events = findAll(node.event, 'SimpleEvent');
  const names = new Set(selectorNames(node.event).map(({ text }) => text));
  const slots = new Map([...names].map((name, slot) => [name, slot]));
  const slotsOf = (bound: Name[]) => bound.map(({ text }) => slots.get(text) as number);
  const triggers = events.map(
    (event): Trigger => ({
      domain: event.domain.text,
      name: event.name.text,
      slots: slotsOf(event.setting),
      matches: event.matches.map(({ name, pattern }) => ({
        attribute: name.text,
        regex: pattern.kind === 'RegExp' ? [pattern.pattern, pattern.flags] : undefined,
        reason: `attribute \`${name.text}\` did not match ${quoted(pattern)}`,
      })),
    }),
  );
  const pattern = patternOf(node.event, new Map(events.map((event, index) => [event, index])), slotsOf);
  if (isStateless(pattern)) return { plan: { triggers }, events, slots };
  const fingerprint = createHash('sha256').update(printSelect(node)).digest('base64url').slice(0, 16);
  return { plan: { triggers, machine: { pattern, fingerprint } }, events, slots };
}

const countOf = ({ count }: { count: number }) => Math.min(Math.max(1, count), Number.MAX_SAFE_INTEGER);

function patternOf(
  root: EventExpression,
  positions: Map<SimpleEvent, number>,
  slotsOf: (names: Name[]) => number[],
): Pattern {
  function reduce(node: EventExpression): Pattern {
    switch (node.kind) {
      case 'SimpleEvent':
        return { kind: 'event', event: positions.get(node) as number };
      case 'EventGroup':
        return {
          kind: 'group',
          event: positions.get(node.event) as number,
          aggregate: node.aggregate && { operator: node.aggregate.operator, slots: slotsOf(node.aggregate.names) },
          count: countOf(node),
          repeats: node.operator === 'repeat',
        };
      case 'EventAny':
        return some(countOf(node), node.operands);
      case 'EventBetween': {
        const [event, first, last] = [reduce(node.event), reduce(node.first), reduce(node.last)];
        if (!node.negated) return { kind: 'sequence', parts: [first, event, last], strict: false };
        return { kind: 'sequence', parts: [first, { kind: 'unless', wanted: last, spoiler: event }], strict: false };
      }
      case 'EventOperation': {
        if (node.operator === 'and') return some(node.operands.length, node.operands);
        const parts = node.operands.map(reduce);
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
    return { kind: 'some', count, parts: operands.map(reduce), twins };
  }

  return reduce(root);
}

function isStateless(pattern: Pattern): boolean {
  return pattern.kind === 'event' || (pattern.kind === 'either' && pattern.parts.every(isStateless));
}
