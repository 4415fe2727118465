// Every name is declared once, before it is read, and called as what it is.
import type { Bindings } from '../analysis/bindings.ts';
import { type Binding, type Callee, calleeOf } from '../analysis/scope.ts';
import { stdlibSignature } from '../stdlib/signatures.ts';
import { didYouMean } from '../suggest.ts';
import type * as Ast from '../syntax/ast.ts';
import { printExpression } from '../syntax/print.ts';
import { walk } from '../syntax/walk.ts';
import { undefinedNameHint } from './hints.ts';
import type { Modules } from './modules.ts';
import type { Report } from './report.ts';

type Invocation = Ast.Call | Ast.MethodCall | Ast.Action;

const parameterSets = new WeakMap<Callee, Set<string>>();

/** Takes constant time, since a source may hold any number of parameters and of calls. */
function hasParameter(callee: Callee, name: string): boolean {
  const names = parameterSets.get(callee) ?? new Set(callee.params);
  parameterSets.set(callee, names);
  return names.has(name);
}

export class NameCheck {
  private readonly reportedShadows = new Set<Binding>();

  /** With no `modules`, qualified names are not checked. */
  constructor(
    private readonly report: Report,
    private readonly bindings: Bindings,
    private readonly modules?: Modules,
  ) {}

  run(root: Ast.Ruleset | Ast.ConsoleInput): void {
    for (const { name, earlier } of this.bindings.clashes) this.clash(name, earlier);
    walk(root, (node, parent) => {
      switch (node.kind) {
        case 'Rule':
          return node.active;
        case 'MetaShares':
        case 'MetaProvides':
          return this.exports(node);
        case 'Identifier':
          return this.identifier(node);
        case 'QualifiedName': {
          const isTarget = (parent?.kind === 'Assign' || parent?.kind === 'Clear') && parent.target === node;
          return isTarget ? undefined : this.modules?.check(node);
        }
        case 'Call':
        case 'MethodCall':
        case 'Action':
          return this.invocation(node);
        default:
          return true;
      }
    });
  }

  private clash(name: Ast.Name, earlier: Binding): void {
    const { text, range } = name;
    if (this.bindings.definedBy(name).origin === 'parameter') {
      this.report.add('duplicate_parameter', range, `Duplicate parameter \`${text}\`.`, 'Rename one of them.');
      return;
    }
    const message = `Duplicate declaration: \`${text}\` is already bound on line ${earlier.names[0]?.range.line}.`;
    this.report.add(
      'duplicate_declaration',
      range,
      message,
      'A name keeps its value: give the new value another name.',
    );
  }

  private exports(item: Ast.MetaShares | Ast.MetaProvides): void {
    const { globals } = this.bindings;
    const verb = item.kind === 'MetaShares' ? 'shared' : 'provided';
    for (const { text, range } of item.names) {
      const standard = stdlibSignature(text);
      const callee = globals.has(text) ? globals.get(text)?.callee : standard;
      if (item.kind === 'MetaShares' && callee?.kind === 'action') {
        const hint = 'A query cannot run actions. List it in `provides`, or call it from a rule.';
        this.report.add('shared_action', range, `\`${text}\` is an action, so it cannot be shared.`, hint);
      } else if (!globals.has(text) && text !== '__testing') {
        const message = `\`${text}\` is ${verb} but not defined in \`global\`.`;
        const hint = () => didYouMean(text, globals.keys()) ?? 'Declare it in `global`, or take it off the list.';
        this.report.add(standard ? 'exported_operator' : 'undefined_export', range, message, hint);
      }
    }
  }

  private identifier(node: Ast.Identifier): void {
    const unbound = this.bindings.unbound.get(node);
    if (!unbound) return;
    const hint = () => undefinedNameHint(node.name, unbound);
    this.report.add('undefined_name', node.range, `Undefined name \`${node.name}\`.`, hint);
  }

  private calleeOf(node: Ast.Expression): Callee | undefined {
    if (node.kind === 'QualifiedName') return this.modules?.calleeOf(node);
    if (node.kind !== 'Identifier') return calleeOf(node);
    const { declaration, callee } = this.bindings.uses.get(node) ?? {};
    // pico-engine does not follow an alias that is declared further down, so it refuses nothing on its account.
    return declaration && this.bindings.early.has(node) ? calleeOf(declaration.value) : callee;
  }

  private invocation(node: Invocation): void {
    if (node.kind === 'MethodCall' && node.callee.kind === 'Identifier') this.shadowedOperator(node.callee);
    const callee = this.calleeOf(node.callee);
    if (!callee) return;
    const { kind, range } = node.callee;
    const isModule = kind === 'QualifiedName';
    const label = () => (isModule || kind === 'Identifier' ? `\`${printExpression(node.callee)}\`` : 'This');
    if (callee.kind === 'property' && label() === '`event:attrs`') {
      const hint = 'Write `event:attrs`, or `event:attrs{"name"}` for one.';
      this.report.add('attrs_called', range, '`event:attrs` is a map, not a function.', hint);
    } else if (callee.kind === 'property') {
      const message = `${label()} is a value, so it cannot be called.`;
      this.report.add('member_misuse', range, message, 'Leave out the parentheses.');
    } else if (node.kind === 'Action' && callee.kind === 'function') {
      const message = `${label()} is a function, not an action.`;
      const hint = 'Call it in `pre`, or make it a `defaction`.';
      this.report.add(isModule ? 'member_misuse' : 'not_an_action', range, message, hint);
    } else if (node.kind !== 'Action' && callee.kind === 'action') {
      const message = `${label()} is an action, not a function.`;
      const hint = "Run it as the rule's action, and name its result with `setting(x)`.";
      this.report.add(isModule ? 'member_misuse' : 'not_a_function', range, message, hint);
    }
    for (const { name } of node.args) {
      if (!name || hasParameter(callee, name.text)) continue;
      const message = `${label()} has no parameter \`${name.text}\`, so this argument is ignored.`;
      const hint = () =>
        didYouMean(name.text, callee.params) ?? `It takes ${callee.params.slice(0, 12).join(', ') || 'no arguments'}.`;
      this.report.add('unknown_argument', name.range, message, hint);
    }
  }

  private shadowedOperator(node: Ast.Identifier): void {
    const { name, range } = node;
    const binding = this.bindings.uses.get(node);
    const line = binding?.names[0]?.range.line;
    if (!binding || line === undefined || !stdlibSignature(name) || this.reportedShadows.has(binding)) return;
    this.reportedShadows.add(binding);
    const message = `\`.${name}()\` here calls the \`${name}\` bound on line ${line}, which shadows the standard operator.`;
    this.report.add('shadowed_operator', range, message, `Rename the \`${name}\` on line ${line}.`);
  }
}
