/** Each pico's log: a ring of its latest transactions, written in the same batch as their effects. */
import type { ErrorBody } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { keys } from '../state/keys.ts';
import type { Reader } from '../../store/store.ts';
import type { Core } from '../core.ts';
import { newId } from '../ids.ts';
import { readPico } from '../state/picos.ts';
import type { EventReport, LogEntry } from '../records.ts';
import { brief } from '../../krl/runtime/brief.ts';
import type { Transaction } from './transaction.ts';

const MAX_LISTED = 100;
const CUT_FIRST = ['directives', 'attrs', 'outcomes', 'sent', 'raised', 'wrote', 'lines'] as const;

export function entryFor(txn: Transaction, report: EventReport, error: ErrorBody | undefined): LogEntry {
  const { id, time, kind, title, eci, attrs, origin } = txn.spec;
  const durationMs = Math.round((performance.now() - txn.startedAt) * 100) / 100;
  const entry: LogEntry = { seq: 0, txnId: id, time, durationMs, kind, title, eci, caller: origin.kind };
  if (attrs) entry.attrs = withoutHeaders(attrs);
  if (origin.grantId) entry.grantId = origin.grantId;
  if (origin.cause) entry.cause = origin.cause;
  const { outcomes, directives, raised, sent, lines } = report;
  if (outcomes.length > 0) entry.outcomes = outcomes;
  if (directives.length > 0) {
    entry.directives = directives.slice(0, MAX_LISTED).map(({ name, options }) => ({ name, options: brief(options) }));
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

export function withoutHeaders(attrs: JsonMap): JsonMap {
  if (!('_headers' in attrs)) return attrs;
  const { _headers, ...rest } = attrs;
  return rest;
}

/**
 * Numbers the entry and gives the writes that append it. They must be committed before anything else runs:
 * the log is outside every overlay, so that whoever has something to say can append to it.
 */
export function appendEntry(core: Core, picoId: string, entry: LogEntry): [string, unknown][] {
  const { logEntries, logEntrySize } = core.limits;
  const fits = (): boolean => JSON.stringify(entry).length <= logEntrySize;
  for (const part of fits() ? [] : CUT_FIRST) {
    if (entry[part] === undefined || JSON.stringify(entry[part]).length < logEntrySize / CUT_FIRST.length) continue;
    entry.cut = [...(entry.cut ?? []), part];
    if (part !== 'lines') delete entry[part];
    else while (entry.lines?.length && !fits()) entry.lines = entry.lines.slice(0, entry.lines.length >> 1);
    if (fits()) break;
  }
  entry.seq = (core.store.read<number>(keys.logHead(picoId)) ?? 0) + 1;
  return [
    [keys.logHead(picoId), entry.seq],
    [keys.logSlot(picoId, entry.seq % logEntries), entry],
  ];
}

/** An entry for something that was no transaction of the pico's. */
export function bareEntry(core: Core, caller: LogEntry['caller'], title: string): LogEntry {
  return { seq: 0, txnId: newId(), time: core.clock.now(), durationMs: 0, kind: 'operation', caller, title };
}

/** Tells a pico's log about something that went wrong outside its transactions. */
export function logMishap(
  core: Core,
  picoId: string,
  what: Pick<LogEntry, 'title' | 'error' | 'attrs' | 'cause'>,
): void {
  core.logger.warn({ picoId, code: what.error?.code }, what.title);
  const pico = readPico(core.store, picoId);
  if (!pico) return;
  const entry = { ...bareEntry(core, 'engine', what.title), ...what };
  core.store.commit(appendEntry(core, picoId, entry));
  core.announce([{ type: 'log', meshId: pico.meshId, picoId, entry }]);
}

/** Newest first. */
export function readLog(
  reader: Reader,
  ringSize: number,
  picoId: string,
  limit: number,
  before = Number.POSITIVE_INFINITY,
): LogEntry[] {
  const entries: LogEntry[] = [];
  const newest = Math.min(reader.read<number>(keys.logHead(picoId)) ?? 0, before - 1);
  for (let seq = newest; seq > 0 && entries.length < limit; seq--) {
    const entry = reader.read<LogEntry>(keys.logSlot(picoId, seq % ringSize));
    if (entry?.seq !== seq) break;
    entries.push(entry);
  }
  return entries;
}
