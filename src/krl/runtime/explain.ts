/** Short accounts of code and values, for rule outcomes and stack traces. */
import type { Json, JsonMap } from '../../json.ts';
import type { Expression } from '../syntax/ast.ts';
import { printExpression } from '../syntax/print.ts';
import { isArray, isCollection, isNull, setOwn, str } from '../values/index.ts';
import type { KrlMap, Value } from './types.ts';

const TEXT_LENGTH = 200;
const SUMMARY_ENTRIES = 50;
const SUMMARY_DEPTH = 5;

/** Held by a variable that has no value yet. It never becomes a KRL value. */
export const UNSET = Symbol('unset');
export type Slot = Value | typeof UNSET;

function shortened(text: string): string {
  return text.length > TEXT_LENGTH ? `${text.slice(0, TEXT_LENGTH)}…` : text;
}

/** Source text on one line and of bounded length. */
export function excerpt(node: Expression): string {
  return shortened(printExpression(node).replace(/\s*\n\s*/g, ' '));
}

export function quoted(node: Expression): string {
  return `\`${excerpt(node)}\``;
}

/** The value as JSON, with `…` for whatever would make it large. */
export function summary(value: Value): Json {
  let room = SUMMARY_ENTRIES;
  const summarize = (part: Value, depth: number): Json => {
    if (isNull(part)) return null;
    if (typeof part === 'boolean' || (typeof part === 'number' && Number.isFinite(part))) return part;
    if (!isCollection(part) || depth === SUMMARY_DEPTH) return shortened(str(part));
    if (isArray(part)) {
      const items: Json[] = [];
      while (items.length < part.length && room-- > 0) items.push(summarize(part[items.length], depth + 1));
      return items.length < part.length ? [...items, `… ${part.length - items.length} more`] : items;
    }
    const keys = Object.keys(part);
    const map: JsonMap = {};
    for (const [index, key] of keys.entries()) {
      if (room-- <= 0) return { ...map, '…': `${keys.length - index} more` };
      setOwn(map, shortened(key), summarize(part[key], depth + 1));
    }
    return map;
  };
  return summarize(value, 0);
}

/** Summaries by label, leaving out the slots that were never reached. */
export function labelled(labels: readonly string[], slots: readonly Slot[]): JsonMap {
  const map: JsonMap = {};
  labels.forEach((label, index) => {
    const slot = slots[index];
    if (slot !== UNSET) setOwn(map, label, summary(slot));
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
