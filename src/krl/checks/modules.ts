import { BUILTIN_SIGNATURES, type BuiltinModuleName, builtinSignature } from '../builtin-signatures.ts';
import { didYouMean } from '../suggest.ts';
import type { QualifiedName, Ruleset } from '../syntax/ast.ts';
import type { Report } from './report.ts';
import { type Callee, calleeOf } from './scope.ts';

/** What a ruleset `provides`. The value is undefined for a member that is not written as a function or an action. */
export type ModuleMembers = ReadonlyMap<string, Callee | undefined>;

export interface CheckOptions {
  /** The members of a ruleset named in `use module`, where they are known. Asked only when a member of it is used. */
  moduleMembers?: (rid: string) => ModuleMembers | undefined;
  /** Names of the modules that the embedding program adds. Their members are not checked. */
  customModules?: readonly string[];
}

/** Every engine has these, but they have no list of members here. */
const UNCHECKED_MODULES = ['ent', 'oauth'];

const DIDS = 'DIDs and DIDComm are not supported.';
const MODULE_HINTS = new Map([
  ['wrangler', 'Add `use module io.picolabs.wrangler alias wrangler` to `meta`.'],
  ['subscription', 'Add `use module io.picolabs.subscription alias subscription` to `meta`.'],
  ['subs', 'Add `use module io.picolabs.subscription alias subs` to `meta`.'],
  ['pds', 'Add `use module io.picolabs.pds alias pds` to `meta`.'],
  ['app', 'There are no application variables: use `ent:`.'],
  ['engine', 'Engine 0.x had `engine:`. Use wrangler or `ctx:`.'],
  ['keys', "Engine 0.x had `keys:`. Pass secrets in the install's config and read `meta:rulesetConfig`."],
  ['dido', DIDS],
  ['ursa', DIDS],
]);

export function providedMembers(ruleset: Ruleset): ModuleMembers {
  const values = new Map(ruleset.globals.map(({ name, value }) => [name.text, calleeOf(value)]));
  const provided = ruleset.meta.flatMap((item) => (item.kind === 'MetaProvides' ? item.names : []));
  return new Map(provided.map(({ text }) => [text, values.get(text)]));
}

/** The modules one ruleset can name. They are resolved at run time, so a miss here is only a warning. */
export class Modules {
  private readonly rids = new Map<string, string>();

  constructor(
    ruleset: Ruleset,
    private readonly options: CheckOptions,
    private readonly report: Report,
  ) {
    for (const item of ruleset.meta)
      if (item.kind === 'MetaUse') this.rids.set((item.alias ?? item.rid).text, item.rid.text);
  }

  resolve({ module, member }: QualifiedName): Callee | undefined {
    const { moduleMembers, customModules = [] } = this.options;
    const missing = (owner: string, names: Iterable<string>) => {
      const hint = () => didYouMean(member.text, names, `${module.text}:`);
      this.report.add('unknown_member', member.range, `${owner} has no member \`${member.text}\`.`, hint);
    };
    const rid = this.rids.get(module.text);
    if (rid !== undefined) {
      const members = moduleMembers?.(rid);
      if (members && !members.has(member.text)) missing(`The module \`${rid}\``, members.keys());
      return members?.get(member.text);
    }
    if (UNCHECKED_MODULES.includes(module.text) || customModules.includes(module.text)) return undefined;
    if (Object.hasOwn(BUILTIN_SIGNATURES, module.text)) {
      const signature = builtinSignature(module.text, member.text);
      if (!signature)
        missing(`The module \`${module.text}\``, Object.keys(BUILTIN_SIGNATURES[module.text as BuiltinModuleName]));
      return signature;
    }
    const hint = () =>
      MODULE_HINTS.get(module.text) ??
      didYouMean(module.text, [
        ...UNCHECKED_MODULES,
        ...this.rids.keys(),
        ...customModules,
        ...Object.keys(BUILTIN_SIGNATURES),
      ]) ??
      `Add \`use module <rid> alias ${module.text}\` to \`meta\`.`;
    this.report.add('unknown_module', module.range, `There is no module \`${module.text}\`.`, hint);
    return undefined;
  }
}
