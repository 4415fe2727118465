/** The gate that everything leaving the transaction goes through: calls that it waits for, and tasks that it does not. */
import { PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import type { Work } from '../../krl/runtime/types.ts';
import { cannotRepeat } from '../../store/loading.ts';
import { newId } from '../ids.ts';
import type { OutsideRequest, OutsideResponse } from '../options.ts';
import { wait } from '../scheduling/actor.ts';
import type { Task } from '../state/documents.ts';
import type { Turn } from './turn.ts';

/** Refuses the call, answers it in a dry run, or waits until all it may rest on is durable and gives nothing. */
export function* beginOutsideCall(
  turn: Turn,
  call: string,
  args: JsonMap,
  url?: string,
): Work<{ result: Json } | undefined> {
  const { mode, txn, runtime } = turn;
  const { outsideCalls } = runtime.limits;
  if (++txn.chain.spent.outsideCalls > outsideCalls) {
    throw limitError('outsideCalls', outsideCalls, 'the transaction made too many outside calls');
  }
  if (mode.dryRun) return { result: mode.dryRun.answer(call, args, url) };
  requireOutside(turn, call);
  yield runtime.store.durable();
  cannotRepeat();
  txn.hasCalledOutside = true;
  return undefined;
}

export function requireOutside(turn: Turn, call: string): void {
  if (turn.mode.outside) return;
  throw new PicoError(
    'forbidden',
    'read_only',
    `${call} calls outside the engine, which the console does not allow. Use a query.`,
  );
}

/** Makes the request and waits. If it comes back to this engine, it joins this transaction's chain of waits. */
export function* awaitFetch(
  { runtime, txn, mode, pico }: Turn,
  request: OutsideRequest,
  { isSource = false } = {},
): Work<OutsideResponse> {
  const { runner, network } = runtime;
  const callId = newId();
  runner.ownCalls.set(callId, { chain: txn.chain, mode });
  try {
    // Masking a secret in a ruleset's source would change its code.
    const use = isSource ? { meshId: undefined, maxBytes: runtime.limits.sourceBytes } : { meshId: pico.meshId };
    return yield* wait(network.fetch(request, { ...use, callId }));
  } finally {
    runner.ownCalls.delete(callId);
    txn.chain.holder.waitingOn = undefined;
  }
}

/** The task commits with the transaction. Gives its id. */
export function addTask(turn: Turn, request: Omit<Task, 'id' | 'picoId' | 'txnId' | 'createdAt'>): string {
  const { txn, picoId, pico } = turn;
  const task = { ...request, id: newId(), picoId, meshId: pico.meshId, txnId: txn.spec.id, createdAt: turn.now() };
  txn.countEffect();
  txn.countSize(JSON.stringify(task).length);
  txn.hasTasks = true;
  turn.commit.addTask(task);
  return task.id;
}
