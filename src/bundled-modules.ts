import { readdirSync, readFileSync } from 'node:fs';
import { type ModuleMembers, providedMembers } from './krl/checks/index.ts';
import { parseRuleset } from './krl/syntax/parse.ts';
import { packagePath } from './package.ts';

let files: Set<string> | undefined;
const members = new Map<string, ModuleMembers | undefined>();

/** What a ruleset shipped in `rulesets/` provides, for `CheckOptions.moduleMembers`. Each is read when first asked for. */
export function bundledMembers(rid: string): ModuleMembers | undefined {
  files ??= new Set(readdirSync(packagePath('rulesets')));
  if (!files.has(`${rid}.krl`)) return undefined;
  if (!members.has(rid)) {
    const { ast } = parseRuleset(readFileSync(packagePath('rulesets', `${rid}.krl`), 'utf8'));
    members.set(rid, ast ? providedMembers(ast) : undefined);
  }
  return members.get(rid);
}
