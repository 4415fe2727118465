/** How an event ended, and what its caller may see of that. */
import { isDeepStrictEqual } from 'node:util';
import { type ErrorBody, foreignCode, PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import type { KrlEvent } from '../krl/runtime/types.ts';
import type { Caller, EventResult } from './api.ts';
import type { Directive, EventReport, Outcome, StateChange } from './records.ts';

const MAX_EVENTS = 200;

type Audience = Pick<Caller, 'kind'>;

export function resultOf(report: EventReport, fault: PicoError | undefined): EventResult {
  if (fault) return { status: 'faulted', report, error: fault };
  if (!report.failure) return { status: 'done', report };
  const { error, code, ...details } = report.failure;
  return { status: 'installFailed', report, error: new PicoError('failed', foreignCode(code), error, details) };
}

/** Anyone learns where a fault was, but only the owner which calls led there. */
export function faultFor(fault: PicoError, { kind }: Audience): PicoError {
  const { stack: _, ...shown } = fault.details;
  return kind === 'owner' ? fault : new PicoError(fault.kind, fault.code, fault.message, shown);
}

/** The one error by which every edge reports an event that ran and did not end well. It says what stands. */
export function errorOf({ report, error }: Exclude<EventResult, { status: 'done' }>, caller: Audience): PicoError {
  const { kind, code, message, details } = faultFor(error, caller);
  const { error: _, code: __, ...stood } = eventResponse({ ...report, failure: undefined }, caller);
  return new PicoError(kind, code, message, { ...stood, ...details, applied: report.applied });
}

/** The owner's change was made, and then a rule that heard of it failed. */
export class FaultAfterChange extends PicoError {
  constructor(change: string, fault: PicoError) {
    const message = `The change (${change}) was made, but a rule that heard of it failed. ${fault.message}`;
    super('failed', fault.code, message, { ...fault.details, applied: true });
  }
}

export interface EventResponse extends Partial<ErrorBody> {
  eid: string;
  directives: Directive[];
  /** The event waits for approval under this id, and nothing has run. */
  held?: string;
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
  if (report.held !== undefined) response.held = report.held;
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
