// The checker's findings, and the edits that mend them.
import {
  type CodeAction,
  CodeActionKind,
  type Diagnostic as Marker,
  DiagnosticSeverity,
  DiagnosticTag,
  type Range,
} from 'vscode-languageserver';
import type { Diagnostic } from '../krl/diagnostics.ts';
import { suggestionIn } from '../krl/suggest.ts';
import { wordsOf } from '../krl/syntax/doc-comment.ts';
import { attrReadBy } from '../krl/analysis/attributes.ts';
import { bindingsOf } from '../krl/analysis/bindings.ts';
import type * as Ast from '../krl/syntax/ast.ts';
import { walk } from '../krl/syntax/walk.ts';
import { analyzeParsed } from '../surface/analyze.ts';
import { skeletonInsertions } from '../surface/skeletons.ts';
import { editorRange, type KrlFile } from './files.ts';
import type { Workspace } from './workspace.ts';

interface Edit {
  start: number;
  end: number;
  text: string;
}

interface Fix {
  title: string;
  edits: Edit[];
}

/** One finding, with its place as offsets and the text there. */
interface Site extends Edit {
  hint: string | undefined;
  file: KrlFile;
  workspace: Workspace;
}

const DEPRECATED = ['deprecated_field_read', 'logging_ignored', 'version_outside_meta', 'where_before_setting'];

export function check(file: KrlFile, workspace: Workspace, customModules: string[]): Diagnostic[] {
  const options = { moduleMembers: workspace.resolver(file), customModules };
  return analyzeParsed(file.source, file.parsed, options).diagnostics;
}

export function markerOf(diagnostic: Diagnostic): Marker {
  const { severity, code, message, hint } = diagnostic;
  return {
    range: editorRange(diagnostic),
    severity: severity === 'error' ? DiagnosticSeverity.Error : DiagnosticSeverity.Warning,
    code,
    source: 'krl',
    message: hint ? `${message} ${hint}` : message,
    ...(DEPRECATED.includes(code) && { tags: [DiagnosticTag.Deprecated] }),
  };
}

const fix = (title: string, start: number, end: number, text: string): Fix[] => [
  { title, edits: [{ start, end, text }] },
];
const newlineOf = ({ source }: KrlFile) => /\r\n|\r|\n/.exec(source)?.[0] ?? '\n';
const indentAt = (file: KrlFile, { line }: Ast.Range) => /^\s*/.exec(file.lines.lineText(line) ?? '')?.[0] ?? '';

function respell({ start, end, hint }: Site): Fix[] {
  const word = suggestionIn(hint);
  // A member is suggested with its module, and only the member is marked.
  return word ? fix(`Change to \`${word}\``, start, end, word.slice(word.indexOf(':') + 1)) : [];
}

/** For a finding that marks a whole tag line, of which one word is wrong. */
const respellWord = (position: number) => (site: Site) => {
  const word = wordsOf(site.text)[position];
  const end = site.start + (word?.end ?? 0);
  return word && !word.quoted ? respell({ ...site, start: end - word.text.length, end }) : [];
};

