// KRL's scoping. The checker, the compiler, schemas, search and the language server all learn here what a name means.
import type * as Ast from '../syntax/ast.ts';
import { childrenOf, selectorNames } from '../syntax/walk.ts';
import { literalText } from './expressions.ts';
import { type Binding, calleeOf, Scope, STANDARD_SCOPE } from './scope.ts';

/** The surroundings of a name that stands for nothing. */
export interface Unbound {
  /** What could have been named there, innermost first. */
  visible: () => Iterable<Binding>;
  /** A declaration of that name further down its block. */
  later?: Binding;
  inSelector: boolean;
}

/** What the names of one tree stand for. */
export class Bindings {
  readonly uses = new Map<Ast.Identifier, Binding>();
  readonly definitions = new Map<Ast.Name, Binding>();
  readonly unbound = new Map<Ast.Identifier, Unbound>();
  /** Uses, inside a function, of a name that is declared after it. It may have no value yet when the function runs. */
  readonly early = new Set<Ast.Identifier>();
  /** Names that are bound where they may not be bound again. Inactive rules are left out. */
  readonly clashes: { name: Ast.Name; earlier: Binding }[] = [];
  /** The names of `configure` and `global`. */
  readonly globals = new Map<string, Binding>();

  /** The variable that `name` binds. */
  definedBy(name: Ast.Name): Binding {
    return this.definitions.get(name) as Binding;
  }

  /** Follows names to the expression that they were given. */
  follow(node: Ast.Expression): Ast.Expression {
    return (node.kind === 'Identifier' && this.uses.get(node)?.value) || node;
  }

  /** Text that is known without running anything. */
  textOf(node: Ast.Expression | undefined): string | undefined {
    return node && literalText(this.follow(node));
  }

  /** The declaration in `global` that `node` names. */
  globalOf(node: Ast.Node): Ast.Declaration | undefined {
    const binding = node.kind === 'Identifier' ? this.uses.get(node) : undefined;
    return binding?.origin === 'global' ? binding.declaration : undefined;
  }

  /** The standard name that `node` is, unless a variable hides it. */
  standardName(node: Ast.Node): string | undefined {
    return node.kind === 'Identifier' && this.uses.get(node)?.origin === 'standard' ? node.name : undefined;
  }
}

const isSetting = (origin?: Binding['origin']) => origin === 'selector' || origin === 'setting';

/** The variables of a run of `setting` names, in which a repeated name is one variable. */
type Shared = Map<string, Binding>;

class Binder {
  readonly found = new Bindings();
  private inSelector = false;
  private isActive = true;
  /** Declarations that the binder has not come to yet. */
  private readonly ahead = new Set<Binding>();
  private jobs: Shared = new Map();

  ruleset(node: Ast.Ruleset): void {
    const scope = new Scope(STANDARD_SCOPE, this.found.globals);
    for (const item of node.meta) {
      if (item.kind === 'MetaText') this.visit(item.value, scope);
      else if (item.kind === 'MetaUse') for (const { value } of item.with) this.visit(value, scope);
      else if (item.kind === 'MetaConfigure') this.block(item.declarations, scope, 'configure');
    }
    this.block(node.globals, scope, 'global');
    // An inactive rule is bound too: after a rename it must still make sense when it is switched on.
    for (const rule of node.rules) this.rule(rule, scope);
  }

  console(node: Ast.ConsoleInput, given: Iterable<string>): void {
    const known = new Scope(STANDARD_SCOPE);
    for (const name of given) known.own.set(name, { name, origin: 'given', names: [] });
    const scope = new Scope(known);
    this.block(node.declarations, scope);
    this.visit(node.result, scope);
  }

  private rule(node: Ast.Rule, globals: Scope): void {
    this.isActive = node.active;
    this.jobs = new Map();
    let scope = new Scope(globals);
    if (node.select) this.select(node.select, globals, scope);
    const settings = [...scope.own];
    for (const loop of node.foreach) {
      this.visit(loop.collection, scope);
      scope = new Scope(scope);
      // As in pico-engine, only the innermost loop shares a scope with the selector and the rule's body.
      if (loop === node.foreach.at(-1))
        for (const [name, binding] of settings) if (scope.find(name) === binding) scope.own.set(name, binding);
      for (const name of loop.setting) this.bind(name, 'loop', scope);
    }
    this.block(node.pre, scope);
    if (node.actions) this.visit(node.actions, scope);
    if (!node.postlude) return;
    for (const statements of [node.postlude.fired, node.postlude.notFired]) {
      this.block(statements, new Scope(scope));
      // The name that a `schedule` sets outlives the block.
      for (const [name, job] of this.jobs) if (!scope.own.has(name)) scope.own.set(name, job);
    }
    this.block(node.postlude.always, scope);
  }

