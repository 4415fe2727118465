/** One pico waiting for another: queries, and events followed by a query. */
import { PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import type { Work } from '../../krl/runtime/types.ts';
import type { EventCall, QueryCall } from '../api.ts';
import type { Core } from '../core.ts';
import { newId } from '../ids.ts';
import { readPico } from '../state/picos.ts';
import { type Admitted, admitPico, requireRoomToWait } from './admission.ts';
import { runEvent, runQuery } from './dispatch.ts';
import { beginOutsideCall } from './outside.ts';
import { wait } from './scheduler.ts';
import { type Finished, submit, valueOf } from './transact.ts';
import { type Chain, type Mode, Transaction, type TransactionSpec } from './transaction.ts';
import { Turn } from './turn.ts';

export function specFor(
  core: Core,
  { picoId, eci, origin }: Admitted,
  call: EventCall | QueryCall,
  mode: Mode,
  askedBy?: Chain,
): TransactionSpec {
  const isEvent = 'domain' in call;
  return {
    id: newId(),
    picoId,
    eci,
    origin,
    mode,
    askedBy,
    time: core.clock.now(),
    kind: isEvent ? 'event' : 'query',
    title: isEvent ? `${call.domain}:${call.name}` : `${call.rid}/${call.name}`,
    attrs: isEvent ? call.attrs : call.args,
  };
}

export function* askPico(turn: Turn, query: QueryCall): Work<Json> {
  const { core, txn } = turn;
  const { rid, name, args } = query;
  const admitted = admitPico(turn, query.eci, { kind: 'query', rid, name });
  const { picoId, eci, origin } = admitted;
  if (runsInside(turn, picoId)) return yield* inside(turn, admitted, (inner) => runQuery(inner, rid, name, args));
  const spec = specFor(core, admitted, query, turn.mode, txn.chain);
  if (!core.scheduler.closesCycle(txn.chain.holder, picoId)) {
    requireRoomToWait(core, admitted);
    return valueOf(yield* wait(submitAwaited(core, spec, (other) => runQuery(other, rid, name, args))));
  }
  // The pico is itself waiting for us, so its committed state cannot change while we read it.
  lengthenChain(core, txn.chain, picoId);
  const mode = { ...spec.mode, writes: false };
  const reading = new Transaction(core, { ...spec, mode, detached: true }, txn.chain.holder);
  reading.meter = txn.meter;
  return yield* runQuery(new Turn(reading, picoId, eci, origin), rid, name, args);
}

export function* tellThenAsk(turn: Turn, event: EventCall, query: QueryCall): Work<Json> {
  const { core, txn } = turn;
  const { rid, name, args } = query;
  const admitted = admitPico(turn, event.eci, { kind: 'event', domain: event.domain, name: event.name });
  admitPico(turn, query.eci, { kind: 'query', rid, name });
  if (txn.newborn?.has(admitted.picoId)) {
    yield* inside(turn, admitted, (inner) => runEvent(inner, event));
    return yield* inside(turn, admitted, (inner) => runQuery(inner, rid, name, args));
  }
  const canned = yield* beginOutsideCall(turn, 'ctx:eventQuery', { ...event, rid, queryName: name, args } as JsonMap);
  if (canned) return canned.result;
  requireRoomToWait(core, admitted);
  const spec = (call: EventCall | QueryCall): TransactionSpec => specFor(core, admitted, call, turn.mode, txn.chain);
  const both = Promise.all([
    submitAwaited(core, spec(event), (other) => runEvent(other, event)),
    submitAwaited(core, spec(query), (other) => runQuery(other, rid, name, args)),
  ]);
  const [told, asked] = yield* wait(both);
  valueOf(told);
  return valueOf(asked);
}

/** A newborn exists only inside its parent's transaction, and sees that parent as the transaction has left it so far. */
function runsInside({ txn, nested }: Turn, picoId: string): boolean {
  return txn.newborn !== undefined && (txn.newborn.has(picoId) || (nested && picoId === txn.spec.picoId));
}

/** Runs `body` as a turn of that pico within the current pass. */
export function* inside<T>(turn: Turn, { picoId, eci, origin }: Admitted, body: (turn: Turn) => Work<T>): Work<T> {
  const { meter } = turn;
  const { callDepth } = meter.limits;
  // A turn takes the stack of many calls.
  const cost = Math.ceil(callDepth / turn.core.limits.queryDepth);
  if ((meter.depth += cost) > callDepth) throw limitError('callDepth', callDepth, 'calls nest too deeply');
  const inner = new Turn(turn.txn, picoId, eci, origin, true);
  inner.mode = turn.mode;
  const result = yield* body(inner);
  meter.depth -= cost;
  return result;
}

/**
 * Queues a transaction on behalf of `spec.askedBy`, if any, recording the wait so that cycles are seen.
 * In a cycle a query reads committed state at once, and an event is refused.
 */
export async function submitAwaited<T>(
  core: Core,
  spec: TransactionSpec,
  body: (turn: Turn) => Work<T>,
): Promise<Finished<T>> {
  const { askedBy, picoId } = spec;
  if (!askedBy) return submit(core, spec, body);
  lengthenChain(core, askedBy, picoId);
  const { holder } = askedBy;
  if (core.scheduler.closesCycle(holder, picoId)) {
    if (spec.kind === 'query')
      return submit(core, { ...spec, mode: { ...spec.mode, writes: false }, detached: true }, body);
    const message = `Waiting for ${spec.title} would close a cycle (${describeChain(core, askedBy, picoId)}). Send it without waiting, with event:send.`;
    throw new PicoError('conflict', 'wait_cycle', message);
  }
  const { task } = holder;
  holder.waitingOn = picoId;
  try {
    return await submit(core, spec, body);
  } finally {
    if (holder.task === task && holder.waitingOn === picoId) holder.waitingOn = undefined;
  }
}

/** Counts one more wait in the chain, which may be neither too long nor too wide. */
function lengthenChain(core: Core, chain: Chain, picoId: string): void {
  const { queryDepth, queries } = core.limits;
  if (++chain.spent.queries > queries)
    throw limitError('queries', queries, 'one call led to too many queries between picos');
  if (chain.picoIds.length < queryDepth) return;
  const shape = chain.picoIds.includes(picoId) ? 'a cycle' : 'too long a chain';
  throw limitError(
    'queryDepth',
    queryDepth,
    `queries between picos form ${shape}: ${describeChain(core, chain, picoId)}`,
  );
}

function describeChain(core: Core, { picoIds }: Chain, lastId: string): string {
  const ids = [...picoIds.slice(Math.max(0, picoIds.lastIndexOf(lastId))), lastId];
  return ids.map((id) => readPico(core.store, id)?.name ?? 'a deleted pico').join(' → ');
}
