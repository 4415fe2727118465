// Running an event as a dry run, step by step.
import { z } from 'zod';
import type { LogEntry, OutsideCall, TraceStep } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { briefJson, type JsonMap } from '../json.ts';
import type { StackFrame } from '../krl/runtime/faults.ts';
import { decide } from '../policy/index.ts';
import { answers } from './calls.ts';
import type { OperationContext } from './context.ts';
import { defineOperation } from './define.ts';
import { page, paged, paging, record, text } from './fields.ts';
import { hintFor } from './hints.ts';
import { invalidArguments } from './input.ts';
import { respond, responseFields, showResponse } from './response.ts';

/** The Testing tab keeps its history in this ruleset, so nearly every event from the UI is followed by a write to it. */
const UI_STATE = 'io.picolabs.pico-engine-ui/';

const since = z.object({
  stateChanged: z.boolean().describe('Entity variables have been written since just before the logged event.'),
  codeChanged: z.boolean().describe('A ruleset has been installed, changed or removed since.'),
  attrsCut: z.boolean().describe('Its attributes were too large for the log.'),
  changed: z.array(z.string()).describe('The variables written, as rid/name.'),
});

function changesSince(entry: LogEntry, log: LogEntry[]): z.output<typeof since> {
  const later = log.filter(({ seq }) => seq >= entry.seq);
  const did = (...titles: string[]) =>
    later.some(({ kind, title, error }) => kind === 'operation' && !error && titles.includes(title));
  const changed = [...new Set(later.flatMap(({ wrote = [] }) => wrote))].filter((name) => !name.startsWith(UI_STATE));
  const heardOfCode = ({ title, raised = [] }: LogEntry) =>
    [title, ...raised].some((event) =>
      /^(wrangler:ruleset_(un)?installed|engine:ruleset_flushed|engine_ui:flush_succeeded)$/.test(event),
    );
  return {
    stateChanged: changed.length > 0 || did('restore', 'uninstall') || later.some(({ cut }) => cut?.includes('wrote')),
    codeChanged: did('restore', 'rename') || later.some(heardOfCode),
    attrsCut: entry.cut?.includes('attrs') ?? false,
    changed,
  };
}

/** The logged event, on the channel that it came by if that still takes it from the owner. */
function replay({ engine, pico }: OperationContext, txnId: string, attrs: JsonMap | undefined) {
  const log = engine.log(pico.id);
  const entry = log.find((each) => each.txnId === txnId);
  if (entry?.kind !== 'event') {
    const why = entry
      ? `is of the kind "${entry.kind}", not an event`
      : `is not among the latest ${log.length} in the log`;
    const message = `The transaction ${txnId} ${why} of the pico "${pico.name}". tail_events gives the txnId of each event.`;
    throw new PicoError('notFound', 'unknown_transaction', message);
  }
  const [domain = '', ...rest] = entry.title.split(':');
  const name = rest.join(':');
  const channel = engine.channel(entry.eci ?? '');
  const isUsable =
    channel?.picoId === pico.id &&
    channel.familyChannelPicoID === null &&
    decide(channel, { kind: 'event', domain, name }, engine.settings.globalDeny).allowed;
  const facts = changesSince(entry, log);
  const written = facts.changed.length > 0 ? ` (${facts.changed.slice(0, 20).join(', ')})` : '';
  const notes = [
    facts.stateChanged &&
      `State has changed since this event began${written}, its own writes included. The trace ran on the present state.`,
    facts.codeChanged && 'A ruleset has changed since this event. The trace ran the present code.',
    facts.attrsCut &&
      !attrs &&
      'Its attributes were cut from the log (limits.logEntrySize), so the trace ran with none. Give attrs.',
    !isUsable &&
      entry.eci !== pico.id &&
      'Its channel is gone, narrowed or for family only, so the trace used the UI channel.',
  ].filter((note) => note !== false);
  const event = { eci: isUsable ? channel.id : pico.uiEci, domain, name, attrs: attrs ?? entry.attrs ?? {} };
  return { event, ...facts, notes };
}

