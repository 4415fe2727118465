// The analysis's suggestions, in the protocol's form and with their documentation.
import { type CompletionItem, CompletionItemKind as Kind, MarkupKind } from 'vscode-languageserver';
import { type Suggestion, suggestionsAt, surroundingsOf } from '../krl/analysis/completion.ts';
import type { Outline } from '../krl/analysis/outline.ts';
import { DOC_VOCABULARY } from '../surface/annotations/tags.ts';
import { docText } from './hover.ts';
import { manualEntry } from './manual.ts';
import type { Point } from './navigation.ts';

const KINDS: Record<Suggestion['kind'], Kind> = {
  variable: Kind.Variable,
  function: Kind.Function,
  action: Kind.Function,
  operator: Kind.Method,
  entity: Kind.Field,
  module: Kind.Module,
  event: Kind.Event,
  keyword: Kind.Keyword,
  tag: Kind.Keyword,
  type: Kind.TypeParameter,
};

export function completions({ workspace, file, offset }: Point): CompletionItem[] {
  const others = workspace.files().flatMap((each) => (each === file ? [] : (each.summary ?? [])));
  const { from, options } = suggestionsAt(file.source, offset, { ...surroundingsOf(others), ...DOC_VOCABULARY });
  const docs = new Map<string, string | undefined>();
  const learn = ({ rid, outline }: { rid: string; outline: Outline }) => {
    for (const { kind, name, doc } of outline.definitions)
      if (kind === 'function') docs.set(`${rid}:${name}`, docText(doc));
  };
  const owners = new Set(options.map(({ qualified }) => qualified?.split(':')[0]));
  for (const each of others) if (owners.has(each.rid)) learn(each);

  const range = file.range({ start: from, end: offset });
  return options.map(({ label, kind, detail, qualified = '', doc, rank }) => {
    const value = docText(doc) ?? docs.get(qualified) ?? manualEntry(kind === 'tag' ? label : qualified);
    return {
      label,
      kind: KINDS[kind],
      detail: kind === 'action' ? `${detail} action` : detail,
      documentation: value ? { kind: MarkupKind.Markdown, value } : undefined,
      sortText: `${rank}${label}`,
      textEdit: { range, newText: label },
    };
  });
}
