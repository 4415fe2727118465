// What a ruleset's names stand for, as far as can be seen without running it.
import type { Declaration, Expression, Node, Rule, Ruleset } from '../../krl/syntax/ast.ts';
import { walk } from '../../krl/syntax/walk.ts';

/** Longer than any honest chain of aliases; it also ends a circular one. */
const LONGEST_ALIAS_CHAIN = 20;

export class Names {
  /** A name whose value is not known here, such as a parameter, maps to null. */
  constructor(
    private readonly values: Map<string, Expression | null>,
    private readonly outer?: Names,
  ) {}

  /** The scope that declares `name`. */
  home(name: string): Names | undefined {
    return this.values.has(name) ? this : this.outer?.home(name);
  }

  isGlobal(name: string): boolean {
    const home = this.home(name);
    return home !== undefined && home.outer === undefined;
  }

  /** Follows names to the expression they were given, and gives the scope it stands in. */
  resolve(node: Expression): { node: Expression; names: Names } {
    let current: { node: Expression; names: Names } = { node, names: this };
    for (let step = 0; step < LONGEST_ALIAS_CHAIN && current.node.kind === 'Identifier'; step++) {
      const names = current.names.home(current.node.name);
      const value = names?.values.get(current.node.name);
      if (!names || !value) break;
      current = { node: value, names };
    }
    return current;
  }

  inner(unknown: string[], declarations: Declaration[]): Names {
    return new Names(new Map([...unknown.map((name) => [name, null] as const), ...valuesOf(declarations)]), this);
  }
}

const valuesOf = (declarations: Declaration[]) => declarations.map(({ name, value }) => [name.text, value] as const);

export function globalNames(ruleset: Ruleset): Names {
  return new Names(new Map(valuesOf(ruleset.globals)));
}

export function ruleNames(rule: Rule, globals: Names): Names {
  const settings = rule.foreach.flatMap((each) => each.setting);
  if (rule.select) {
    walk(rule.select, (node: Node) => {
      if (node.kind === 'SimpleEvent') settings.push(...node.setting);
    });
  }
  return globals.inner(
    settings.map((name) => name.text),
    rule.pre,
  );
}

/** The names listed after `shares` or `provides`, in order, once each. */
export function listedNames(ruleset: Ruleset, kind: 'MetaShares' | 'MetaProvides'): Set<string> {
  return new Set(ruleset.meta.flatMap((item) => (item.kind === kind ? item.names.map((name) => name.text) : [])));
}

export function isMember(node: Node, module: string, member: string): boolean {
  return node.kind === 'QualifiedName' && node.module.text === module && node.member.text === member;
}
