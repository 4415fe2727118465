/** From a call to the transaction that will run it. */
import type { JsonMap } from '../../json.ts';
import type { Call } from '../../policy/index.ts';
import type { EventCall, QueryCall } from '../api.ts';
import { newId } from '../ids.ts';
import { OWNER } from '../state/mail.ts';
import type { Admitted } from './admission.ts';
import { type Chain, type Mode, NORMAL, type TransactionSpec } from './transaction.ts';

export function callOf(call: Omit<EventCall, 'eci'> | QueryCall): Call {
  const { name } = call;
  return 'domain' in call ? { kind: 'event', domain: call.domain, name } : { kind: 'query', rid: call.rid, name };
}

export function specFor(
  time: number,
  { picoId, eci, origin }: Admitted,
  call: EventCall | QueryCall,
  mode: Mode,
  askedBy?: Chain,
  signal?: AbortSignal,
): TransactionSpec {
  const attrs = 'domain' in call ? call.attrs : call.args;
  return { id: newId(), picoId, call: callOf(call), origin, mode, time, eci, attrs, askedBy, signal };
}

/** `name` is what the pico's log calls it. */
export function operationSpec(
  time: number,
  picoId: string,
  name: string,
  attrs: JsonMap,
  mode = NORMAL,
): TransactionSpec {
  return { id: newId(), picoId, call: { kind: 'operation', name }, origin: OWNER, mode, time, eci: picoId, attrs };
}
