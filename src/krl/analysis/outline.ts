// A ruleset's rules and globals and what each touches, as plain data. It answers most searches without the tree,
// which is a hundred times the size of its source and too slow to pass between threads.
import type * as Ast from '../syntax/ast.ts';
import { walk } from '../syntax/walk.ts';
import { bindingsOf } from './bindings.ts';
import { type Emitter, emitterAt } from './events.ts';
import { listedNames, moduleAliases, providedMembers } from './modules.ts';
import { type Callee, calleeOf } from './scope.ts';

/** `alias:member`, where the alias stands for the module `rid`. */
export interface MemberUse {
  rid: string;
  alias: string;
  member: string;
  line: number;
}

/** A rule or a global. Places are offsets into the source. */
export interface Definition {
  kind: 'rule' | 'function';
  name: string;
  /** It starts at its doc comment. */
  start: number;
  end: number;
  doc: Ast.DocComment | null;
  /** False for an inactive rule. */
  active: boolean;
  /** For a global that is a function or an action, or another name for one. */
  callee?: Callee;
  /** `anyEvent` is true for `select where`. */
  select?: { start: number; end: number; anyEvent: boolean };
  selects: { domain: string; name: string; start: number }[];
  emits: (Pick<Emitter, 'via' | 'domain' | 'name'> & { start: number })[];
  /** The globals that it names. */
  globals: string[];
  members: MemberUse[];
}

export interface Outline {
  /** In source order. */
  definitions: Definition[];
  shares: string[];
  provides: { name: string; callee?: Callee }[];
  /** The members of modules that `meta` names. */
  metaMembers: MemberUse[];
}

export function outlineOf(ast: Ast.Ruleset): Outline {
  const bindings = bindingsOf(ast);
  const aliases = moduleAliases(ast);

  function contentsOf(root: Ast.Node): Pick<Definition, 'selects' | 'emits' | 'globals' | 'members'> {
    const [selects, emits, members]: [Definition['selects'], Definition['emits'], MemberUse[]] = [[], [], []];
    const globals = new Set<string>();
    walk(root, (node) => {
      const { start, line } = node.range;
      const global = bindings.globalOf(node);
      const emitter = emitterAt(bindings, node);
      if (global) globals.add(global.name.text);
      else if (emitter) emits.push({ via: emitter.via, domain: emitter.domain, name: emitter.name, start });
      else if (node.kind === 'SimpleEvent') selects.push({ domain: node.domain.text, name: node.name.text, start });
      else if (node.kind === 'QualifiedName') {
        const rid = aliases.get(node.module.text);
        if (rid !== undefined) members.push({ rid, alias: node.module.text, member: node.member.text, line });
      }
    });
    return { selects, emits, globals: [...globals], members };
  }

  function definitionOf(node: Ast.Declaration | Ast.Rule): Definition {
    const { name, doc, range } = node;
    const common = { name: name.text, start: (doc?.range ?? range).start, end: range.end, doc, ...contentsOf(node) };
    if (node.kind === 'Declaration')
      return { kind: 'function', active: true, callee: calleeOf(bindings.follow(node.value)), ...common };
    const { select: clause, active } = node;
    const select = clause && {
      start: clause.range.start,
      end: clause.range.end,
      anyEvent: clause.kind === 'SelectWhere',
    };
    return { kind: 'rule', active, select: select ?? undefined, ...common };
  }

  return {
    definitions: [...ast.globals, ...ast.rules].map(definitionOf),
    shares: [...listedNames(ast, 'MetaShares')],
    provides: Array.from(providedMembers(ast), ([name, callee]) => ({ name, callee })),
    metaMembers: ast.meta.flatMap((item) => contentsOf(item).members),
  };
}

export const activeRules = ({ definitions }: Outline): Definition[] =>
  definitions.filter(({ kind, active }) => kind === 'rule' && active);

export const globalNamed = ({ definitions }: Outline, wanted: string): Definition | undefined =>
  definitions.find(({ kind, name }) => kind === 'function' && name === wanted);
