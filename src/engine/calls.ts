/** Events and queries that come from outside the engine. */
import { foreignCode, PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import type { Work } from '../krl/runtime/types.ts';
import { CONSOLE_QUERY } from '../policy/standard.ts';
import type { Caller, Calls, EventCall, QueryCall } from './api.ts';
import type { Core } from './core.ts';
import { newId } from './ids.ts';
import { install } from './rulesets/install.ts';
import { type Admitted, admitCaller, requireRoom, requireRoomToWait } from './run/admission.ts';
import { specFor, submitAwaited } from './run/ask.ts';
import { runEvent, runQuery } from './run/dispatch.ts';
import { DryRun } from './run/dry-run.ts';
import { eventResponse } from './run/report.ts';
import { type Finished, settled } from './run/transact.ts';
import { CONSOLE, type Mode, NORMAL, READ_ONLY } from './run/transaction.ts';
import type { Turn } from './run/turn.ts';

export function createCalls(core: Core): Calls {
  /** The transaction that made this request to our own URL, if one did. */
  const askerOf = ({ callId }: Caller) => (callId === undefined ? undefined : core.ownCalls.get(callId));
  const isReadOnly = (caller: Caller): boolean => caller.readOnly === true || askerOf(caller)?.mode.writes === false;

  function admitEvent({ eci, domain, name }: EventCall, caller: Caller): Admitted {
    const admitted = admitCaller(core, eci, { kind: 'event', domain, name }, caller);
    if (isReadOnly(caller))
      throw new PicoError('forbidden', 'read_only', `An event changes state, and this call may only read.`);
    return admitted;
  }

  /** A waiting caller is told of a pause at once. The owner's events go ahead of those held. */
  function admitAwaited(event: EventCall, caller: Caller): Admitted {
    const admitted = admitEvent(event, caller);
    requireRoomToWait(core, admitted);
    if (caller.kind === 'owner' || !core.scheduler.paused.has(admitted.picoId)) return admitted;
    throw new PicoError('unavailable', 'pico_paused', 'The owner has paused this pico. Try again when it is resumed.');
  }

  const admitQuery = ({ eci, rid, name }: QueryCall, caller: Caller): Admitted =>
    admitCaller(core, eci, { kind: 'query', rid, name }, caller);

  function queue<T>(
    admitted: Admitted,
    call: EventCall | QueryCall,
    caller: Caller,
    mode: Mode,
    body: (turn: Turn) => Work<T>,
  ) {
    return submitAwaited(core, specFor(core, admitted, call, mode, askerOf(caller)?.chain), body);
  }

  function queueEvent(admitted: Admitted, call: EventCall, caller: Caller) {
    const { domain, name, attrs } = call;
    return queue(admitted, call, caller, NORMAL, (turn) => runEvent(turn, { domain, name, attrs }));
  }

  function queueQuery(admitted: Admitted, call: QueryCall, caller: Caller) {
    const mode = call.name === CONSOLE_QUERY ? CONSOLE : isReadOnly(caller) ? READ_ONLY : NORMAL;
    return queue(admitted, call, caller, mode, (turn) => runQuery(turn, call.rid, call.name, call.args));
  }

  return {
    async post(call, caller) {
      const admitted = admitEvent(call, caller);
      requireRoom(core, admitted.picoId);
      const { domain, name, attrs } = call;
      const txnId = newId();
      core.mail.post({ ...admitted, txnId, time: core.clock.now(), event: { domain, name, attrs } });
      await core.store.durable();
      return txnId;
    },

    async event(call, caller) {
      const { report, fault } = await settled(core, queueEvent(admitAwaited(call, caller), call, caller));
      if (!fault) return report;
      if (caller.kind !== 'owner' || report.outcomes.length === 0) throw faultFor(caller, fault);
      // The passes before the fault stand, so the owner is shown what they did.
      const { error: _, code: __, ...done } = eventResponse(report, caller);
      throw new PicoError(fault.kind, fault.code, fault.message, { ...done, ...fault.details });
    },

    async query(call, caller) {
      const admitted = admitQuery(call, caller);
      requireRoomToWait(core, admitted);
      return valueFor(caller, await settled(core, queueQuery(admitted, call, caller)));
    },

    async eventThenQuery(event, query, caller) {
      // The room is checked once: an event that was taken must not be answered with "try again".
      const [forEvent, forQuery] = [admitAwaited(event, caller), admitQuery(query, caller)];
      const [told, asked] = await Promise.all([
        queueEvent(forEvent, event, caller),
        settled(core, queueQuery(forQuery, query, caller)),
      ]);
      valueFor(caller, told);
      if (!told.report.failure) return valueFor(caller, asked);
      const { error, code, ...details } = told.report.failure;
      throw new PicoError('failed', foreignCode(code), error, details);
    },

    async rehearse(call, caller, options = {}) {
      const { domain, name, attrs } = call;
      const dryRun = new DryRun(options);
      const mode: Mode = { writes: true, outside: false, commits: false, dryRun };
      const { report, fault } = await settled(
        core,
        queue(admitEvent(call, caller), call, caller, mode, function* (turn) {
          if (options.source !== undefined) yield* tryOn(turn, options.source, options.config);
          yield* runEvent(turn, { domain, name, attrs });
        }),
      );
      if (fault?.code === 'install_failed') throw fault;
      return {
        ...report,
        outsideCalls: dryRun.outsideCalls,
        error: fault?.toJSON(),
        ...(options.trace && { steps: dryRun.steps, stepsCut: dryRun.stepsCut }),
      };
    },
  };
}

/** Anyone learns where a fault was, but only the owner which calls led there. */
function faultFor(caller: Caller, fault: PicoError): PicoError {
  const { stack: _, ...shown } = fault.details;
  return caller.kind === 'owner' ? fault : new PicoError(fault.kind, fault.code, fault.message, shown);
}

function valueFor<T>(caller: Caller, finished: Finished<T>): T {
  if (finished.fault) throw faultFor(caller, finished.fault);
  return finished.value;
}

/** Puts candidate source in the place of the installed version, quietly, keeping its URL and config. */
function* tryOn(turn: Turn, source: string, config?: JsonMap): Work<void> {
  const rid = turn.core.registry.compile(source.slice(0, turn.core.limits.sourceBytes)).compiled?.rid;
  const current = turn.pico.rulesets.find((record) => record.rid === rid);
  yield* install(turn, { source, url: current?.url, config: config ?? current?.config });
  turn.agenda.length = 0;
  turn.txn.effects.length = 0;
  turn.checkpoint();
}
