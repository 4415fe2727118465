/** Sending an event from KRL, without waiting. It leaves when the transaction commits, and is never refused for load. */
import { PicoError } from '../../errors.ts';
import type { EventCall } from '../api.ts';
import { httpTask } from '../background/http-tasks.ts';
import { newId } from '../ids.ts';
import { deletesAnother, dropsHeaders } from '../platform.ts';
import { withoutHeaders } from '../state/log.ts';
import { addTask } from './outside.ts';
import { callOf } from './specs.ts';
import type { Turn } from './turn.ts';

/** What admitting and storing one event costs, in steps. */
const SEND_COST = 100;

/** Gives the event's id, or null when it goes by way of a host. */
export function send(turn: Turn, event: EventCall, host: string | undefined): string | null {
  turn.meter.spend(SEND_COST);
  if (host === undefined) return sendLocally(turn, event, false);
  const base = host.replace(/\/+$/, '');
  if (turn.runtime.network.ownPath(base) === '') sendLocally(turn, event, true);
  else sendToHost(turn, event, base);
  return null;
}

function sendLocally(turn: Turn, call: EventCall, viaUrl: boolean): string {
  const { domain, name, unset } = call;
  turn.txn.countEffect();
  const { picoId, eci, origin } = turn.runtime.admission.admitPico(turn, call.eci, callOf(call), viaUrl);
  if (origin.channelKind === 'confinedParent' && deletesAnother(call, turn.pico.familyEci)) {
    const message =
      'Not allowed by channel policy: a child under a narrower ceiling may ask only for its own deletion.';
    throw new PicoError('forbidden', 'policy_denied', message);
  }
  const attrs = viaUrl || dropsHeaders(turn.rid) ? withoutHeaders(call.attrs) : call.attrs;
  const event = { domain, name, attrs, ...(unset && { unset }) };
  const txnId = newId();
  turn.commit.send({ picoId, txnId, time: turn.now(), eci, origin, event });
  turn.txn.effects.push({ type: 'sent', sent: { eci, domain, name, attrs, picoId, txnId } });
  return txnId;
}

function sendToHost(turn: Turn, { eci, domain, name, attrs: given }: EventCall, host: string): void {
  const attrs = withoutHeaders(given);
  const part = (text: string): string => encodeURIComponent(text.toWellFormed());
  const channelUrl = `${host}/c/${part(eci)}`;
  const request = {
    method: 'POST',
    url: `${channelUrl}/event/${part(domain)}/${part(name)}`,
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(attrs),
    followRedirects: false,
  };
  addTask(turn, {
    ...httpTask('send', { request }),
    lane: channelUrl,
    title: `send ${domain}:${name} to ${host}`,
    retry: true,
  });
  turn.txn.effects.push({ type: 'sent', sent: { eci, domain, name, attrs, host } });
}
