/** Keeping a transaction's secrets out of what is recorded and reported of it. The rules and their state have them whole. */
import { type ErrorBody, PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import type { KrlEvent } from '../../krl/runtime/types.ts';
import { largeTextLength } from '../../large-json/notes.ts';
import type { Masker } from '../../masking.ts';
import type { EventReport, TraceStep } from '../records.ts';
import type { Mail } from '../state/documents.ts';
import { readPico } from '../state/picos.ts';
import type { Transaction } from './transaction.ts';

/** Attributes from a longer text are not logged, and searching them would hold up every pico. */
const MAX_SEARCHED_LENGTH = 250_000;

const isSearchable = (attrs: JsonMap): boolean => (largeTextLength(attrs) ?? 0) <= MAX_SEARCHED_LENGTH;

/** Teaches the transaction's masker the secrets of the call, and of the events that it raised. */
export function learnSecrets({ masker, spec, effects, runtime, commit }: Transaction): Masker {
  const { call, attrs = {}, origin, picoId } = spec;
  const pico = readPico(commit, picoId);
  const code = pico && runtime.registry.codeOf(commit, pico);
  const raised: KrlEvent[] = [];
  for (const effect of effects) if (effect.type === 'raise') raised.push(effect.event);
  const declared = call.kind === 'operation' ? undefined : code?.secretNames(call);
  masker.declare(origin.secrets).declare(declared);
  for (const { domain, name } of raised) masker.declare(code?.secretNames({ kind: 'event', domain, name }));
  if (isSearchable(attrs)) masker.learn(attrs);
  else for (const name of declared ?? []) masker.learnValue(attrs[name]);
  for (const event of raised) if (event.attrs !== attrs && isSearchable(event.attrs)) masker.learn(event.attrs);
  return masker;
}

export function maskedEvent<Event extends Pick<KrlEvent, 'attrs'>>(masker: Masker, event: Event): Event {
  const attrs = isSearchable(event.attrs) ? masker.map(event.attrs) : event.attrs;
  return attrs === event.attrs ? event : { ...event, attrs };
}

/** Its code stays, since programs match on that. */
export const maskedError = (masker: Masker, error: ErrorBody): ErrorBody => ({
  ...(masker.map(error as JsonMap) as ErrorBody),
  code: error.code,
});

export function maskedFault(masker: Masker, fault: PicoError): PicoError {
  const [message, details] = [masker.text(fault.message), masker.map(fault.details as JsonMap)];
  return message === fault.message && details === fault.details
    ? fault
    : new PicoError(fault.kind, fault.code, message, details);
}

/** The directives stay whole, since they are the caller's answer. Only the owner is shown the events and the changes. */
export function maskReport(masker: Masker, report: EventReport, isForOwner: boolean): void {
  for (const line of report.lines) line.text = masker.text(line.text);
  for (const outcome of report.outcomes) {
    if (outcome.values !== undefined) outcome.values = masker.json(outcome.values);
    if (outcome.reason !== undefined) outcome.reason = masker.text(outcome.reason);
  }
  if (report.failure) report.failure = maskedError(masker, report.failure);
  if (!isForOwner && !masker.knowsValues) return;
  report.raised = report.raised.map((event) => maskedEvent(masker, event));
  report.sent = report.sent.map((event) => maskedEvent(masker, event));
  report.timers = report.timers.map((timer) => ({
    ...timer,
    event: { ...timer.event, data: maskedEvent(masker, timer.event.data) },
  }));
  for (const change of report.changes) {
    for (const side of ['before', 'after'] as const)
      change[side] = masker.named(change.name, masker.named(change.key ?? '', change[side]));
    if (change.key !== undefined) change.key = masker.text(change.key);
  }
}

export const maskedStep = (masker: Masker, step: TraceStep): TraceStep =>
  step.kind === 'binding' ? { ...step, value: masker.named(step.name, step.value) } : step;

/** An attribute that passes a secret on is secret to the pico that gets it, whatever its name and that pico's rules. */
export function markSecrets(masker: Masker, mail: Mail): void {
  const { attrs } = mail.event;
  if (!isSearchable(attrs)) return;
  const secrets = Object.keys(attrs).filter(
    (name) => name !== '_headers' && masker.named(name, attrs[name] ?? null) !== attrs[name],
  );
  if (secrets.length > 0) mail.origin = { ...mail.origin, secrets };
}
