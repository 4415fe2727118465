import { type IToken, tokenMatcher, type TokenType } from 'chevrotain';
import { nearest } from '../../nearest.ts';
import { endOf, type Lexed } from './lex.ts';
import * as T from './tokens.ts';

/** Whether an item of some list (a declaration, a statement, a rule) could start at `tokens[index]`. */
export type StartsItem = (tokens: IToken[], index: number) => boolean;

/** True if the tokens from `index` on have these types. */
export function matches(tokens: IToken[], index: number, ...types: TokenType[]): boolean {
  return types.every((type, offset) => {
    const token = tokens[index + offset];
    return token !== undefined && tokenMatcher(token, type);
  });
}

const startsWithWord = (words: string): StartsItem => {
  const set = new Set(words.split(' '));
  return (tokens, index) => set.has(tokens[index]?.image ?? '') && !matches(tokens, index + 1, T.Colon);
};

export const isRuleStart: StartsItem = (tokens, index) =>
  matches(tokens, index, T.Keyword.rule, T.Word, T.LeftBrace) ||
  matches(tokens, index, T.Keyword.rule, T.Word, T.Keyword.is);

export const isDeclarationStart: StartsItem = (tokens, index) => matches(tokens, index, T.Id, T.Equals);

export const isStatementKeyword = startsWithWord('clear raise schedule log error last');

export const isActionStart: StartsItem = (tokens, index) =>
  [T.Arrow, T.LeftParen, T.Colon].some((type) => matches(tokens, index, T.Id, type));

/** Takes in actions, which are a common slip among statements. */
export const isStatementStart: StartsItem = (tokens, index) =>
  [isStatementKeyword, isDeclarationStart, isActionStart].some((starts) => starts(tokens, index));

export const META_WORDS = 'name description author version logging share shares provide provides use configure';

export const isMetaItemStart = startsWithWord(META_WORDS);

const BLOCK_WORDS = ['pre', 'always', 'fired', 'notfired'];
const isActionBlockKeyword = startsWithWord('if every sample choose');

/** `pre` or a postlude, even misspelled. */
export const isRuleBlockStart: StartsItem = (tokens, index) =>
  matches(tokens, index, T.Id, T.LeftBrace) && nearest(tokens[index]?.image ?? '', BLOCK_WORDS, 1) !== undefined;

/** Anything that may follow a rule's `select`. */
export const isRuleBodyStart: StartsItem = (tokens, index) =>
  isRuleBlockStart(tokens, index) ||
  isActionBlockKeyword(tokens, index) ||
  matches(tokens, index, T.PlainWord, T.LeftParen);

export const isSectionStart: StartsItem = (tokens, index) =>
  matches(tokens, index, T.Keyword.global, T.LeftBrace) || matches(tokens, index, T.Keyword.rule, T.Word);

export const never: StartsItem = () => false;

export function startsLine({ tokens, lines }: Lexed, index: number): boolean {
  const [before, token] = [tokens[index - 1], tokens[index]];
  return !before || !token || lines.lineAt(endOf(before)) < lines.lineAt(token.startOffset);
}

const OPENERS = new Map([
  [T.RightBrace, T.LeftBrace],
  [T.RightParen, T.LeftParen],
]);

/** True if a `}` comes before the next line does. */
function braceFollows(lexed: Lexed, index: number): boolean {
  const last = Math.min(index + 20, lexed.tokens.length - 1);
  for (let next = index + 1; next <= last && !startsLine(lexed, next); next++)
    if (matches(lexed.tokens, next, T.RightBrace)) return true;
  return false;
}

/** The braces and parentheses that are open, for text in which they may not balance. */
class OpenBrackets {
  private readonly stack: IToken[] = [];
  braces = 0;

  constructor(private readonly lexed: Lexed) {}

  get isEmpty(): boolean {
    return this.stack.length === 0;
  }

  pass(token: IToken, index: number): void {
    const type = token.tokenType;
    if (type === T.LeftBrace) this.braces++;
    if (type === T.LeftBrace || type === T.LeftParen) this.stack.push(token);
    const opener = OPENERS.get(type);
    if (!opener || (type === T.RightParen && !this.closesSomething(token, index))) return;
    for (let open = this.stack.pop(); open; open = this.stack.pop()) {
      if (open.tokenType === T.LeftBrace) this.braces--;
      if (open.tokenType === opener) return;
    }
  }

  /** A `)` that meets a `{` is one too many, unless that `{` was opened on this line and is not closed on it: `f({"a": 1)`. */
  private closesSomething(token: IToken, index: number): boolean {
    const { lines } = this.lexed;
    const [outer, top] = [this.stack.at(-2), this.stack.at(-1)];
    if (top?.tokenType !== T.LeftBrace) return true;
    return (
      outer?.tokenType === T.LeftParen &&
      lines.lineAt(top.startOffset) === lines.lineAt(token.startOffset) &&
      !braceFollows(this.lexed, index)
    );
  }
}

/**
 * Where to go on after the item that began at `start` failed at `failed`: the next item of the same list, the `}` that ends
 * the list, or the next rule. A parenthesis that is still open is overruled by indentation.
 */
export function resumePoint(lexed: Lexed, start: number, failed: number, startsItem: StartsItem): number {
  const { tokens, lines } = lexed;
  const columnOf = (index: number) => {
    const offset = tokens[index]?.startOffset ?? 0;
    return lines.range(offset, offset).column;
  };
  const open = new OpenBrackets(lexed);
  const isNextItem = (index: number): boolean => {
    if (index === start || open.braces > 0 || !startsItem(tokens, index)) return false;
    if (!open.isEmpty) return startsLine(lexed, index) && columnOf(index) <= columnOf(start);
    return (
      startsLine(lexed, index) || matches(tokens, index - 1, T.Semicolon) || matches(tokens, index + 1, T.LeftBrace)
    );
  };
  for (let index = start, token = tokens[index]; token; token = tokens[++index]) {
    if (index >= failed) {
      const endsList = token.tokenType === T.RightBrace && open.braces === 0;
      const isNextRule = isRuleStart(tokens, index) && (index > start || !startsItem(tokens, index));
      if (endsList || isNextRule || isNextItem(index)) return index;
    }
    open.pass(token, index);
  }
  return tokens.length;
}
