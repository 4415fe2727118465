// Follows KRL's scoping through a ruleset: every name is declared once, before it is read, and called as what it is.
import { stdlibSignature } from '../stdlib/signatures.ts';
import { didYouMean } from '../suggest.ts';
import type * as Ast from '../syntax/ast.ts';
import { printExpression } from '../syntax/print.ts';
import { childrenOf, selectorNames } from '../syntax/walk.ts';
import { undefinedNameHint } from './hints.ts';
import type { Modules } from './modules.ts';
import type { Report } from './report.ts';
import { type Binding, type Callee, calleeOf, hasParameter, Scope, STANDARD_SCOPE } from './scope.ts';

type Invocation = Ast.Call | Ast.MethodCall | Ast.Action;

export class NameCheck {
  private inSelector = false;
  private readonly reportedShadows = new Set<Binding>();

  /** With no `modules`, qualified names are not checked. `resolved` is told what each name stands for. */
  constructor(
    private readonly report: Report,
    private readonly modules?: Modules,
    private readonly resolved?: Map<Ast.Identifier, Binding>,
  ) {}

  ruleset(node: Ast.Ruleset): void {
    const scope = new Scope(STANDARD_SCOPE);
    for (const item of node.meta) {
      if (item.kind === 'MetaText') this.visit(item.value, scope);
      else if (item.kind === 'MetaUse') for (const { value } of item.with) this.visit(value, scope);
      else if (item.kind === 'MetaConfigure') this.block(item.declarations, scope);
    }
    this.block(node.globals, scope);
    for (const item of node.meta)
      if (item.kind === 'MetaShares' || item.kind === 'MetaProvides') this.exports(item, scope);
    for (const rule of node.rules) if (rule.active) this.rule(rule, scope);
  }

  console(node: Ast.ConsoleInput, knownNames: Iterable<string>): void {
    const known = new Scope(STANDARD_SCOPE);
    for (const name of knownNames) known.own.set(name, { origin: 'declaration', range: null });
    const scope = new Scope(known);
    this.block(node.declarations, scope);
    this.visit(node.result, scope);
  }

  private exports(item: Ast.MetaShares | Ast.MetaProvides, scope: Scope): void {
    const verb = item.kind === 'MetaShares' ? 'shared' : 'provided';
    for (const { text, range } of item.names) {
      const binding = scope.find(text);
      if (item.kind === 'MetaShares' && binding?.callee?.kind === 'action') {
        const hint = 'A query cannot run actions. List it in `provides`, or call it from a rule.';
        this.report.add('shared_action', range, `\`${text}\` is an action, so it cannot be shared.`, hint);
      } else if (!scope.own.has(text) && text !== '__testing') {
        const hint = () => didYouMean(text, scope.own.keys()) ?? 'Declare it in `global`, or take it off the list.';
        this.report.add(
          binding ? 'exported_operator' : 'undefined_export',
          range,
          `\`${text}\` is ${verb} but not defined in \`global\`.`,
          hint,
        );
      }
    }
  }

  private rule(node: Ast.Rule, globals: Scope): void {
    let scope = new Scope(globals);
    const settings = node.select ? this.select(node.select, globals, scope) : [];
    for (const [index, loop] of node.foreach.entries()) {
      this.visit(loop.collection, scope);
      // As in pico-engine, only the innermost loop shares a scope with the rule's body.
      scope = new Scope(scope);
      if (index === node.foreach.length - 1) {
        for (const name of settings) if (scope.find(name.text)?.origin === 'setting') this.bind(name, 'setting', scope);
      }
      for (const name of loop.setting) this.bind(name, 'loop', scope);
    }
    this.block(node.pre, scope);
    if (node.actions) this.visit(node.actions, scope);
    if (!node.postlude) return;
    for (const statements of [node.postlude.fired, node.postlude.notFired]) {
      const local = new Scope(scope);
      this.block(statements, local);
      // The name that a `schedule` sets outlives the block.
      for (const [name, binding] of local.own)
        if (binding.origin === 'setting' && !scope.own.has(name)) scope.own.set(name, binding);
    }
    this.block(node.postlude.always, scope);
  }

  /** Binds the selector's names in `scope` and returns them. */
  private select(node: Ast.Select, globals: Scope, scope: Scope): Ast.Name[] {
    const filter = node.kind === 'SelectWhen' ? node.event : node.condition;
    const settings = selectorNames(filter);
    for (const name of settings) this.bind(name, 'setting', scope);
    this.inSelector = true;
    this.visit(filter, scope);
    this.inSelector = false;
    if (node.kind === 'SelectWhen' && node.within) this.visit(node.within, globals);
    return settings;
  }

  private bind(
    name: Ast.Name,
    origin: Binding['origin'],
    scope: Scope,
    binding: Binding = { origin, range: name.range },
  ): void {
    const earlier = scope.own.get(name.text);
    const mayRepeat = origin === 'setting' && (earlier?.origin === 'setting' || earlier?.origin === 'parameter');
    if (earlier && origin === 'parameter') {
      this.report.add(
        'duplicate_parameter',
        name.range,
        `Duplicate parameter \`${name.text}\`.`,
        'Rename one of them.',
      );
    } else if (earlier && !mayRepeat) {
      const message = `Duplicate declaration: \`${name.text}\` is already bound on line ${earlier.range?.line}.`;
      this.report.add(
        'duplicate_declaration',
        name.range,
        message,
        'A name keeps its value: give the new value another name.',
      );
    }
    scope.own.set(name.text, binding);
  }

