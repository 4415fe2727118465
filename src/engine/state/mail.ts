import type { KrlEvent } from '../../krl/runtime/types.ts';
import { newId } from '../ids.ts';
import type { Cause } from '../records.ts';
import type { Mail, Origin } from './documents.ts';

export const OWNER: Origin = { kind: 'owner', insideMesh: true };
export const ENGINE: Origin = { kind: 'engine', insideMesh: true };

/** An event that the engine itself sends to a pico. */
export function engineMail(
  time: number,
  picoId: string,
  eci: string | undefined,
  event: KrlEvent,
  cause?: Cause,
): Mail {
  return { picoId, txnId: newId(), time, eci, origin: { ...ENGINE, cause }, event };
}
