// Reading a pico's rulesets, their schemas and their documentation.
import { z } from 'zod';
import type { InstalledRuleset } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import type { PicoSchema, RulesetSchema, ToolDefinition } from '../surface/index.ts';
import { runJob } from '../worker/index.ts';
import { defineOperation } from './define.ts';
import { diagnostics, framed } from './diagnostics.ts';
import { anyJson, picoEci, record, rid } from './fields.ts';
import { installedRuleset, isBundled } from './installed.ts';
import { selectable } from './select.ts';

export const rulesetSummary = z.object({
  rid: z.string(),
  url: z.string().describe('bundled:<rid> for one that ships with the engine, inline:<rid> for source given directly.'),
  config: record('Its meta:rulesetConfig.'),
  hash: z.string(),
  installedAt: z.number().describe('Epoch milliseconds.'),
  bundled: z.boolean(),
  annotated: z.boolean().describe('Whether it has a schema, and so can give MCP tools.'),
  description: z.string().nullable(),
  warningCount: z.int(),
  problem: z.string().optional().describe('Why it cannot run, when its stored source no longer compiles.'),
});

export function summarizeRuleset(ruleset: InstalledRuleset): z.output<typeof rulesetSummary> {
  const { rid, url, config, hash, installedAt, compiled, problem } = ruleset;
  const description = compiled?.schema?.description ?? compiled?.program.meta.description;
  return {
    rid,
    url,
    config,
    hash,
    installedAt,
    bundled: isBundled(ruleset),
    annotated: Boolean(compiled?.schema),
    description: typeof description === 'string' ? description.trim() : null,
    warningCount: compiled?.warnings.length ?? 0,
    problem,
  };
}

const schemaOrNull = record<RulesetSchema>('Its operations and queries. Null when it has no annotations.').nullable();

const listRulesets = defineOperation({
  name: 'list_rulesets',
  description: "List a pico's rulesets, in install order.",
  effect: 'read',
  input: { eci: picoEci },
  positional: ['eci'],
  output: z.object({ rulesets: z.array(rulesetSummary) }),
  run: (_, { engine, pico }) => ({ rulesets: engine.rulesets(pico.id).map(summarizeRuleset) }),
});

const getRuleset = defineOperation({
  name: 'get_ruleset',
  description: 'Read an installed ruleset: its source, lint warnings and schema.',
  effect: 'read',
  input: { eci: picoEci, rid },
  positional: ['rid'],
  output: rulesetSummary.extend({
    source: z.string(),
    warnings: diagnostics('What is probably a mistake.'),
    schema: schemaOrNull,
    testing: anyJson('Every share and selected event, annotated or not, in the shape of __testing.'),
  }),
  show: (output) => output.source,
  async run({ rid }, context) {
    const ruleset = installedRuleset(context, rid);
    const { warnings = [], schema = null } = ruleset.compiled ?? {};
    return {
      ...summarizeRuleset(ruleset),
      source: ruleset.source,
      warnings: framed(warnings, ruleset.source, ruleset.url),
      schema,
      testing: ruleset.compiled ? await runJob('testingOfCode', ruleset.source) : null,
    };
  },
});

const listBundledRulesets = defineOperation({
  name: 'list_bundled_rulesets',
  description: 'List the rulesets that ship with the engine, with the URLs that install them.',
  effect: 'read',
  input: {},
  output: z.object({
    rulesets: z.array(z.object({ rid: z.string(), url: z.string(), description: z.string().nullable() })),
  }),
  run: (_, { engine }) => ({
    rulesets: engine
      .bundled()
      .map(({ rid, schema }) => ({ rid, url: `bundled:${rid}`, description: schema?.description ?? null })),
  }),
});

const picoSchema = defineOperation({
  name: 'pico_schema',
  description:
    "Give the events and queries that a pico's annotated rulesets offer, with attributes, examples and conflicts. " +
    'It includes the bundled rulesets and is long: ruleset_schema gives one ruleset.',
  effect: 'read',
  listing: 'everyday',
  input: {
    eci: picoEci,
    format: z
      .enum(['default', 'jsonschema'])
      .optional()
      .describe('jsonschema adds `tools`, with a JSON Schema for each call.'),
  },
  positional: ['eci'],
  output: record<PicoSchema & { tools?: ToolDefinition[] }>('{version, rulesets, events, queries, conflicts}'),
  async run({ format }, { engine, pico }) {
    const schema = engine.picoSchema(pico.id);
    if (format !== 'jsonschema') return schema;
    const { channelTools } = await import('../surface/index.ts');
    return { ...schema, tools: channelTools(schema).map((tool) => tool.definition) };
  },
});

const rulesetSchema = defineOperation({
  name: 'ruleset_schema',
  description:
    'Give the events and queries of one ruleset, with attributes, conditions, examples and what each rule may emit.',
  effect: 'read',
  listing: 'everyday',
  input: { eci: picoEci, rid },
  positional: ['rid'],
  output: z.object({
    result: record<RulesetSchema>('Null when it is not installed or has no annotations.').nullable(),
  }),
  run: ({ rid }, { engine, pico }) => ({
    result: engine.rulesets(pico.id).find((ruleset) => ruleset.rid === rid)?.compiled?.schema ?? null,
  }),
});

const rulesetDocs = defineOperation({
  name: 'ruleset_docs',
  description: 'Give the reference page of an installed ruleset, made from its annotations.',
  effect: 'read',
  input: {
    eci: picoEci,
    rid,
    format: z.enum(['markdown', 'html']).default('markdown').describe('html is a sanitised fragment.'),
  },
  positional: ['rid'],
  output: z.object({ result: z.string().describe('The page.') }),
  async run({ rid, format }, context) {
    const schema = installedRuleset(context, rid).compiled?.schema;
    if (!schema) {
      const message = `The ruleset ${rid} has no annotations to make a page from. \`krl-check --fix\` inserts them.`;
      throw new PicoError('notFound', 'not_annotated', message);
    }
    const { rulesetHtml, rulesetMarkdown } = await import('../../docs-gen/index.ts');
    return { result: format === 'html' ? rulesetHtml(schema) : rulesetMarkdown(schema) };
  },
});

export const rulesetOperations = [
  selectable(listRulesets),
  selectable(getRuleset),
  listBundledRulesets,
  picoSchema,
  selectable(rulesetSchema),
  rulesetDocs,
];
