/** Events and queries that come from outside the engine. */
import { PicoError } from '../errors.ts';
import type { Json } from '../json.ts';
import { sourceOf } from '../large-json/notes.ts';
import { joinedMaps } from '../large-json/write.ts';
import { CONSOLE_QUERY } from '../policy/standard.ts';
import { prepareText } from '../store/encode.ts';
import type { Caller, Calls, EventCall, EventResult, QueryCall } from './api.ts';
import type { Basics } from './background/basics.ts';
import { Follower } from './follow.ts';
import { FirstAnswers, type Remember, rememberedFault, rememberedReport, toRemember } from './idempotency.ts';
import { newId } from './ids.ts';
import { callBody, rehearse } from './rehearsals.ts';
import { errorOf, faultFor, resultOf } from './results.ts';
import type { Admitted } from './run/admission.ts';
import { runEvent, runQuery } from './run/dispatch.ts';
import type { Finished } from './run/runner.ts';
import type { Runtime } from './run/runtime.ts';
import { callOf, specFor } from './run/specs.ts';
import { CONSOLE, type Mode, NORMAL, READ_ONLY, type TransactionSpec } from './run/transaction.ts';

/** Runs the call now, or once the engine has read its stored work. It refuses while the engine stops. */
export type Gate = <T>(call: () => Promise<T>, caller?: Caller) => Promise<T>;

export function createCalls(basics: Basics, runtime: Runtime, gate: Gate): Calls {
  const { store, begin, clock } = basics;
  const { admission, runner } = runtime;
  const firstAnswers = new FirstAnswers(basics);
  /** The transaction that made this request to our own URL, if one did. */
  const askerOf = ({ callId }: Caller) => (callId === undefined ? undefined : runner.ownCalls.get(callId));
  const isReadOnly = (caller: Caller): boolean => caller.readOnly === true || askerOf(caller)?.mode.writes === false;

  function admitEvent(call: EventCall, caller: Caller): Admitted {
    const admitted = admission.admitCaller(call.eci, callOf(call), caller);
    if (!isReadOnly(caller)) return admitted;
    throw new PicoError('forbidden', 'read_only', 'An event changes state, and this call may only read.');
  }

  function spec(admitted: Admitted, call: EventCall | QueryCall, caller: Caller, mode: Mode): TransactionSpec {
    return specFor(clock.now(), admitted, call, mode, askerOf(caller)?.chain, caller.signal);
  }

  async function postEvent(
    admitted: Admitted,
    { domain, name, attrs }: EventCall,
    remember?: Remember,
  ): Promise<string> {
    admission.requireRoom(admitted.picoId);
    const txnId = newId();
    const commit = begin();
    const { picoId, eci, origin } = admitted;
    const mail = { picoId, eci, origin, txnId, time: clock.now(), event: { domain, name, attrs } };
    const source = sourceOf(attrs);
    if (source) {
      const opening = JSON.stringify({ ...mail, event: { domain, name } }).slice(0, -2);
      prepareText(mail, `${opening},"attrs":${joinedMaps(source.text, JSON.stringify(source.added))}}}`);
    }
    commit.send(mail);
    remember?.(commit, { picoId, txnId });
    commit.apply();
    await store.durable();
    return txnId;
  }

  /** Refuses by throwing at once, so that nothing is queued after an event that was not taken. */
  function awaitEvent(admitted: Admitted, call: EventCall, caller: Caller, remember?: Remember): Promise<EventResult> {
    admission.requireRoomToWait(admitted);
    admission.requireUnpaused(admitted);
    const wanted = spec(admitted, call, caller, NORMAL);
    if (remember) wanted.beforeCommit = (commit, report, fault) => remember(commit, toRemember(report, fault));
    return runner.run(wanted, (turn) => runEvent(turn, call)).then(({ report, fault }) => resultOf(report, fault));
  }

  function takeEvent(admitted: Admitted, call: EventCall, caller: Caller): Promise<EventResult> {
    const key = caller.idempotency;
    if (key === undefined) return awaitEvent(admitted, call, caller);
    return firstAnswers.once(
      call,
      key,
      (remember) => awaitEvent(admitted, call, caller, remember),
      (answer) => resultOf(rememberedReport(answer), rememberedFault(answer)),
    );
  }

  function awaitQuery(admitted: Admitted, call: QueryCall, caller: Caller): Promise<Finished<Json>> {
    const mode = call.name === CONSOLE_QUERY ? CONSOLE : isReadOnly(caller) ? READ_ONLY : NORMAL;
    const wanted = spec(admitted, call, caller, mode);
    if (caller.readPicos) {
      wanted.readPicos = caller.readPicos;
      wanted.origin.grantId = undefined;
    }
    return runner.run(wanted, (turn) => runQuery(turn, call));
  }

  function valueFor(caller: Caller, finished: Finished<Json>): Json {
    if (finished.fault) throw faultFor(finished.fault, caller);
    return finished.value;
  }

  const run: Calls['run'] = (call, caller) =>
    gate(async () => takeEvent(admitEvent(call, caller), call, caller), caller);

  return {
    run,

    post: (call, caller) =>
      gate(async () => {
        const admitted = admitEvent(call, caller);
        const key = caller.idempotency;
        if (key === undefined) return postEvent(admitted, call);
        const first = (remember: Remember) => postEvent(admitted, call, remember);
        return firstAnswers.once(call, key, first, ({ txnId }) => txnId);
      }, caller),

    async event(call, caller) {
      const result = await run(call, caller);
      if (result.status === 'faulted') throw errorOf(result, caller);
      return result.report;
    },

    query: (call, caller) =>
      gate(async () => {
        const admitted = admission.admitCaller(call.eci, callOf(call), caller);
        admission.requireRoomToWait(admitted);
        return valueFor(caller, await awaitQuery(admitted, call, caller));
      }, caller),

    eventThenQuery: (event, query, caller) =>
      gate(async () => {
        const [forEvent, forQuery] = [
          admitEvent(event, caller),
          admission.admitCaller(query.eci, callOf(query), caller),
        ];
        // The room is checked once: an event that was taken must not be answered with "try again".
        const told = takeEvent(forEvent, event, caller);
        if (caller.idempotency !== undefined) await told;
        const [result, asked] = await Promise.all([
          told,
          awaitQuery(forQuery, query, { ...caller, signal: undefined }),
        ]);
        if (result.status !== 'done') throw errorOf(result, caller);
        const { held } = result.report;
        return held === undefined ? valueFor(caller, asked) : { held };
      }, caller),

    follow: (call, caller) =>
      gate(async () => {
        const wanted = spec(admitEvent(call, caller), call, caller, NORMAL);
        const follower = new Follower(basics, runtime, wanted);
        const { report, fault } = await runner
          .run(wanted, (turn) => runEvent(turn, call))
          .finally(() => follower.finish());
        return { ...resultOf(report, fault), tree: follower.tree };
      }, caller),

    rehearse: (call, caller, options = {}) =>
      gate(async () => {
        const admitted =
          'domain' in call ? admitEvent(call, caller) : admission.admitCaller(call.eci, callOf(call), caller);
        const specIn = (mode: Mode) => spec(admitted, call, caller, mode);
        const rehearsal = await rehearse(basics, runtime, options, specIn, callBody(call, options));
        if (rehearsal.error?.code !== 'install_failed') return rehearsal;
        const { error, code: _, ...details } = rehearsal.error;
        throw new PicoError('failed', 'install_failed', error, details);
      }, caller),
  };
}
