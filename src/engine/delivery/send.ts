/** Sending an event from KRL, without waiting. It leaves when the transaction commits. */
import { PicoError } from '../../errors.ts';
import type { EventCall } from '../api.ts';
import { newId } from '../ids.ts';
import { SUBSCRIPTION_RID } from '../platform.ts';
import { admitPico, requireRoom } from '../run/admission.ts';
import { withoutHeaders } from '../run/log.ts';
import { ownPath } from '../run/outside.ts';
import type { Turn } from '../run/turn.ts';
import { addParcel } from './outbox.ts';

/** Gives the event's id, or null when it goes by way of a host. */
export function send(turn: Turn, event: EventCall, host: string | undefined): string | null {
  turn.txn.countEffect();
  if (host === undefined) return sendLocally(turn, event, false);
  const base = host.replace(/\/+$/, '');
  if (ownPath(turn.core, base) === '') sendLocally(turn, event, true);
  else sendToHost(turn, event, base);
  return null;
}

function sendLocally(turn: Turn, call: EventCall, viaUrl: boolean): string {
  const { domain, name, unset } = call;
  const { picoId, eci, origin } = admitPico(turn, call.eci, { kind: 'event', domain, name }, viaUrl);
  const deletesSibling = name === 'child_deletion_request' && call.attrs.eci !== turn.pico.familyEci;
  if (origin.channelKind === 'confinedParent' && domain === 'wrangler' && deletesSibling) {
    throw new PicoError(
      'forbidden',
      'policy_denied',
      'Not allowed by channel policy: a child under a narrower ceiling may ask only for its own deletion.',
    );
  }
  requireRoom(turn.core, picoId);
  // A subscription passes attributes along, and its peer has no business with the first caller's headers.
  const attrs = viaUrl || turn.rid === SUBSCRIPTION_RID ? withoutHeaders(call.attrs) : call.attrs;
  const event = { domain, name, attrs, ...(unset && { unset }) };
  const txnId = newId();
  const mail = { picoId, txnId, time: turn.now(), eci, origin, event };
  turn.txn.effects.push({ type: 'mail', mail, sent: { eci, domain, name, attrs, picoId, txnId } });
  return txnId;
}

function sendToHost(turn: Turn, { eci, domain, name, attrs: given }: EventCall, host: string): void {
  const attrs = withoutHeaders(given);
  const channelUrl = `${host}/c/${encodeURIComponent(eci.toWellFormed())}`;
  const request = {
    method: 'POST',
    url: `${channelUrl}/event/${encodeURIComponent(domain.toWellFormed())}/${encodeURIComponent(name.toWellFormed())}`,
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(attrs),
    followRedirects: false,
  };
  addParcel(
    turn,
    { lane: channelUrl, title: `${domain}:${name} to ${host}`, request },
    { eci, domain, name, attrs, host },
  );
}
