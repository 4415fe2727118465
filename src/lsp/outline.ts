// A file's rules and globals, for the editor's outline and its search for symbols.
import { type DocumentSymbol, type SymbolInformation, SymbolKind } from 'vscode-languageserver';
import { signatureOf } from '../krl/analysis/completion.ts';
import { calleeOf } from '../krl/analysis/scope.ts';
import type { Declaration, Rule } from '../krl/syntax/ast.ts';
import type { KrlFile } from './files.ts';
import type { Workspace } from './workspace.ts';

const MAX_FOUND = 500;

function symbolOf(file: KrlFile, node: Declaration | Rule): DocumentSymbol {
  const { name, doc, range } = node;
  const place = {
    range: file.range({ ...range, start: (doc?.range ?? range).start }),
    selectionRange: file.range(name.range),
  };
  if (node.kind === 'Rule') {
    const { start = 0, end = 0 } = node.select?.range ?? {};
    const detail = file.source
      .slice(start, end)
      .replace(/\s+/g, ' ')
      .replace(/^select /, '');
    return { name: name.text, kind: SymbolKind.Event, detail, ...place };
  }
  const callee = calleeOf(node.value);
  const kind = callee ? SymbolKind.Function : SymbolKind.Constant;
  return { name: name.text, kind, detail: callee && signatureOf(callee), ...place };
}

export function documentSymbols(file: KrlFile): DocumentSymbol[] {
  const { ast } = file.tree ?? {};
  if (!ast?.rid.text) return [];
  const configured = ast.meta.flatMap((item) => (item.kind === 'MetaConfigure' ? item.declarations : []));
  const children = [...configured, ...ast.globals, ...ast.rules].filter(({ name }) => name.text !== '');
  const place = { range: file.range(ast.range), selectionRange: file.range(ast.rid.range) };
  return [
    { name: ast.rid.text, kind: SymbolKind.Module, ...place, children: children.map((node) => symbolOf(file, node)) },
  ];
}

/** For an editor that cannot show symbols inside one another. */
export function flatSymbols(file: KrlFile): SymbolInformation[] {
  return documentSymbols(file).flatMap((ruleset) =>
    [ruleset, ...(ruleset.children ?? [])].map((each) => ({
      name: each.name,
      kind: each.kind,
      location: { uri: file.uri, range: each.range },
      containerName: each === ruleset ? undefined : ruleset.name,
    })),
  );
}

export function workspaceSymbols(workspace: Workspace, query: string): SymbolInformation[] {
  const fits = (text: string) => text.toLowerCase().includes(query.toLowerCase());
  const found: SymbolInformation[] = [];
  for (const file of workspace.files()) {
    if (found.length >= MAX_FOUND) break;
    if (!file.bundled && fits(file.source))
      found.push(
        ...flatSymbols(file)
          .filter(({ name }) => fits(name))
          .slice(0, MAX_FOUND),
      );
  }
  return found;
}
