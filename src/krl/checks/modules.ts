import { type ModuleResolver, moduleAliases } from '../analysis/modules.ts';
import type { Callee } from '../analysis/scope.ts';
import { BUILTIN_SIGNATURES, type BuiltinModuleName, builtinSignature } from '../builtin-signatures.ts';
import { didYouMean } from '../suggest.ts';
import type { QualifiedName, Ruleset } from '../syntax/ast.ts';
import type { Report } from './report.ts';

export interface CheckOptions {
  /** Asked only when a member of the module is used. */
  moduleMembers?: ModuleResolver;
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

/** The modules one ruleset can name. They are resolved at run time, so a miss here is only a warning. */
export class Modules {
  private readonly rids: Map<string, string>;

  constructor(
    ruleset: Ruleset,
    private readonly options: CheckOptions,
    private readonly report: Report,
  ) {
    this.rids = moduleAliases(ruleset);
  }

  calleeOf({ module, member }: QualifiedName): Callee | undefined {
    const rid = this.rids.get(module.text);
    if (rid !== undefined) return this.options.moduleMembers?.(rid)?.get(member.text);
    return this.options.customModules?.includes(module.text) ? undefined : builtinSignature(module.text, member.text);
  }

  check({ module, member }: QualifiedName): void {
    const { moduleMembers, customModules = [] } = this.options;
    const missing = (owner: string, names: Iterable<string>) => {
      const hint = () => didYouMean(member.text, names, `${module.text}:`);
      this.report.add('unknown_member', member.range, `${owner} has no member \`${member.text}\`.`, hint);
    };
    const rid = this.rids.get(module.text);
    if (rid !== undefined) {
      const members = moduleMembers?.(rid);
      if (members && !members.has(member.text)) missing(`The module \`${rid}\``, members.keys());
      return;
    }
    if (UNCHECKED_MODULES.includes(module.text) || customModules.includes(module.text)) return;
    if (Object.hasOwn(BUILTIN_SIGNATURES, module.text)) {
      if (!builtinSignature(module.text, member.text))
        missing(`The module \`${module.text}\``, Object.keys(BUILTIN_SIGNATURES[module.text as BuiltinModuleName]));
      return;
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
  }
}
