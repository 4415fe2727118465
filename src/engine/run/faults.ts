/** What becomes of an error that ends a transaction. */
import { PicoError } from '../../errors.ts';
import { isBundledRid } from '../../policy/index.ts';
import { engineMail } from '../state/mail.ts';
import type { Turn } from './turn.ts';

/** The error as the caller should see it, once the failed pass is undone. */
export function faultOf(turn: Turn, error: PicoError): PicoError {
  const { rid, rule, subject, txn } = turn;
  const { code, message, details } = error;
  const kind = passesForRefusal(turn, error) ? error.kind : 'failed';
  if (code !== 'limit_exceeded' || rid === undefined || details.rid !== undefined) {
    return kind === error.kind ? error : new PicoError(kind, code, message, details);
  }
  // The limit was passed between two rules, or by a query's result, where no line of KRL is running.
  const { call } = txn.spec;
  const name = subject === 'query' && call.kind === 'query' ? call.name : undefined;
  const place = `ruleset ${rid}${rule ? `, rule ${rule}` : ''}${name ? `, function ${name}` : ''}`;
  return new PicoError(kind, code, `${message} (${place})`, { ...details, rid, rule, function: name });
}

/**
 * What a rule met on its way is no refusal of its own caller, who might otherwise send the event again.
 * A bundled rule only does what the caller asked, so its error keeps its kind if the event changed nothing.
 */
function passesForRefusal({ rid, txn }: Turn, { kind }: PicoError): boolean {
  if (kind === 'busy' || kind === 'unauthenticated') return false;
  if (txn.spec.call.kind !== 'event') return true;
  return (rid === undefined || isBundledRid(rid)) && txn.commit.isEmpty;
}

const isErrorEvent = ({ domain, name }: { domain: string; name: string }): boolean =>
  domain === 'system' && name === 'error';

/** The ruleset gets `system:error` as a new event, unless that is what it was handling. */
export function reportFaultToRuleset(turn: Turn, fault: PicoError): void {
  const { subject, rid, txn } = turn;
  const { call } = txn.spec;
  if (typeof subject !== 'object' || rid === undefined) return;
  if (isErrorEvent(subject) || (call.kind === 'event' && isErrorEvent(call))) return;
  if (!turn.code.listeners('system', 'error').includes(rid)) return;
  const { line = null, column = null } = fault.details as { line?: number; column?: number };
  const attrs = {
    level: 'error',
    data: fault.message,
    rid,
    rule_name: turn.rule ?? null,
    genus: 'system',
    code: fault.code,
    line,
    column,
    event: { domain: subject.domain, name: subject.name },
  };
  const event = { domain: 'system', name: 'error', attrs };
  turn.commit.send({ ...engineMail(turn.now(), turn.picoId, turn.eci, event, turn.cause), forRid: rid });
}
