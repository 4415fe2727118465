/** The `schedule` statement. */
import { parseInstant } from '../../krl/modules/time.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import type { KrlEvent, Value } from '../../krl/runtime/types.ts';
import { jsonSize, str } from '../../krl/values/index.ts';
import { orderedId } from '../ids.ts';
import type { TimerEvent, TimerRecord } from '../records.ts';
import { nextDue, timersOf } from '../state/timers.ts';
import type { Turn } from './turn.ts';

export function addTimer(
  turn: Turn,
  { domain, name, attrs }: KrlEvent,
  kind: 'at' | 'repeat',
  when: Value,
): TimerRecord {
  const { txn, picoId, commit } = turn;
  const { limits, timers } = turn.runtime;
  const rid = turn.rid as string;
  txn.countEffect();
  txn.countSize(jsonSize(turn.meter, attrs));
  if (timersOf(commit, picoId, rid).count() >= limits.timers) {
    throw limitError('timers', limits.timers, 'the ruleset has too many timers');
  }
  const id = orderedId();
  const event: TimerEvent = { eci: turn.eci ?? picoId, domain, name, data: { attrs }, time: 0 };
  const record: TimerRecord =
    kind === 'at'
      ? { id, type: 'at', time: parseInstant(turn, when), event }
      : { id, type: 'repeat', timespec: str(when), event };
  timers.add(commit, picoId, rid, { record, dueAt: nextDue(record, turn.now()), cause: turn.cause }, true);
  txn.effects.push({ type: 'timer', record });
  return record;
}
