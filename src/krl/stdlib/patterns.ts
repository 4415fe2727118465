/** The operators that search text. Small work goes to JavaScript's own; large work goes match by match, with pauses. */
import type { Meter } from '../runtime/meter.ts';
import { type Callable, type Host, PAUSE, type Value, type Work } from '../runtime/types.ts';
import {
  checkCollectionSize,
  checkValueSize,
  firstMatch,
  isFunction,
  isNull,
  isQuickScan,
  Matches,
  QUICK_WORD_LENGTH,
  reserveArray,
  reserveText,
  searchFor,
  str,
  toRegExp,
} from '../values/index.ts';
import { textOf, type WaitingOperator } from './define.ts';

/** JavaScript splits or builds this much text in a few milliseconds. */
const QUICK_TEXT_LENGTH = 200_000;

export const patternOperators = {
  *split(host, value, separator) {
    const { meter } = host;
    const text = textOf(host, value);
    const parts = yield* separator instanceof RegExp
      ? splitAtMatches(meter, text, separator)
      : splitAtWord(meter, text, textOf(host, separator));
    reserveArray(meter, parts.length);
    return parts;
  },

  *match({ meter }, value, regex) {
    if (typeof regex !== 'string' && !(regex instanceof RegExp)) return false;
    return (yield* firstMatch(meter, toRegExp(meter, regex), str(value))) !== null;
  },

  *extract({ meter }, value, ...pattern) {
    if (pattern.length === 0) return [];
    const regex = toRegExp(meter, pattern[0]);
    if (!regex.global) return (yield* firstMatch(meter, regex, str(value)))?.slice(1) ?? [];
    const found: string[] = [];
    const matches = new Matches(meter, regex, str(value));
    for (let batch; (batch = yield* matches.next()).length > 0; ) {
      for (const [whole] of batch) found.push(whole);
      checkCollectionSize(meter, found.length);
    }
    return found;
  },

  *replace(host, value, ...args) {
    if (args.length === 0) return value;
    const [pattern, replacement] = args;
    const { meter } = host;
    const text = textOf(host, value);
    if (isFunction(replacement)) return yield* replaceEach(host, text, toRegExp(meter, pattern), replacement);
    const template = isNull(replacement) ? '' : textOf(host, replacement);
    if (!(pattern instanceof RegExp)) return replaceWord(meter, text, textOf(host, pattern), template);
    const perMatch = template.length * (template.includes('$') ? text.length + 1 : 1);
    const longest = text.length + perMatch * (pattern.global ? text.length + 1 : 1);
    if (longest > QUICK_TEXT_LENGTH || !isQuickScan(meter, pattern, text))
      return yield* replaceEach(host, text, pattern, { text: (match) => expanded(meter, template, match, text) });
    const result = text.replace(pattern, template);
    reserveText(meter, result.length);
    return result;
  },

  *sprintf(host, value, template) {
    if (isNull(template)) return '';
    const text = textOf(host, template);
    if (isNull(value) || (typeof value !== 'number' && typeof value !== 'string')) return text;
    const slots = typeof value === 'number' ? NUMBER_SLOTS : TEXT_SLOTS;
    return yield* replaceEach(host, text, slots, {
      text: ([found]) => (found.startsWith('\\') ? found.slice(1) : str(value)),
    });
  },
} satisfies Record<string, WaitingOperator>;

const NUMBER_SLOTS = /\\\\|\\?%d/g;
const TEXT_SLOTS = /\\\\|\\?%s/g;

function* splitAtWord(meter: Meter, text: string, word: string): Work<Value[]> {
  if (word === '' || (text.length <= QUICK_TEXT_LENGTH && word.length <= QUICK_WORD_LENGTH))
    return text.split(word, meter.limits.collectionSize + 1);
  const search = searchFor(meter, text, word);
  const parts: string[] = [];
  let from = 0;
  for (let at; (at = search(from)) >= 0; from = at + word.length) {
    checkCollectionSize(meter, parts.push(text.slice(from, at)));
    if (--meter.fuel < 0 && meter.refuel()) yield PAUSE;
  }
  parts.push(text.slice(from));
  return parts;
}

