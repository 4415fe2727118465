/** The text operators that take a regular expression. */
import type { Meter } from '../runtime/meter.ts';
import { type Callable, type Host, PAUSE, type Value, type Work } from '../runtime/types.ts';
import {
  boundedMatch,
  checkCollectionSize,
  checkValueSize,
  isFunction,
  isNull,
  regexExec,
  regexTest,
  reserveArray,
  reserveText,
  str,
  toRegExp,
} from '../values/index.ts';
import { type Operator, textOf, type WaitingOperator } from './define.ts';

export const patternOperators = {
  split(host, value, separator) {
    const { meter } = host;
    const text = textOf(host, value);
    const most = meter.limits.collectionSize + 1;
    const parts =
      separator instanceof RegExp
        ? boundedMatch(meter, separator, text, () => text.split(separator, most))
        : text.split(str(separator), most);
    reserveArray(meter, parts.length);
    return parts;
  },

  match({ meter }, value, regex) {
    return (
      (typeof regex === 'string' || regex instanceof RegExp) && regexTest(meter, toRegExp(meter, regex), str(value))
    );
  },

  extract({ meter }, value, ...pattern) {
    if (pattern.length === 0) return [];
    const regex = toRegExp(meter, pattern[0]);
    if (regex.global) return allMatches(meter, regex, str(value), (match) => match[0]);
    return regexExec(meter, regex, str(value))?.slice(1) ?? [];
  },
} satisfies Record<string, Operator>;

export const replace: WaitingOperator = function* (host, value, ...args) {
  if (args.length === 0) return value;
  const [pattern, replacement] = args;
  const { meter } = host;
  const text = textOf(host, value);
  if (isFunction(replacement)) return yield* replaceByCalling(host, text, toRegExp(meter, pattern), replacement);
  const template = isNull(replacement) ? '' : textOf(host, replacement);
  return replaceByTemplate(meter, text, pattern instanceof RegExp ? pattern : str(pattern), template);
};

/** Visits the first match, or with `g` every match. */
function eachMatch(meter: Meter, regex: RegExp, text: string, visit: (match: RegExpExecArray) => void): void {
  boundedMatch(meter, regex, text, () => {
    for (let match = regex.exec(text); match; match = regex.global ? regex.exec(text) : null) {
      visit(match);
      if (match[0] === '') regex.lastIndex++;
    }
  });
}

function allMatches<T>(meter: Meter, regex: RegExp, text: string, keep: (match: RegExpExecArray) => T): T[] {
  const kept: T[] = [];
  let pieces = 0;
  eachMatch(meter, regex, text, (match) => {
    const item = keep(match);
    pieces += Array.isArray(item) ? item.length : 1;
    checkCollectionSize(meter, pieces);
    kept.push(item);
  });
  meter.spend(pieces);
  return kept;
}

function* replaceByCalling(host: Host, text: string, regex: RegExp, replacer: Callable): Work<string> {
  const { meter } = host;
  let result = '';
  let copied = 0;
  for (const args of allMatches(meter, regex, text, (match): Value[] => [...match, match.index])) {
    const at = args.at(-1) as number;
    const inserted = str(replacer.waits ? yield* replacer(host, ...args, text) : replacer(host, ...args, text));
    checkValueSize(meter, result.length + at - copied + inserted.length);
    result += text.slice(copied, at) + inserted;
    copied = at + (args[0] as string).length;
    if (--meter.fuel < 0 && meter.refuel()) yield PAUSE;
  }
  reserveText(meter, result.length + text.length - copied);
  return result + text.slice(copied);
}

function replaceByTemplate(meter: Meter, text: string, pattern: RegExp | string, template: string): string {
  const references = template.includes('$')
    ? (template.match(/\$[$&`'<\d]/g) ?? []).filter((found) => found !== '$$')
    : [];
  const mostMatches = typeof pattern !== 'string' && pattern.global ? text.length + 1 : 1;
  const mostGrowth = mostMatches * (template.length + references.length * text.length);
  if (text.length + mostGrowth > meter.limits.valueSize) checkReplacedSize(meter, text, pattern, template, references);
  const result =
    typeof pattern === 'string'
      ? text.replace(pattern, template)
      : boundedMatch(meter, pattern, text, () => text.replace(pattern, template));
  reserveText(meter, result.length);
  return result;
}

/** Refuses a result far over the limit before it is built. One slightly over is caught afterwards. */
function checkReplacedSize(
  meter: Meter,
  text: string,
  pattern: RegExp | string,
  template: string,
  references: string[],
): void {
  const literalSize = template.length - 2 * references.length;
  let size = 0;
  const count = (match: readonly (string | undefined)[], at: number) => {
    const whole = match[0]?.length ?? 0;
    const longestGroup = match.slice(1).reduce((longest, group) => Math.max(longest, group?.length ?? 0), 0);
    size += literalSize;
    for (const reference of references) {
      if (reference === '$`') size += at;
      else if (reference === "$'") size += text.length - at - whole;
      else size += reference === '$&' ? whole : longestGroup;
    }
    checkValueSize(meter, size / 2);
  };
  if (typeof pattern !== 'string') eachMatch(meter, pattern, text, (match) => count(match, match.index));
  else if (text.includes(pattern)) count([pattern], text.indexOf(pattern));
}
