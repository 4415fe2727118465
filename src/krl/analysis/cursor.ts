// What kind of word belongs at the cursor. It is told from the tokens before it, so what follows may be anything.
import type { IToken } from 'chevrotain';
import { endOf, lex } from '../syntax/lex.ts';
import { lexLeniently } from '../syntax/parse.ts';
import { META_WORDS } from '../syntax/recovery.ts';
import * as T from '../syntax/tokens.ts';

/** The innermost `{ }` around the cursor. `value` is a function's body, a map or a path. */
export type Block = 'file' | 'ruleset' | 'meta' | 'declarations' | 'rule' | 'actions' | 'postlude' | 'value';

export type Wanted =
  | { kind: 'nothing' | 'rid' | 'export' | 'attribute' | 'operator' | 'docTag' | 'docType' }
  | { kind: 'docField'; tag: string }
  | { kind: 'keyword'; words: string }
  /** `words` are the keywords that may stand there too. */
  | { kind: 'domain'; words: string }
  /** Without `domain`, both parts are wanted, as `domain:name`. */
  | { kind: 'event'; domain?: string }
  | { kind: 'member'; module: string }
  /** `startsItem`: an expression has ended before the cursor, so a statement or an action may begin. */
  | { kind: 'name'; block: Block; startsItem: boolean };

/** `from` is where the part that is typed already begins. */
export type Cursor = Wanted & { from: number };

const NOTHING: Wanted = { kind: 'nothing' };
const wordsIn = (text: string) => new Set(text.split(' '));
const POSTLUDES = wordsIn('fired notfired always else finally');
const BEFORE_DOMAIN = wordsIn('when or and before then after ( ,');
const AFTER_SELECTOR = wordsIn('where within foreach pre if every sample choose fired notfired always');
const BEFORE_VALUE = wordsIn('if then where foreach within return not like cmp event attributes for at repeat choose');
const LEVELS = 'debug info warn error';
const FIXED_SUCCESSORS = new Map([
  ['rule select', 'when where'],
  ['postlude log', LEVELS],
  ['postlude error', LEVELS],
  ['postlude on', 'final'],
  ['meta use', 'module'],
  ['meta configure', 'using'],
]);

function blockOpenedAt(tokens: IToken[], index: number, outer: Block): Block {
  const back = (count: number) => tokens[index - count]?.image ?? '';
  if (outer === 'file') return 'ruleset';
  // A rule may follow one whose brace is missing.
  if (back(2) === 'rule' || (back(4) === 'rule' && back(2) === 'is')) return 'rule';
  if (outer === 'ruleset' && back(1) === 'meta') return 'meta';
  if ((outer === 'ruleset' && back(1) === 'global') || (outer === 'rule' && back(1) === 'pre')) return 'declarations';
  if (outer === 'rule' && POSTLUDES.has(back(1))) return 'postlude';
  return back(1) === 'every' || back(1) === 'sample' || back(2) === 'choose' ? 'actions' : 'value';
}

/** The innermost open block, and its own tokens so far, without those of the blocks inside it. */
function openBlock(tokens: IToken[], outermost: Block): { block: Block; own: IToken[] } {
  const open = [{ block: outermost, own: [] as IToken[] }];
  tokens.forEach((token, index) => {
    const current = open.at(-1) as (typeof open)[number];
    if (token.tokenType === T.LeftBrace) open.push({ block: blockOpenedAt(tokens, index, current.block), own: [] });
    else {
      if (token.tokenType === T.RightBrace && open.length > 1) open.pop();
      open.at(-1)?.own.push(token);
    }
  });
  return open.at(-1) as (typeof open)[number];
}

function inDocComment(comment: string, offset: number): Cursor {
  const line = comment.slice(Math.max(comment.lastIndexOf('\n'), comment.lastIndexOf('\r')) + 1);
  const parts = /^\s*(?:\/\*\*|\*)?\s*(@.*|)$/.exec(line)?.[1]?.split(/\s+/);
  if (!parts) return { ...NOTHING, from: offset };
  const [tag = ''] = parts;
  const from = offset - (parts.at(-1) ?? '').length;
  const isField = tag === '@attr' || tag === '@param';
  if (parts.length === 1) return { kind: 'docTag', from };
  if (parts.length === 2 && (isField || tag === '@secret')) return { kind: 'docField', tag, from };
  const isType = parts.length === (isField ? 3 : tag === '@returns' ? 2 : 0);
  return isType ? { kind: 'docType', from } : { ...NOTHING, from };
}

