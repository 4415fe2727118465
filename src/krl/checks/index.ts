import { bindConsole, bindingsOf } from '../analysis/bindings.ts';
import type { Diagnostic } from '../diagnostics.ts';
import type { ConsoleInput, Ruleset } from '../syntax/ast.ts';
import { findAll } from '../syntax/walk.ts';
import { type CheckOptions, Modules } from './modules.ts';
import { NameCheck } from './names.ts';
import { Report } from './report.ts';
import { checkStructure } from './structure.ts';

export type { CheckOptions } from './modules.ts';

/** Everything that can be told without running the ruleset, in source order. An error refuses the install. */
export function checkRuleset(ast: Ruleset, source: string, options: CheckOptions = {}): Diagnostic[] {
  const report = new Report();
  checkStructure(ast, report, source);
  new NameCheck(report, bindingsOf(ast), new Modules(ast, options, report)).run(ast);
  return report.diagnostics();
}

/** The errors in what parsed of a source with syntax errors. Warnings wait, since part of the ruleset is missing. */
export function checkRecovered(recovered: Ruleset | null, source: string): Diagnostic[] {
  return recovered ? checkRuleset(recovered, source).filter(({ severity }) => severity === 'error') : [];
}

/** `knownNames` are the globals of the ruleset that the input runs in. */
export function checkConsole(ast: ConsoleInput, knownNames: Iterable<string>): Diagnostic[] {
  const report = new Report();
  checkStructure(ast, report);
  new NameCheck(report, bindConsole(ast, knownNames)).run(ast);
  for (const { range } of findAll(ast, 'Defaction')) {
    report.add(
      'console_action',
      range,
      'The console only reads, so it takes no `defaction`.',
      'Send an event to run actions.',
    );
  }
  return report.diagnostics();
}
