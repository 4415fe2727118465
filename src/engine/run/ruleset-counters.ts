/** What each ruleset has done since the engine started. */
import type { PicoError } from '../../errors.ts';
import type { RulesetCounts } from '../records.ts';
import { readPico } from '../state/picos.ts';
import type { Transaction } from './transaction.ts';

/** Rulesets that come after this many in a mesh are counted together, under a name that no ruleset can have. */
const MAX_IN_MESH = 100;
export const OTHER_RULESETS = '(other)';

export class RulesetCounters {
  private readonly meshes = new Map<string, Map<string, RulesetCounts>>();

  count({ spec: { picoId, call }, outcomes, commit }: Transaction, fault: PicoError | undefined): void {
    const pico = readPico(commit, picoId);
    if (!pico) return;
    const { meshId, rulesets } = pico;
    // A caller can name any ruleset, so a failed call counts only for one that is installed.
    const isInstalled = (name: unknown): name is string => rulesets.some(({ rid }) => rid === name);
    if (call.kind === 'query' && (!fault || isInstalled(call.rid))) this.rowOf(meshId, call.rid).queries++;
    const counted: RulesetCounts[] = [];
    const faultedIn = fault?.details.rid;
    if (fault && isInstalled(faultedIn)) {
      const row = this.rowOf(meshId, faultedIn);
      row.faults++;
      // A rule that fails leaves no outcome.
      if (call.kind === 'event' && counted.push(row)) row.events++;
    }
    for (const { rid, status } of outcomes.values()) {
      if (status === 'not_selected') continue;
      const row = this.rowOf(meshId, rid);
      if (status === 'fired') row.rulesFired++;
      if (!counted.includes(row) && counted.push(row)) row.events++;
    }
  }

  all(): RulesetCounts[] {
    return [...this.meshes.values()].flatMap((rows) => [...rows.values()].map((row) => ({ ...row })));
  }

  private rowOf(meshId: string, wanted: string): RulesetCounts {
    let rows = this.meshes.get(meshId);
    if (!rows) this.meshes.set(meshId, (rows = new Map<string, RulesetCounts>()));
    const rid = rows.size < MAX_IN_MESH || rows.has(wanted) ? wanted : OTHER_RULESETS;
    let row = rows.get(rid);
    if (!row) rows.set(rid, (row = { meshId, rid, events: 0, rulesFired: 0, queries: 0, faults: 0 }));
    return row;
  }
}
