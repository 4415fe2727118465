// Renaming across the workspace. It is refused whole if any file would then mean something else.
import { LSPErrorCodes, type Range, ResponseError, type WorkspaceEdit } from 'vscode-languageserver';
import { bindingsOf } from '../krl/analysis/bindings.ts';
import { mayBe } from '../krl/analysis/events.ts';
import { moduleAliases } from '../krl/analysis/modules.ts';
import { edited, firstCapture, type Renaming, type Rewrite, rewriteOf } from '../krl/analysis/renaming.ts';
import { type KrlSymbol, occurrencesIn, type SymbolAt } from '../krl/analysis/symbols.ts';
import { BUILTIN_SIGNATURES } from '../krl/builtin-signatures.ts';
import type * as Ast from '../krl/syntax/ast.ts';
import { readDocComment } from '../krl/syntax/doc-comment.ts';
import { lex } from '../krl/syntax/lex.ts';
import { lexLeniently, parseLeniently, parseRuleset } from '../krl/syntax/parse.ts';
import { Id, Word } from '../krl/syntax/tokens.ts';
import { matches } from '../krl/syntax/recovery.ts';
import { findAll, walk } from '../krl/syntax/walk.ts';
import type { KrlFile, Tree } from './files.ts';
import { filesWith, homeOf, type Point, symbolOn } from './navigation.ts';
import { nameOf } from './workspace.ts';

type Edits = Rewrite['edits'];

const refusal = (message: string) => new ResponseError(LSPErrorCodes.RequestFailed, message);

function target(point: Point): SymbolAt {
  const found = symbolOn(point);
  if (!found) throw refusal('There is no name here to rename.');
  const { symbol } = found;
  if (symbol.kind === 'builtin') throw refusal(`\`${symbol.name}\` is part of KRL, so it cannot be renamed.`);
  if (symbol.kind === 'ruleset') throw refusal('A ruleset with another rid is another ruleset, without the old state.');
  if (symbol.kind !== 'event' && !homeOf(point, symbol))
    throw refusal('That name belongs to a ruleset which is not in this workspace.');
  return found;
}

export function prepareRename(point: Point): { range: Range; placeholder: string } {
  const { file, offset } = point;
  const { symbol, range, part } = target(point);
  const quote = file.source[range.start] === '"' ? 1 : 0;
  const span = { start: Math.min(range.start + quote, offset), end: Math.max(range.end - quote, offset) };
  if (symbol.kind === 'event')
    return { range: file.range(span), placeholder: part ? symbol[part] : `${symbol.domain}:${symbol.name}` };
  if (symbol.kind === 'entity') span.start = Math.min(range.end - symbol.name.length, offset);
  return { range: file.range(span), placeholder: oldName(symbol) };
}

const oldName = (symbol: KrlSymbol): string =>
  symbol.kind === 'local' ? symbol.binding.name : symbol.kind === 'ruleset' ? symbol.rid : symbol.name;

function checkWord(text: string, type = Id): string {
  const { tokens } = lex(text);
  if (tokens[0]?.image === text && matches(tokens, 0, type)) return text;
  throw refusal(`\`${text}\` is not a KRL name. Use letters, digits and _, with no digit first, and no reserved word.`);
}

function eventRenaming(
  { workspace }: Point,
  from: KrlSymbol & { kind: 'event' },
  at: SymbolAt,
  given: string,
): Renaming {
  const [first = '', ...rest] = given.split(':');
  const half = at.part === 'domain' ? [first, from.name] : [from.domain, first];
  const [domain = '', name = ''] = rest.length > 0 ? [first, rest.join(':')] : half;
  const to = { domain: checkWord(domain), name: checkWord(name, Word) };
  const taken = workspace
    .files()
    .find(({ summary }) => summary?.outline.definitions.some(({ selects }) => selects.some((each) => mayBe(each, to))));
  if (taken && (domain !== from.domain || name !== from.name))
    throw refusal(`${nameOf(taken)} already selects ${domain}:${name}, so the two events would merge.`);
  return { kind: 'event', from, to };
}

