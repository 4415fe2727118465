// Where a global or an entity variable is used.
import type * as Ast from '../syntax/ast.ts';
import { readDocComment } from '../syntax/doc-comment.ts';
import { parseConsole } from '../syntax/parse.ts';
import { LineMap } from '../syntax/positions.ts';
import { findAll, walk } from '../syntax/walk.ts';
import { bindConsole, bindingsOf } from './bindings.ts';
import { argumentOf, isMember } from './expressions.ts';
import { memberUses, moduleAliases } from './modules.ts';
import type { ParsedCode } from './parsed.ts';

export type ReferenceKind =
  'definition' | 'shares' | 'provides' | 'use' | 'module' | 'query' | 'expect' | 'read' | 'write' | 'clear';

export interface Reference {
  kind: ReferenceKind;
  range: Ast.Range;
}

/** A call of some pico's shared function by rid and name. A part that is computed is undefined. */
export interface RemoteQuery {
  rid?: string;
  name?: string;
  /** The expression that gives the name. */
  node: Ast.Expression;
}

const byStart = (a: Reference, b: Reference) => a.range.start - b.range.start;

/** The parsed `@expect` lines, each with a way from its own ranges to the ruleset's. */
function expectations(code: ParsedCode) {
  const docs = [...code.ast.globals, ...code.ast.rules].flatMap(({ doc }) => doc ?? []);
  const lines = new LineMap(code.source);
  return docs.flatMap((doc) => {
    const lineStarts = [
      -doc.range.column,
      ...[...doc.text.matchAll(/\r\n?|\n/g)].map((end) => end.index + end[0].length),
    ];
    return readDocComment(doc).tags.flatMap(({ name, text, span }) => {
      const input = name === 'expect' && parseConsole(text).ast;
      if (!input) return [];
      const base = doc.range.start + (lineStarts[span.line - doc.range.line] ?? 0) + span.endColumn - text.length;
      return { input, located: ({ start, end }: Ast.Range) => lines.range(base + start, base + end) };
    });
  });
}

export function remoteQueries(ast: Ast.Ruleset): RemoteQuery[] {
  const [bindings, aliases] = [bindingsOf(ast), moduleAliases(ast)];
  function partsOf(call: Ast.Call | Ast.Action): (Ast.Expression | undefined)[] {
    const { callee } = call;
    if (isMember(callee, 'ctx', 'query')) return [argumentOf(call, 'rid', 1), argumentOf(call, 'name', 2)];
    if (isMember(callee, 'ctx', 'eventQuery')) return [argumentOf(call, 'rid', 4), argumentOf(call, 'queryName', 5)];
    const isWranglers =
      callee.kind === 'QualifiedName' &&
      aliases.get(callee.module.text) === 'io.picolabs.wrangler' &&
      ['picoQuery', 'skyQuery'].includes(callee.member.text);
    return isWranglers ? [argumentOf(call, 'mod', 1), argumentOf(call, 'func', 2)] : [];
  }
  return [...findAll(ast, 'Call'), ...findAll(ast, 'Action')].flatMap((call) => {
    const [rid, node] = partsOf(call);
    return node ? { rid: bindings.textOf(rid), name: bindings.textOf(node), node } : [];
  });
}

/** The uses of a global in console input, such as an `@expect` line. */
function globalUses(input: Ast.ConsoleInput, name: string): Ast.Identifier[] {
  return [...bindConsole(input, [name]).uses].flatMap(([node, { origin }]) => (origin === 'given' ? node : []));
}

function ownReferences(code: ParsedCode, name: string): Reference[] {
  const { ast } = code;
  const bindings = bindingsOf(ast);
  const global = bindings.globals.get(name);
  const declaration = global?.declaration;
  if (!declaration) return [];
  const listed = ast.meta.flatMap((item): Reference[] => {
    if (item.kind !== 'MetaShares' && item.kind !== 'MetaProvides') return [];
    const kind = item.kind === 'MetaShares' ? 'shares' : 'provides';
    return item.names.flatMap(({ text, range }) => (text === name ? { kind, range } : []));
  });
  const uses = [...bindings.uses].flatMap(([node, binding]) => (binding === global ? node : []));
  return [
    { kind: 'definition', range: declaration.name.range },
    ...listed,
    ...uses.map(({ range }): Reference => ({ kind: 'use', range })),
    ...expectations(code).flatMap(({ input, located }) =>
      globalUses(input, name).map(({ range }): Reference => ({ kind: 'expect', range: located(range) })),
    ),
  ];
}

/** What `code` has of the global `name` of the ruleset `rid`, which may be `code` itself. */
export function globalReferences(code: ParsedCode, rid: string, name: string): Reference[] {
  const { ast } = code;
  const members = (root: Ast.Node) =>
    memberUses(ast, rid, root).flatMap(({ member }) => (member.text === name ? member.range : []));
  const expected = [...moduleAliases(ast).values()].includes(rid) ? expectations(code) : [];
  const configured = findAll(ast, 'MetaUse').flatMap((use) => (use.rid.text === rid ? use.with : []));
  const queries = remoteQueries(ast).filter((query) => query.rid === rid && query.name === name);
  return [
    ...(ast.rid.text === rid ? ownReferences(code, name) : []),
    ...configured.flatMap(({ name: { text, range } }): Reference[] =>
      text === name ? [{ kind: 'module', range }] : [],
    ),
    ...members(ast).map((range): Reference => ({ kind: 'module', range })),
    ...expected.flatMap(({ input, located }) =>
      members(input).map((range): Reference => ({ kind: 'expect', range: located(range) })),
    ),
    ...queries.map(({ node }): Reference => ({ kind: 'query', range: node.range })),
  ].sort(byStart);
}

export function entityReferences(code: ParsedCode, name: string): Reference[] {
  const found: Reference[] = [];
  walk(code.ast, (node, parent) => {
    if (!isMember(node, 'ent', name)) return;
    const isTarget = (parent?.kind === 'Assign' || parent?.kind === 'Clear') && parent.target === node;
    found.push({ kind: isTarget ? (parent.kind === 'Assign' ? 'write' : 'clear') : 'read', range: node.range });
  });
  for (const { input, located } of expectations(code)) {
    for (const node of findAll(input, 'QualifiedName'))
      if (isMember(node, 'ent', name)) found.push({ kind: 'expect', range: located(node.range) });
  }
  return found.sort(byStart);
}
