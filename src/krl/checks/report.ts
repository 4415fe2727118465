import { type DiagnosticCode, diagnosticAt, severityOf } from '../diagnostic-codes.ts';
import type { Diagnostic } from '../diagnostics.ts';
import type { Range } from '../syntax/ast.ts';
import { MAX_ERRORS } from '../syntax/bounds.ts';
import { byPosition } from '../syntax/positions.ts';

const MAX_WARNINGS = 1_000;

/** Collects diagnostics, up to a bound for each severity so that warnings never crowd out an error. */
export class Report {
  private readonly found: Diagnostic[] = [];
  private readonly room = { error: MAX_ERRORS, warning: MAX_WARNINGS };

  /** A hint that takes work to find is passed as a function. */
  add(code: DiagnosticCode, range: Range, message: string, hint?: string | (() => string | undefined)): void {
    if (this.room[severityOf(code)]-- <= 0) return;
    this.found.push(diagnosticAt(code, range, message, typeof hint === 'function' ? hint() : hint));
  }

  diagnostics(): Diagnostic[] {
    return this.found.sort(byPosition);
  }
}

/** Each item whose key an earlier item has, with that earlier one. */
export function repeats<Item>(items: Item[], keyOf: (item: Item) => string | undefined): [repeat: Item, first: Item][] {
  const seen = new Map<string, Item>();
  const found: [Item, Item][] = [];
  for (const item of items) {
    const key = keyOf(item);
    if (key === undefined) continue;
    const first = seen.get(key);
    if (first) found.push([item, first]);
    else seen.set(key, item);
  }
  return found;
}
