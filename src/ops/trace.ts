// Running an event or a query as a dry run, step by step.
import { z } from 'zod';
import { picoOfTransaction } from '../deploy/find-transaction.ts';
import type { EventCall, QueryCall } from '../engine/api.ts';
import type { LogEntry, OutsideCall } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { briefJson, type JsonMap } from '../json.ts';
import type { StackFrame } from '../krl/runtime/faults.ts';
import { MASK } from '../masking.ts';
import { decide } from '../policy/index.ts';
import { answers, showStep, traceSteps } from './calls.ts';
import { contextOn, type OperationContext, pathIn } from './context.ts';
import { defineOperation } from './define.ts';
import { anyJson, page, paged, paging, record, text } from './fields.ts';
import { showTree, tree, treeOf } from './follow.ts';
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
  const heardOfCode = ({ call, raised = [] }: LogEntry) =>
    [...(call?.kind === 'event' ? [`${call.domain}:${call.name}`] : []), ...raised].some((event) =>
      /^(wrangler:ruleset_(un)?installed|engine:ruleset_(flushed|upgraded)|engine_ui:flush_succeeded)$/.test(event),
    );
  return {
    stateChanged: changed.length > 0 || did('restore', 'uninstall') || later.some(({ cut }) => cut?.includes('wrote')),
    codeChanged: did('restore', 'rename') || later.some(heardOfCode),
    attrsCut: entry.cut?.includes('attrs') ?? false,
    changed,
  };
}

function callWith(
  eci: string,
  { domain, rid = '', name = '' }: Partial<EventCall & QueryCall>,
  values: JsonMap,
): EventCall | QueryCall {
  return domain === undefined ? { eci, rid, name, args: values } : { eci, domain, name, attrs: values };
}

/** The operation's context, moved to the pico whose log has the transaction. */
async function whereItRan(context: OperationContext, txnId: string, isPlaced: boolean): Promise<OperationContext> {
  const { engine, pico } = context;
  const picoId = await picoOfTransaction(engine, isPlaced ? [pico.id] : context.roots().map(({ id }) => id), txnId);
  if (picoId !== undefined) return contextOn(context, picoId);
  const message =
    `The transaction ${txnId.slice(0, 80)} is not among the latest ${engine.settings.limits.logEntries} ` +
    `in the log of any pico${isPlaced ? ` under ${pathIn(context)}` : ''}. tail_events gives the txnId of each event.`;
  throw new PicoError('notFound', 'unknown_transaction', message);
}

/** The logged call, on the channel that it came by if that still takes it from the owner. */
function replay({ engine, pico }: OperationContext, txnId: string, attrs: JsonMap | undefined) {
  const log = engine.log(pico.id);
  const entry = log.find((each) => each.txnId === txnId);
  if (!entry?.call) {
    const message = `The transaction ${txnId} is of the kind "${entry?.kind}", not an event or a query. tail_events gives the txnId of each event.`;
    throw new PicoError('notFound', 'unknown_transaction', message);
  }
  const { call } = entry;
  const channel = engine.channel(entry.eci ?? '');
  const isUsable =
    channel?.picoId === pico.id &&
    channel.familyChannelPicoID === null &&
    decide(channel, call, engine.settings.globalDeny).allowed;
  const facts = changesSince(entry, log);
  const written = facts.changed.length > 0 ? ` (${facts.changed.slice(0, 20).join(', ')})` : '';
  const notes = [
    facts.stateChanged &&
      `State has changed since this event began${written}, its own writes included. The trace ran on the present state.`,
    facts.codeChanged && 'A ruleset has changed since this event. The trace ran the present code.',
    facts.attrsCut &&
      !attrs &&
      'Its attributes were cut from the log (limits.logEntrySize), so the trace ran with none. Give attrs.',
    !attrs &&
      JSON.stringify(entry.attrs ?? {}).includes(MASK) &&
      'The log has its secret attributes masked, and so had the trace. Give attrs to run it with their values.',
    !isUsable &&
      entry.eci !== pico.id &&
      'Its channel is gone, narrowed or for family only, so the trace used the UI channel.',
  ].filter((note) => note !== false);
  return { call: callWith(isUsable ? channel.id : pico.uiEci, call, attrs ?? entry.attrs ?? {}), ...facts, notes };
}

