// A pico's log of transactions.
import { z } from 'zod';
import type { LogEntry } from '../engine/records.ts';
import { pathInMesh } from './response.ts';
import { defineOperation } from './define.ts';
import { limit, picoEci, record, text } from './fields.ts';
import { selectable } from './select.ts';

type PathTo = (picoId?: string) => string | undefined;

/** An entry as lines of text, for people. */
function linesOf(entry: LogEntry, pathTo: PathTo): string[] {
  const { outcomes = [], lines = [], directives = [], raised = [], sent = [], wrote = [], error, cause } = entry;
  return [
    ...(cause ? [`caused by ${cause.txnId} on ${pathTo(cause.picoId) ?? cause.picoId}`] : []),
    ...outcomes.map(({ rid, rule, status, reason }) => `${rid}/${rule} ${status}${reason ? `: ${reason}` : ''}`),
    ...lines.map(({ level, text }) => `[${level}] ${text}`),
    ...directives.map(({ name, options }) => `directive ${JSON.stringify(name)} ${JSON.stringify(options)}`),
    ...raised.map((event) => `raised ${event}`),
    ...sent.map(({ domain, name, eci, picoId }) => `sent ${domain}:${name} to ${pathTo(picoId) ?? eci}`),
    ...wrote.map((name) => `wrote ${name}`),
    ...(error ? [`[error] ${error.error}`] : []),
  ];
}

function withText(entry: LogEntry, pathTo: PathTo) {
  const attrs =
    entry.attrs && Object.keys(entry.attrs).length > 0 ? ` ${JSON.stringify(entry.attrs).slice(0, 200)}` : '';
  return { ...entry, header: `${entry.kind.toUpperCase()} ${entry.title}${attrs}`, entries: linesOf(entry, pathTo) };
}

/** What a person would search an entry for: its text and its ids, and not the names of its fields. */
function searchText(entry: LogEntry, pathTo: PathTo): string {
  const { title, attrs = {}, txnId, eci, grantId, sent = [], error, cause } = entry;
  const ids = [
    txnId,
    eci,
    grantId,
    error?.code,
    cause?.picoId,
    ...sent.flatMap((each) => [each.eci, each.txnId, each.picoId, each.host]),
  ];
  return [title, JSON.stringify(attrs), ...linesOf(entry, pathTo), ...ids].join('\n').toLowerCase();
}

const tailEvents = defineOperation({
  name: 'tail_events',
  description:
    "Read a pico's log, newest first: each event with its rule outcomes, klog output, errors, timing and the event that caused it.",
  effect: 'read',
  listing: 'everyday',
  input: {
    eci: picoEci,
    limit: limit(10, 200),
    before: z.int().min(0).optional().describe('Only entries older than this `seq`. Give `next` from the page before.'),
    filter: text('Only entries that contain these words, such as an event, a rule or a txnId.').optional(),
    errors: z.boolean().optional().describe('Only entries that failed, or whose send did.'),
  },
  positional: ['eci'],
  output: z.object({
    result: z.array(
      record<ReturnType<typeof withText>>('{seq, txnId, time, durationMs, header, entries, outcomes?, error?, cause?}'),
    ),
    next: z.int().optional().describe('The `before` of the next page. Absent on the last.'),
  }),
  show: ({ result }) =>
    result
      .toReversed()
      .flatMap(({ time, header, durationMs, entries }) => [
        `${new Date(time).toISOString()}  ${header}  (${durationMs} ms)`,
        ...entries.map((line) => `  ${line}`),
      ])
      .join('\n') || 'The log has no such entries.',
  run({ limit, before, filter, errors }, context) {
    const { engine, pico } = context;
    const pathTo: PathTo = (picoId) => pathInMesh(context, picoId);
    const words = filter?.toLowerCase().split(/\s+/);
    const hasWords = (text: string) => words?.every((word) => text.includes(word));
    const matches = engine
      .log(pico.id, { before, limit: words || errors ? engine.settings.limits.logEntries : limit + 1 })
      .filter(
        (entry) =>
          (!errors || entry.error || entry.sent?.some(({ error }) => error)) &&
          (!words || hasWords(searchText(entry, pathTo))),
      );
    const result = matches.slice(0, limit).map((entry) => withText(entry, pathTo));
    return { result, next: matches.length > limit ? result.at(-1)?.seq : undefined };
  },
});

export const logOperations = [selectable(tailEvents)];
