import { createToken, Lexer, type TokenType } from 'chevrotain';

const category = (name: string, label: string, ...categories: TokenType[]): TokenType =>
  createToken({ name, label, pattern: Lexer.NA, categories });

/** Any word, reserved or not. */
export const Word = category('Word', 'a name');
/** A word that may name a variable, which every contextual keyword may. */
export const Id = category('Id', 'a name', Word);
export const BinaryOperator = category('BinaryOperator', 'an operator');
export const UnaryOperator = category('UnaryOperator', 'an operator');
export const PostfixStart = category('PostfixStart', 'a call or a lookup');
export const Constant = category('Constant', '`true`, `false` or `null`');
export const EventOperator = category('EventOperator', 'an event operator');
export const GroupOperator = category('GroupOperator', '`count` or `repeat`');
export const Aggregator = category('Aggregator', 'an aggregator');
export const TimeUnit = category('TimeUnit', 'a unit (seconds, minutes, hours, days, weeks, months or years)');
export const Level = category('Level', 'a level (`debug`, `info`, `warn` or `error`)');
export const MetaTextKey = category('MetaTextKey', 'a meta item');
export const ExportKey = category('ExportKey', '`shares` or `provides`');

const RESERVED = ['function', 'defaction', 'return', 'not', 'setting', 'null', 'true', 'false'] as const;
const CONTEXTUAL = [
  ...(['ruleset', 'meta', 'global', 'rule', 'is', 'active', 'inactive', 'logging', 'on', 'off'] as const),
  ...([
    'use',
    'module',
    'alias',
    'with',
    'configure',
    'using',
    'version',
    'select',
    'when',
    'where',
    'within',
  ] as const),
  ...(['between', 'any', 'and', 'then', 'repeat', 'foreach', 'pre', 'if', 'every', 'sample', 'choose'] as const),
  ...([
    'always',
    'fired',
    'notfired',
    'else',
    'finally',
    'final',
    'clear',
    'raise',
    'schedule',
    'log',
    'error',
  ] as const),
  ...(['last', 'event', 'for', 'attributes', 'at'] as const),
];
const WORD_GROUPS: [TokenType, string][] = [
  [BinaryOperator, 'cmp like'],
  [UnaryOperator, 'not'],
  [Constant, 'true false null'],
  [EventOperator, 'or and before then after'],
  [GroupOperator, 'count repeat'],
  [Aggregator, 'max min sum avg push'],
  [TimeUnit, 'second seconds minute minutes hour hours day days week weeks month months year years'],
  [Level, 'debug info warn error'],
  [MetaTextKey, 'name description author version'],
  [ExportKey, 'share shares provide provides'],
];

function keywordType(word: string): [string, TokenType] {
  const groups = WORD_GROUPS.filter(([, words]) => ` ${words} `.includes(` ${word} `)).map(([group]) => group);
  const base = (RESERVED as readonly string[]).includes(word) ? Word : Id;
  return [word, category(`keyword_${word}`, `\`${word}\``, base, ...groups)];
}

/** The lexer matches every word with one pattern and then looks its type up here, which beats a pattern for each. */
export const KEYWORDS = new Map(
  [...new Set([...RESERVED, ...CONTEXTUAL, ...WORD_GROUPS.flatMap(([, words]) => words.split(' '))])].map(keywordType),
);

export const Keyword = Object.fromEntries(KEYWORDS) as Record<(typeof RESERVED | typeof CONTEXTUAL)[number], TokenType>;

/** The offset of the first of `stops` that no backslash escapes, or the end of the text. */
function scanTo(text: string, from: number, ...stops: string[]): number {
  for (let at = from; at < text.length; at++) {
    if (text[at] === '\\') at++;
    else for (const stop of stops) if (text[at] === stop[0] && text.startsWith(stop, at)) return at;
  }
  return text.length;
}

type Scanner = (text: string, offset: number) => [string] | null;

/** Matches from `open` to `close`, unless one of `rivals` or the end of the text comes first. */
function delimited(open: string, close: string, ...rivals: string[]): Scanner {
  return (text, offset) => {
    if (!text.startsWith(open, offset)) return null;
    const end = scanTo(text, offset + open.length, close, ...rivals);
    return text.startsWith(close, end) ? [text.slice(offset, end + close.length)] : null;
  };
}

const scanPattern = delimited('re#', '#');
const scanRegExp: Scanner = (text, offset) => {
  const match = scanPattern(text, offset);
  if (!match) return null;
  let end = offset + match[0].length;
  while (end < text.length && 'gim'.includes(text.charAt(end))) end++;
  return [text.slice(offset, end)];
};

