import type { Diagnostic } from '../diagnostics.ts';
import type { Range } from './ast.ts';

/** The index of the last of `count` ascending values that is at most `target`, or 0. */
export function lastAtOrBefore(count: number, valueAt: (index: number) => number, target: number): number {
  let low = 0;
  let high = count - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (valueAt(middle) <= target) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Turns offsets in one source into lines and columns. LF, CRLF and a lone CR each end a line. */
export class LineMap {
  private readonly starts = [0];
  private recent = 1;
  private readonly startOf = (index: number): number => this.starts[index] ?? 0;

  constructor(private readonly source: string) {
    for (const match of source.matchAll(/\r\n?|\n/g)) this.starts.push(match.index + match[0].length);
  }

  lineAt(offset: number): number {
    // The parser asks about one line many times in a row.
    if (offset < this.startOf(this.recent - 1) || offset >= (this.starts[this.recent] ?? Infinity)) {
      this.recent = lastAtOrBefore(this.starts.length, this.startOf, offset) + 1;
    }
    return this.recent;
  }

  range(start: number, end: number): Range {
    const line = this.lineAt(start);
    const endLine = end < (this.starts[line] ?? Infinity) ? line : this.lineAt(end);
    return {
      start,
      end,
      line,
      column: start - this.startOf(line - 1),
      endLine,
      endColumn: end - this.startOf(endLine - 1),
    };
  }

  offsetAt(line: number, column: number): number {
    return this.startOf(line - 1) + column;
  }

  /** A line without its ending, or null if the source has no such line. */
  lineText(line: number): string | null {
    const start = this.starts[line - 1];
    return start === undefined ? null : this.source.slice(start, this.starts[line]).replace(/\r?\n?$/, '');
  }
}

export function byPosition(a: Diagnostic, b: Diagnostic): number {
  return a.line - b.line || a.column - b.column;
}