function addToMeta(file: KrlFile, item: string): Fix[] {
  const { ast } = file.tree ?? {};
  if (!ast) return [];
  const [title, newline, last] = [`Add \`${item}\``, newlineOf(file), ast.meta.at(-1)?.range];
  if (last) return fix(title, last.end, last.end, newline + indentAt(file, last) + item);
  const from = (ast.version ?? ast.rid).range.end;
  const [head = '', meta] = /^\s*\{?(?:(?:\s|\/\/.*)*(meta\s*\{))?/.exec(file.source.slice(from)) ?? [];
  const text = meta ? ` ${item} ` : ['', '  meta {', `    ${item}`, '  }'].join(newline);
  return fix(title, from + head.length, from + head.length, text);
}

function useModule({ file, workspace, text: alias }: Site): Fix[] {
  const meant = alias === 'subs' ? 'subscription' : alias;
  const rids = new Set(workspace.files().flatMap(({ summary }) => summary?.rid ?? []));
  return [...rids]
    .filter((rid) => rid !== file.summary?.rid && rid.split('.').at(-1) === meant)
    .flatMap((rid) => addToMeta(file, rid === alias ? `use module ${rid}` : `use module ${rid} alias ${alias}`));
}

function readAttribute({ file, start, end, text }: Site): Fix[] {
  const unbound = file.tree ? [...bindingsOf(file.tree.ast).unbound] : [];
  const inSelector = unbound.some(([{ range }, where]) => range.start === start && where.inSelector);
  return inSelector ? fix(`Read the attribute \`${text}\``, start, end, `event:attrs{"${text}"}`) : [];
}

function documentAttribute({ file, start, end }: Site): Fix[] {
  const rule = file.tree?.ast.rules.find(({ range }) => range.start <= start && start < range.end);
  if (!rule?.doc || !file.tree) return [];
  const bindings = bindingsOf(file.tree.ast);
  let name: string | undefined;
  walk(rule, (node) => {
    if (node.range.start === start && node.range.end === end) name ??= attrReadBy(node, bindings);
  });
  if (name === undefined || !/^[\w$-]+$/.test(name)) return [];
  const { range, text } = rule.doc;
  const margin = `${newlineOf(file)}${indentAt(file, range)} *`;
  const body = text.slice(0, -'*/'.length).trimEnd();
  return fix(`Add \`@attr ${name}\``, range.start + body.length, range.end, `${margin} @attr ${name} Any${margin}/`);
}

function share({ file, start }: Site): Fix[] {
  const global = file.summary?.outline.definitions.find((each) => each.start <= start && start < each.end);
  return global ? addToMeta(file, `${global.callee?.kind === 'action' ? 'provides' : 'shares'} ${global.name}`) : [];
}

function straightQuotes({ start, end, text }: Site): Fix[] {
  if (text.length < 2) return [];
  return fix('Use double quotes', start, end, `"${text.slice(1, -1).replace(/\\?"/g, '\\"')}"`);
}

function dropCall({ file, end }: Site): Fix[] {
  const call = /^\s*\(\s*\)/.exec(file.source.slice(end, end + 100))?.[0];
  return call ? fix('Remove the parentheses', end, end + call.length, '') : [];
}

function readKey({ file, start, end, text }: Site): Fix[] {
  const dot = file.source.lastIndexOf('.', start);
  // Old rulesets write `list.length` for the size.
  return text === 'length'
    ? fix('Call `.length()`', end, end, '()')
    : fix(`Write \`{"${text}"}\``, dot, end, `{"${text}"}`);
}

const FIXES: Record<string, ((site: Site) => Fix[])[]> = {
  undefined_name: [respell, readAttribute],
  undefined_export: [respell],
  unknown_member: [respell],
  unknown_argument: [respell],
  unknown_meta_item: [respell],
  unknown_module: [useModule, respell],
  wrong_quote: [straightQuotes],
  curly_quote: [straightQuotes],
  attrs_called: [dropCall],
  deprecated_field_read: [readKey],
  logging_ignored: [({ start, end }) => fix('Remove it', start, end, '')],
  continued_line: [({ start }) => fix('Start a new statement with `;`', start, start, ';')],
  unknown_tag: [respellWord(0)],
  bad_return_type: [respellWord(1)],
  unknown_parameter: [respellWord(1)],
  unread_attribute: [respellWord(1)],
  unknown_type: [respellWord(2)],
  undocumented_attribute: [documentAttribute],
  unshared_annotation: [share],
};

/** The fixes for the findings on the lines of `range`, and a doc comment for a rule or function there that has none. */
export function actionsFor(file: KrlFile, workspace: Workspace, diagnostics: Diagnostic[], range: Range): CodeAction[] {
  const actionOf = ({ title, edits }: Fix, kind: CodeActionKind): CodeAction => ({
    title,
    kind,
    edit: { changes: { [file.uri]: edits.map((edit) => ({ range: file.range(edit), newText: edit.text })) } },
  });
  const isAsked = (line: number, endLine = line) => line <= range.end.line + 1 && endLine > range.start.line;
  const fixes = diagnostics.flatMap((diagnostic) => {
    const { code, line, column, endLine, endColumn, hint } = diagnostic;
    if (!isAsked(line, endLine)) return [];
    const [start, end] = [file.lines.offsetAt(line, column), file.lines.offsetAt(endLine, endColumn)];
    const site = { start, end, text: file.source.slice(start, end), hint, file, workspace };
    return (FIXES[code] ?? [])
      .flatMap((find) => find(site))
      .map((each, index) => ({
        ...actionOf(each, CodeActionKind.QuickFix),
        diagnostics: [markerOf(diagnostic)],
        isPreferred: index === 0,
      }));
  });
  const { ast } = file.parsed;
  const drafts = (ast ? skeletonInsertions({ source: file.source, ast }) : [])
    .filter(({ at }) => isAsked(file.lines.lineAt(at)))
    .flatMap(({ at, text }) => fix('Add a doc comment, which makes it a tool', at, at, text));
  return [...fixes, ...drafts.map((each) => actionOf(each, CodeActionKind.RefactorRewrite))];
}