  /** Declarations and statements, top to bottom. A function or action literal sees every name the block declares. */
  private block(items: (Ast.Declaration | Ast.Statement)[], scope: Scope): void {
    const declared = new Map<string, Binding>();
    const bindings = items.map((item) => {
      const effect = item.kind === 'Statement' ? item.effect : item;
      if (effect.kind !== 'Declaration') return undefined;
      const binding: Binding = { origin: 'declaration', range: effect.name.range, callee: calleeOf(effect.value) };
      declared.set(effect.name.text, binding);
      return binding;
    });
    const whole = new Scope(scope, declared);
    scope.upcoming = declared;
    for (const [index, item] of items.entries()) {
      if (item.kind === 'Statement' && item.condition) this.visit(item.condition, scope);
      const effect = item.kind === 'Statement' ? item.effect : item;
      const binding = bindings[index];
      if (effect.kind !== 'Declaration' || !binding) {
        this.visit(effect, scope);
        continue;
      }
      this.visit(effect.value, binding.callee ? whole : scope);
      const aliased = effect.value.kind === 'Identifier' ? scope.find(effect.value.name)?.callee : undefined;
      if (aliased?.kind === 'action') binding.callee = aliased;
      this.bind(effect.name, 'declaration', scope, binding);
    }
    scope.upcoming = undefined;
  }

  private visit(node: Ast.Node, scope: Scope): void {
    switch (node.kind) {
      case 'Identifier':
      case 'QualifiedName':
        this.resolve(node, scope);
        return;
      case 'Function':
      case 'Defaction':
        this.body(node, new Scope(scope));
        return;
      case 'Call':
      case 'MethodCall':
      case 'Action':
        this.invocation(node, scope);
        break;
      case 'Assign':
      case 'Clear':
        for (const child of childrenOf(node)) if (child !== node.target) this.visit(child, scope);
        break;
      default:
        for (const child of childrenOf(node)) this.visit(child, scope);
    }
    if ((node.kind === 'Action' || node.kind === 'Schedule') && node.setting) this.bind(node.setting, 'setting', scope);
  }

  private body(node: Ast.FunctionLiteral | Ast.DefactionLiteral, scope: Scope): void {
    for (const param of node.params) {
      if (param.default) this.visit(param.default, scope);
      this.bind(param.name, 'parameter', scope);
    }
    this.block(node.declarations, scope);
    if (node.kind === 'Defaction' && node.actions) this.visit(node.actions, scope);
    if (node.result) this.visit(node.result, scope);
  }

  private resolve(node: Ast.Expression, scope: Scope): Callee | undefined {
    if (node.kind === 'QualifiedName') return this.modules?.resolve(node);
    if (node.kind !== 'Identifier') {
      this.visit(node, scope);
      return calleeOf(node);
    }
    const binding = scope.find(node.name);
    if (binding) this.resolved?.set(node, binding);
    else {
      const hint = () => undefinedNameHint(node.name, scope, this.inSelector);
      this.report.add('undefined_name', node.range, `Undefined name \`${node.name}\`.`, hint);
    }
    return binding?.callee;
  }

  private invocation(node: Invocation, scope: Scope): void {
    if (node.kind === 'MethodCall') this.visit(node.receiver, scope);
    const callee = this.resolve(node.callee, scope);
    for (const { value } of node.args) this.visit(value, scope);
    if (node.kind === 'MethodCall' && node.callee.kind === 'Identifier') this.shadowedOperator(node.callee, scope);
    if (!callee) return;
    const isModule = node.callee.kind === 'QualifiedName';
    const label = () =>
      isModule || node.callee.kind === 'Identifier' ? `\`${printExpression(node.callee)}\`` : 'This';
    const { range } = node.callee;
    if (callee.kind === 'property' && label() === '`event:attrs`') {
      this.report.add(
        'attrs_called',
        range,
        '`event:attrs` is a map, not a function.',
        'Write `event:attrs`, or `event:attrs{"name"}` for one.',
      );
    } else if (callee.kind === 'property') {
      this.report.add(
        'member_misuse',
        range,
        `${label()} is a value, so it cannot be called.`,
        'Leave out the parentheses.',
      );
    } else if (node.kind === 'Action' && callee.kind === 'function') {
      const hint = 'Call it in `pre`, or make it a `defaction`.';
      this.report.add(
        isModule ? 'member_misuse' : 'not_an_action',
        range,
        `${label()} is a function, not an action.`,
        hint,
      );
    } else if (node.kind !== 'Action' && callee.kind === 'action') {
      const hint = "Run it as the rule's action, and name its result with `setting(x)`.";
      this.report.add(
        isModule ? 'member_misuse' : 'not_a_function',
        range,
        `${label()} is an action, not a function.`,
        hint,
      );
    }
    for (const { name } of node.args) {
      if (!name || hasParameter(callee, name.text)) continue;
      const hint = () =>
        didYouMean(name.text, callee.params) ?? `It takes ${callee.params.slice(0, 12).join(', ') || 'no arguments'}.`;
      this.report.add(
        'unknown_argument',
        name.range,
        `${label()} has no parameter \`${name.text}\`, so this argument is ignored.`,
        hint,
      );
    }
  }

  private shadowedOperator({ name, range }: Ast.Identifier, scope: Scope): void {
    const binding = scope.find(name);
    if (!binding?.range || !stdlibSignature(name) || this.reportedShadows.has(binding)) return;
    this.reportedShadows.add(binding);
    const message = `\`.${name}()\` here calls the \`${name}\` bound on line ${binding.range.line}, which shadows the standard operator.`;
    this.report.add('shadowed_operator', range, message, `Rename the \`${name}\` on line ${binding.range.line}.`);
  }
}
