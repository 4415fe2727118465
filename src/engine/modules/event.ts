/** The `event`, `meta` and `schedule` modules: what is running, and events that go out or come later. */
import { PicoError } from '../../errors.ts';
import type { KrlEvent, Scope, Value } from '../../krl/runtime/types.ts';
import { describe, getKey, isMap, isNull, str, valueError } from '../../krl/values/index.ts';
import { send } from '../delivery/send.ts';
import { clearTimers, removeTimer, timersOf } from '../delivery/timers.ts';
import type { InstallRecord } from '../picos/records.ts';
import { urlOf } from '../rulesets/bundled.ts';
import type { Turn } from '../run/turn.ts';
import { asValue, type Implementation, jsonMap, text } from './arguments.ts';

/** Module code sees no event or query. */
const subjectOf = (turn: Turn, scope: Scope): Turn['subject'] => (scope.isModule ? undefined : turn.subject);

function eventOf(turn: Turn, scope: Scope): KrlEvent | undefined {
  const subject = subjectOf(turn, scope);
  return subject === 'query' ? undefined : subject;
}

export function recordOf(turn: Turn, { rid }: Scope): InstallRecord {
  return turn.pico.rulesets.find((record) => record.rid === rid) ?? { rid };
}

export const eventModule: Implementation<'event'> = {
  domain: (turn, scope) => eventOf(turn, scope)?.domain,
  name: (turn, scope) => eventOf(turn, scope)?.name,
  eci: (turn, scope) => eventOf(turn, scope) && turn.eci,
  eid: (turn, scope) => eventOf(turn, scope) && turn.txn.spec.id,
  time: (turn, scope) => eventOf(turn, scope) && turn.txn.spec.time,
  attrs: (turn, scope) => eventOf(turn, scope)?.attrs,
  attr(turn, scope, name) {
    const attrs = eventOf(turn, scope)?.attrs;
    const key = str(name);
    // A missing attribute is the null that triggers a parameter's default.
    return attrs && Object.hasOwn(attrs, key) ? attrs[key] : undefined;
  },
  send(turn, _scope, options, givenHost) {
    if (!isMap(options))
      throw valueError(`event:send needs a Map of eci, domain, name and attrs, but got ${describe(options)}.`);
    const field = (name: string): Value => getKey(options, name);
    const subscription = isNull(field('eci')) ? field('sub') : null;
    if (isNull(field('eci')) && isNull(subscription) && !isNull(field('did')))
      throw didsUnsupported('event:send to a DID');
    const host = givenHost || getKey(subscription, 'Tx_host');
    const event = {
      eci: text(field('eci') ?? getKey(subscription, 'Tx'), "event:send's eci"),
      domain: text(field('domain'), "event:send's domain"),
      name: text(field('name') || field('type'), "event:send's name (or type)"),
      attrs: jsonMap(turn, field('attrs'), "event:send's attrs"),
    };
    try {
      return send(turn, event, host ? str(host) : undefined);
    } catch (error) {
      // A channel that is gone or says no must not fail the sender. A full mailbox must: the event would be lost.
      if (!(error instanceof PicoError) || !['notFound', 'forbidden', 'unauthenticated'].includes(error.kind))
        throw error;
      // Picos that are deleted together find each other's channels closed, which is nothing to mend.
      const level = turn.core.reaper.isDoomed(turn.picoId) ? 'debug' : 'error';
      turn.log(level, `event:send of ${event.domain}:${event.name} was not delivered. ${error.message}`);
      return null;
    }
  },
};

export const metaModule: Implementation<'meta'> = {
  rid: (_turn, scope) => scope.rid,
  picoId: (turn) => turn.picoId,
  host: (turn) => turn.core.settings.baseUrl,
  eci: (turn, scope) => subjectOf(turn, scope) && turn.eci,
  txnId: (turn, scope) => subjectOf(turn, scope) && turn.txn.spec.id,
  inEvent: (turn, scope) => eventOf(turn, scope) !== undefined,
  inQuery: (turn, scope) => subjectOf(turn, scope) === 'query',
  ruleName: (turn, scope) => eventOf(turn, scope) && turn.rule,
  rulesetURI: (turn, scope) => urlOf(recordOf(turn, scope)),
  rid_url: (turn, scope) => urlOf(recordOf(turn, scope)),
  rulesetConfig: (turn, scope) => recordOf(turn, scope).config ?? {},
  schema: (turn, scope) => asValue(turn.loadout.find(scope.rid)?.compiled?.schema),
};

// A job belongs to the ruleset whose rule scheduled it, so a module's code sees only that module's jobs.
export const scheduleModule: Implementation<'schedule'> = {
  list: (turn, { rid }) => Object.values(timersOf(turn.overlay, turn.picoId, rid).map()).map(({ record }) => record),
  get: (turn, { rid }, id) => timersOf(turn.overlay, turn.picoId, rid).get(jobId(id))?.record ?? null,
  remove(turn, { rid }, id) {
    const existed = timersOf(turn.overlay, turn.picoId, rid).get(jobId(id)) !== undefined;
    removeTimer(turn.overlay, turn.picoId, rid, jobId(id));
    return existed;
  },
  clear: (turn, { rid }) => clearTimers(turn.overlay, turn.picoId, rid),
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
