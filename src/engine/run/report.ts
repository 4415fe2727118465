/** What a transaction did, as a report for its caller and as an entry of the pico's log. */
import type { ErrorBody } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { brief } from '../../krl/runtime/brief.ts';
import type { RuleOutcome } from '../../krl/runtime/types.ts';
import { largeTextLength } from '../../large-json/notes.ts';
import type { EventReport, LogEntry, Outcome, StateChange } from '../records.ts';
import { withoutHeaders } from '../state/log.ts';
import { type Transaction, titleOfSpec } from './transaction.ts';
import type { Turn } from './turn.ts';

const RANK = { not_selected: 0, not_fired: 1, fired: 2 };
const MAX_CHANGES = 200;
const MAX_LISTED = 100;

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

export function reportOf(txn: Transaction, applied: boolean): EventReport {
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
    applied,
  };
  if (txn.held !== undefined) report.held = txn.held;
  let changes: Map<string, StateChange> | undefined;
  for (const effect of txn.effects) {
    if (effect.type === 'directive') report.directives.push(effect.directive);
    else if (effect.type === 'raise') report.raised.push(effect.event);
    else if (effect.type === 'timer') report.timers.push(effect.record);
    else if (effect.type === 'sent') report.sent.push(effect.sent);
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

export function entryFor(txn: Transaction, report: EventReport, error: ErrorBody | undefined): LogEntry {
  const { id, time, call, eci, attrs, origin } = txn.spec;
  const durationMs = Math.round((performance.now() - txn.startedAt) * 100) / 100;
  const title = titleOfSpec(txn.spec);
  const entry: LogEntry = { seq: 0, txnId: id, time, durationMs, kind: call.kind, title, eci, caller: origin.kind };
  if (call.kind !== 'operation') entry.call = call;
  if (attrs && (largeTextLength(attrs) ?? 0) > txn.runtime.limits.logEntrySize) entry.cut = ['attrs'];
  else if (attrs) entry.attrs = txn.masker.map(withoutHeaders(attrs));
  if (origin.grantId) entry.grantId = origin.grantId;
  if (report.held !== undefined) entry.held = report.held;
  if (origin.approvedBy) entry.approval = origin.approvedBy.approval;
  if (origin.cause) entry.cause = origin.cause;
  const { outcomes, directives, raised, sent, lines } = report;
  if (outcomes.length > 0) entry.outcomes = outcomes;
  if (directives.length > 0) {
    entry.directives = directives
      .slice(0, MAX_LISTED)
      .map(({ name, options }) => ({ name, options: txn.masker.json(brief(options)) }));
  }
  if (raised.length > 0) entry.raised = raised.slice(0, MAX_LISTED).map(({ domain, name }) => `${domain}:${name}`);
  if (sent.length > 0) entry.sent = sent.slice(0, MAX_LISTED).map(({ attrs: _, ...event }) => event);
  let wrote: Set<string> | undefined;
  for (const effect of txn.effects)
    if (effect.type === 'change') (wrote ??= new Set()).add(`${effect.rid}/${effect.name}`);
  if (wrote) entry.wrote = [...wrote];
  if (lines.length > 0) entry.lines = lines;
  if (error) entry.error = brief(error as JsonMap, 8_000) as ErrorBody;
  return entry;
}
