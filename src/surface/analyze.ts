import type { ParsedCode } from '../krl/analysis/parsed.ts';
import { type CheckOptions, checkRecovered, checkRuleset } from '../krl/checks/index.ts';
import type { Diagnostic } from '../krl/diagnostics.ts';
import type { Ruleset } from '../krl/syntax/ast.ts';
import { type ParsedRuleset, parseRuleset } from '../krl/syntax/parse.ts';
import { byPosition } from '../krl/syntax/positions.ts';
import { ANNOTATION_CODES, type Report } from './annotations/codes.ts';
import { deriveSchema } from './derive/ruleset.ts';
import { checkToolNames } from './tool-names.ts';
import type { RulesetSchema } from './types.ts';

export interface AnalyzeOptions extends CheckOptions {
  /**
   * Older rulesets hold prose in doc comments, so for `install` a bad annotation is only a warning. The default is
   * `check`.
   */
  purpose?: 'check' | 'install';
}

export interface Analysis {
  /** Null after a syntax error. */
  ast: Ruleset | null;
  /** Null unless `ok`. */
  rid: string | null;
  /** Null unless `ok`, and for a ruleset without annotations. */
  schema: RulesetSchema | null;
  /** In source order. */
  diagnostics: Diagnostic[];
  /** No diagnostic is an error. */
  ok: boolean;
}

const MAX_OF_ONE_CODE = 100;

/** Parses and checks KRL source, and derives its schema. Bad source gives diagnostics, never an exception. */
export function analyze(source: string, options: AnalyzeOptions = {}): Analysis {
  return analyzeParsed(source, parseRuleset(source), options);
}

/** The same, for source that has been through the parser already. */
export function analyzeParsed(source: string, parsed: ParsedRuleset, options: AnalyzeOptions = {}): Analysis {
  const { ast, recovered, diagnostics: syntaxErrors } = parsed;
  if (ast) return analyzeTree({ source, ast }, options);
  const diagnostics = [...syntaxErrors, ...checkRecovered(recovered, source)].sort(byPosition);
  return { ast, rid: null, schema: null, diagnostics, ok: false };
}

/** The same, for source with no syntax error. */
export function analyzeTree({ source, ast }: ParsedCode, options: AnalyzeOptions = {}): Analysis {
  const { purpose = 'check', ...checkOptions } = options;
  const diagnostics = checkRuleset(ast, source, checkOptions);
  const counts = new Map<string, number>();
  const report: Report = (code, { line, column, endLine, endColumn }, message, advice) => {
    const count = counts.get(code) ?? 0;
    if (count === MAX_OF_ONE_CODE) return;
    counts.set(code, count + 1);
    const hint = typeof advice === 'function' ? advice() : advice;
    const severity = purpose === 'install' ? 'warning' : ANNOTATION_CODES[code].severity;
    diagnostics.push({ severity, code, message, line, column, endLine, endColumn, ...(hint && { hint }) });
  };
  const schema = deriveSchema(ast, report);
  if (schema) checkToolNames(ast, schema, report);
  const ok = diagnostics.every((diagnostic) => diagnostic.severity !== 'error');
  return {
    ast,
    rid: ok ? ast.rid.text : null,
    schema: ok ? schema : null,
    diagnostics: diagnostics.sort(byPosition),
    ok,
  };
}
