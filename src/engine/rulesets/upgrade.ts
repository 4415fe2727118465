/** Telling rules that a ruleset's source changes, within the pass that changes it. */
import { PicoError } from '../../errors.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import type { Work } from '../../krl/runtime/types.ts';
import type { CompiledRuleset } from '../api.ts';
import { runAgenda } from '../run/dispatch.ts';
import { Turn } from '../run/turn.ts';

/** A rule that hears of an upgrade may install a ruleset, and so begin another. */
const MAX_NESTING = 16;

/** `before` is absent when the stored source no longer compiles. */
export interface Upgrade {
  before: CompiledRuleset | undefined;
  after: CompiledRuleset;
}

const versionOf = (compiled?: CompiledRuleset) => compiled?.program.meta.version ?? null;

/** Runs the rules for the event and for all that they raise. They stand or fall together with the change of code. */
export function* tellOfUpgrade(
  turn: Turn,
  name: 'ruleset_upgraded' | 'ruleset_reverting',
  { before, after }: Upgrade,
): Work<void> {
  const { txn, picoId, eci, origin } = turn;
  if (txn.upgrades >= MAX_NESTING)
    throw limitError('callDepth', txn.meter.limits.callDepth, 'upgrades keep setting off upgrades');
  const inner = new Turn(txn, picoId, eci, origin, turn.nested ? turn.mode : undefined);
  const attrs = { rid: after.rid, fromVersion: versionOf(before), toVersion: versionOf(after) };
  txn.upgrades++;
  try {
    inner.raise({ domain: 'engine', name, attrs });
    yield* runAgenda(inner);
  } catch (error) {
    if (!(error instanceof PicoError) || error.code === 'outside_call') throw error;
    throw new PicoError(error.kind, error.code, `A rule for engine:${name} failed. ${error.message}`, error.details);
  } finally {
    txn.upgrades--;
  }
}
