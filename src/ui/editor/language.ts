import { StreamLanguage, type StringStream } from '@codemirror/language';
import { tagHighlighter, tags } from '@lezer/highlight';

const KEYWORDS = `ruleset meta global rule select when where pre if then fired notfired always else finally foreach
  setting function defaction return raise schedule attributes clear last log error every sample choose use module alias with
  configure using shares share provides provide not and or like cmp before after between within on final is active inactive
  event at repeat for`.split(/\s+/);

const WORD = /^[A-Za-z_$][\w$]*/;
const META_ITEM = /^(name|description|author|version)(?=\s*("|<<))/;
const DOMAIN_NAME = /^[A-Za-z_$][\w$]*:[A-Za-z_$][\w$]*/;
const INDENT = 2;

/** What the scanner is inside. Strings, chevrons and comments span lines, and a beesting nests code in a chevron. */
type Context = 'comment' | 'doc' | 'string' | 'regexp' | 'chevron' | 'beesting' | 'bracket';

interface State {
  stack: Context[];
  /** The token before this one, which tells a keyword from a name. */
  previous: string;
}

function comment(stream: StringStream, { stack }: State): string {
  if (stream.match('*/')) stack.pop();
  else if (stack.at(-1) === 'doc' && /^[\s/*]*$/.test(stream.string.slice(0, stream.pos)) && stream.match(/^@\w+/)) {
    return 'meta';
  } else if (!stream.match(/^[^*@]+/)) stream.next();
  return 'comment';
}

function quoted(stream: StringStream, { stack }: State, close: RegExp): string {
  const inChevron = stack.at(-1) === 'chevron';
  if (inChevron && stream.match('#{')) {
    stack.push('beesting');
    return 'keyword';
  }
  while (!stream.eol() && !(inChevron && stream.match('#{', false))) {
    if (stream.match(close)) {
      stack.pop();
      break;
    }
    if (stream.next() === '\\') stream.next();
  }
  return 'string';
}

function word(stream: StringStream, previous: string): string | null {
  if (previous === 'rule' || previous === 'ruleset') {
    stream.match(/^[\w$.-]+/);
    return 'heading';
  }
  if (stream.match(DOMAIN_NAME)) return 'variableName.special';
  if (previous !== '.' && stream.match(META_ITEM)) return 'keyword';
  stream.match(WORD);
  const text = stream.current();
  if (previous === '.' || stream.match(/^\s*=(?![=>])/, false)) return null;
  if (text === 'true' || text === 'false' || text === 'null') return 'number';
  return KEYWORDS.includes(text) ? 'keyword' : null;
}

const OPENERS: [RegExp, Context, string][] = [
  [/^\/\*\*(?!\/)/, 'doc', 'comment'],
  [/^\/\*/, 'comment', 'comment'],
  [/^"/, 'string', 'string'],
  [/^<</, 'chevron', 'string'],
  [/^re#/, 'regexp', 'string'],
];

function code(stream: StringStream, { stack, previous }: State): string | null {
  if (stream.match(/^\/\/.*/)) return 'comment';
  for (const [opener, context, style] of OPENERS) {
    if (!stream.match(opener)) continue;
    stack.push(context);
    return style;
  }
  if (stream.match(/^(\d+(\.\d+)?|\.\d+)/)) return 'number';
  if (stream.match(WORD, false)) return word(stream, previous);
  const char = stream.next() ?? '';
  if ('{[('.includes(char)) stack.push('bracket');
  return '}])'.includes(char) && stack.pop() === 'beesting' ? 'keyword' : null;
}

export const krl = StreamLanguage.define<State>({
  name: 'krl',
  startState: () => ({ stack: [], previous: '' }),
  token(stream, state) {
    switch (state.stack.at(-1)) {
      case 'comment':
      case 'doc':
        return comment(stream, state);
      case 'string':
        return quoted(stream, state, /^"/);
      case 'regexp':
        return quoted(stream, state, /^#[gim]*/);
      case 'chevron':
        return quoted(stream, state, /^>>/);
      default: {
        if (stream.eatSpace()) return null;
        const style = code(stream, state);
        state.previous = stream.current();
        return style;
      }
    }
  },
  indent({ stack }, textAfter) {
    if (stack.some((context) => context !== 'bracket')) return null;
    return Math.max(0, stack.length - (/^[}\])]/.test(textAfter) ? 1 : 0)) * INDENT;
  },
  languageData: {
    commentTokens: { line: '//', block: { open: '/*', close: '*/' } },
    closeBrackets: { brackets: ['(', '[', '{', '"'] },
    indentOnInput: /^\s*[}\])]$/,
  },
});

export const highlighter = tagHighlighter([
  { tag: tags.keyword, class: 'tok-keyword' },
  { tag: tags.string, class: 'tok-string' },
  { tag: tags.number, class: 'tok-number' },
  { tag: tags.comment, class: 'tok-comment' },
  { tag: tags.meta, class: 'tok-tag' },
  { tag: tags.heading, class: 'tok-title' },
  { tag: tags.special(tags.variableName), class: 'tok-name' },
]);
