// From a word to its definition and its uses, across the files of the workspace.
import { type DocumentHighlight, DocumentHighlightKind, type Location } from 'vscode-languageserver';
import { type KrlSymbol, type Occurrence, occurrencesIn, type SymbolAt, symbolAt } from '../krl/analysis/symbols.ts';
import type { KrlFile } from './files.ts';
import type { Workspace } from './workspace.ts';

/** A place in a file that the editor asks about. */
export interface Point {
  workspace: Workspace;
  file: KrlFile;
  offset: number;
}

export const symbolOn = ({ file: { tree }, offset }: Point): SymbolAt | undefined => tree && symbolAt(tree, offset);

/** The file that defines the symbol. An event and a built-in name have none. */
export function homeOf({ workspace, file }: Point, symbol: KrlSymbol): KrlFile | undefined {
  if (symbol.kind === 'local' || symbol.kind === 'alias') return file;
  return 'rid' in symbol ? workspace.ruleset(symbol.rid, file) : undefined;
}

/** The files that may refer to the symbol. Only those that spell it are parsed. */
export function filesWith(point: Point, symbol: KrlSymbol): KrlFile[] {
  const { workspace, file } = point;
  if (symbol.kind === 'local' || symbol.kind === 'alias' || symbol.kind === 'entity' || symbol.kind === 'rule')
    return [file];
  const words = symbol.kind === 'event' ? [symbol.domain, symbol.name] : symbol.kind === 'builtin' ? [] : [symbol.rid];
  if ('name' in symbol) words.push(symbol.name);
  const home = homeOf(point, symbol);
  // Another file with the same rid is another version, and so has users of its own.
  const meansIt = (other: KrlFile) => !('rid' in symbol) || workspace.ruleset(symbol.rid, other) === home;
  return workspace.files().filter((other) => words.every((word) => other.source.includes(word)) && meansIt(other));
}

export function occurrencesOf(point: Point, symbol: KrlSymbol): (Occurrence & { file: KrlFile })[] {
  return filesWith(point, symbol).flatMap((file) => {
    const { tree } = file;
    const found = tree ? occurrencesIn(tree, symbol) : [];
    return found.sort((a, b) => a.range.start - b.range.start).map((each) => ({ ...each, file }));
  });
}

/** From a `raise` this leads to the rules that select the event, and from such a rule to whatever raises it. */
export function definitions(point: Point): Location[] {
  const { symbol } = symbolOn(point) ?? {};
  if (!symbol) return [];
  const all = occurrencesOf(point, symbol);
  const defining = all.filter(({ isDefinition }) => isDefinition);
  const isHere = ({ file, range }: (typeof all)[number]) =>
    file === point.file && range.start <= point.offset && point.offset <= range.end;
  const emitting = symbol.kind === 'event' && defining.some(isHere) ? all.filter((each) => !each.isDefinition) : [];
  return (emitting.length > 0 ? emitting : defining).map(({ file, range }) => file.location(range));
}

export function references(point: Point, withDefinitions: boolean): Location[] {
  const { symbol } = symbolOn(point) ?? {};
  if (!symbol) return [];
  // An event or an entity variable is declared nowhere, so its rules and assignments are uses too.
  const listsAll = withDefinitions || symbol.kind === 'event' || symbol.kind === 'entity';
  return occurrencesOf(point, symbol)
    .filter(({ file, isDefinition }) => (listsAll || !isDefinition) && !(file.bundled && symbol.kind === 'builtin'))
    .map(({ file, range }) => file.location(range));
}

export function highlights(point: Point): DocumentHighlight[] {
  const { file } = point;
  const { symbol } = symbolOn(point) ?? {};
  return (symbol && file.tree ? occurrencesIn(file.tree, symbol) : []).map(({ range, isDefinition }) => ({
    range: file.range(range),
    kind: isDefinition ? DocumentHighlightKind.Write : DocumentHighlightKind.Read,
  }));
}
