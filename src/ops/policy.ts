// Questions about policy, asked before or after a channel is made.
import { z } from 'zod';
import {
  type Call,
  decide,
  type Decision,
  type Excess,
  exceedsCeiling,
  exposesToMcp,
  exposesToMesh,
  parseEventPolicy,
  parseMcpPolicy,
  parseQueryPolicy,
} from '../policy/index.ts';
import { findingsFor, finding, tokenFindings } from './findings.ts';
import { policyArguments } from './channels.ts';
import { timeSlices } from '../time-slices.ts';
import { defineOperation } from './define.ts';
import { channelEci, page, paged, paging, picoEci, record, showNext, text } from './fields.ts';
import { invalidArguments } from './input.ts';
import { picosUnder, topEci } from './picos.ts';
import { briefTools, toolList } from './tools.ts';

const previewChannel = defineOperation({
  name: 'preview_channel',
  description:
    "Show the MCP tools that a draft policy would offer on a pico, and what the pico's ceiling forbids. Nothing is created.",
  effect: 'read',
  input: { eci: picoEci, ...policyArguments },
  output: z.object({
    tools: toolList.describe('What an agent would get.'),
    withheld: toolList.describe("The pico's other tools."),
    exposed: z.boolean().describe('False when mcpPolicy closes the channel to MCP.'),
    excess: record<Excess>(
      '{sentence, example?}: why the ceiling would refuse the channel. Null when it fits.',
    ).nullable(),
    findings: z.array(finding).describe('What `audit` would say of it.'),
  }),
  async run(input, { engine, pico }) {
    const draft = {
      kind: 'ordinary' as const,
      familyChannelPicoID: null,
      eventPolicy: parseEventPolicy(input.eventPolicy),
      queryPolicy: parseQueryPolicy(input.queryPolicy),
      mcpPolicy: parseMcpPolicy(input.mcpPolicy) ?? pico.ceiling?.mcpPolicy,
    };
    const { filterSchema } = await import('../surface/index.ts');
    const schema = engine.picoSchema(pico.id);
    const exposed = exposesToMcp(draft);
    const isOffered = exposed || exposesToMesh(draft);
    const tools = isOffered ? await briefTools(filterSchema(schema, draft, engine.settings.globalDeny)) : [];
    const offered = new Set(tools.map((tool) => tool.call));
    return {
      tools,
      withheld: (await briefTools(schema)).filter((tool) => !offered.has(tool.call)),
      exposed,
      excess: (pico.ceiling && exceedsCeiling(draft, pico.ceiling)) ?? null,
      findings: findingsFor(engine, pico, draft),
    };
  },
});

const explainPolicy = defineOperation({
  name: 'explain_policy',
  description: 'Say whether a channel permits an event or a query, and which rule of its policy decides.',
  effect: 'read',
  input: {
    eci: channelEci,
    domain: text('For an event: its domain.').optional(),
    rid: text("For a query: the ruleset's id.").optional(),
    name: text("The event's or the function's name."),
  },
  positional: ['eci'],
  output: z.object({
    allowed: z.boolean(),
    by: z
      .string()
      .describe("allow, deny, noAllow (no rule matched), globalDeny, or a reason that comes from the channel's kind."),
    rule: record<NonNullable<Decision['rule']>>('The rule that matched.').optional(),
    sentence: z.string(),
    needsToken: z
      .boolean()
      .describe('Whether /sky and /c also demand a bearer token on this channel. MCP always does.'),
  }),
  show: ({ sentence }) => sentence,
  run({ domain, rid, name }, { engine, channel }) {
    const calls: Call[] = [];
    if (domain !== undefined) calls.push({ kind: 'event', domain, name });
    if (rid !== undefined) calls.push({ kind: 'query', rid, name });
    const [call, other] = calls;
    if (!call || other)
      throw invalidArguments('explain_policy', [
        { argument: 'domain', problem: '(an event) or "rid" (a query) is required, not both' },
      ]);
    return { ...decide(channel, call, engine.settings.globalDeny), needsToken: engine.needsToken(channel) };
  },
});

const audit = defineOperation({
  name: 'audit',
  description:
    'List the channels that permit everything, can install code, can make channels or picos, ' +
    'have an allow rule that matches nothing, or have a grant but no requireToken. ' +
    'The channels that the engine makes for its own use are left out.',
  effect: 'read',
  listsAllMeshes: true,
  input: {
    eci: topEci,
    ignore: z.array(z.string()).default([]).describe('Kinds of finding, ECIs and channel tags to pass over.'),
    fail: z.boolean().optional().describe('Count any finding as a failure: the command then exits 1.'),
    ...paging(100, 5000),
  },
  output: z.object({
    ok: z.boolean().describe('False when `fail` was given and there are findings.'),
    checked: z.int().describe('How many channels were examined.'),
    channels: z.array(
      z.object({
        eci: z.string(),
        tags: z.array(z.string()),
        pico: z.string(),
        picoEci: z.string(),
        findings: z.array(finding),
      }),
    ),
    ...paged,
  }),
  failed: (output) => !output.ok,
  show: ({ channels, checked, total, next }) =>
    [
      ...channels.flatMap(({ eci, tags, pico, findings }) => [
        `${eci} [${tags.join(',')}] on "${pico}"`,
        ...findings.map(({ kind, sentence }) => `  ${kind}: ${sentence}`),
      ]),
      [`Channels with findings: ${total} of ${checked}.`, ...showNext(next)].join(' '),
    ].join('\n'),
  async run(input, context) {
    const { engine } = context;
    const ignored = new Set(input.ignore);
    const aboutTokens = tokenFindings(engine, context.auth.listGrants(context.owner, { ended: true }));
    const pause = timeSlices();
    const found = [];
    let checked = 0;
    for (const pico of await picosUnder(input.eci, context)) {
      for (const channel of engine.eachChannel(pico.id)) {
        const { id: eci, kind, tags } = channel;
        await pause();
        if ((kind !== 'ordinary' && kind !== 'subscription') || [eci, ...tags].some((each) => ignored.has(each)))
          continue;
        await engine.prepareCode(pico.id);
        if (!engine.pico(pico.id)) break;
        checked++;
        const findings = [...findingsFor(engine, pico, channel), ...aboutTokens(channel)].filter(
          (each) => !ignored.has(each.kind),
        );
        if (findings.length > 0) found.push({ eci, tags, pico: pico.name, picoEci: pico.uiEci, findings });
      }
    }
    const { items, ...position } = page(found, input);
    return { ok: !input.fail || position.total === 0, checked, channels: items, ...position };
  },
});

export const policyOperations = [previewChannel, explainPolicy, audit];
