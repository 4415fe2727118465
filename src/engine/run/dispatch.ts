/** Running an event or a query inside a turn. */
import { PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { type KrlEvent, type KrlMap, PAUSE, type Work } from '../../krl/runtime/types.ts';
import { toJson } from '../../krl/values/index.ts';
import { CONSOLE_QUERY } from '../../policy/standard.ts';
import type { QueryCall } from '../api.ts';
import { platformEvents } from '../platform.ts';
import { InstallFailure } from './install-failure.ts';
import type { Turn } from './turn.ts';

/** What offering an event to one ruleset costs, in steps. */
const OFFER_COST = 200;
const MAX_TOLERATED_FAULTS = 4;

export function* runEvent(turn: Turn, { domain, name, attrs, unset }: KrlEvent): Work<void> {
  turn.receive(unset ? { domain, name, attrs, unset } : { domain, name, attrs });
  yield* runAgenda(turn);
}

/** Works through the agenda, which grows as rules raise events. A `tolerant` run goes on after a fault. */
export function* runAgenda(turn: Turn, tolerant = false): Work<void> {
  const { txn, agenda } = turn;
  const { globals, runner } = turn.runtime;
  let faults = 0;
  for (let offer = agenda.next(); offer; offer = agenda.next()) {
    const { event, rid } = offer;
    if (!turn.code.find(rid)?.compiled) continue;
    if (event !== turn.subject) turn.mode.dryRun?.step({ kind: 'event', domain: event.domain, name: event.name });
    turn.checkpoint();
    try {
      // Charged to the rule that ran last, which in a loop of raises is the one to mend.
      if ((turn.meter.fuel -= OFFER_COST) < 0 && turn.meter.refuel()) yield PAUSE;
      turn.enter(event, rid);
      const instance = globals.ready(turn, rid) ?? (yield* globals.load(turn, rid));
      yield* instance.handle(turn, event);
    } catch (error) {
      if (error instanceof InstallFailure && !turn.nested && txn.upgrades === 0) {
        turn.rollback();
        announceFailure(turn, error, event.attrs);
      } else if (tolerant && ++faults <= MAX_TOLERATED_FAULTS) {
        const { message } = runner.asFault(error);
        turn.rollback();
        txn.renewLimits();
        turn.log('error', message);
      } else {
        throw error;
      }
    }
  }
  turn.enter(undefined, undefined);
}

/** A failed install is no fault: rules hear of it, and the caller gets it in the answer. */
export function announceFailure(turn: Turn, failure: InstallFailure, attrs: JsonMap = {}): void {
  turn.txn.failure ??= failure.body;
  turn.raise(platformEvents.installFailed(failure.code, { ...attrs, ...failure.attrs }));
}

export function* runQuery(turn: Turn, { rid, name, args }: Omit<QueryCall, 'eci'>): Work<Json> {
  if (name === CONSOLE_QUERY) {
    if (typeof args.expr === 'string') return yield* runConsole(turn, rid, args.expr);
    throw new PicoError('invalid', 'missing_argument', 'The console needs `expr`, a KRL expression as text.');
  }
  const { globals } = turn.runtime;
  turn.enter('query', rid);
  const instance = globals.ready(turn, rid) ?? (yield* globals.load(turn, rid));
  return toJson(turn.meter, yield* instance.query(turn, name, args));
}

export function* runConsole(turn: Turn, rid: string, source: string, names?: KrlMap): Work<Json> {
  turn.enter('query', rid);
  const instance = yield* turn.runtime.globals.load(turn, rid);
  return toJson(turn.meter, yield* instance.evaluate(turn, source, names));
}
