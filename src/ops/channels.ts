// Channels: the ways into a pico.
import { z } from 'zod';
import type { InstalledRuleset } from '../engine/api.ts';
import type { EventReport } from '../engine/records.ts';
import type { Channel, EventPolicy, McpPolicy, QueryPolicy } from '../policy/index.ts';
import { exposesToMcp, exposesToMesh } from '../policy/index.ts';
import type { ChannelSchema } from '../surface/index.ts';
import type { OperationContext } from './context.ts';
import { listInSlices } from '../time-slices.ts';
import { defineOperation } from './define.ts';
import { channelEci, page, paged, paging, picoEci, record, showNext, text } from './fields.ts';
import { isBundled } from './installed.ts';
import { familyFields, familyOf } from './picos.ts';
import { respond, responseFields } from './response.ts';
import { briefTools, toolList } from './tools.ts';

function policy<T>(description: string, ...fields: string[]) {
  const properties = Object.fromEntries(fields.map((field) => [field, { type: 'string' }]));
  const rules = { type: 'array', items: { type: 'object', properties, required: fields } };
  return record<T>(description, { properties: { allow: rules, deny: rules }, required: ['allow', 'deny'] }).optional();
}

export const policyArguments = {
  eventPolicy: policy<EventPolicy>(
    'Such as {"allow": [{"domain": "freezer", "name": "*"}], "deny": [{"domain": "freezer", "name": "reset"}]}. Deny wins.',
    'domain',
    'name',
  ),
  queryPolicy: policy<QueryPolicy>(
    'Such as {"allow": [{"rid": "example.freezer", "name": "*"}], "deny": []}.',
    'rid',
    'name',
  ),
  mcpPolicy: policy<McpPolicy>(
    '{"allow": [], "deny": []} keeps the channel off MCP. Without it a token is enough.',
    'surface',
  ),
};

const tags = z
  .custom<string[] | string>((value) => Array.isArray(value) || typeof value === 'string', 'must be an array of text')
  .meta({ type: 'array', items: { type: 'string' }, description: 'Labels to find it by, such as ["sensor"].' });

const strict = z
  .boolean()
  .optional()
  .describe('True: HTTP and MQTT calls are checked against the schema, as tools are.');

const requireToken = z
  .boolean()
  .optional()
  .describe('True: the ECI alone opens nothing, so scopes and revocation bind. Set it for agents.');

const mcpUrl = z
  .string()
  .nullable()
  .describe('Where an agent with a token (create_token) connects. Null if MCP is closed to it.');

const mcpUrlOf = ({ auth }: OperationContext, channel: Channel) =>
  exposesToMcp(channel) ? auth.mcpUrl(channel.id) : null;

function rulesetEntry(ruleset: InstalledRuleset) {
  const { rid, url, config, hash, source, installedAt, compiled } = ruleset;
  const meta = { hash, flushed: new Date(installedAt).toISOString(), krlMeta: compiled?.program.meta ?? {} };
  return { rid, url, config, meta: isBundled(ruleset) ? { hash } : { ...meta, krl: source } };
}

const listChannels = defineOperation({
  name: 'list_channels',
  description:
    "List a pico's channels with their policies, and its rulesets with the source of those that are not bundled.",
  effect: 'read',
  listing: 'everyday',
  input: {
    eci: picoEci,
    tag: text('Only channels with this tag.').optional(),
    ...paging(100, 5000),
  },
  positional: ['eci'],
  output: z.object({
    eci: z.string().describe("The pico's UI channel."),
    ...familyFields,
    channels: z.array(
      record<Channel & { mcpUrl: string | null; onMesh: boolean; requireToken: boolean; needsToken: boolean }>(
        '{id, kind, tags, eventPolicy, queryPolicy, mcpUrl, requireToken, needsToken}',
      ),
    ),
    rulesets: z.array(record<ReturnType<typeof rulesetEntry>>('{rid, url, config, meta: {hash, krl}}')),
    ...paged,
  }),
  show: ({ channels, next }) =>
    [...channels.map(({ id, kind, tags }) => `${id}  ${kind.padEnd(12)}  ${tags.join(',')}`), ...showNext(next)].join(
      '\n',
    ),
  async run(input, context) {
    const { engine, pico } = context;
    const tag = input.tag?.toLowerCase();
    const channels = await listInSlices(engine.eachChannel(pico.id));
    const { items, ...position } = page(
      channels.filter((each) => !tag || each.tags.includes(tag)),
      input,
    );
    return {
      eci: pico.uiEci,
      ...familyOf(engine, pico),
      channels: items.map((each) => ({
        requireToken: false,
        ...each,
        mcpUrl: mcpUrlOf(context, each),
        onMesh: exposesToMesh(each),
        needsToken: engine.needsToken(each),
      })),
      rulesets: engine.rulesets(pico.id).map(rulesetEntry),
      ...position,
    };
  },
});

