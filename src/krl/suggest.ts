import { nearest } from '../nearest.ts';

// Comparing two words costs the product of their lengths, and a source can hold any number of any length.
const MAX_WORD_LENGTH = 64;
const MAX_CANDIDATES = 2_000;

function* others(word: string, candidates: Iterable<string>): Iterable<string> {
  let seen = 0;
  for (const candidate of candidates) {
    if (++seen > MAX_CANDIDATES) return;
    if (candidate !== word) yield candidate;
  }
}

/** A hint naming the candidate that `word` most likely misspells, written after `prefix`. */
export function didYouMean(word: string, candidates: Iterable<string>, prefix = ''): string | undefined {
  if (word.length > MAX_WORD_LENGTH) return undefined;
  const match = nearest(word, others(word, candidates), Math.min(3, Math.floor(word.length / 3)));
  return match === undefined ? undefined : `Did you mean \`${prefix}${match}\`?`;
}

/** The word that a hint of that form suggests. */
export const suggestionIn = (hint: string | undefined): string | undefined =>
  /^Did you mean `?([^`?]+)`?\?/.exec(hint ?? '')?.[1];
