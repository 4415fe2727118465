import type { EventExpression, Name, Rule, SimpleEvent } from '../syntax/ast.ts';
import { findAll } from '../syntax/walk.ts';
import type { Report } from './report.ts';

/** The empty alternative matches at once, so the pattern itself never runs. */
function groupCount(pattern: string): number {
  try {
    return (new RegExp(`|${pattern}`).exec('')?.length ?? 1) - 1;
  } catch {
    // Too large for V8 to compile. The match reports that when an event reaches it.
    return Infinity;
  }
}

export function checkCaptures(event: SimpleEvent, names: Name[], report: Report): void {
  if (names.length === 0) return;
  const counts = event.matches.map(({ pattern }) =>
    pattern.kind === 'RegExp' ? groupCount(pattern.pattern) : Infinity,
  );
  const unfilled = names[counts.reduce((total, count) => total + count, 0)];
  if (!unfilled) return;
  const hint = `Names take the parenthesised groups of the attribute matches, in order: \`${unfilled.text} re#(.+)#\`.`;
  report.add(
    'setting_without_capture',
    unfilled.range,
    `No capture group sets \`${unfilled.text}\`, so it is always null.`,
    hint,
  );
}

/** The events that must be remembered from one transaction to the next. */
function rememberedEvents(node: EventExpression): SimpleEvent[] {
  if (node.kind === 'SimpleEvent') return [];
  if (node.kind === 'EventOperation' && node.operator === 'or') return node.operands.flatMap(rememberedEvents);
  return (node.kind === 'EventAny' || node.kind === 'EventGroup') && node.count < 2 ? [] : findAll(node, 'SimpleEvent');
}

const keyOf = ({ domain, name }: SimpleEvent): string => `${domain.text}:${name.text}`;

/** `last` skips later rules' selectors too, so one that is part-way through a sequence misses the event. */
export function checkHiddenEvents(rules: Rule[], report: Report): void {
  const waiting = new Map<string, Rule>();
  for (const rule of rules.filter(({ active }) => active).reverse()) {
    const { select, postlude } = rule;
    const last = postlude && waiting.size > 0 ? findAll(postlude, 'Last')[0] : undefined;
    if (last && select) {
      const [key] =
        select.kind === 'SelectWhere'
          ? waiting.keys()
          : findAll(select, 'SimpleEvent')
              .map(keyOf)
              .filter((each) => waiting.has(each));
      const hidden = waiting.get(key ?? '')?.name.text;
      if (hidden) {
        const message = `This \`last\` hides \`${key}\` from rule \`${hidden}\`, whose selector needs it as one of several events.`;
        report.add(
          'last_hides_event',
          last.range,
          message,
          `Move \`${hidden}\` above \`${rule.name.text}\`, or do without \`last\`.`,
        );
      }
    }
    if (select?.kind === 'SelectWhen')
      for (const event of rememberedEvents(select.event)) waiting.set(keyOf(event), rule);
  }
}