const changed = z.object({
  eci: z.string().describe("The channel's ECI. Without requireToken, whoever knows it can make the calls it permits."),
  channel: record<Channel>('{id, tags, eventPolicy, queryPolicy, requireToken?}'),
  tools: z.array(z.string()).describe('The MCP tools it offers.'),
  mcpUrl,
  eventUrl: z.string().describe('Where a device or webhook sends events.'),
  queryUrl: z.string(),
  ...responseFields,
});

async function describeChange(
  context: OperationContext,
  { channel, report }: { channel: Channel; report: EventReport },
) {
  const { engine } = context;
  const { baseUrl } = engine.settings;
  return {
    eci: channel.id,
    channel,
    tools: (await briefTools(engine.channelSchema(channel))).map((tool) => tool.name),
    mcpUrl: mcpUrlOf(context, channel),
    eventUrl: `${baseUrl}/sky/event/${channel.id}/none/<domain>/<name>`,
    queryUrl: `${baseUrl}/sky/query/${channel.id}/<rid>/<name>`,
    ...(await respond(report, context)),
  };
}

const showChange = ({ eci, tools, mcpUrl, eventUrl, queryUrl }: z.output<typeof changed>) =>
  [
    `Channel  ${eci}`,
    `Events   ${eventUrl}`,
    `Queries  ${queryUrl}`,
    `MCP      ${mcpUrl ?? 'closed'}`,
    `Tools    ${tools.join(', ') || 'none'}`,
  ].join('\n');

const createChannel = defineOperation({
  name: 'create_channel',
  description:
    'Create a channel on a pico, for a device, an agent or another pico. Gives its `eci`, URLs and MCP tools. ' +
    'A policy that is left out permits everything, installing code included, so give both.',
  effect: 'write',
  listing: 'everyday',
  input: {
    eci: picoEci,
    tags,
    ...policyArguments,
    requireToken,
    strict,
    id: text('An ECI of your choice: 12 or more letters, digits, _ and -. Default: a random one.').optional(),
  },
  positional: ['tags'],
  output: changed,
  show: showChange,
  run: async ({ eci: _, ...request }, context) =>
    describeChange(context, await context.engine.createChannel(context.pico.id, request, context.caller.idempotency)),
});

const updateChannel = defineOperation({
  name: 'update_channel',
  description:
    "Change a channel's tags, policies or settings. What is left out stays as it is. Connected agents see their tools change at once.",
  effect: 'write',
  idempotent: true,
  listing: 'everyday',
  input: { eci: channelEci, tags: tags.optional(), ...policyArguments, requireToken, strict },
  positional: ['eci'],
  output: changed,
  show: showChange,
  run: async ({ eci: _, ...request }, context) =>
    describeChange(context, await context.engine.updateChannel(context.channel.id, request)),
});

const deleteChannel = defineOperation({
  name: 'delete_channel',
  description: 'Delete a channel. Its ECI and its tokens stop working at once.',
  effect: 'destroy',
  listing: 'everyday',
  input: { eci: channelEci },
  positional: ['eci'],
  output: z.object({ eci: z.string(), ...responseFields }),
  show: ({ eci }) => `Deleted the channel ${eci}`,
  async run(_, context) {
    const eci = context.channel.id;
    return { eci, ...(await respond(await context.engine.deleteChannel(eci), context)) };
  },
});

const channelSchema = defineOperation({
  name: 'channel_schema',
  description: 'Give the events and queries that one channel permits, and the MCP tools they become.',
  effect: 'read',
  input: { eci: channelEci },
  positional: ['eci'],
  output: record<ChannelSchema & { tools: z.output<typeof toolList>; mcpUrl: string | null }>(
    '{version, rulesets, events, queries, conflicts, tools, mcpUrl}',
  ),
  async run(_, context) {
    const schema = context.engine.channelSchema(context.channel);
    return { ...schema, tools: await briefTools(schema), mcpUrl: mcpUrlOf(context, context.channel) };
  },
});

export const channelOperations = [listChannels, createChannel, updateChannel, deleteChannel, channelSchema];