function showStep(step: TraceStep): string {
  if (step.kind === 'event') return `event ${step.domain}:${step.name}`;
  if (step.kind === 'rule') return `  rule ${step.rule} (${step.rid}:${step.line})`;
  return `    line ${step.line}: ${step.name} = ${briefJson(step.value)}`;
}

const showFrame = ({ rid, rule, function: name, line, locals = {} }: StackFrame) =>
  `  at ${name ?? `rule ${rule}`} (${rid}:${line}) ${briefJson(locals)}`;

const traceEvent = defineOperation({
  name: 'trace_event',
  description:
    'Debug an event: run a new or logged one as a dry run, and give each step. ' +
    'The steps are the rules considered and every binding with its value and line; a fault gives the KRL stack with its locals.',
  effect: 'read',
  listing: 'everyday',
  input: {
    eci: text("The channel to call, or the pico's name. Default: the root pico.").optional(),
    txnId: text(
      "A logged event of that pico to run again: its txnId in tail_events, or its response's eid.",
    ).optional(),
    domain: text("A new event's domain.").optional(),
    name: text("A new event's name.").optional(),
    attrs: record("The event's attributes. With txnId they replace the logged ones.").optional(),
    source: text('KRL to try in place of the installed version of that ruleset.').optional(),
    answers,
    ...paging(200, 5000),
  },
  positional: ['domain', 'name', 'attrs'],
  output: z.object({
    event: record<{ domain: string; name: string; attrs: JsonMap }>('{domain, name, attrs}: what was run.'),
    notes: z.array(z.string()).describe('Why this run may differ from the logged one, and what is missing from it.'),
    ...since.partial().shape,
    error: z.string().optional().describe('The fault, or the unanswered outside call, that ended it.'),
    code: z.string().optional(),
    stack: z
      .array(record<StackFrame>('{rid, rule?, function?, line, column, locals}'))
      .optional()
      .describe('Innermost first.'),
    steps: z.array(
      record<TraceStep>(
        '{kind: event, domain, name}, {kind: rule, rid, rule, line} or {kind: binding, rid, name, value, line}',
      ),
    ),
    ...paged,
    ...responseFields,
    outsideCalls: z.array(record<OutsideCall>('{call, url?, args, answered}')),
  }),
  show: (output) =>
    [
      ...output.steps.map(showStep),
      ...(output.next === undefined ? [] : [`More steps with --offset ${output.next}`]),
      ...showResponse(output, () => true),
      ...(output.error === undefined ? [] : [output.error]),
      ...(output.stack ?? []).map(showFrame),
      ...output.notes,
    ].join('\n'),
  async run(input, context) {
    const { txnId, domain, name, attrs, source, answers } = input;
    const fresh = domain !== undefined &&
      name !== undefined && { eci: context.channel.id, domain, name, attrs: attrs ?? {} };
    if (txnId === undefined ? !fresh : (domain ?? name) !== undefined)
      throw invalidArguments('trace_event', [
        { argument: 'txnId', problem: 'or both "domain" and "name" must be given, but not all three' },
      ]);
    const { event, notes, ...facts } = fresh ? { event: fresh, notes: [] } : replay(context, txnId as string, attrs);
    const rehearsal = await context.engine.rehearse(event, context.caller, { source, answers, trace: true });
    const { steps = [], stepsCut, outsideCalls, error = rehearsal.failure } = rehearsal;
    const { items, ...position } = page(steps, input);
    const { hint } = source === undefined ? hintFor(context, event) : {};
    return {
      event: { domain: event.domain, name: event.name, attrs: event.attrs },
      notes: [
        ...notes,
        ...(hint ? [hint] : []),
        ...(stepsCut ? [`Only the first ${steps.length} steps were kept.`] : []),
      ],
      ...facts,
      ...(error && { error: error.error, code: error.code, stack: error.stack as StackFrame[] | undefined }),
      steps: items,
      ...position,
      ...(await respond(rehearsal, context)),
      outsideCalls,
    };
  },
});

export const traceOperations = [traceEvent];
