/** What a transaction did, as a report for its caller. */
import { isDeepStrictEqual } from 'node:util';
import type { ErrorBody } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import type { KrlEvent, RuleOutcome } from '../../krl/runtime/types.ts';
import type { Caller } from '../api.ts';
import type { Directive, EventReport, Outcome, StateChange } from '../records.ts';
import { brief } from '../../krl/runtime/brief.ts';
import type { Transaction } from './transaction.ts';
import type { Turn } from './turn.ts';

const RANK = { not_selected: 0, not_fired: 1, fired: 2 };
const MAX_CHANGES = 200;
const MAX_EVENTS = 200;

/** A rule that meets several events in one transaction is reported by the furthest it got. */
export function recordOutcome(turn: Turn, rid: string, { rule, status, reason, values }: RuleOutcome): void {
  const key = `${rid} ${rule}`;
  const earlier = turn.txn.outcomes.get(key);
  if (earlier && RANK[earlier.status] >= RANK[status]) return;
  const select = turn.code.annotatedSelect(rid, rule);
  const outcome: Outcome = { rid, rule, status, annotated: select !== undefined };
  if (reason !== undefined) outcome.reason = reason;
  if (status === 'not_selected' && select !== undefined) outcome.select = select;
  if (values !== undefined) outcome.values = brief(values);
  turn.txn.outcomes.set(key, outcome);
}

export function reportOf(txn: Transaction): EventReport {
  const report: EventReport = {
    eid: txn.spec.id,
    picoId: txn.spec.picoId,
    directives: [],
    outcomes: [...txn.outcomes.keys()].sort().map((key) => txn.outcomes.get(key) as Outcome),
    raised: [],
    sent: [],
    timers: [],
    changes: [],
    lines: txn.lines,
    failure: txn.failure,
  };
  let changes: Map<string, StateChange> | undefined;
  for (const effect of txn.effects) {
    if (effect.type === 'directive') report.directives.push(effect.directive);
    else if (effect.type === 'raise') report.raised.push(effect.event);
    else if (effect.type === 'timer') report.timers.push(effect.record);
    else if ((effect.type === 'mail' || effect.type === 'parcel') && effect.sent) report.sent.push(effect.sent);
    else if (effect.type === 'change' && effect.after !== undefined) {
      const { rid, name, key, before = null, after } = effect;
      const slot = JSON.stringify([rid, name, key]);
      changes ??= new Map();
      const earlier = changes.get(slot);
      if (earlier) earlier.after = after;
      else if (changes.size < MAX_CHANGES)
        changes.set(slot, { rid, name, ...(key !== undefined && { key }), before, after });
    }
  }
  if (changes) report.changes = [...changes.values()];
  return report;
}

export interface EventResponse extends Partial<ErrorBody> {
  eid: string;
  directives: Directive[];
  ruleOutcomes?: Omit<Outcome, 'annotated'>[];
  /** The distinct events raised. Only for the owner. */
  events?: (KrlEvent & { data: { attrs: JsonMap } })[];
  /** Only for the owner. */
  changes?: StateChange[];
}

/** The public answer to an event. Anyone but the owner sees only annotated rules, and no values from inside the pico. */
export function eventResponse(report: EventReport, caller: Pick<Caller, 'kind'>): EventResponse {
  const isOwner = caller.kind === 'owner';
  const response: EventResponse = { ...report.failure, eid: report.eid, directives: report.directives };
  const outcomes = isOwner ? report.outcomes : report.outcomes.filter(({ annotated }) => annotated);
  if (outcomes.length > 0) {
    response.ruleOutcomes = outcomes.map(({ annotated: _, values, ...outcome }) =>
      isOwner && values !== undefined ? { ...outcome, values } : outcome,
    );
  }
  if (!isOwner) return response;
  const events = distinct(report.raised.slice(0, MAX_EVENTS));
  if (events.length > 0) {
    response.events = events.map(({ domain, name, attrs: { _headers, ...attrs } }) => ({
      domain,
      name,
      attrs,
      data: { attrs },
    }));
  }
  if (report.changes.length > 0) response.changes = report.changes;
  return response;
}

function distinct(events: KrlEvent[]): KrlEvent[] {
  return events.filter((event, i) => events.findIndex((other) => isDeepStrictEqual(other, event)) === i);
}
