/** Text operators. Each starts from `str` of its receiver, and indexes count UTF-16 units. */
import type { Host } from '../runtime/types.ts';
import { checkValueSize, meteredNum, searchFor } from '../values/index.ts';
import { flatText, type Operator, textOf } from './define.ts';

/** Changing case can lengthen text, as from ß to SS. */
function recased(host: Host, text: string): string {
  checkValueSize(host.meter, text.length);
  return text;
}

export const stringOperators = {
  lc: (host, value) => recased(host, textOf(host, value).toLowerCase()),
  uc: (host, value) => recased(host, textOf(host, value).toUpperCase()),

  capitalize(host, value) {
    const text = textOf(host, value);
    return text.charAt(0).toUpperCase() + text.slice(1);
  },

  ord(host, value) {
    const text = flatText(host, value);
    return text === '' ? null : text.charCodeAt(0);
  },

  trim: (host, value) => textOf(host, value).trim(),
  trimLeading: (host, value) => textOf(host, value).trimStart(),
  trimTrailing: (host, value) => textOf(host, value).trimEnd(),
  startsWith: (host, value, target) => flatText(host, value).startsWith(textOf(host, target)),
  endsWith: (host, value, target) => flatText(host, value).endsWith(textOf(host, target)),
  contains: (host, value, target) => searchFor(host.meter, textOf(host, value), textOf(host, target))(0) >= 0,

  substr(host, value, start, len) {
    const text = flatText(host, value);
    const from = meteredNum(host.meter, start);
    if (from === null) return text;
    if (from > text.length) return '';
    const count = meteredNum(host.meter, len) ?? 0;
    return text.substring(from, count > 0 ? from + count : text.length + count);
  },
} satisfies Record<string, Operator>;

const ZERO_WIDTH_JOINER = 0x200d;

/** Marks, variation selectors and skin tones, which are drawn with the character before them. */
function isModifier(code: number): boolean {
  return (
    (code >= 0x300 && code <= 0x36f) ||
    (code >= 0x20d0 && code <= 0x20ff) ||
    (code >= 0xfe20 && code <= 0xfe2f) ||
    code === 0xfe0e ||
    code === 0xfe0f ||
    (code >= 0x1f3fb && code <= 0x1f3ff)
  );
}

/** Two of these make a flag. */
function isRegionalLetter(code: number): boolean {
  return code >= 0x1f1e6 && code <= 0x1f1ff;
}

/** The characters a reader sees: an emoji sequence, a flag or a letter with its marks is one. */
export function visibleLength(host: Host, value: string): number {
  if (!/[\u0300-\uffff]/.test(flatText(host, value))) return value.length;
  host.meter.spend(value.length >>> 2);
  let count = 0;
  let joined = false;
  let flagIsOpen = false;
  for (let at = 0; at < value.length; at++) {
    const code = value.codePointAt(at) as number;
    if (code > 0xffff) at++;
    const endsFlag: boolean = flagIsOpen && isRegionalLetter(code);
    if (count === 0 || !(joined || endsFlag || code === ZERO_WIDTH_JOINER || isModifier(code))) count++;
    joined = code === ZERO_WIDTH_JOINER;
    flagIsOpen = !endsFlag && isRegionalLetter(code);
  }
  return count;
}
