// The edits that a rename makes in one ruleset, and the places there that it cannot judge.
import type * as Ast from '../syntax/ast.ts';
import { findAll } from '../syntax/walk.ts';
import { bindingsOf } from './bindings.ts';
import { emittersIn, type EventName, mayBe, selectedBy } from './events.ts';
import { literalText } from './expressions.ts';
import type { ParsedCode } from './parsed.ts';
import { globalReferences, remoteQueries } from './references.ts';
import type { Binding } from './scope.ts';

export type Renaming =
  | { kind: 'rule' | 'function'; rid: string; from: string; to: string }
  | { kind: 'event'; from: Required<EventName>; to: Required<EventName> };

type Named = Extract<Renaming, { rid: string }>;

export interface Rewrite {
  edits: { range: Ast.Range; text: string }[];
  doubts: { range: Ast.Range; why: string }[];
}

/** Strings that spell the old name and were not rewritten, as in `event:name == "opened"`. */
function strayStrings(ast: Ast.Ruleset, texts: string[], { edits, doubts }: Rewrite): Rewrite['doubts'] {
  const keys = new Set(findAll(ast, 'MapEntry').map(({ key }) => key));
  const handled = new Set([...edits, ...doubts].map(({ range }) => range.start));
  return findAll(ast, 'String')
    .filter((node) => texts.includes(node.value) && !keys.has(node) && !handled.has(node.range.start))
    .map(({ range }) => ({ range, why: 'this string spells the old name' }));
}

function rewriteRule({ ast }: ParsedCode, renaming: Named): Rewrite {
  const rules = ast.rid.text === renaming.rid ? ast.rules.filter(({ name }) => name.text === renaming.from) : [];
  return { edits: rules.map(({ name }) => ({ range: name.range, text: renaming.to })), doubts: [] };
}

function rewriteFunction(code: ParsedCode, { rid, from, to }: Named): Rewrite {
  const references = globalReferences(code, rid, from).filter(({ kind }) => kind !== 'query');
  const rewrite: Rewrite = { edits: references.map(({ range }) => ({ range, text: to })), doubts: [] };
  for (const query of remoteQueries(code.ast)) {
    const { range } = query.node;
    if ((query.rid ?? rid) !== rid || (query.name ?? from) !== from) continue;
    if (query.rid === rid && literalText(query.node) === from) rewrite.edits.push({ range, text: `"${to}"` });
    else rewrite.doubts.push({ range, why: 'this query computes its rid or name' });
  }
  return rewrite;
}

function rewriteEvent({ ast }: ParsedCode, { from, to }: Extract<Renaming, { kind: 'event' }>): Rewrite {
  const rewrite: Rewrite = { edits: [], doubts: [] };
  const put = (range: Ast.Range, text: string) => rewrite.edits.push({ range, text });
  for (const { node } of ast.rules.flatMap(selectedBy).filter((event) => mayBe(event, from))) {
    if (from.domain !== to.domain) put(node.domain.range, to.domain);
    if (from.name !== to.name) put(node.name.range, to.name);
  }
  for (const emitter of emittersIn(ast).filter((each) => mayBe(each, from))) {
    const { domain, name } = emitter.parts;
    const changes = [
      ...(domain && from.domain !== to.domain ? [{ part: domain, text: to.domain }] : []),
      ...(name && (!domain || from.name !== to.name)
        ? [{ part: name, text: domain ? to.name : `${to.domain}:${to.name}` }]
        : []),
    ];
    // A name that comes from a variable may be used for other things too.
    const isWritten = changes.every(({ part }) => !('kind' in part) || literalText(part) !== undefined);
    if (emitter.domain !== null && emitter.name !== null && isWritten) {
      for (const { part, text } of changes) put(part.range, 'kind' in part ? `"${text}"` : text);
    } else {
      rewrite.doubts.push({ range: emitter.node.range, why: `this ${emitter.via} computes its event's name` });
    }
  }
  return rewrite;
}

export function rewriteOf(code: ParsedCode, renaming: Renaming): Rewrite {
  const isEvent = renaming.kind === 'event';
  const rewrite = isEvent
    ? rewriteEvent(code, renaming)
    : (renaming.kind === 'rule' ? rewriteRule : rewriteFunction)(code, renaming);
  if (rewrite.edits.length === 0 && rewrite.doubts.length === 0) return rewrite;
  const texts = isEvent ? [renaming.from.name, `${renaming.from.domain}:${renaming.from.name}`] : [renaming.from];
  return { ...rewrite, doubts: [...rewrite.doubts, ...strayStrings(code.ast, texts, rewrite)] };
}

/** Two sends may share one map, and so ask for the same edit. */
export function edited(source: string, edits: Rewrite['edits']): string {
  let result = '';
  let done = 0;
  for (const { range, text } of edits.toSorted((a, b) => a.range.start - b.range.start)) {
    if (range.start < done) continue;
    result += source.slice(done, range.start) + text;
    done = range.end;
  }
  return result + source.slice(done);
}

/** The line of the first name that would stand for something else after the edits, if there is one. */
export function firstCapture(before: Ast.Ruleset, after: Ast.Ruleset): number | undefined {
  // A rename changes no variable's place in the order of binding, so that place tells them apart in both trees.
  const meanings = (ast: Ast.Ruleset) => {
    const { uses, definitions } = bindingsOf(ast);
    const order = new Map<Binding | undefined, number>([...definitions.values()].map((each, index) => [each, index]));
    return findAll(ast, 'Identifier').map((node) => ({ node, meaning: order.get(uses.get(node)) ?? node.name }));
  };
  const now = meanings(after);
  return meanings(before).find(({ meaning }, index) => now[index]?.meaning !== meaning)?.node.range.line;
}

/** Where the new name of a global already means something else, such as `line 4`. */
export function captureBy(before: ParsedCode, after: ParsedCode, renaming: Renaming): string | undefined {
  if (renaming.kind !== 'function') return undefined;
  const line = firstCapture(before.ast, after.ast);
  if (line !== undefined) return `line ${line}`;
  const expected = (code: ParsedCode, name: string) =>
    globalReferences(code, renaming.rid, name).filter(({ kind }) => kind === 'expect').length;
  return expected(after, renaming.to) === expected(before, renaming.from) ? undefined : 'an @expect line';
}