type Config = Parameters<typeof createToken>[0];

// Scanned by hand because a regular expression runs out of stack on a long enough string.
const scanned = (name: string, label: string, first: string, exec: Scanner, more: Partial<Config> = {}): TokenType =>
  createToken({ name, label, pattern: { exec }, start_chars_hint: [first], line_breaks: true, ...more });

const mark = (text: string, more: Partial<Config> = {}): TokenType =>
  createToken({ name: text, label: `\`${text}\``, pattern: text, ...more });

const Space = createToken({ name: 'Space', pattern: /\s+/, group: Lexer.SKIPPED });
const LineComment = createToken({ name: 'LineComment', pattern: /\/\/[^\r\n]*/, group: Lexer.SKIPPED });
const BlockComment = createToken({ name: 'BlockComment', pattern: /\/\*[\s\S]*?\*\//, group: 'comments' });

export const PlainWord = createToken({ name: 'PlainWord', pattern: /[A-Za-z_$][A-Za-z0-9_$]*/, categories: [Id] });
export const NumberToken = createToken({ name: 'Number', label: 'a number', pattern: /[0-9]+(?:\.[0-9]+)?|\.[0-9]+/ });
export const StringToken = scanned('String', 'a string', '"', delimited('"', '"'));
export const RegExpToken = scanned('RegExp', 'a regular expression', 'r', scanRegExp);

// A chevron is cut at its beestings: `<<head#{`, `}middle#{` and `}tail>>`.
const BEESTING_END = '`}` to close the `#{`';
export const ChevronWhole = scanned('ChevronWhole', '`<<`', '<', delimited('<<', '>>', '#{'));
export const ChevronHead = scanned('ChevronHead', '`<<`', '<', delimited('<<', '#{', '>>'), { push_mode: 'beesting' });
export const ChevronMiddle = scanned('ChevronMiddle', BEESTING_END, '}', delimited('}', '#{', '>>'));
export const ChevronTail = scanned('ChevronTail', BEESTING_END, '}', delimited('}', '>>', '#{'), { pop_mode: true });

/** An opening mark whose close never comes, with the rest of the source. */
export const Unterminated = createToken({ name: 'Unterminated', pattern: /(?:"|<<|\/\*|re#)[\s\S]*/ });
export const UnterminatedTail = createToken({ name: 'UnterminatedTail', pattern: /\}[\s\S]*/ });

/** A string in the wrong quotes. It is an error, but parses as a string so that no others follow from it. */
export const Misquoted = createToken({
  name: 'Misquoted',
  pattern: /[“”„][^“”"\r\n]{0,999}[“”"]|[‘’][^‘’\r\n]{0,999}[‘’]|'[^'\r\n]{0,999}'|`[^`\r\n]{0,999}`/,
  categories: [StringToken],
});

export const LeftBrace = mark('{', { push_mode: 'code', categories: [PostfixStart] });
export const RightBrace = mark('}', { pop_mode: true });
export const LeftParen = mark('(', { categories: [PostfixStart] });
export const RightParen = mark(')');
export const LeftBracket = mark('[', { categories: [PostfixStart] });
export const RightBracket = mark(']');
export const Arrow = mark('=>');
export const Assign = mark(':=');
export const Equals = mark('=');
export const Bar = mark('|');
export const Colon = mark(':');
export const Comma = mark(',');
export const Dot = mark('.', { categories: [PostfixStart] });
export const Semicolon = mark(';');
export const Minus = mark('-', { categories: [BinaryOperator, UnaryOperator] });
const Plus = mark('+', { categories: [BinaryOperator, UnaryOperator] });
const operators = '<=> <= >= >< == != || && < > * / %'
  .split(' ')
  .map((text) => mark(text, { categories: [BinaryOperator] }));

// Where two patterns start alike, the longer comes first.
const ANYWHERE = [
  [Space, LineComment, BlockComment, StringToken, RegExpToken, ChevronWhole, ChevronHead, Unterminated, Misquoted],
  [PlainWord, NumberToken, ...operators, Plus, Minus, Arrow, Assign, Equals, Bar, Colon, Comma, Dot, Semicolon],
  [LeftBrace, LeftParen, RightParen, LeftBracket, RightBracket],
].flat();

/** Each `{` enters `code`, so the only `}` seen in `beesting` is the one that balances its `#{`. */
export const LEXER_MODES = {
  code: [...ANYWHERE, RightBrace],
  beesting: [...ANYWHERE, ChevronMiddle, ChevronTail, UnterminatedTail],
};

export const VOCABULARY = [...new Set([...LEXER_MODES.code, ...LEXER_MODES.beesting, ...KEYWORDS.values()])];
