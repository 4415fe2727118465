/** An upper bound on the work a backtracking matcher can do, read from the pattern alone. */

/** About a millisecond of matching. */
const QUICK_STEPS = 1_000_000;
const MAX_ANALYSED_PATTERN = 1_000;

type Atom =
  /** Matches one character, or an anchor's none. `literal` is set when only that character will do. */
  | { kind: 'simple'; source: string; literal?: string }
  | { kind: 'backreference' }
  | { kind: 'group'; branches: Term[][]; isLookaround: boolean };

interface Term {
  atom: Atom;
  min: number;
  max: number;
}

interface Cost {
  /** The ways it can match at one place, each of which what follows may have to try. */
  ways: number;
  /** The steps to try them all. */
  steps: number;
}

const TOKEN =
  /\[(?:\\[^]|[^\]\\])*\]|\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|c[a-zA-Z]|\d+|[^])|\((?:\?(?:<?[=!]|<[^>]*>|[a-z-]*:))?|[^]/y;
const QUANTIFIER = /(?:([*+?])|\{(\d+)(,(\d*))?\})\??/y;

/** Any text shorter than this is matched quickly, however it is made. 0 when nothing can be promised. */
export function quickTextLength(regex: RegExp): number {
  // A lookbehind runs backwards, and a modifier group changes flags: the reasoning below covers neither.
  if (regex.source.length > MAX_ANALYSED_PATTERN || /\(\?(?:<[=!]|[a-z-])/.test(regex.source)) return 0;
  const branches = new PatternReader(regex.source).branches();
  const isAnchored = !regex.multiline && branches.every(([first]) => first?.min === 1 && sourceOf(first) === '^');
  const analysis = new Analysis(regex.ignoreCase);
  let quick = 0;
  for (let length = 4; length <= QUICK_STEPS; length = Math.ceil(length * 1.4)) {
    const { steps, ways } = analysis.ofBranches(branches, length, undefined);
    if (!((steps + ways) * (isAnchored ? 1 : length) <= QUICK_STEPS)) break;
    quick = length;
  }
  return quick;
}

function sourceOf({ atom }: Term): string | undefined {
  return atom.kind === 'simple' ? atom.source : undefined;
}

/** Reads a pattern that JavaScript has already accepted. */
class PatternReader {
  private at = 0;

  constructor(private readonly source: string) {}

  branches(): Term[][] {
    let terms: Term[] = [];
    const branches = [terms];
    for (let token = this.take(TOKEN)?.[0]; token !== undefined && token !== ')'; token = this.take(TOKEN)?.[0]) {
      if (token === '|') branches.push((terms = []));
      else terms.push({ atom: this.atom(token), ...this.quantifier() });
    }
    return branches;
  }

  private atom(token: string): Atom {
    if (token.startsWith('(')) return { kind: 'group', branches: this.branches(), isLookaround: /[=!]$/.test(token) };
    if (/^\\[\dk]/.test(token)) return { kind: 'backreference' };
    const literal = /^(?:([^.^$\\[])|\\([^\w]))$/.exec(token);
    return { kind: 'simple', source: token, literal: literal?.[1] ?? literal?.[2] };
  }

  private quantifier(): { min: number; max: number } {
    const found = this.take(QUANTIFIER);
    if (!found) return { min: 1, max: 1 };
    const [, sign, low, comma, high] = found;
    if (sign) return { min: sign === '+' ? 1 : 0, max: sign === '?' ? 1 : Infinity };
    return { min: Number(low), max: comma ? Number(high || Infinity) : Number(low) };
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.source);
    if (found) this.at = pattern.lastIndex;
    return found;
  }
}

/** Throughout, `length` is the text's, and `next` is the term that must match right afterwards, if that is known. */
class Analysis {
  private readonly classes = new Map<string, RegExp>();

  constructor(private readonly ignoreCase: boolean) {}

  ofBranches(branches: Term[][], length: number, next: Term | undefined): Cost {
    const total = { ways: 0, steps: 0 };
    for (const terms of branches) {
      let ways = 1;
      terms.forEach((term, i) => {
        const cost = this.ofTerm(term, length, terms[i + 1] ?? next);
        total.steps += ways * cost.steps;
        ways *= cost.ways;
      });
      total.ways += ways;
    }
    return total;
  }

  private ofTerm({ atom, min, max }: Term, length: number, next: Term | undefined): Cost {
    const turns = Math.min(max, min + length);
    const stops = turns - min + 1;
    if (atom.kind === 'backreference') return { ways: stops, steps: (turns + 1) * length };
    if (atom.kind === 'simple') {
      // In `\d+-` only the longest run of digits can be followed by the dash; each other stop fails in one step.
      return { ways: stops > 1 && this.excludes(atom.source, next) ? 1 : stops, steps: turns + stops };
    }
    const body = this.ofBranches(atom.branches, length, max > 1 || atom.isLookaround ? undefined : next);
    const ways = atom.isLookaround ? 1 : body.ways ** turns;
    const entries = body.ways ** Math.max(0, turns - 1) * Math.max(1, turns);
    return { ways: ways * stops, steps: entries * (body.steps + body.ways) };
  }

  private excludes(source: string, next: Term | undefined): boolean {
    if (!next || next.min === 0 || next.atom.kind !== 'simple' || next.atom.literal === undefined) return false;
    const regex = this.classes.get(source) ?? new RegExp(source, this.ignoreCase ? 'i' : '');
    this.classes.set(source, regex);
    return !regex.test(next.atom.literal);
  }
}
