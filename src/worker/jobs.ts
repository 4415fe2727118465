// What `runJob` can do. Each job takes source first, and gives plain data that is much smaller than a syntax tree.
import { bundledMembers } from '../bundled-modules.ts';
import { type Surroundings, suggestionsAt } from '../krl/analysis/completion.ts';
import { outlineOf } from '../krl/analysis/outline.ts';
import { parsedCode } from '../krl/analysis/parsed.ts';
import { entityReferences, globalReferences } from '../krl/analysis/references.ts';
import { captureBy, type Renaming, rewriteOf } from '../krl/analysis/renaming.ts';
import { build } from '../krl/compile/index.ts';
import { type AnalyzeOptions, analyze } from '../surface/analyze.ts';
import { DOC_VOCABULARY } from '../surface/annotations/tags.ts';
import { testingSurface } from '../surface/testing.ts';
import type { JobRequest } from './index.ts';
import { pack, packArtifact } from './packing.ts';

type Options = Omit<AnalyzeOptions, 'moduleMembers'>;

export const JOBS = {
  /** `rid` is given after errors too, if the source parses. */
  check(source: string, options: Options = {}) {
    const { ast, ok, diagnostics } = analyze(source, { ...options, moduleMembers: bundledMembers });
    return { rid: ast?.rid.text ?? null, ok, diagnostics };
  },

  /** Checks and compiles, as for an install. */
  compile(source: string, customModules: readonly string[]) {
    const options = { purpose: 'install', customModules, moduleMembers: bundledMembers } as const;
    const { ast, ok, schema, diagnostics } = analyze(source, options);
    if (!ok || !ast) return { diagnostics };
    const artifact = packArtifact(build(ast, { eager: true }));
    const [testing, outline] = [pack(testingSurface(ast, schema)), pack(outlineOf(ast))];
    return { diagnostics, code: { artifact, schema: pack(schema), testing, outline } };
  },

  compileTraced: (source: string) => packArtifact(build(parsedCode(source).ast, { traced: true, eager: true })),

  /** `__testing` as it would be without annotations. */
  testingOfCode: (source: string) => testingSurface(parsedCode(source).ast, null),

  suggestions(source: string, offset: number, around: Omit<Surroundings, 'tags' | 'types'>) {
    const { from, options } = suggestionsAt(source, offset, { ...around, ...DOC_VOCABULARY });
    return { from, options: options.map(({ label, kind, detail, rank }) => ({ label, kind, detail, rank })) };
  },

  globalReferences: (source: string, rid: string, name: string) => globalReferences(parsedCode(source), rid, name),

  entityReferences: (source: string, name: string) => entityReferences(parsedCode(source), name),

  rewrite: (source: string, renaming: Renaming) => rewriteOf(parsedCode(source), renaming),

  captureBy: (source: string, renamed: string, renaming: Renaming) =>
    captureBy(parsedCode(source), parsedCode(renamed), renaming),
};

export function perform({ name, args }: JobRequest): unknown {
  return (JOBS[name] as (...given: unknown[]) => unknown)(...args);
}
