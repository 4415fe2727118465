/** A whole ruleset, as one generator that evaluates `configure`, `use` and `global` and then makes the rules. */
import type { RuleCode, RulePlan } from '../runtime/rules.ts';
import type { LoadedModule } from '../runtime/support.ts';
import type { Host, KrlMap, Program, Scope, Value, Work } from '../runtime/types.ts';
import type { MetaConfigure, MetaUse, Name, Ruleset } from '../syntax/ast.ts';
import { mapLiteral, operands } from './expressions.ts';
import { type Context, Frame } from './frame.ts';
import { Block, declarations } from './functions.ts';
import type { GeneratedScript } from './link.ts';
import { metaOf } from './meta.ts';
import { rule } from './rules.ts';
import { literal, type Unit } from './unit.ts';

export type LoadModule = (rid: string, config: KrlMap) => Work<LoadedModule>;

export interface Evaluated {
  /** By position in `Artifact.globals`, `.aliases` and `.plans`. A module has no rules. */
  globals: Value[];
  modules: LoadedModule[];
  rules: RuleCode[];
}

/** `config` holds the values that `with` gives in place of `configure` defaults. */
export type Initializer = (host: Host, scope: Scope, config: KrlMap, load: LoadModule) => Work<Evaluated>;

/** A name that `shares` or `provides` exposes. */
export interface Exposed {
  name: string;
  /** Its place in `Evaluated.globals`. */
  position: number;
  line: number;
  column: number;
}

/** A compiled ruleset as plain data. */
export interface Artifact extends Pick<Program, 'rid' | 'meta' | 'uses' | 'branches'> {
  /** Gives an `Initializer`. It expects one value at link time, that of `__testing`. */
  script: GeneratedScript;
  traced: boolean;
  globals: string[];
  aliases: string[];
  plans: RulePlan[];
  shares: Exposed[];
  provides: Exposed[];
}

export function generateRuleset(unit: Unit, node: Ruleset): Artifact {
  const frame = new Frame(unit, { rid: unit.rid }, node.range);
  const cx: Context = { frame };
  unit.given.set('__testing', unit.linked(0));

  for (const item of node.meta) if (item.kind === 'MetaUse') unit.aliases.set(aliasOf(item), frame.newVariable());
  let code = [...unit.aliases.values()].map((variable) => `${variable}=void 0;`).join('');
  for (const item of node.meta) {
    if (item.kind === 'MetaUse') code += use(cx, item);
    else if (item.kind === 'MetaConfigure') code += configure(cx, item);
  }
  code += declarations(cx, node.globals);

  const globals = new Map<string, string | undefined>(unit.given);
  for (const [name, binding] of unit.bindings.globals) globals.set(name, unit.variables.get(binding)?.code);
  const rules = node.rules.filter(({ active }) => active).map((each) => rule(cx, each));
  const ruleCodes = `S.isModule?[]:[${rules.map((each) => each.code).join()}]`;
  code += `return{globals:[${[...globals.values()].join()}],modules:[${[...unit.aliases.values()].join()}],rules:${ruleCodes}}`;

  const positions = new Map([...globals.keys()].map((name, position) => [name, position]));
  const expose = ({ text: name, range: { line, column } }: Name) => ({
    name,
    position: positions.get(name) ?? -1,
    line,
    column,
  });
  const listed = (kind: 'MetaShares' | 'MetaProvides') =>
    node.meta.flatMap((item) => (item.kind === kind ? item.names : []));
  return {
    rid: unit.rid,
    meta: metaOf(node),
    uses: node.meta.flatMap((item) => (item.kind === 'MetaUse' ? [item.rid.text] : [])),
    branches: unit.branches,
    script: unit.script(frame.generator(['S', 'config', 'load'], frame.charge() + code)),
    traced: unit.traced,
    globals: [...globals.keys()],
    aliases: [...unit.aliases.keys()],
    plans: rules.map(({ plan }) => plan),
    shares: [...listed('MetaShares'), { text: '__testing', range: node.range }].map(expose),
    provides: listed('MetaProvides').map(expose),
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
