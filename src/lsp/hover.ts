// What a name is, in Markdown.
import { type Hover, MarkupKind } from 'vscode-languageserver';
import { bindingsOf } from '../krl/analysis/bindings.ts';
import { signatureOf } from '../krl/analysis/completion.ts';
import { mayBe } from '../krl/analysis/events.ts';
import { literalText } from '../krl/analysis/expressions.ts';
import { activeRules, type Definition, globalNamed } from '../krl/analysis/outline.ts';
import type { Binding, Callee } from '../krl/analysis/scope.ts';
import type { KrlSymbol } from '../krl/analysis/symbols.ts';
import { builtinSignature } from '../krl/builtin-signatures.ts';
import { stdlibSignature } from '../krl/stdlib/signatures.ts';
import type { DocComment } from '../krl/syntax/ast.ts';
import { readDocComment } from '../krl/syntax/doc-comment.ts';
import { printExpression } from '../krl/syntax/print.ts';
import type { KrlFile } from './files.ts';
import { manualEntry } from './manual.ts';
import { filesWith, homeOf, occurrencesOf, type Point, symbolOn } from './navigation.ts';

const MAX_CODE_LENGTH = 200;
const MAX_LISTED = 10;

const ORIGINS: Partial<Record<Binding['origin'], string>> = {
  parameter: 'A parameter.',
  loop: 'Set by `foreach`.',
  selector: "Set by the selector, from a pattern's capture group.",
  setting: 'The result of an action or of `schedule`.',
  configure: 'Configurable: a user of this module may replace it.',
};

const code = (text: string) =>
  `\`\`\`krl\n${text.length > MAX_CODE_LENGTH ? `${text.slice(0, MAX_CODE_LENGTH)}…` : text}\n\`\`\``;

const callable = (name: string, callee: Callee) =>
  `${name} = ${callee.kind === 'action' ? 'defaction' : 'function'}${signatureOf(callee)}`;

export function docText(doc: DocComment | null | undefined): string | undefined {
  if (!doc) return undefined;
  const { description, tags } = readDocComment(doc);
  const lines = tags
    .filter(({ name }) => name !== 'expect')
    .map(({ name, text }) => `- \`@${name}\` ${text}`.trimEnd());
  return [description, lines.join('\n')].filter(Boolean).join('\n\n');
}

function variable({ name, origin, callee, declaration }: Binding): (string | undefined)[] {
  const text = callee ? callable(name, callee) : declaration ? `${name} = ${printExpression(declaration.value)}` : name;
  return [code(text), ORIGINS[origin]];
}

function ruleHead({ source }: KrlFile, { name, select }: Definition): string {
  return code(`rule ${name}${select ? `\n  ${source.slice(select.start, select.end).replace(/\s+/g, ' ')}` : ''}`);
}

function event(point: Point, symbol: KrlSymbol & { kind: 'event' }): (string | undefined)[] {
  const rules = filesWith(point, symbol).flatMap(({ summary }) =>
    (summary ? activeRules(summary.outline) : [])
      .filter(({ selects }) => selects.some((each) => mayBe(each, symbol)))
      .map(({ name, doc }) => [`Selected by the rule \`${name}\` of ${summary?.rid}.`, docText(doc)]),
  );
  const more = rules.length > MAX_LISTED ? `And by ${rules.length - MAX_LISTED} more.` : undefined;
  const none = rules.length === 0 ? 'No rule in this workspace selects it.' : undefined;
  return [code(`${symbol.domain}:${symbol.name}`), ...rules.slice(0, MAX_LISTED).flat(), more, none];
}

function builtin({ module, name }: KrlSymbol & { kind: 'builtin' }): (string | undefined)[] {
  const callee = module === '' ? stdlibSignature(name) : builtinSignature(module, name);
  if (!callee) return [];
  const [receiver, ...rest] = callee.params;
  const text =
    module === '' && callee.kind === 'function'
      ? `${receiver}.${name}${signatureOf({ params: rest })}`
      : `${module && `${module}:`}${name}${callee.kind === 'property' ? '' : signatureOf(callee)}`;
  return [code(text), callee.kind === 'action' ? 'An action.' : undefined, manualEntry(`${module}:${name}`)];
}

function describe(point: Point, symbol: KrlSymbol): (string | undefined)[] {
  const home = homeOf(point, symbol);
  const outline = home?.summary?.outline;
  switch (symbol.kind) {
    case 'local':
      return variable(symbol.binding);
    case 'builtin':
      return builtin(symbol);
    case 'event':
      return event(point, symbol);
    case 'parameter': {
      const doc = outline && globalNamed(outline, symbol.owner)?.doc;
      const tag =
        doc &&
        readDocComment(doc).tags.find(({ name, text }) => name === 'param' && text.split(/\s/)[0] === symbol.name);
      return [code(symbol.name), `A parameter of \`${symbol.owner}\`.`, tag ? `\`@param\` ${tag.text}` : undefined];
    }
    case 'global': {
      const binding = home?.tree && bindingsOf(home.tree.ast).globals.get(symbol.name);
      if (!binding) return [];
      const callee = outline && globalNamed(outline, symbol.name)?.callee;
      const from = home === point.file ? undefined : `From ${symbol.rid}.`;
      return [...variable({ ...binding, callee }), docText(binding.declaration?.doc), from];
    }
    case 'rule': {
      const rule = outline?.definitions.find(({ kind, name }) => kind === 'rule' && name === symbol.name);
      return home && rule ? [ruleHead(home, rule), docText(rule.doc)] : [];
    }
    case 'entity': {
      const lines = occurrencesOf(point, symbol).flatMap(({ isDefinition, range }) => (isDefinition ? range.line : []));
      const set = `It is set on line ${[...new Set(lines)].slice(0, MAX_LISTED).join(', ')}.`;
      return [code(`ent:${symbol.name}`), `An entity variable. ${lines.length > 0 ? set : 'Nothing sets it.'}`];
    }
    case 'ruleset':
    case 'alias': {
      const { summary, tree } = point.workspace.ruleset(symbol.rid, point.file) ?? {};
      const about = tree?.ast.meta.find((item) => item.kind === 'MetaText' && item.key === 'description');
      const provided = summary?.outline.provides.map(({ name }) => `\`${name}\``).join(', ');
      const description =
        about?.kind === 'MetaText'
          ? literalText(about.value)
              ?.trim()
              .replace(/^[ \t]+/gm, '')
          : undefined;
      return [code(`ruleset ${symbol.rid}`), description, provided && `It provides ${provided}.`];
    }
  }
}

/** A tag at the start of a line of a comment. */
function tagAt({ file, offset }: Point): Hover | null {
  const { line, column } = file.lines.range(offset, offset);
  const [head = '', tag = ''] = /^\s*(?:\/\*\*|\*)?\s*(@\w+)/.exec(file.lines.lineText(line) ?? '') ?? [];
  const value = column <= head.length && column >= head.length - tag.length ? manualEntry(tag) : undefined;
  return value ? { contents: { kind: MarkupKind.Markdown, value } } : null;
}

export function hover(point: Point): Hover | null {
  const found = symbolOn(point);
  if (!found) return tagAt(point);
  const value = describe(point, found.symbol).filter(Boolean).join('\n\n');
  return value ? { contents: { kind: MarkupKind.Markdown, value }, range: point.file.range(found.range) } : null;
}
