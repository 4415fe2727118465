/** The build compiles the bundled rulesets, which would otherwise take a third of each start. */
import { existsSync, readFileSync } from 'node:fs';
import type { ParsedCode } from '../../krl/analysis/parsed.ts';
import { type Artifact, build } from '../../krl/compile/index.ts';
import { analyzeTree } from '../../surface/analyze.ts';
import { testingSurface } from '../../surface/index.ts';

/** Beside the built code, so that it always comes from the same compiler. Code that runs from source finds none. */
export const precompiledName = (hash: string): string => `bundled-${hash}.json`;

/** Plain JSON. */
export function precompile(code: ParsedCode) {
  const { ok, schema, diagnostics: warnings } = analyzeTree(code, { purpose: 'install' });
  if (!ok) throw new Error(`The bundled ruleset ${code.ast.rid.text} is damaged: ${JSON.stringify(warnings[0])}`);
  const { script, ...rest } = build(code.ast);
  const artifact = { ...rest, script: { ...script, sites: [...script.sites] } };
  return { artifact, schema, warnings, testing: testingSurface(code.ast, schema) };
}

/** What the build made of the source with this hash, or else the same made now. */
export function loadPrecompiled(hash: string, parse: () => ParsedCode) {
  const file = new URL(precompiledName(hash), import.meta.url);
  const { artifact, ...rest } = existsSync(file)
    ? (JSON.parse(readFileSync(file, 'utf8')) as ReturnType<typeof precompile>)
    : precompile(parse());
  const script = { ...artifact.script, sites: Uint32Array.from(artifact.script.sites) };
  return { ...rest, artifact: { ...artifact, script } satisfies Artifact };
}
