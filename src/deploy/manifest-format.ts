// What a manifest may hold. schema/manifest.schema.json is generated from this.
import { z } from 'zod';
import { isJsonMap, type JsonMap } from '../json.ts';
import { closedMap } from './yaml-file.ts';

export const MAX_PICOS = 1_000_000;

const text = (description: string) => z.string().min(1).describe(description);

export const jsonMap = (description: string) =>
  z.custom<JsonMap>(isJsonMap, 'must be a map').meta({ type: 'object', description });

function policy<Rule extends z.ZodRawShape>(description: string, rule: Rule) {
  const rules = z.array(closedMap(rule));
  return closedMap({ allow: rules, deny: rules.default([]) }).describe(description);
}

const literal = text('A name, or "*".');
const eventPolicy = policy('The events that it permits. Deny wins.', { domain: literal, name: literal });
const queryPolicy = policy('The queries that it permits. Deny wins.', { rid: literal, name: literal });
const mcpPolicy = policy('The MCP surfaces that serve it.', { surface: z.enum(['channel', 'mesh', '*']) });

const source = text('A file, from the folder of the manifest; a URL; a name under `sources`; or the KRL itself.');

const ruleset = z.union([
  source,
  closedMap({
    source,
    config: jsonMap('Its meta:rulesetConfig. Left out, the installed config stays. {} clears it.').optional(),
  }),
]);

const channel = closedMap({
  tags: z.array(z.string()).optional().describe("Further tags. The channel's name is its first."),
  id: text('An ECI of your choice, for a new channel. Default: a random one.').optional(),
  requireToken: z.boolean().optional().describe('Its ECI alone opens nothing.'),
  strict: z.boolean().optional().describe('Attributes are checked against the schema before anything runs.'),
  eventPolicy: eventPolicy.optional(),
  queryPolicy: queryPolicy.optional(),
  mcpPolicy: mcpPolicy.optional(),
});

const relationship = closedMap({
  to: text('The other pico: a path from the top of the manifest, or from this pico, such as ../pump.'),
  role: text('What this pico is to the other.').optional(),
  peerRole: text('What the other is to this pico.').optional(),
});

const contents = {
  rulesets: z.array(ruleset).nullish().describe('Modules are installed before their users, the rest in this order.'),
  channels: z.record(z.string(), channel.nullable()).nullish().describe('Its channels, by name.'),
  relationships: z.array(relationship).nullish().describe('The subscriptions that it asks for. They are approved.'),
};

const ownFields = {
  template: text('A name under `templates`. What is written here is added to it, and wins.').optional(),
  count: z
    .int()
    .min(0)
    .max(MAX_PICOS)
    .optional()
    .describe('Make this many. {n} in the name, in configs, in channel ids and in `to` counts from 1.'),
  ceiling: closedMap({ eventPolicy, queryPolicy, mcpPolicy: mcpPolicy.optional() })
    .optional()
    .describe('The most that its channels and descendants may ever permit. It is set when the pico is made.'),
  ...contents,
};

export interface PicoEntry extends z.output<z.ZodObject<typeof ownFields>> {
  children?: Record<string, PicoEntry | null> | null;
}

const pico: z.ZodType<PicoEntry> = closedMap({
  ...ownFields,
  children: z
    .record(z.string(), z.lazy(() => pico).nullable())
    .nullish()
    .describe('Its children, by name.'),
}).meta({ id: 'Pico' });

export const manifestFormat = closedMap({
  $schema: z.string().optional(),
  name: z
    .string()
    .min(1)
    .max(100)
    .optional()
    .describe('Tells manifests of one mesh apart, so that none prunes what another made.'),
  templates: z.record(z.string(), pico.nullable()).nullish().describe('Picos to make others from, by name.'),
  root: closedMap(contents).nullish().describe('What the pico that the manifest is applied to has itself.'),
  picos: z.record(z.string(), pico.nullable()).nullable().describe('Its children, by name.'),
  sources: z.record(z.string(), z.string()).nullish().describe('KRL by file name, for a manifest without a folder.'),
}).meta({ title: 'Manifest', description: 'The picos of a mesh, for `engine plan` and `engine apply`.' });

export type Manifest = z.output<typeof manifestFormat>;
export type ChannelEntry = z.output<typeof channel>;
export type RelationshipEntry = z.output<typeof relationship>;
