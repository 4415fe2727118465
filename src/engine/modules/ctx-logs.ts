/** A pico's log in the two shapes that rulesets read: flat lines, and one episode for each transaction. */
import type { JsonMap } from '../../json.ts';
import type { LogEntry } from '../records.ts';
import { readLog } from '../state/log.ts';
import type { Turn } from '../run/turn.ts';
import type { Implementation } from './arguments.ts';

const LOG_AGE_MS = 12 * 3_600_000;

/** Newest first. */
function recentEntries(turn: Turn): LogEntry[] {
  const { store, limits } = turn.runtime;
  return readLog(store, limits.logEntries, turn.picoId, limits.logEntries).filter(
    ({ time }) => time > turn.now() - LOG_AGE_MS,
  );
}

function transactionOf({ txnId: id, kind, call, title, eci = '', attrs = {}, time }: LogEntry): JsonMap {
  if (!call) return { id, kind, title };
  if (call.kind === 'query') return { id, kind, query: { eci, rid: call.rid, name: call.name, args: attrs } };
  return { id, kind, event: { eci, domain: call.domain, name: call.name, data: { attrs }, time } };
}

/** Log viewers written in KRL recognise the lines by `msg`. */
function asLines(entry: LogEntry): JsonMap[] {
  const selected = (entry.outcomes ?? []).filter(({ status }) => status !== 'not_selected');
  const lines: JsonMap[] = [
    { msg: 'txnQueued', txn: transactionOf(entry) },
    ...selected.flatMap(({ rid, rule, status }): JsonMap[] => [
      { msg: 'rule selected', rid, rule_name: rule },
      { msg: status.replace('_', ' '), rid },
    ]),
    ...(entry.lines ?? []).map(({ level, rid, text }) => ({ level, msg: text, rid })),
    entry.error ? { level: 'error', msg: 'txnError', error: entry.error.error } : { msg: 'txnDone' },
  ];
  const time = new Date(entry.time).toISOString();
  return lines.map((line) => ({ level: 'debug', time, txnId: entry.txnId, ...line }));
}

function asEpisode(entry: LogEntry): JsonMap {
  const { txnId, kind, eci, title, attrs } = entry;
  const time = new Date(entry.time).toISOString();
  const lines = [
    ...(entry.outcomes ?? []).map(
      ({ rid, rule, status, reason }) =>
        `[debug] ${rid} ${rule}: ${status.replace('_', ' ')}${reason ? ` (${reason})` : ''}`,
    ),
    ...(entry.lines ?? []).map(({ level, text }) => `[${level}] ${text}`),
    ...(entry.error ? [`[error] ${entry.error.error}`] : []),
  ];
  const header = [kind.toUpperCase(), eci, title, attrs && JSON.stringify(attrs)].filter(Boolean).join(' ');
  return { txnId, time, header, entries: lines.map((line) => `${time} ${line}`) };
}

export const logMembers = {
  logs: (turn) => recentEntries(turn).reverse().flatMap(asLines),
  logEpisodes: (turn) => recentEntries(turn).map(asEpisode),
} satisfies Partial<Implementation<'ctx'>>;
