import { type ILexingError, type IToken, Lexer } from 'chevrotain';
import { diagnosticAt } from '../diagnostic-codes.ts';
import type { Diagnostic } from '../diagnostics.ts';
import type { DocComment } from './ast.ts';
import { MAX_ERRORS } from './bounds.ts';
import { lastAtOrBefore, LineMap } from './positions.ts';
import * as T from './tokens.ts';

export interface Lexed {
  source: string;
  lines: LineMap;
  tokens: IToken[];
  /** Each doc comment, under the offset of the token it stands before. */
  docs: Map<number, DocComment>;
  diagnostics: Diagnostic[];
  /** Lines from which a stray character was dropped. A parse error on one of them says nothing new. */
  damagedLines: Set<number>;
  /** True if something was left open. `tokens` then stops there, since all that follows was misread. */
  cutShort: boolean;
}

const CURLY_QUOTES = /[“”„‘’«»]/;
const CURLY_HINT = 'Replace curly quotes with straight ones ("), and turn off smart quotes in your editor.';
const CHARACTER_HINTS: Record<string, string> = {
  '!': 'Write `not x` to negate a value.',
  '&': 'Write `&&` for "and".',
  '?': 'A conditional is written `test => a | b`.',
  '#': 'A comment starts with `//`, and a regular expression is written `re#pattern#`.',
  '@': 'Tags such as `@param` belong in a `/** */` comment.',
  "'": 'Strings take double quotes.',
  '–': 'This is a typographic dash: write `-`.',
  '—': 'This is a typographic dash: write `-`.',
  '\uFFFD': 'The file is not valid UTF-8 here. Save it as UTF-8.',
};

export const endOf = (token: IToken): number => token.startOffset + token.image.length;

export function indexAt(tokens: IToken[], offset: number): number {
  return lastAtOrBefore(tokens.length, (index) => tokens[index]?.startOffset ?? 0, offset);
}

function strayCharacter(source: string, lines: LineMap, { offset, length }: ILexingError): Diagnostic {
  const code = source.codePointAt(offset) ?? 0;
  const character = String.fromCodePoint(code);
  const range = lines.range(offset, offset + length);
  if (CURLY_QUOTES.test(character))
    return diagnosticAt('curly_quote', range, `KRL does not accept the curly quote ${character}.`, CURLY_HINT);
  const point = `U+${code.toString(16).toUpperCase().padStart(4, '0')}`;
  const shown = /\p{C}/u.test(character)
    ? `${point}, which is invisible`
    : `\`${character}\`${code > 127 ? ` (${point})` : ''}`;
  return diagnosticAt('unexpected_character', range, `Unexpected character ${shown}.`, CHARACTER_HINTS[character]);
}

function misquoted(token: IToken, lines: LineMap): Diagnostic {
  const range = lines.range(token.startOffset, endOf(token));
  const quote = token.image.charAt(0);
  if (CURLY_QUOTES.test(quote))
    return diagnosticAt('curly_quote', range, `This string opens with the curly quote ${quote}.`, CURLY_HINT);
  const hint = `Write "${token.image.slice(1, -1).slice(0, 40)}", or <<text #{value}>> to insert values.`;
  return diagnosticAt(
    'wrong_quote',
    range,
    `Strings take double quotes, not ${quote === '`' ? 'backticks' : 'single quotes'}.`,
    hint,
  );
}

/** The token to blame for `last`, which runs to the end of the source, and what to say about it. */
function unterminated(tokens: IToken[], last: IToken, lines: LineMap): [IToken, Diagnostic] {
  const blame = (token: IToken, width: number, what: string, close: string): [IToken, Diagnostic] => {
    const range = lines.range(token.startOffset, token.startOffset + width);
    const curly = close === '"' && CURLY_QUOTES.test(token.image.split('\n', 1)[0] ?? '');
    if (curly)
      return [
        token,
        diagnosticAt('curly_quote', range, 'This string is closed by a curly quote, so it never ends.', CURLY_HINT),
      ];
    return [token, diagnosticAt('unterminated', range, `This ${what} is never closed.`, `End it with \`${close}\`.`)];
  };
  if (last.image.startsWith('/*')) return blame(last, 2, 'comment', '*/');
  if (last.image.startsWith('re#')) return blame(last, 3, 'regular expression', '#');
  if (last.image.startsWith('"')) {
    // One missing quote pairs every later quote with the wrong partner. The first string to cross a line shows where.
    const crossing = tokens.find((token) => token.tokenType === T.StringToken && /[\r\n]/.test(token.image));
    return blame(crossing ?? last, 1, 'string', '"');
  }
  const head =
    last.tokenType === T.UnterminatedTail ? tokens.findLast((token) => token.tokenType === T.ChevronHead) : last;
  return blame(head ?? last, 2, '`<<` string', '>>');
}

function attachDocs(comments: IToken[], tokens: IToken[], lines: LineMap): Map<number, DocComment> {
  const docs = new Map<number, DocComment>();
  let next = 0;
  for (const comment of comments) {
    while ((tokens[next]?.startOffset ?? Infinity) < comment.startOffset) next++;
    const target = tokens[next]?.startOffset ?? Infinity;
    if (comment.image.startsWith('/**') && comment.image !== '/**/') {
      docs.set(target, { text: comment.image, range: lines.range(comment.startOffset, endOf(comment)) });
    } else docs.delete(target);
  }
  return docs;
}

let lexer: Lexer | undefined;

export function lex(source: string): Lexed {
  lexer ??= new Lexer(
    { modes: T.LEXER_MODES, defaultMode: 'code' },
    {
      positionTracking: 'onlyOffset',
      skipValidations: true,
      errorMessageProvider: {
        buildUnexpectedCharactersMessage: () => 'stray',
        buildUnableToPopLexerModeMessage: () => 'unbalanced',
      },
    },
  );
  const { tokens, groups, errors } = lexer.tokenize(source);
  const lines = new LineMap(source);
  const last = tokens.at(-1);
  const isOpen = last?.tokenType === T.Unterminated || last?.tokenType === T.UnterminatedTail;
  const [culprit, openDiagnostic] = isOpen ? unterminated(tokens, last, lines) : [];
  if (culprit) tokens.length = tokens.indexOf(culprit);

  // A `}` too many is left for the parser, which knows what it expected.
  const strays = errors.filter(
    (error) => error.message === 'stray' && error.offset < (culprit?.startOffset ?? Infinity),
  );
  const diagnostics = strays.slice(0, MAX_ERRORS).map((error) => strayCharacter(source, lines, error));
  const damagedLines = new Set(diagnostics.map(({ line }) => line));
  for (const token of tokens) {
    const keyword = token.tokenType === T.PlainWord ? T.KEYWORDS.get(token.image) : undefined;
    if (keyword) {
      token.tokenType = keyword;
      token.tokenTypeIdx = keyword.tokenTypeIdx ?? 0;
    } else if (token.tokenType === T.Misquoted && diagnostics.length < MAX_ERRORS)
      diagnostics.push(misquoted(token, lines));
  }
  if (openDiagnostic) diagnostics.push(openDiagnostic);
  return {
    source,
    lines,
    tokens,
    docs: attachDocs(groups.comments ?? [], tokens, lines),
    diagnostics,
    damagedLines,
    cutShort: isOpen,
  };
}
