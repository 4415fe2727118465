// JSON can write numbers that a double cannot hold. Reading one would change it without a word.

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** Every number that is shorter than this and has a smaller exponent is read exactly enough. */
const SUSPECT = /\d{16}|\d[eE][+-]?\d{3}/;

function changesWhenRead(written: string): boolean {
  const value = Number(written);
  if (!Number.isFinite(value)) return true;
  if (value === 0) return /^[^eE]*[1-9]/.test(written);
  // A long fraction is rounded, as everywhere. A long whole number is usually an id, in which each digit counts.
  return /^-?\d+$/.test(written) && String(value) !== written && BigInt(written) !== BigInt(value);
}

/** The first number in this valid JSON text that parsing would change, as it is written. */
export function inexactNumberIn(json: string): string | undefined {
  if (!SUSPECT.test(json)) return undefined;
  for (const [token] of json.matchAll(STRING_OR_NUMBER)) {
    if (!token.startsWith('"') && changesWhenRead(token)) return token.slice(0, 60);
  }
  return undefined;
}

export const inexactProblem = (written: string): string =>
  `${written} cannot be held exactly as a number (send it as a string, to an argument that takes one)`;
