/** Long results are made in small pieces. V8 maps fresh memory for a block of over 128 kB, which costs more than filling it. */
import type { Value } from '../../runtime/types.ts';
import { LargeArray } from './collections.ts';
import { MAX_ITEMS, Tree } from './tree.ts';

const MAX_PLAIN_LENGTH = 16_000;
/** Shorter pieces would make a tree of crumbs. */
const MIN_PIECE = 32;
const MAX_ARGUMENTS = 1_000;

/** An array to be filled by index, which is several times quicker than growing one. */
export function sizedArray<T = Value>(length: number): T[] {
  // oxlint-disable-next-line unicorn/no-new-array
  return new Array<T>(length);
}

const lengthOf = (pieces: readonly (readonly Value[])[]): number => pieces.reduce((sum, { length }) => sum + length, 0);

export function joined(pieces: readonly (readonly Value[])[]): readonly Value[] {
  if (pieces.length === 1) return pieces[0] as Value[];
  if (pieces.length <= MAX_ARGUMENTS) return ([] as Value[]).concat(...pieces);
  const all = sizedArray(lengthOf(pieces));
  let at = 0;
  for (const piece of pieces) for (let i = 0; i < piece.length; i++) all[at++] = piece[i];
  return all;
}

/** A long Array keeps the pieces as the leaves of its tree. */
export function arrayOfPieces(pieces: readonly (readonly Value[])[]): readonly Value[] | LargeArray {
  const isLong = pieces.length > 1 && lengthOf(pieces) > Math.max(MAX_PLAIN_LENGTH, pieces.length * MIN_PIECE);
  return isLong ? new LargeArray(Tree.ofLeaves(pieces)) : joined(pieces);
}

export function numbersFrom(first: number, step: number, length: number): readonly Value[] | LargeArray {
  const size = length > MAX_PLAIN_LENGTH ? MAX_ITEMS : length;
  const pieces: number[][] = [];
  for (let start = 0; start < length; start += size) {
    const piece = sizedArray<number>(Math.min(size, length - start));
    for (let i = 0; i < piece.length; i++) piece[i] = first + (start + i) * step;
    pieces.push(piece);
  }
  return arrayOfPieces(pieces);
}
