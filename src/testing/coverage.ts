// Which branches the tests took: in one throw-away engine, and in all the tests of a run together.
import type { CompiledRuleset } from '../engine/api.ts';
import { tracedProgram } from '../engine/index.ts';
import type { Tracer } from '../krl/runtime/types.ts';
import type { RulesetCoverage, TotalCoverage } from './report.ts';

/** Records branches while `isOn`. Expectations run with it off. */
export class BranchTracer implements Tracer {
  private readonly taken = new Map<string, Set<number>>();
  isOn = true;

  rule(): void {}
  binding(): void {}
  branch(rid: string, index: number): void {
    if (this.isOn) this.taken.set(rid, this.takenIn(rid).add(index));
  }

  takenIn(rid: string): Set<number> {
    return this.taken.get(rid) ?? new Set();
  }

  reset(): void {
    this.taken.clear();
  }
}

export function coverageOf(compiled: CompiledRuleset, taken: Set<number>): RulesetCoverage {
  const branches = tracedProgram(compiled).branches.map((branch, index) => ({ ...branch, isTaken: taken.has(index) }));
  const tally = (all: typeof branches, labelOf: (branch: (typeof branches)[number]) => string) => {
    const missed = all
      .filter(({ isTaken }) => !isTaken)
      .map((branch) => ({ line: branch.line, label: labelOf(branch) }));
    return { covered: all.length - missed.length, total: all.length, missed: missed.sort((a, b) => a.line - b.line) };
  };
  return {
    rules: tally(
      branches.filter(({ label }) => label === 'fired'),
      ({ rule = '' }) => rule,
    ),
    branches: tally(branches, ({ rule, label }) => (rule ? `rule ${rule}: ${label}` : label)),
  };
}

/** A branch counts once any test of the same source has taken it. */
export class CoverageSum {
  private readonly sources = new Map<string, { compiled: CompiledRuleset; taken: Set<number> }>();

  add(compiled: CompiledRuleset, taken: Iterable<number>): void {
    const before = this.sources.get(compiled.hash)?.taken ?? [];
    this.sources.set(compiled.hash, { compiled, taken: new Set([...before, ...taken]) });
  }

  total(floor?: number): TotalCoverage {
    const rulesets = [...this.sources.values()].map(({ compiled, taken }) => ({
      rid: compiled.rid,
      ...coverageOf(compiled, taken),
    }));
    const sum = (part: 'covered' | 'total') => rulesets.reduce((count, { branches }) => count + branches[part], 0);
    // Rounded down, so that a figure that is shown as meeting the floor does.
    const percent = sum('total') === 0 ? 100 : Math.floor((1000 * sum('covered')) / sum('total')) / 10;
    return { percent, floor, rulesets };
  }
}
