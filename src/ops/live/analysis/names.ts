// What each name in a ruleset stands for, by the same scoping as the checker's.
import { NameCheck } from '../../../krl/checks/names.ts';
import { Report } from '../../../krl/checks/report.ts';
import type { Binding } from '../../../krl/checks/scope.ts';
import type * as Ast from '../../../krl/syntax/ast.ts';
import { findAll } from '../../../krl/syntax/walk.ts';
import { literalText } from '../../../surface/derive/text.ts';

export type Bindings = Map<Ast.Identifier, Binding>;

const resolved = new WeakMap<Ast.Ruleset, { bindings: Bindings; declarations: Map<number, Ast.Declaration> }>();

function resolve(ast: Ast.Ruleset) {
  let known = resolved.get(ast);
  if (!known) {
    const bindings: Bindings = new Map();
    // An inactive rule counts too: it must still make sense when it is switched on.
    const rules = ast.rules.map((rule) => ({ ...rule, active: true }));
    new NameCheck(new Report(), undefined, bindings).ruleset({ ...ast, rules });
    const declarations = new Map(findAll(ast, 'Declaration').map((each) => [each.name.range.start, each]));
    resolved.set(ast, (known = { bindings, declarations }));
  }
  return known;
}

export const bindingsOf = (ast: Ast.Ruleset): Bindings => resolve(ast).bindings;

/** Undefined for a parameter, a loop variable or a standard name. */
export function declarationOf(ast: Ast.Ruleset, node: Ast.Identifier): Ast.Declaration | undefined {
  const { bindings, declarations } = resolve(ast);
  return declarations.get(bindings.get(node)?.range?.start ?? -1);
}

/** The uses of a global in console input, such as an `@expect` line. */
export function globalUses(input: Ast.ConsoleInput, name: string): Ast.Identifier[] {
  const bindings: Bindings = new Map();
  new NameCheck(new Report(), undefined, bindings).console(input, [name]);
  return [...bindings].flatMap(([node, binding]) => (node.name === name && binding.range === null ? node : []));
}

/** Follows names to the expression that they were given. */
export function valueOf(ast: Ast.Ruleset, node: Ast.Expression): Ast.Expression {
  const seen = new Set<Ast.Expression>();
  let value = node;
  while (value.kind === 'Identifier' && !seen.has(value)) {
    seen.add(value);
    value = declarationOf(ast, value)?.value ?? value;
  }
  return value;
}

/** Text that is known without running anything. */
export const constantText = (ast: Ast.Ruleset, node: Ast.Expression | undefined): string | undefined =>
  node && literalText(valueOf(ast, node));

/** The names under which a ruleset uses the module. */
export function aliasesOf(ast: Ast.Ruleset, rid: string): string[] {
  return ast.meta.flatMap((item) =>
    item.kind === 'MetaUse' && item.rid.text === rid ? (item.alias ?? item.rid).text : [],
  );
}

/** An argument, whether it is given by name or by position. */
export function argumentOf(
  { args }: Ast.Call | Ast.Action,
  name: string,
  position: number,
): Ast.Expression | undefined {
  return (args.find((arg) => arg.name?.text === name) ?? args.filter((arg) => !arg.name)[position])?.value;
}
