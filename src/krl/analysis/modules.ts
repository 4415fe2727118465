// What a ruleset offers to others, and what it takes from its modules.
import type { Node, QualifiedName, Ruleset } from '../syntax/ast.ts';
import { findAll } from '../syntax/walk.ts';
import { type Callee, calleeOf } from './scope.ts';

/** What a ruleset `provides`. The value is undefined for a member that is not written as a function or an action. */
export type ModuleMembers = ReadonlyMap<string, Callee | undefined>;

/** The members of a ruleset named in `use module`, where they are known. */
export type ModuleResolver = (rid: string) => ModuleMembers | undefined;

/** The names listed after `shares` or `provides`, in order, once each. */
export function listedNames(ruleset: Ruleset, kind: 'MetaShares' | 'MetaProvides'): Set<string> {
  return new Set(ruleset.meta.flatMap((item) => (item.kind === kind ? item.names.map((name) => name.text) : [])));
}

export function providedMembers(ruleset: Ruleset): ModuleMembers {
  const values = new Map(ruleset.globals.map(({ name, value }) => [name.text, value]));
  return new Map(
    Array.from(listedNames(ruleset, 'MetaProvides'), (name) => {
      const value = values.get(name);
      return [name, value && calleeOf(value)];
    }),
  );
}

/** The rid behind each name under which the ruleset uses a module. */
export function moduleAliases({ meta }: Ruleset): Map<string, string> {
  return new Map(
    meta.flatMap((item) => (item.kind === 'MetaUse' ? [[(item.alias ?? item.rid).text, item.rid.text] as const] : [])),
  );
}

/** Each `alias:name` at or under `root` whose alias stands for the module `rid`. */
export function memberUses(ast: Ruleset, rid: string, root: Node = ast): QualifiedName[] {
  const aliases = moduleAliases(ast);
  if (![...aliases.values()].includes(rid)) return [];
  return findAll(root, 'QualifiedName').filter(({ module }) => aliases.get(module.text) === rid);
}