function shownCall(
  { engine, pico }: OperationContext,
  call: EventCall | QueryCall,
): Omit<EventCall, 'eci'> | Omit<QueryCall, 'eci'> {
  const { name } = call;
  if ('domain' in call) {
    const { domain } = call;
    return { domain, name, attrs: engine.masked(pico.id, { kind: 'event', domain, name }, call.attrs) };
  }
  return { rid: call.rid, name, args: engine.masked(pico.id, { kind: 'query', rid: call.rid, name }, call.args) };
}

const showFrame = ({ rid, rule, function: name, line, locals = {} }: StackFrame) =>
  `  at ${name ?? `rule ${rule}`} (${rid}:${line}) ${briefJson(locals)}`;

const traceEvent = defineOperation({
  name: 'trace_event',
  description:
    'Debug an event or a query: run a new or logged one as a dry run, and give each step. ' +
    'The steps are the rules considered and every binding with its value and line; a fault gives the KRL stack with its locals.',
  effect: 'read',
  listing: 'everyday',
  input: {
    eci: text("The channel to call, or the pico's path. Default: the root pico.").optional(),
    txnId: text('A logged call of any pico to run again: its txnId in tail_events, or its eid.').optional(),
    domain: text("A new event's domain.").optional(),
    rid: text("A new query's ruleset.").optional(),
    name: text('Its name.').optional(),
    args: record("A query's arguments.").optional(),
    attrs: record("The event's attributes. With txnId they replace the logged ones.").optional(),
    source: text('KRL to try in place of the installed version of that ruleset.').optional(),
    answers,
    follow: z.boolean().optional().describe('Also rehearse what it sends, and give `tree`.'),
    ...paging(200, 5000),
  },
  positional: ['domain', 'name', 'attrs'],
  output: z.object({
    path: z.string(),
    event: record<{ domain: string; name: string; attrs: JsonMap }>('{domain, name, attrs}: what was run.').optional(),
    query: record<Omit<QueryCall, 'eci'>>('{rid, name, args}, instead.').optional(),
    notes: z.array(z.string()).describe('Why this run may differ from the logged one, and what is missing from it.'),
    ...since.partial().shape,
    error: z.string().optional().describe('The fault, or the unanswered outside call, that ended it.'),
    code: z.string().optional(),
    stack: z
      .array(record<StackFrame>('{rid, rule?, function?, line, column, locals}'))
      .optional()
      .describe('Innermost first.'),
    steps: traceSteps,
    tree: tree.optional(),
    result: anyJson("A query's value.").optional(),
    ...paged,
    ...responseFields,
    outsideCalls: z.array(record<OutsideCall>('{call, url?, args, answered}')),
  }),
  show: (output) =>
    [
      ...output.steps.map(showStep),
      ...(output.next === undefined ? [] : [`More steps with --offset ${output.next}`]),
      ...showResponse(output, () => true),
      ...(output.result === undefined ? [] : [`result       ${briefJson(output.result)}`]),
      ...(output.error === undefined ? [] : [output.error]),
      ...(output.stack ?? []).map(showFrame),
      ...(output.tree?.children.flatMap(showTree) ?? []),
      ...output.notes,
    ].join('\n'),
  async run(input, given) {
    const { txnId, domain, rid, name, attrs = input.args, source, answers, follow } = input;
    const forms = [txnId, domain, rid].filter((each) => each !== undefined).length;
    if (forms !== 1 || (txnId === undefined) === (name === undefined))
      throw invalidArguments('trace_event', [
        {
          argument: 'txnId',
          problem: 'or both "domain" and "name" must be given, but not all three. A query takes "rid" and "name"',
        },
      ]);
    const context = txnId === undefined ? given : await whereItRan(given, txnId, input.eci !== undefined);
    const { call, notes, ...facts } =
      txnId === undefined
        ? { call: callWith(context.channel.id, { domain, rid, name }, attrs ?? {}), notes: [] }
        : replay(context, txnId, attrs);
    const rehearsal = await context.engine.rehearse(call, context.caller, { source, answers, follow, trace: true });
    const ran = shownCall(context, call);
    const { steps = [], stepsCut, outsideCalls, error = rehearsal.failure } = rehearsal;
    const { items, ...position } = page(steps, input);
    const { hint } = source === undefined && 'domain' in call ? await hintFor(context, call) : {};
    return {
      path: pathIn(context),
      ...('domain' in ran ? { event: ran } : { query: ran, result: rehearsal.result }),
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
      tree: rehearsal.tree && (await treeOf(rehearsal.tree, context)),
    };
  },
});

export const traceOperations = [traceEvent];
