/** The `event`, `meta` and `schedule` modules: what is running, and events that go out or come later. */
import { PicoError } from '../../errors.ts';
import { attributeOf, attributesOf } from '../../krl/runtime/attributes.ts';
import type { KrlEvent, Scope, Value } from '../../krl/runtime/types.ts';
import { describe, getKey, isMap, str, valueError } from '../../krl/values/index.ts';
import { withPlaceholders } from '../net/placeholders.ts';
import { send } from '../run/send.ts';
import { clearTimers, removeTimer, timersOf } from '../state/timers.ts';
import type { InstallRecord } from '../state/documents.ts';
import { urlOf } from '../code/bundled.ts';
import type { SentEvent } from '../records.ts';
import type { Turn } from '../run/turn.ts';
import { asValue, eventCall, type Implementation, listOf } from './arguments.ts';

/** Module code sees no event or query. */
const subjectOf = (turn: Turn, scope: Scope): Turn['subject'] => (scope.isModule ? undefined : turn.subject);

function eventOf(turn: Turn, scope: Scope): KrlEvent | undefined {
  const subject = subjectOf(turn, scope);
  return subject === 'query' ? undefined : subject;
}

function recordOf(turn: Turn, { rid }: Scope): InstallRecord {
  return turn.pico.rulesets.find((record) => record.rid === rid) ?? { rid };
}

/** A property of the running event. Outside one it is the null that triggers no default. */
const ofEvent =
  (read: (event: KrlEvent, turn: Turn) => Value) =>
  (turn: Turn, scope: Scope): Value => {
    const event = eventOf(turn, scope);
    return event ? read(event, turn) : null;
  };

export const eventModule: Implementation<'event'> = {
  domain: ofEvent(({ domain }) => domain),
  name: ofEvent(({ name }) => name),
  eci: ofEvent((_event, turn) => turn.eci),
  eid: ofEvent((_event, turn) => turn.txn.spec.id),
  time: ofEvent((_event, turn) => turn.txn.spec.time),
  attrs: ofEvent(attributesOf),
  attr(turn, scope, name) {
    const event = eventOf(turn, scope);
    return event ? attributeOf(event, str(name)) : null;
  },
  send(turn, _scope, options, givenHost) {
    if (!isMap(options))
      throw valueError(`event:send needs a Map of eci, domain, name and attrs, but got ${describe(options)}.`);
    const field = (name: string): Value => getKey(options, name);
    const subscription = field('eci') ? null : field('sub');
    if (!field('eci') && !subscription && field('did')) throw didsUnsupported('event:send to a DID');
    const eci = subscription ? getKey(subscription, 'Tx') : field('eci');
    if (typeof eci !== 'string') throw valueError(`event:send's eci must be a String, but it is ${describe(eci)}.`);
    const host = givenHost || getKey(subscription, 'Tx_host');
    const [domain, name, attrs] = [field('domain'), field('name') || field('type'), field('attrs') || null];
    try {
      return send(turn, eventCall(turn, 'event:send', eci, domain, name, attrs), host ? str(host) : undefined);
    } catch (error) {
      if (!isUndeliverable(error)) throw error;
      // Picos that are deleted together find each other's channels closed, which is nothing to mend.
      const level = turn.isDeleted ? 'debug' : 'error';
      turn.log(level, `event:send of ${str(domain)}:${str(name)} was not delivered. ${error.message}`);
      if (!turn.isDeleted) turn.txn.effects.push({ type: 'sent', sent: undelivered(eci, domain, name, error) });
      return null;
    }
  },
};

function undelivered(eci: string, domain: Value, name: Value, error: PicoError): SentEvent {
  const short = (text: Value): string => str(text).slice(0, 200);
  return { eci: short(eci), domain: short(domain), name: short(name), attrs: {}, error: error.toJSON() };
}

/** A malformed event, or a channel that is gone or says no, must not fail the sender. */
function isUndeliverable(error: unknown): error is PicoError {
  if (!(error instanceof PicoError)) return false;
  return error.code === 'bad_value' || ['notFound', 'forbidden', 'unauthenticated'].includes(error.kind);
}

export const metaModule: Implementation<'meta'> = {
  rid: (_turn, scope) => scope.rid,
  picoId: (turn) => turn.picoId,
  host: (turn) => turn.runtime.settings.baseUrl,
  eci: (turn, scope) => (subjectOf(turn, scope) ? turn.eci : null),
  txnId: (turn, scope) => (subjectOf(turn, scope) ? turn.txn.spec.id : null),
  inEvent: (turn, scope) => eventOf(turn, scope) !== undefined,
  inQuery: (turn, scope) => subjectOf(turn, scope) === 'query',
  ruleName: ofEvent((_event, turn) => turn.rule),
  rulesetURI: (turn, scope) => urlOf(recordOf(turn, scope)),
  rid_url: (turn, scope) => urlOf(recordOf(turn, scope)),
  rulesetConfig: (turn, scope) => withPlaceholders(turn.pico.meshId, recordOf(turn, scope).config ?? {}),
  schema: (turn, scope) => asValue(turn.code.find(scope.rid)?.compiled?.schema),
};

// A job belongs to the ruleset whose rule scheduled it, so a module's code sees only that module's jobs.
export const scheduleModule: Implementation<'schedule'> = {
  list: (turn, { rid }) => listOf(turn, timersOf(turn.commit, turn.picoId, rid).entries(), ([, { record }]) => record),
  get: (turn, { rid }, id) => timersOf(turn.commit, turn.picoId, rid).get(jobId(id))?.record ?? null,
  remove(turn, { rid }, id) {
    removeTimer(turn.commit, turn.picoId, rid, jobId(id));
  },
  clear: (turn, { rid }) => clearTimers(turn.commit, turn.picoId, rid),
};

/** `setting` gives a job's record, so that is accepted wherever its id is. */
const jobId = (idOrRecord: Value): string => str(isMap(idOrRecord) ? getKey(idOrRecord, 'id') : idOrRecord);

export function didsUnsupported(what: string): PicoError {
  return new PicoError(
    'failed',
    'dids_unsupported',
    `${what} needs DIDs and DIDComm, which are not supported. Use channels and subscriptions.`,
  );
}
