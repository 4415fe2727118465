/** Turns a checked ruleset into JavaScript. */
import type { Json } from '../../json.ts';
import type { Program } from '../runtime/types.ts';
import type { Ruleset } from '../syntax/ast.ts';
import { CompiledProgram } from './program.ts';
import { generateRuleset } from './ruleset.ts';
import { Unit, withinJavaScriptBounds } from './unit.ts';

export interface CompileOptions {
  /** The generated value of `__testing`. */
  testing: Json;
  /** Report rules, bindings and branches to `Host.tracer`, and keep variables in stack traces. */
  traced?: boolean;
}

/** `ast` must have passed the checks. */
export function compile(ast: Ruleset, { testing, traced = false }: CompileOptions): Program {
  return withinJavaScriptBounds(`Ruleset ${ast.rid.text}`, () => {
    const unit = new Unit(ast.rid.text, traced);
    return new CompiledProgram(ast, unit, generateRuleset(unit, ast, testing));
  });
}
