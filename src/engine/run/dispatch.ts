/** Running an event or a query inside a turn. */
import { PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { type KrlEvent, type KrlMap, PAUSE, type Work } from '../../krl/runtime/types.ts';
import { toJson } from '../../krl/values/index.ts';
import { CONSOLE_QUERY } from '../../policy/standard.ts';
import { InstallFailure } from '../rulesets/failure.ts';
import { asFault } from './transact.ts';
import type { Turn } from './turn.ts';

/** What offering an event to one ruleset costs, in steps. */
const OFFER_COST = 200;
const MAX_TOLERATED_FAULTS = 4;

export function* runEvent(turn: Turn, event: KrlEvent): Work<void> {
  turn.receive(event);
  yield* runAgenda(turn);
}

/** Works through the agenda, which grows as rules raise events. A `tolerant` run goes on after a fault. */
export function* runAgenda(turn: Turn, tolerant = false): Work<void> {
  const { txn, core } = turn;
  let faults = 0;
  for (let next = 0; next < turn.agenda.length; next++) {
    const { event, rid } = turn.agenda[next] as (typeof turn.agenda)[number];
    if (!turn.code.find(rid)?.compiled) continue;
    if (event !== turn.subject) turn.mode.dryRun?.step({ kind: 'event', domain: event.domain, name: event.name });
    turn.checkpoint();
    try {
      // Charged to the rule that ran last, which in a loop of raises is the one to mend.
      if ((turn.meter.fuel -= OFFER_COST) < 0 && turn.meter.refuel()) yield PAUSE;
      turn.subject = event;
      turn.rid = rid;
      turn.rule = undefined;
      const instance = core.instances.ready(turn, rid) ?? (yield* core.instances.load(turn, rid));
      yield* instance.handle(turn, event);
    } catch (error) {
      if (error instanceof InstallFailure && !turn.nested) {
        turn.rollback();
        announceFailure(turn, error, event.attrs);
      } else if (tolerant && ++faults <= MAX_TOLERATED_FAULTS) {
        core.assertRunning();
        turn.rollback();
        txn.renewLimits();
        turn.log('error', asFault(core, error).message);
      } else {
        throw error;
      }
    }
  }
  turn.subject = turn.rid = turn.rule = undefined;
}

/** A failed install is no fault: rules hear of it, and the caller gets it in the answer. */
export function announceFailure(turn: Turn, failure: InstallFailure, attrs: JsonMap = {}): void {
  turn.txn.failure ??= failure.body;
  turn.raise({ domain: 'wrangler', name: `ruleset_${failure.code}`, attrs: { ...attrs, ...failure.attrs } });
}

export function* runQuery(turn: Turn, rid: string, name: string, args: JsonMap): Work<Json> {
  if (name === CONSOLE_QUERY) {
    if (typeof args.expr === 'string') return yield* runConsole(turn, rid, args.expr);
    throw new PicoError('invalid', 'missing_argument', 'The console needs `expr`, a KRL expression as text.');
  }
  turn.subject = 'query';
  turn.rid = rid;
  const instance = turn.core.instances.ready(turn, rid) ?? (yield* turn.core.instances.load(turn, rid));
  return toJson(turn.meter, yield* instance.query(turn, name, args));
}

export function* runConsole(turn: Turn, rid: string, source: string, names?: KrlMap): Work<Json> {
  turn.subject = 'query';
  turn.rid = rid;
  const instance = yield* turn.core.instances.load(turn, rid);
  return toJson(turn.meter, yield* instance.evaluate(turn, source, names));
}