/** A parameter is also named by its `@param` and `@secret`, and by the keys of each `@example`. */
function tagEdits(file: KrlFile, ast: Ast.Ruleset, symbol: KrlSymbol & { kind: 'parameter' }, to: string): Edits {
  const doc = ast.rid.text === symbol.rid && ast.globals.find(({ name }) => name.text === symbol.owner)?.doc;
  const word = symbol.name.replaceAll('$', '\\$');
  const mention = new RegExp(
    `(?<=^@(?:param|secret)\\s+)${word}(?!\\S)|(?<=^@example\\s[^{]*\\{(?:[^{]*,)?\\s*")${word}(?="\\s*:)`,
  );
  return (doc ? readDocComment(doc).tags : []).flatMap(({ span }) => {
    const line = file.lines.offsetAt(span.line, span.column);
    const index = file.source.slice(line, line + span.endColumn - span.column).search(mention);
    return index < 0 ? [] : { range: file.lines.range(line + index, line + index + symbol.name.length), text: to };
  });
}

function editsIn(file: KrlFile, tree: Tree, symbol: KrlSymbol, to: string): Edits {
  if (symbol.kind === 'global')
    return rewriteOf(tree, { kind: 'function', rid: symbol.rid, from: symbol.name, to }).edits;
  const text = symbol.kind === 'entity' ? `ent:${to}` : to;
  const edits = occurrencesIn(tree, symbol).map(({ range }) => ({ range, text }));
  return symbol.kind === 'parameter' ? [...edits, ...tagEdits(file, tree.ast, symbol, to)] : edits;
}

/** Whether the new name is in use already, for the kinds of name that have no scopes. */
function isTaken({ ast }: Tree, { kind }: KrlSymbol, to: string): boolean {
  if (kind === 'rule') return ast.rules.some(({ name }) => name.text === to);
  if (kind === 'alias') return to === 'ent' || Object.hasOwn(BUILTIN_SIGNATURES, to) || moduleAliases(ast).has(to);
  const members = kind === 'entity' ? findAll(ast, 'QualifiedName') : [];
  return members.some(({ module, member }) => module.text === 'ent' && member.text === to);
}

/** The line on which `word` stands in text that the parser had to skip. */
function skippedUse(file: KrlFile, { ast, source }: Tree, word: string): number | undefined {
  const understood = new Set<number>();
  const note = (part: unknown) => {
    const { text, name, range } = (part ?? {}) as Partial<Ast.Name & Ast.Identifier>;
    if (range && (text ?? name) === word) understood.add(range.start);
  };
  walk(ast, (node) => {
    note(node);
    for (const part of Object.values(node)) {
      if (Array.isArray(part)) part.forEach(note);
      else note(part);
    }
  });
  const { tokens } = lexLeniently(source);
  const token = tokens.find(({ image, startOffset }) => image === word && !understood.has(startOffset));
  return token && file.lines.lineAt(token.startOffset);
}

function checkResult(file: KrlFile, before: Tree, edits: Edits, to: string): void {
  const source = edited(before.source, edits);
  const after = before.isWhole ? parseRuleset(source).ast : parseLeniently(source);
  if (!after) throw refusal(`With that name ${nameOf(file)} would not parse.`);
  const [was, is] = [bindingsOf(before.ast).clashes, bindingsOf(after).clashes];
  const clash = is.length > was.length ? is.find(({ name }) => name.text === to) : undefined;
  const line = clash?.name.range.line ?? firstCapture(before.ast, after);
  if (line !== undefined) throw refusal(`\`${to}\` already means something else on line ${line} of ${nameOf(file)}.`);
}

export function rename(point: Point, given: string): WorkspaceEdit {
  const at = target(point);
  const { symbol } = at;
  const from = oldName(symbol);
  const renaming = symbol.kind === 'event' ? eventRenaming(point, symbol, at, given) : undefined;
  const to = renaming ? given : checkWord(symbol.kind === 'entity' ? given.replace(/^ent:/, '') : given);
  const changes: NonNullable<WorkspaceEdit['changes']> = {};
  for (const file of filesWith(point, symbol)) {
    const { tree } = file;
    if (!tree) continue;
    const skipped = tree.isWhole ? undefined : skippedUse(file, tree, from);
    if (skipped)
      throw refusal(`Mend the syntax error near line ${skipped} of ${nameOf(file)} first: it uses \`${from}\`.`);
    const edits = renaming ? rewriteOf(tree, renaming).edits : editsIn(file, tree, symbol, to);
    if (edits.length === 0) continue;
    if (file.bundled) throw refusal(`${nameOf(file)} has that name too, and it ships with the engine.`);
    if (to !== from && isTaken(tree, symbol, to)) throw refusal(`${nameOf(file)} already uses the name \`${to}\`.`);
    checkResult(file, tree, edits, to);
    const distinct = new Map(edits.map((edit) => [edit.range.start, edit]));
    changes[file.uri] = [...distinct.values()].map(({ range, text }) => ({ range: file.range(range), newText: text }));
  }
  return { changes };
}
