import { type IToken, tokenMatcher, type TokenType } from 'chevrotain';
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

export const isStatementStart: StartsItem = (tokens, index) =>
  isStatementKeyword(tokens, index) || isDeclarationStart(tokens, index) || matches(tokens, index, T.Id, T.Colon);

export const isActionStart: StartsItem = (tokens, index) =>
  [T.Arrow, T.LeftParen, T.Colon].some((type) => matches(tokens, index, T.Id, type));

export const META_WORDS = 'name description author version logging share shares provide provides use configure';

export const isMetaItemStart = startsWithWord(META_WORDS);

export const isPostludeStart: StartsItem = (tokens, index) =>
  [T.Keyword.always, T.Keyword.fired, T.Keyword.notfired].some((type) => matches(tokens, index, type, T.LeftBrace));

export const isRulePartStart: StartsItem = (tokens, index) =>
  isPostludeStart(tokens, index) || matches(tokens, index, T.Keyword.pre, T.LeftBrace);

export const isSectionStart: StartsItem = (tokens, index) =>
  matches(tokens, index, T.Keyword.global, T.LeftBrace) || matches(tokens, index, T.Keyword.rule, T.Word);

export const never: StartsItem = () => false;

export function startsLine({ tokens, lines }: Lexed, index: number): boolean {
  const [before, token] = [tokens[index - 1], tokens[index]];
  return !before || !token || lines.lineAt(endOf(before)) < lines.lineAt(token.startOffset);
}

/**
 * Where to go on after the item that began at `start` failed at `failed`: the next item of the same list, the `}` that ends
 * the list, or the next rule. Only braces are trusted to balance; an open parenthesis is overruled by indentation.
 */
export function resumePoint(lexed: Lexed, start: number, failed: number, startsItem: StartsItem): number {
  const { tokens, lines } = lexed;
  const columnOf = (index: number) => {
    const offset = tokens[index]?.startOffset ?? 0;
    return lines.range(offset, offset).column;
  };
  let braces = 0;
  let parentheses = 0;
  for (let index = start; index < tokens.length; index++) {
    const type = tokens[index]?.tokenType;
    if (index >= failed) {
      if (braces <= 0 && type === T.RightBrace) return index;
      if (index > start && isRuleStart(tokens, index)) return index;
      if (index > start && braces <= 0 && startsItem(tokens, index)) {
        if (parentheses <= 0 || (startsLine(lexed, index) && columnOf(index) <= columnOf(start))) {
          if (
            startsLine(lexed, index) ||
            matches(tokens, index - 1, T.Semicolon) ||
            matches(tokens, index + 1, T.LeftBrace)
          )
            return index;
        }
      }
    }
    if (type === T.LeftBrace) braces++;
    else if (type === T.RightBrace) braces--;
    else if (type === T.LeftParen) parentheses++;
    else if (type === T.RightParen) parentheses--;
  }
  return tokens.length;
}
