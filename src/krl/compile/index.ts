/** Turns a checked ruleset into JavaScript: `build` makes plain data, on any thread, and `link` makes that runnable. */
import type { Json } from '../../json.ts';
import { bindingsOf } from '../analysis/bindings.ts';
import type { Program } from '../runtime/types.ts';
import type { Ruleset } from '../syntax/ast.ts';
import { loadScript, withinJavaScriptBounds } from './link.ts';
import { CompiledProgram } from './program.ts';
import { type Artifact, generateRuleset, type Initializer } from './ruleset.ts';
import { Unit, type UnitOptions } from './unit.ts';

export type { Artifact } from './ruleset.ts';

/** `ast` must have passed the checks. */
export function build(ast: Ruleset, options: UnitOptions = {}): Artifact {
  const rid = ast.rid.text;
  return withinJavaScriptBounds(`Ruleset ${rid}`, () => generateRuleset(new Unit(rid, bindingsOf(ast), options), ast));
}

/** `testing` is the value of `__testing`. */
export function link(artifact: Artifact, testing: Json): Program {
  const initialize = withinJavaScriptBounds(`Ruleset ${artifact.rid}`, () => loadScript(artifact.script, [testing]));
  return new CompiledProgram(artifact, initialize as Initializer);
}
