// Where a global or an entity variable is used.
import { WRANGLER_RID } from '../../../engine/platform.ts';
import type { CompiledRuleset } from '../../../engine/api.ts';
import type * as Ast from '../../../krl/syntax/ast.ts';
import { parseConsole } from '../../../krl/syntax/parse.ts';
import { findAll, walk } from '../../../krl/syntax/walk.ts';
import { readDocComment } from '../../../surface/annotations/doc-comment.ts';
import { isMember } from '../../../surface/derive/names.ts';
import type { ReferenceKind } from '../browse.ts';
import { linesOf } from '../code.ts';
import { aliasesOf, argumentOf, bindingsOf, constantText, declarationOf, globalUses } from './names.ts';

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
function expectations(code: CompiledRuleset) {
  const docs = [...code.ast.globals, ...code.ast.rules].flatMap(({ doc }) => doc ?? []);
  return docs.flatMap((doc) => {
    const lineStarts = [
      -doc.range.column,
      ...[...doc.text.matchAll(/\r\n?|\n/g)].map((end) => end.index + end[0].length),
    ];
    return readDocComment(doc).tags.flatMap(({ name, text, span }) => {
      const input = name === 'expect' && parseConsole(text).ast;
      if (!input) return [];
      const base = doc.range.start + (lineStarts[span.line - doc.range.line] ?? 0) + span.endColumn - text.length;
      return { input, located: ({ start, end }: Ast.Range) => linesOf(code).range(base + start, base + end) };
    });
  });
}

export function remoteQueries(ast: Ast.Ruleset): RemoteQuery[] {
  const wranglers = aliasesOf(ast, WRANGLER_RID);
  function partsOf(call: Ast.Call | Ast.Action): (Ast.Expression | undefined)[] {
    const { callee } = call;
    if (isMember(callee, 'ctx', 'query')) return [argumentOf(call, 'rid', 1), argumentOf(call, 'name', 2)];
    if (isMember(callee, 'ctx', 'eventQuery')) return [argumentOf(call, 'rid', 4), argumentOf(call, 'queryName', 5)];
    const isWranglers = wranglers.some(
      (alias) => isMember(callee, alias, 'picoQuery') || isMember(callee, alias, 'skyQuery'),
    );
    return isWranglers ? [argumentOf(call, 'mod', 1), argumentOf(call, 'func', 2)] : [];
  }
  return [...findAll(ast, 'Call'), ...findAll(ast, 'Action')].flatMap((call) => {
    const [rid, node] = partsOf(call);
    return node ? { rid: constantText(ast, rid), name: constantText(ast, node), node } : [];
  });
}

/** `alias:name` for every alias under which the ruleset uses the module. */
export function memberUses(ast: Ast.Ruleset, rid: string, root: Ast.Node = ast): Ast.QualifiedName[] {
  const aliases = aliasesOf(ast, rid);
  return aliases.length === 0
    ? []
    : findAll(root, 'QualifiedName').filter(({ module }) => aliases.includes(module.text));
}

function ownReferences(code: CompiledRuleset, name: string): Reference[] {
  const { ast } = code;
  const declaration = ast.globals.find((each) => each.name.text === name);
  if (!declaration) return [];
  const listed = ast.meta.flatMap((item): Reference[] => {
    if (item.kind !== 'MetaShares' && item.kind !== 'MetaProvides') return [];
    const kind = item.kind === 'MetaShares' ? 'shares' : 'provides';
    return item.names.flatMap(({ text, range }) => (text === name ? { kind, range } : []));
  });
  const uses = [...bindingsOf(ast).keys()].filter(
    (node) => node.name === name && declarationOf(ast, node) === declaration,
  );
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
export function globalReferences(code: CompiledRuleset, rid: string, name: string): Reference[] {
  const { ast } = code;
  const members = (root: Ast.Node) =>
    memberUses(ast, rid, root).flatMap(({ member }) => (member.text === name ? member.range : []));
  const expected = aliasesOf(ast, rid).length > 0 ? expectations(code) : [];
  const queries = remoteQueries(ast).filter((query) => query.rid === rid && query.name === name);
  return [
    ...(code.rid === rid ? ownReferences(code, name) : []),
    ...members(ast).map((range): Reference => ({ kind: 'module', range })),
    ...expected.flatMap(({ input, located }) =>
      members(input).map((range): Reference => ({ kind: 'expect', range: located(range) })),
    ),
    ...queries.map(({ node }): Reference => ({ kind: 'query', range: node.range })),
  ].sort(byStart);
}

export function entityReferences(code: CompiledRuleset, name: string): Reference[] {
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
