// Events, queries and the console.
import { z } from 'zod';
import type { OutsideCall, TraceStep } from '../engine/records.ts';
import { foreignCode, PicoError } from '../errors.ts';
import { briefJson } from '../json.ts';
import { defineOperation } from './define.ts';
import { anyJson, picoEci, record, rid, text } from './fields.ts';
import { showTree, tree, treeOf } from './follow.ts';
import { hintFor, queryHint } from './hints.ts';
import { invalidArguments } from './input.ts';
import { installedRuleset } from './installed.ts';
import { respond, responseFields, showResponse } from './response.ts';
import { selectable } from './select.ts';

const callEci = text(
  "The channel to call. A pico's UI channel, or its path, admits every call; on any other channel its policy applies. Default: the root pico.",
).optional();

export const answers = z
  .array(
    z.object({
      call: z.string().optional().describe('Such as http:get. Default: any call.'),
      url: z.string().optional().describe('A prefix of the URL. Default: any URL.'),
      result: anyJson('What the call gives, such as {"status_code": 200, "content": "ok"}.'),
    }),
  )
  .optional()
  .describe('For a dry run: results for its outside calls. It stops at a call that none of them fits.');

export const traceSteps = z.array(
  record<TraceStep>(
    '{kind: event, domain, name}, {kind: rule, rid, rule, line} or {kind: binding, rid, name, value, line}',
  ),
);

export function showStep(step: TraceStep): string {
  if (step.kind === 'event') return `event ${step.domain}:${step.name}`;
  if (step.kind === 'rule') return `  rule ${step.rule} (${step.rid}:${step.line})`;
  return `    line ${step.line}: ${step.name} = ${briefJson(step.value)}`;
}

const raiseEvent = defineOperation({
  name: 'raise_event',
  description:
    'Send an event to a pico and wait for it. Gives each rule that fired or why it did not, the directives and the changes of state. ' +
    'With dryRun nothing is changed or sent.',
  effect: 'write',
  loadsPaths: true,
  listing: 'everyday',
  input: {
    eci: callEci,
    domain: text('The first word after `select when`, such as freezer.'),
    name: text('The second word, such as reading.'),
    attrs: record("The event's attributes.").optional(),
    dryRun: z.boolean().optional().describe('Rehearse the event on the real state, and commit nothing.'),
    follow: z.boolean().optional().describe('Also give `tree`: what it leads to across picos.'),
    source: text('For a dry run: KRL to try in place of the installed version of that ruleset.').optional(),
    answers,
  },
  positional: ['domain', 'name', 'attrs'],
  output: z.object({
    ...responseFields,
    tree: tree.optional(),
    dryRun: z.literal(true).optional(),
    outsideCalls: z
      .array(record<OutsideCall>('{call, url?, args, answered}'))
      .optional()
      .describe('The outside calls that a dry run met.'),
    error: z.string().optional().describe('The fault, or the unanswered outside call, that ended a dry run.'),
    code: z.string().optional(),
    hint: z
      .string()
      .optional()
      .describe('Present when no rule selects this event, or its attributes are not as documented.'),
  }),
  failed: (output) => output.error !== undefined,
  show(output) {
    const { events = [], sent = [], timers = [], outsideCalls = [], error, dryRun } = output;
    const lines = [
      ...showResponse(output, () => true),
      ...events.map(({ domain, name }) => `raised       ${domain}:${name}`),
      ...(output.tree ? [] : sent).map(
        ({ domain, name, eci, path }) => `sent         ${domain}:${name} to ${path ?? eci}`,
      ),
      ...timers.map(({ event }) => `scheduled    ${event.domain}:${event.name}`),
      ...outsideCalls.map(({ call, url = '' }) => `outside      ${call} ${url}`),
      ...(output.tree?.children.flatMap(showTree) ?? []),
      ...[error, output.hint].filter((line) => line !== undefined),
    ];
    return [...lines, ...(dryRun ? ['This was a dry run: nothing changed.'] : [])].join('\n');
  },
  async run({ domain, name, attrs = {}, dryRun, follow, source, answers }, context) {
    const { engine, channel, caller } = context;
    const event = { eci: channel.id, domain, name, attrs };
    if (dryRun) {
      const rehearsal = await engine.rehearse(event, caller, { source, answers, follow });
      const { outsideCalls, error = rehearsal.failure } = rehearsal;
      return {
        ...(await respond(rehearsal, context)),
        ...(source === undefined && (await hintFor(context, event))),
        dryRun,
        outsideCalls,
        tree: rehearsal.tree && (await treeOf(rehearsal.tree, context)),
        ...error,
      };
    }
    const argument = source !== undefined ? 'source' : answers && 'answers';
    if (argument) throw invalidArguments('raise_event', [{ argument, problem: 'needs dryRun to be true' }]);
    const followed = follow ? await engine.follow(event, caller) : undefined;
    const result = followed ?? (await engine.run(event, caller));
    const response = {
      ...(await respond(result.report, context)),
      tree: followed && (await treeOf(followed.tree, context)),
    };
    if (result.status === 'done') return { ...response, ...(await hintFor(context, event)) };
    const { kind, code, message, details } = (await import('../engine/index.ts')).errorOf(result, caller);
    throw new PicoError(kind, code, message, { ...response, ...details });
  },
});

const query = defineOperation({
  name: 'query',
  description: 'Call a function that a ruleset shares, and give its value.',
  effect: 'read',
  mayWrite: true,
  loadsPaths: true,
  listing: 'everyday',
  input: {
    eci: callEci,
    rid,
    name: text('A name in the `shares` of that ruleset.'),
    args: record('The arguments, by parameter name.').optional(),
    trace: z.boolean().optional().describe('Run it dry, and also give its `steps`.'),
  },
  positional: ['rid', 'name', 'args'],
  output: z.object({
    result: anyJson('The value.'),
    hint: z.string().optional().describe('Present when the function has no parameter for an argument.'),
    steps: traceSteps.optional(),
  }),
  show: ({ result, steps }) => steps && [...steps.map(showStep), JSON.stringify(result, null, 2)].join('\n'),
  async run({ rid, name, args = {}, trace }, context) {
    const { engine, channel, caller } = context;
    // On any other channel the policy's refusal comes first.
    if (channel.kind === 'ui') installedRuleset(context, rid);
    const call = { eci: channel.id, rid, name, args };
    if (trace) {
      const { result = null, steps, error } = await engine.rehearse(call, caller, { trace });
      if (!error) return { result, steps };
      throw new PicoError('failed', foreignCode(error.code), error.error, { ...error, steps });
    }
    const result = await engine.query(call, caller);
    const ruleset = engine.rulesets(channel.picoId).find((each) => each.rid === rid);
    return { result, ...(await queryHint(ruleset, name, args)) };
  },
});

const evalKrl = defineOperation({
  name: 'eval_krl',
  description:
    "Evaluate a KRL expression inside an installed ruleset. It sees the ruleset's globals, modules and ent: variables, " +
    'and can neither change state nor call outside.',
  effect: 'read',
  listing: 'everyday',
  input: {
    eci: picoEci,
    rid,
    expression: text('One expression, after any bindings: `n = 2; ent:readings.slice(0, n)`.'),
  },
  positional: ['rid', 'expression'],
  output: z.object({ result: anyJson('The value.') }),
  async run({ rid, expression }, context) {
    installedRuleset(context, rid);
    return { result: await context.engine.evaluate(context.pico.id, rid, expression) };
  },
});

export const callOperations = [
  selectable(raiseEvent),
  selectable(query, { isQuery: true }),
  selectable(evalKrl, { isQuery: true }),
];
