/** Edits that turn `a` into `b`, where swapping two neighbours counts as one. */
function editDistance(a: string, b: string): number {
  let twoBack: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? twoBack[j - 2] : undefined;
      const replaced = (previous[j - 1] ?? 0) + (a[i - 1] === b[j - 1] ? 0 : 1);
      row.push(Math.min(replaced, 1 + Math.min(previous[j] ?? 0, row[j - 1] ?? 0, swapped ?? Infinity)));
    }
    [twoBack, previous] = [previous, row];
  }
  return previous[b.length] ?? 0;
}

const LONGEST_WORD = 64;
const MOST_CANDIDATES = 2_000;

const fold = (word: string): string => word.toLowerCase().replaceAll('_', '');

/** The candidate that `word` is most likely a misspelling of, if any is near enough. */
export function closest(word: string, candidates: Iterable<string>): string | undefined {
  if (word.length > LONGEST_WORD) return undefined;
  const folded = fold(word);
  let best: string | undefined;
  let bound = Math.min(3, Math.floor(folded.length / 3)) + 1;
  let seen = 0;
  for (const candidate of candidates) {
    if (++seen > MOST_CANDIDATES) break;
    const other = fold(candidate);
    if (candidate === word || Math.abs(other.length - folded.length) >= bound) continue;
    const distance = editDistance(folded, other);
    if (distance < bound) [best, bound] = [candidate, distance];
  }
  return best;
}

/** A hint naming the nearest candidate, written after `prefix`. */
export function didYouMean(word: string, candidates: Iterable<string>, prefix = ''): string | undefined {
  const match = closest(word, candidates);
  return match === undefined ? undefined : `Did you mean \`${prefix}${match}\`?`;
}