  private select(node: Ast.Select, globals: Scope, scope: Scope): void {
    const filter = node.kind === 'SelectWhen' ? node.event : node.condition;
    const shared: Shared = new Map();
    for (const name of selectorNames(filter)) this.bind(name, 'selector', scope, shared);
    this.inSelector = true;
    this.visit(filter, scope);
    this.inSelector = false;
    if (node.kind === 'SelectWhen' && node.within) this.visit(node.within, globals);
  }

  private bind(name: Ast.Name, origin: Binding['origin'], scope: Scope, shared?: Shared): void {
    const binding = shared?.get(name.text) ?? { name: name.text, origin, names: [] };
    shared?.set(name.text, binding);
    binding.names.push(name);
    this.declare(name, binding, scope);
  }

  private declare(name: Ast.Name, binding: Binding, scope: Scope): void {
    const earlier = scope.own.get(name.text);
    if (earlier && earlier !== binding) {
      const mayRepeat = isSetting(binding.origin) && (isSetting(earlier.origin) || earlier.origin === 'parameter');
      if (mayRepeat) binding.replaces = earlier;
      else if (this.isActive) this.found.clashes.push({ name, earlier });
    }
    scope.own.set(name.text, binding);
    this.found.definitions.set(name, binding);
  }

  /** Declarations and statements, top to bottom. A function or action literal sees every name the block declares. */
  private block(items: (Ast.Declaration | Ast.Statement)[], scope: Scope, origin: Binding['origin'] = 'local'): void {
    if (items.length === 0) return;
    const declared = new Map<string, Binding>();
    const bindings = items.map((item) => {
      const declaration = item.kind === 'Statement' ? item.effect : item;
      if (declaration.kind !== 'Declaration') return undefined;
      const { name, value } = declaration;
      const binding: Binding = { name: name.text, origin, names: [name], declaration, callee: calleeOf(value) };
      declared.set(name.text, binding);
      this.ahead.add(binding);
      return binding;
    });
    const whole = new Scope(scope, declared);
    scope.upcoming = declared;
    for (const [index, item] of items.entries()) {
      if (item.kind === 'Statement' && item.condition) this.visit(item.condition, scope);
      const binding = bindings[index];
      if (!binding?.declaration) {
        this.visit((item as Ast.Statement).effect, scope);
        continue;
      }
      const { name, value } = binding.declaration;
      this.ahead.delete(binding);
      this.visit(value, binding.callee ? whole : scope);
      if (origin !== 'configure') binding.value = this.found.follow(value);
      const aliased = value.kind === 'Identifier' ? this.found.uses.get(value)?.callee : undefined;
      if (aliased?.kind === 'action') binding.callee = aliased;
      this.declare(name, binding, scope);
    }
    scope.upcoming = undefined;
  }

  private visit(node: Ast.Node, scope: Scope): void {
    switch (node.kind) {
      case 'Identifier':
        return this.use(node, scope);
      case 'Function':
      case 'Defaction':
        return this.body(node, new Scope(scope));
      case 'ActionBlock': {
        const shared: Shared = new Map();
        for (const child of childrenOf(node)) {
          this.visit(child, scope);
          if (child.kind === 'Action' && child.setting) this.bind(child.setting, 'setting', scope, shared);
        }
        return;
      }
      default:
        for (const child of childrenOf(node)) this.visit(child, scope);
        if (node.kind === 'Schedule' && node.setting) this.bind(node.setting, 'setting', scope, this.jobs);
    }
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

  private use(node: Ast.Identifier, scope: Scope): void {
    const binding = scope.find(node.name);
    if (binding) {
      this.found.uses.set(node, binding);
      if (this.ahead.has(binding)) this.found.early.add(node);
    } else {
      const { inSelector } = this;
      this.found.unbound.set(node, { visible: scope.snapshot(), later: scope.findUpcoming(node.name), inSelector });
    }
  }
}

const bound = new WeakMap<Ast.Ruleset, Bindings>();

/** Each tree is bound once, however many readers it has. */
export function bindingsOf(ast: Ast.Ruleset): Bindings {
  let bindings = bound.get(ast);
  if (!bindings) {
    const binder = new Binder();
    binder.ruleset(ast);
    bound.set(ast, (bindings = binder.found));
  }
  return bindings;
}

/** `given` are the names that the input gets from outside, such as the globals of the ruleset that it runs in. */
export function bindConsole(ast: Ast.ConsoleInput, given: Iterable<string>): Bindings {
  const binder = new Binder();
  binder.console(ast, given);
  return binder.found;
}
