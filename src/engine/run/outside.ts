/** The gate that every call leaving the transaction goes through. */
import { PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import type { Work } from '../../krl/runtime/types.ts';
import type { Core } from '../core.ts';
import { newId } from '../ids.ts';
import type { OutsideRequest, OutsideResponse } from '../options.ts';
import { wait } from './scheduler.ts';
import type { Turn } from './turn.ts';

/** Marks every request made for KRL, so that no engine mistakes it for a local tool's. */
const CALL_HEADER = 'x-pico-call';

/** Refuses the call, answers it in a dry run, or waits until all it may rest on is durable and gives nothing. */
export function* beginOutsideCall(
  turn: Turn,
  call: string,
  args: JsonMap,
  url?: string,
): Work<{ result: Json } | undefined> {
  const { mode } = turn;
  const { outsideCalls } = turn.core.limits;
  if (++turn.txn.chain.spent.outsideCalls > outsideCalls) {
    throw limitError('outsideCalls', outsideCalls, 'the transaction made too many outside calls');
  }
  if (mode.dryRun) return { result: mode.dryRun.answer(call, args, url) };
  requireOutside(turn, call);
  yield turn.core.store.durable();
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

/** The rest of the URL, if it points at this engine. */
export function ownPath({ settings }: Core, url: string): string | undefined {
  for (const base of [settings.baseUrl, settings.localUrl]) {
    if (base !== undefined && (url === base || url.startsWith(`${base}/`))) return url.slice(base.length);
  }
  return undefined;
}

/** A request to our own base URL goes straight to our own port, whatever proxy or DNS stands in front of it. */
export function fetchForKrl(
  core: Core,
  request: OutsideRequest,
  callId = '1',
  maxBytes?: number,
): Promise<OutsideResponse> {
  const { baseUrl, localUrl } = core.settings;
  const path = ownPath(core, request.url);
  const headers: Record<string, string> = { ...request.headers, [CALL_HEADER]: path === undefined ? '1' : callId };
  if (path !== undefined && localUrl) headers.host = new URL(baseUrl).host;
  const url = path !== undefined && localUrl ? localUrl + path : request.url;
  return core.fetcher({ ...request, url, headers }, { signal: core.stopped.signal, maxBytes });
}

/** Makes the request and waits. If it comes back to this engine, it joins this transaction's chain of waits. */
export function* awaitFetch(
  { core, txn, mode }: Turn,
  request: OutsideRequest,
  maxBytes?: number,
): Work<OutsideResponse> {
  const callId = newId();
  core.ownCalls.set(callId, { chain: txn.chain, mode });
  try {
    return yield* wait(fetchForKrl(core, request, callId, maxBytes));
  } finally {
    core.ownCalls.delete(callId);
    txn.chain.holder.waitingOn = undefined;
  }
}
