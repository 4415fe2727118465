// The rulesets shipped in `rulesets/`. Each is read and parsed once, when it is first asked for.
import { readdirSync, readFileSync } from 'node:fs';
import { type ModuleMembers, providedMembers } from './krl/analysis/modules.ts';
import type { ParsedCode } from './krl/analysis/parsed.ts';
import { parseRuleset } from './krl/syntax/parse.ts';
import { packagePath } from './package.ts';

let sources: Map<string, string> | undefined;
const parsed = new Map<string, ParsedCode & { members: ModuleMembers }>();

export const bundledPath = (rid: string): string => packagePath('rulesets', `${rid}.krl`);

/** Source by rid. */
export function bundledSources(): ReadonlyMap<string, string> {
  sources ??= new Map(
    readdirSync(packagePath('rulesets'))
      .filter((file) => file.endsWith('.krl'))
      .map((file) => file.slice(0, -'.krl'.length))
      .map((rid) => [rid, readFileSync(bundledPath(rid), 'utf8')]),
  );
  return sources;
}

export function bundledCode(rid: string): (ParsedCode & { members: ModuleMembers }) | undefined {
  const source = bundledSources().get(rid);
  if (source !== undefined && !parsed.has(rid)) {
    const { ast, diagnostics } = parseRuleset(source);
    if (!ast) throw new Error(`The bundled ruleset ${rid} is damaged: ${JSON.stringify(diagnostics[0])}`);
    parsed.set(rid, { source, ast, members: providedMembers(ast) });
  }
  return parsed.get(rid);
}

/** What a bundled ruleset provides, for `CheckOptions.moduleMembers`. */
export const bundledMembers = (rid: string): ModuleMembers | undefined => bundledCode(rid)?.members;
