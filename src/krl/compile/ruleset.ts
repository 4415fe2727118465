/** A whole ruleset, as one generator that evaluates `configure`, `use` and `global` and then makes the rules. */
import type { Json } from '../../json.ts';
import type { RuleCode, RulePlan } from '../runtime/rules.ts';
import type { LoadedModule } from '../runtime/support.ts';
import type { Host, KrlMap, Scope, Value, Work } from '../runtime/types.ts';
import type { MetaConfigure, MetaUse, Ruleset } from '../syntax/ast.ts';
import { mapLiteral, operands } from './expressions.ts';
import { type Context, Frame } from './frame.ts';
import { Block, declarations } from './functions.ts';
import { Names } from './names.ts';
import { rule } from './rules.ts';
import { literal, type Unit } from './unit.ts';

export type LoadModule = (rid: string, config: KrlMap) => Work<LoadedModule>;

export interface Evaluated {
  /** By position in `GeneratedRuleset.globals`, `.aliases` and `.plans`. A module has no rules. */
  globals: Value[];
  modules: LoadedModule[];
  rules: RuleCode[];
}

/** `config` holds the values that `with` gives in place of `configure` defaults. */
export type Initializer = (host: Host, scope: Scope, config: KrlMap, load: LoadModule) => Work<Evaluated>;

export interface GeneratedRuleset {
  /** Gives an `Initializer`. */
  script: string;
  globals: string[];
  aliases: string[];
  plans: RulePlan[];
}

export function generateRuleset(unit: Unit, node: Ruleset, testing: Json): GeneratedRuleset {
  const frame = new Frame(unit, {}, node.range);
  const cx: Context = { frame, names: new Names() };
  cx.names.declare({ name: '__testing', code: unit.constant(testing) });
  const globals = new Set(['__testing']);

  for (const item of node.meta) if (item.kind === 'MetaUse') unit.aliases.set(aliasOf(item), frame.newVariable());
  let code = [...unit.aliases.values()].map((variable) => `${variable}=void 0;`).join('');
  for (const item of node.meta) {
    if (item.kind === 'MetaUse') code += use(cx, item);
    if (item.kind !== 'MetaConfigure') continue;
    code += configure(cx, item);
    for (const { name } of item.declarations) globals.add(name.text);
  }
  code += declarations(cx, node.globals);
  for (const { name } of node.globals) globals.add(name.text);

  const rules = node.rules.filter(({ active }) => active).map((each) => rule(cx, each));
  const values = [...globals].map((name) => cx.names.ownBinding(name)?.code);
  const ruleCodes = `S.isModule?[]:[${rules.map((each) => each.code).join()}]`;
  code += `return{globals:[${values.join()}],modules:[${[...unit.aliases.values()].join()}],rules:${ruleCodes}}`;
  return {
    script: unit.script(frame.generator(['S', 'config', 'load'], frame.charge() + code)),
    globals: [...globals],
    aliases: [...unit.aliases.keys()],
    plans: rules.map(({ plan }) => plan),
  };
}

function aliasOf(node: MetaUse): string {
  return (node.alias ?? node.rid).text;
}

function use(cx: Context, node: MetaUse): string {
  const config = () =>
    mapLiteral(
      cx,
      node.with.map(({ name, value }) => [name.text, value]),
    );
  const load = operands(cx, [config], ([code]) => `${cx.frame.at(node)},yield*load(${literal(node.rid.text)},${code})`);
  return `${cx.frame.unit.aliases.get(aliasOf(node))}=${load};`;
}

function configure(cx: Context, { declarations: nodes }: MetaConfigure): string {
  const block = new Block(cx, nodes, false);
  const code = nodes.map((node) => {
    const name = literal(node.name.text);
    return block.declare(node, (fallback) => `Object.hasOwn(config,${name})?config[${name}]:${fallback}`);
  });
  return block.prologue() + code.join('');
}