/** As JavaScript splits: groups become parts, and an empty match splits only between two characters. */
function* splitAtMatches(meter: Meter, text: string, separator: RegExp): Work<Value[]> {
  if (isQuickScan(meter, separator, text)) return text.split(separator, meter.limits.collectionSize + 1);
  if (text === '') return (yield* firstMatch(meter, separator, text)) ? [] : [''];
  const matches = new Matches(meter, separator.global ? separator : new RegExp(separator, `${separator.flags}g`), text);
  const parts: Value[] = [];
  let from = 0;
  for (let batch; (batch = yield* matches.next()).length > 0; ) {
    for (const match of batch) {
      const end = match.index + match[0].length;
      if (end === from || match.index === text.length) continue;
      parts.push(text.slice(from, match.index));
      for (let group = 1; group < match.length; group++) parts.push(match[group]);
      checkCollectionSize(meter, parts.length);
      from = end;
    }
  }
  parts.push(text.slice(from));
  return parts;
}

/** A function of KRL's, or a way to make the text directly. */
type Replacer = Callable | { text(match: RegExpExecArray): string };

function* replaceEach(host: Host, text: string, regex: RegExp, replacer: Replacer): Work<string> {
  const { meter } = host;
  const matches = new Matches(meter, regex, text);
  let result = '';
  let size = 0;
  let copied = 0;
  for (let batch; (batch = yield* matches.next()).length > 0; ) {
    // Joined for each batch, since a string that grows piece by piece keeps every piece.
    const pieces: string[] = [];
    for (const match of batch) {
      let inserted: string;
      if (typeof replacer !== 'function') inserted = replacer.text(match);
      else if (replacer.waits) inserted = str(yield* replacer(host, ...match, match.index, text));
      else inserted = str(replacer(host, ...match, match.index, text));
      checkValueSize(meter, (size += match.index - copied + inserted.length));
      pieces.push(text.slice(copied, match.index), inserted);
      copied = match.index + match[0].length;
      if (--meter.fuel < 0 && meter.refuel()) yield PAUSE;
    }
    result += pieces.join('');
  }
  reserveText(meter, size + text.length - copied);
  return result + text.slice(copied);
}

function replaceWord(meter: Meter, text: string, word: string, template: string): string {
  const index = searchFor(meter, text, word)(0);
  if (index < 0) return text;
  const inserted = expanded(meter, template, Object.assign([word], { index }), text);
  reserveText(meter, text.length - word.length + inserted.length);
  return text.slice(0, index) + inserted + text.slice(index + word.length);
}

type Match = readonly (string | undefined)[] & Pick<RegExpExecArray, 'index' | 'groups'>;

/** The template with `$1`, `$&` and the rest filled in, as JavaScript would, but within the limits. */
function expanded(meter: Meter, template: string, match: Match, text: string): string {
  let result = '';
  let copied = 0;
  let mayName = match.groups !== undefined;
  for (let at; (at = template.indexOf('$', copied)) >= 0; ) {
    const sign = template.charAt(at + 1);
    const close: number = sign === '<' && mayName ? template.indexOf('>', at) : -1;
    if (sign === '<') mayName = close >= 0;
    const [inserted, length] =
      close >= 0
        ? [match.groups?.[template.slice(at + 2, close)] ?? '', close + 1 - at]
        : reference(template, at, match, text);
    result += template.slice(copied, at) + inserted;
    copied = at + length;
    checkValueSize(meter, result.length);
    meter.spend(4);
  }
  return copied === 0 ? template : result + template.slice(copied);
}

/** What the `$` at this place stands for, and how many characters it takes. */
function reference(template: string, at: number, match: Match, text: string): [inserted: string, length: number] {
  const whole = match[0] as string;
  const sign = template.charAt(at + 1);
  if (sign === '$') return ['$', 2];
  if (sign === '&') return [whole, 2];
  if (sign === '`') return [text.slice(0, match.index), 2];
  if (sign === "'") return [text.slice(match.index + whole.length), 2];
  for (const digits of [template.slice(at + 1, at + 3), sign]) {
    const group = /^\d+$/.test(digits) ? Number(digits) : 0;
    if (group > 0 && group < match.length) return [match[group] ?? '', 1 + digits.length];
  }
  return ['$', 1];
}
