/** One pico waiting for another: queries, and events followed by a query. */
import type { Json, JsonMap } from '../../json.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import type { Work } from '../../krl/runtime/types.ts';
import type { EventCall, QueryCall } from '../api.ts';
import { wait } from '../scheduling/actor.ts';
import { readPico } from '../state/picos.ts';
import type { Admitted } from './admission.ts';
import { lengthenChain } from './chains.ts';
import { runEvent, runQuery } from './dispatch.ts';
import { askOtherMesh } from './other-meshes.ts';
import { beginOutsideCall } from './outside.ts';
import { type Body, requireRan, valueOf } from './runner.ts';
import { callOf, specFor } from './specs.ts';
import { Turn } from './turn.ts';

export function* askPico(turn: Turn, query: QueryCall): Work<Json> {
  const { runtime, txn } = turn;
  const { runner, admission } = runtime;
  const admitted = admission.admitPico(turn, query.eci, callOf(query));
  const { picoId, eci, origin } = admitted;
  if (isElsewhere(turn, picoId)) return yield* askOtherMesh(turn, admitted, query);
  const body: Body<Json> = (other) => runQuery(other, query);
  if (runsInside(turn, picoId)) return yield* inside(turn, admitted, body);
  const spec = specFor(turn.now(), admitted, query, turn.mode, txn.chain);
  if (!runner.closesCycle(txn.chain, picoId)) return valueOf(yield* wait(runner.queue(spec, body)));
  // The pico is itself waiting for us, so its committed state cannot change while we read it.
  lengthenChain(runtime, txn.chain, picoId);
  const reading = runner.trial({ ...spec, mode: { ...spec.mode, writes: false } }, txn.chain.holder);
  reading.meter = txn.meter;
  return yield* body(new Turn(reading, picoId, eci, origin));
}

export function* tellThenAsk(turn: Turn, event: EventCall, query: QueryCall): Work<Json> {
  const { runtime, txn } = turn;
  const { runner, admission } = runtime;
  const { rid, name, args } = query;
  const admitted = admission.admitPico(turn, event.eci, callOf(event));
  admission.admitPico(turn, query.eci, callOf(query));
  if (txn.newborn?.has(admitted.picoId)) {
    yield* inside(turn, admitted, (inner) => runEvent(inner, event));
    return yield* inside(turn, admitted, (inner) => runQuery(inner, query));
  }
  const canned = yield* beginOutsideCall(turn, 'ctx:eventQuery', { ...event, rid, queryName: name, args } as JsonMap);
  if (canned) return canned.result;
  if (isElsewhere(turn, admitted.picoId)) return yield* askOtherMesh(turn, admitted, query, event);
  const spec = (call: EventCall | QueryCall) => specFor(turn.now(), admitted, call, turn.mode, txn.chain);
  const both = Promise.all([
    runner.queue(spec(event), (other) => runEvent(other, event)),
    runner.queue(spec(query), (other) => runQuery(other, query)),
  ]);
  const [told, asked] = yield* wait(both);
  requireRan(told);
  return valueOf(asked);
}

function isElsewhere({ runtime, commit }: Turn, picoId: string): boolean {
  return runtime.otherMeshes !== undefined && !readPico(commit, picoId);
}

/** A newborn exists only inside its parent's transaction, and sees that parent as the transaction has left it so far. */
function runsInside({ txn, nested }: Turn, picoId: string): boolean {
  return txn.newborn !== undefined && (txn.newborn.has(picoId) || (nested && picoId === txn.spec.picoId));
}

/** Runs `body` as a turn of that pico within the current pass. */
export function* inside<T>(turn: Turn, { picoId, eci, origin }: Admitted, body: Body<T>): Work<T> {
  const { meter } = turn;
  const { callDepth } = meter.limits;
  // A turn takes the stack of many calls.
  const cost = Math.ceil(callDepth / turn.runtime.limits.queryDepth);
  if ((meter.depth += cost) > callDepth) throw limitError('callDepth', callDepth, 'calls nest too deeply');
  const result = yield* body(new Turn(turn.txn, picoId, eci, origin, turn.mode));
  meter.depth -= cost;
  return result;
}
