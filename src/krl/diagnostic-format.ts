import type { Diagnostic } from './diagnostics.ts';
import { LineMap } from './syntax/positions.ts';

/** A diagnostic as tools read it. `message` ends with ` at LINE:COL`, as pico-engine's does. */
export interface DiagnosticJson extends Diagnostic {
  file: string | null;
}

const FRAME_WIDTH = 140;
const LINES_BEFORE = 2;

// Callers format all of one file's diagnostics in a row, so one entry is enough.
let recent: { source: string; lines: LineMap } | undefined;

function linesOf(source: string): LineMap {
  if (recent?.source !== source) recent = { source, lines: new LineMap(source) };
  return recent.lines;
}

/** Source text is not ours, and must not move a terminal's cursor or change its colours. */
const printable = (text: string): string => text.replace(/(?!\t)\p{Cc}/gu, '\uFFFD');

/** The message, ending with its place instead of a full stop. */
const placed = ({ message, line, column }: Diagnostic): string => `${message.replace(/\.$/, '')} at ${line}:${column}`;

/** The diagnostic's line with those just before it, and carets under its range. */
export function codeFrame(source: string, diagnostic: Diagnostic): string {
  const { line, column, endLine, endColumn } = diagnostic;
  const lines = linesOf(source);
  const text = lines.lineText(line);
  if (text === null || source === '') return '';
  const from = column > FRAME_WIDTH - 20 ? column - FRAME_WIDTH / 2 : 0;
  const cut = (whole: string) =>
    (from > 0 ? '…' : '') +
    printable(whole.slice(from, from + FRAME_WIDTH)) +
    (whole.length > from + FRAME_WIDTH ? '…' : '');
  const gutter = (label: string, mark = ' ') => `${mark} ${label.padStart(String(line).length)} |`;

  const rows: string[] = [];
  for (let number = Math.max(1, line - LINES_BEFORE); number <= line; number++) {
    rows.push(`${gutter(String(number), number === line ? '>' : ' ')} ${cut(lines.lineText(number) ?? '')}`.trimEnd());
  }
  // Tabs are kept so that the carets line up at any tab width.
  const indent = (from > 0 ? ' ' : '') + text.slice(from, column).replace(/[^\t]/g, ' ');
  const end = Math.min(endLine === line ? endColumn : text.length, from + FRAME_WIDTH);
  return [...rows, `${gutter('')} ${indent}${'^'.repeat(Math.max(1, end - column))}`].join('\n');
}

/** For people: the message and its place, a code frame, and the hint. `file` may be a path or a URL. */
export function formatDiagnostic(diagnostic: Diagnostic, source: string, file: string): string {
  const { severity, line, column, code, hint } = diagnostic;
  const parts = [
    `${severity}: ${printable(placed(diagnostic))}`,
    `  --> ${file}:${line}:${column} [${code}]`,
    codeFrame(source, diagnostic),
    hint && `  hint: ${printable(hint)}`,
  ];
  return parts.filter(Boolean).join('\n');
}

export function diagnosticJson(diagnostic: Diagnostic, file: string | null): DiagnosticJson {
  return { ...diagnostic, message: placed(diagnostic), file };
}