function inString(before: string): Wanted {
  if (/\bevent : (attr \(|attrs [{[]|attrs \. get \()$/.test(before)) return { kind: 'attribute' };
  const raised = /\b(?:raise|schedule) (?:(\S+) )?event$/.exec(before);
  if (raised) return { kind: 'event', domain: raised[1] };
  if (before.endsWith('"domain" :')) return { kind: 'domain', words: '' };
  const sent = /"domain" : "([^"]*)" , "(?:name|type)" :$/.exec(before);
  return sent ? { kind: 'event', domain: sent[1] } : NOTHING;
}

/** `own` are the rule's words so far. Undefined once the cursor is past the events. */
function inSelector(own: string[]): Wanted | undefined {
  if (own[0] !== 'select' || own[1] !== 'when') return undefined;
  const start = own.findLastIndex((word) => BEFORE_DOMAIN.has(word));
  const rest = own.slice(start + 1);
  // After `where`, only an operator of events leads back to the events.
  const stop = own.findLastIndex((word, index) => AFTER_SELECTOR.has(word) && !BEFORE_DOMAIN.has(own[index - 2] ?? ''));
  if (stop >= 0 && !(own[stop] === 'where' && start > stop && /^\w/.test(own[start] ?? ''))) return undefined;
  const opener = own.lastIndexOf('(');
  if (opener > own.lastIndexOf(')')) {
    if (/^(setting|max|min|sum|avg|push)$/.test(own[opener - 1] ?? '')) return NOTHING;
    if (!/^(\d+|between|\(|,)$/.test(own[opener - 1] ?? '') && !BEFORE_DOMAIN.has(own[opener - 1] ?? ''))
      return undefined;
  }
  if (rest.length === 0) return { kind: 'domain', words: 'any count repeat' };
  return rest.length === 1 || (rest.length === 2 && rest[1] === ':') ? { kind: 'event', domain: rest[0] } : undefined;
}

function inMeta(own: string[], startsItem: boolean): Wanted | undefined {
  const start = own.findLastIndex((word) => /^(shares?|provides?)$/.test(word));
  const listed = own.slice(start + 1);
  if (start >= 0 && listed.length % 2 === 0 && listed.every((word, index) => (word === ',') === (index % 2 === 1)))
    return { kind: 'export' };
  if (own.at(-1) === 'alias') return NOTHING;
  return startsItem ? { kind: 'keyword', words: `${META_WORDS} alias with` } : undefined;
}

function endsValue(token: IToken | undefined): boolean {
  if (!token) return true;
  if (token.tokenType === T.ChevronHead || token.tokenType === T.ChevronMiddle) return false;
  return /^([\w$")\]};]|<<|\.\d)/.test(token.image) && !BEFORE_VALUE.has(token.image);
}

function inCode(tokens: IToken[], outermost: Block): Wanted {
  const { block, own } = openBlock(tokens, outermost);
  const words = own.map(({ image }) => image);
  const [last = '', second = ''] = [words.at(-1), words.at(-2)];
  if (block === 'file') return words.length === 0 ? { kind: 'keyword', words: 'ruleset' } : NOTHING;
  if (block === 'ruleset') return last === 'rule' ? NOTHING : { kind: 'keyword', words: 'meta global rule' };
  const selecting = block === 'rule' ? inSelector(words) : undefined;
  if (selecting) return selecting;
  if (last === ':' && /^[A-Za-z_$]/.test(second)) return { kind: 'member', module: second };
  if (last === '.') return { kind: 'operator' };
  const successors = second === 'log' || second === 'error' ? undefined : FIXED_SUCCESSORS.get(`${block} ${last}`);
  if (successors) return { kind: 'keyword', words: successors };
  if (block === 'postlude' && /^(raise|schedule)$/.test(last)) return { kind: 'domain', words: 'event' };
  if (block === 'postlude' && /^(raise|schedule)$/.test(second) && !/^(event|:)$/.test(last))
    return { kind: 'keyword', words: 'event' };
  const isLogged = block === 'postlude' && /^(log|error)$/.test(second);
  const startsItem = endsValue(own.at(-1)) && !isLogged;
  return (block === 'meta' && inMeta(words, startsItem)) || { kind: 'name', block, startsItem };
}

/** With `isConsole` the source is console input, not a ruleset. */
export function cursorAt(source: string, offset: number, isConsole = false): Cursor {
  let from = offset;
  while (from > 0 && /[\w$]/.test(source.charAt(from - 1))) from--;
  const { tokens, cutShort } = lex(source.slice(0, from));
  const last = tokens.at(-1);
  // What follows the last token, but for space and finished comments, is a string or comment that the cursor is in.
  let start = last ? endOf(last) : 0;
  const skipped = /\s+|\/\*[^]*?\*\/|\/\/[^\r\n]*[\r\n]/y;
  for (skipped.lastIndex = start; skipped.test(source) && skipped.lastIndex <= from; ) start = skipped.lastIndex;
  const open = source.slice(start, offset).trimStart();
  const before = tokens.slice(-8).map(({ image }) => image);

  if (open.startsWith('/**')) return inDocComment(open, offset);
  if (/^"[^"\r\n]*$/.test(open)) return { ...inString(before.join(' ')), from: offset - open.length + 1 };
  // A quote that was left open on an earlier line does not make a string of everything after it.
  const mended = open.startsWith('"') ? lexLeniently(source).source : source;
  if (mended.slice(0, from) !== source.slice(0, from)) return cursorAt(mended, offset, isConsole);
  if (cutShort || open.startsWith('//') || /^\d/.test(source.slice(from, offset))) return { ...NOTHING, from };
  const rid = /\buse\s+module\s+([\w$.-]*)$/.exec(source.slice(Math.max(0, offset - 200), offset))?.[1];
  if (rid !== undefined) return { kind: 'rid', from: offset - rid.length };
  return { ...inCode(tokens, isConsole ? 'value' : 'file'), from };
}
