// krl-check's output formats.
import { isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { KRL_CODES } from '../../krl/diagnostic-codes.ts';
import { diagnosticJson, formatDiagnostic } from '../../krl/diagnostic-format.ts';
import type { Diagnostic } from '../../krl/diagnostics.ts';
import { VERSION } from '../../package.ts';
import { ANNOTATION_CODES } from '../../surface/annotations/codes.ts';
import { type FileResult, isError } from './analysis.ts';

const COLOURS = { error: '\x1b[1;31m', warning: '\x1b[1;33m' };

export const jsonText = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

export function prettyReport(results: FileResult[], colour: boolean): string {
  const entries = results.flatMap(({ file, source, diagnostics }) =>
    diagnostics.map((diagnostic) => {
      const text = `${formatDiagnostic(diagnostic, source, file)}\n`;
      const paint = (part: string) => `${COLOURS[diagnostic.severity]}${part}\x1b[0m`;
      return colour ? text.replace(/^\w+/, paint).replace(/(?<=^ +\| \s*)\^+$/m, paint) : text;
    }),
  );
  return entries.join('\n');
}

function fileJson({ file, rid, schema, diagnostics }: FileResult) {
  const errors = diagnostics.filter(isError).map((each) => diagnosticJson(each, file));
  const warnings = diagnostics.filter((each) => !isError(each)).map((each) => diagnosticJson(each, file));
  return { ok: errors.length === 0, rid, rulesetSchema: schema, errors, warnings };
}

/** One named file gives pico-engine's shape. Anything else wraps those in `files`, beside the lists for the whole run. */
export function jsonReport(results: FileResult[], single: boolean, ok: boolean): string {
  if (single && results[0]) return jsonText({ ...fileJson(results[0]), ok });
  const files = results.map((result) => ({ file: result.file, ...fileJson(result) }));
  return jsonText({
    ok,
    errors: files.flatMap((each) => each.errors),
    warnings: files.flatMap((each) => each.warnings),
    files,
  });
}

const withHint = ({ message, hint }: Diagnostic): string => (hint ? `${message} ${hint}` : message);

/** Code hosts match paths against the checkout, which is where they run us. */
function checkoutPath(file: string): string {
  const path = relative('.', file);
  return path.split(sep)[0] === '..' || isAbsolute(path) ? file : path.replaceAll(sep, '/');
}

/** GitHub Actions workflow commands. Their columns count from 1 and include the end. */
export function githubReport(results: FileResult[]): string {
  const escape = (text: string, marks: RegExp) => text.replace(marks, encodeURIComponent);
  const lines = results.flatMap(({ file, diagnostics }) =>
    diagnostics.map((each) => {
      const { severity, code, line, column, endLine, endColumn } = each;
      const end = endLine === line ? `,endColumn=${Math.max(endColumn, column + 1)}` : '';
      const place = `file=${escape(checkoutPath(file), /[%\r\n:,]/g)},line=${line},col=${column + 1},endLine=${endLine}${end}`;
      return `::${severity} ${place},title=${code}::${escape(withHint(each), /[%\r\n]/g)}\n`;
    }),
  );
  return lines.join('');
}

/** In a SARIF message a single brace starts a placeholder (section 3.11.5). */
const sarifText = (text: string) => ({ text: text.replace(/[{}]/g, '$&$&') });

/** SARIF 2.1.0. Its columns count from 1. */
export function sarifReport(results: FileResult[]): string {
  const catalogue: Record<string, { severity: string; summary: string }> = { ...KRL_CODES, ...ANNOTATION_CODES };
  const codes = [...new Set(results.flatMap(({ diagnostics }) => diagnostics.map(({ code }) => code)))];
  const rules = codes.map((id) => ({
    id,
    shortDescription: sarifText(catalogue[id]?.summary ?? id),
    defaultConfiguration: { level: catalogue[id]?.severity ?? 'error' },
  }));
  const findings = results.flatMap(({ file, diagnostics }) => {
    const path = checkoutPath(file);
    const uri = isAbsolute(path) ? pathToFileURL(path).href : path.split(/[/\\]/).map(encodeURIComponent).join('/');
    return diagnostics.map((each) => {
      const region = {
        startLine: each.line,
        startColumn: each.column + 1,
        endLine: each.endLine,
        endColumn: each.endColumn + 1,
      };
      return {
        ruleId: each.code,
        ruleIndex: codes.indexOf(each.code),
        level: each.severity,
        message: sarifText(withHint(each)),
        locations: [{ physicalLocation: { artifactLocation: { uri }, region } }],
      };
    });
  });
  return jsonText({
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'krl-check', version: VERSION, rules } },
        columnKind: 'utf16CodeUnits',
        results: findings,
      },
    ],
  });
}
