// How many tokens a text takes in a model's context. Tokenizers differ, so this aims above all the common ones.

type Kind = 'lower' | 'upper' | 'digit' | 'space' | 'quote' | 'mark';

/** The cost of a character that goes on with a run of its kind. One that starts a run costs a whole token. */
const GOING_ON: Record<Kind, number> = { lower: 0.5, upper: 0.6, digit: 0.5, space: 0.5, quote: 0.7, mark: 0.8 };

function kindOf(code: number): Kind {
  if (code >= 97 && code <= 122) return 'lower';
  if (code >= 65 && code <= 90) return 'upper';
  if (code >= 48 && code <= 57) return 'digit';
  if (code === 32) return 'space';
  return code === 34 ? 'quote' : 'mark';
}

function costOf(kind: Kind, before: Kind | undefined): number {
  if (kind === before) return GOING_ON[kind];
  // JSON's `":"` and `{"` are single tokens, and so is a word with the space before it.
  if ((kind === 'quote' && before === 'mark') || (kind === 'mark' && before === 'quote')) return 0.4;
  if (kind === 'lower' && before === 'space') return 0.2;
  return kind === 'lower' && before === 'upper' ? GOING_ON.upper : 1;
}

export function estimateTokens(text: string): number {
  let tokens = 0;
  let before: Kind | undefined;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    const kind = code < 0x80 ? kindOf(code) : undefined;
    // A rare character takes a token for each of its bytes. Each half of a surrogate pair stands for two.
    tokens += kind ? costOf(kind, before) : code < 0x800 || (code >= 0xd800 && code < 0xe000) ? 2 : 3;
    before = kind;
  }
  return Math.ceil(tokens);
}
