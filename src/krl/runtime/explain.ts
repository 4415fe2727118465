/** Short accounts of code and values, for rule outcomes and stack traces. */
import { type JsonMap, setOwn } from '../../json.ts';
import type { Expression } from '../syntax/ast.ts';
import { printExpression } from '../syntax/print.ts';
import { brief } from './brief.ts';
import type { KrlMap, Value } from './types.ts';

const TEXT_LENGTH = 200;
const VALUE_ROOM = 300;

/** Held by a variable that has no value yet. It never becomes a KRL value. */
export const UNSET = Symbol('unset');
export type Slot = Value | typeof UNSET;

/** Source text on one line and of bounded length. */
export function excerpt(node: Expression): string {
  const text = printExpression(node);
  return text.slice(0, TEXT_LENGTH).replace(/\s*\n\s*/g, ' ') + (text.length > TEXT_LENGTH ? '…' : '');
}

export function quoted(node: Expression): string {
  return `\`${excerpt(node)}\``;
}

/** Shortened values by label, leaving out the slots that were never reached. */
export function labelled(labels: readonly string[], slots: readonly Slot[]): JsonMap {
  const map: JsonMap = {};
  labels.forEach((label, index) => {
    const slot = slots[index];
    if (slot !== UNSET) setOwn(map, label, brief(slot, VALUE_ROOM));
  });
  return map;
}

/** Gathers what becomes of one rule during one event. */
export class Verdict {
  fired = false;
  reason: string | undefined = undefined;
  values: KrlMap | undefined = undefined;
  /** Counts only if no pass ran at all. */
  emptyLoop: string | undefined = undefined;

  /** A pattern or condition failed. The first one is kept. */
  miss(reason: string, values: KrlMap | undefined): void {
    if (this.reason !== undefined) return;
    this.reason = reason;
    this.values = values;
  }

  replace(reason: string | undefined): void {
    this.reason = reason;
    this.values = undefined;
  }

  add(consequence: string): void {
    this.reason += consequence;
  }
}
