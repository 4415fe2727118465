/** The transaction that handles one piece of mail. */
import type { Work } from '../krl/runtime/types.ts';
import { applyUpdate } from './rulesets/flush.ts';
import { applySwaps } from './rulesets/swap.ts';
import { runAgenda } from './run/dispatch.ts';
import type { Body } from './run/runner.ts';
import { callOf } from './run/specs.ts';
import type { Mode, TransactionSpec } from './run/transaction.ts';
import type { Turn } from './run/turn.ts';
import type { Mail } from './state/documents.ts';

export function specOfMail(mail: Mail, mode: Mode): TransactionSpec {
  const { picoId, txnId: id, time, eci, origin, event, fanOuts } = mail;
  return { id, picoId, call: callOf(event), origin, mode, time, eci, attrs: event.attrs, fanOuts };
}

function* runMail(turn: Turn, mail: Mail): Work<void> {
  if (mail.update) yield* applyUpdate(turn, mail.update);
  else if (mail.swaps) yield* applySwaps(turn, mail.swaps);
  else turn.receive(mail.event, mail.forRid);
  yield* runAgenda(turn, mail.isCleanUp);
}

export function bodyOfMail(mail: Mail): Body<void> {
  return (turn) => runMail(turn, mail);
}
