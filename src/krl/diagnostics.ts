/** An author's mistake, or a likely one. Lines count from 1 and columns from 0; the end is exclusive. */
export interface Diagnostic {
  severity: 'error' | 'warning';
  /** Stable snake_case name, listed in docs/reference/diagnostics.md. */
  code: string;
  /** A sentence without the position. */
  message: string;
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
  hint?: string;
}
