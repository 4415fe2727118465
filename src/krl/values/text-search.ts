/** Finding one text in another in linear time. */
import type { Meter } from '../runtime/meter.ts';

/** JavaScript's own search is linear up to this length of `word`. Beyond it, it can take the product of both lengths. */
export const QUICK_WORD_LENGTH = 250;

/** Gives a function that finds the first `word` in `text` from a position on, or -1. */
export function searchFor(meter: Meter, text: string, word: string): (from: number) => number {
  if (word.length <= QUICK_WORD_LENGTH || word.length > text.length) return (from) => text.indexOf(word, from);
  meter.spend((text.length + word.length) >>> 1);
  // Knuth, Morris and Pratt: after a mismatch, go on from the longest start of the word that has just been seen.
  const borders = new Int32Array(word.length);
  const extend = (matched: number, code: number): number => {
    while (matched > 0 && word.charCodeAt(matched) !== code) matched = borders[matched - 1] as number;
    return word.charCodeAt(matched) === code ? matched + 1 : 0;
  };
  for (let i = 1; i < word.length; i++) borders[i] = extend(borders[i - 1] as number, word.charCodeAt(i));
  return (from) => {
    for (let at = from, matched = 0; at < text.length; at++) {
      matched = extend(matched, text.charCodeAt(at));
      if (matched === word.length) return at + 1 - matched;
    }
    return -1;
  };
}
