import type { ChannelSchema } from '../src/surface/index.ts';
import { type Call, callsOf, titleOf } from './calls.ts';
import { resultSchema } from './json-schema.ts';
import { blocks, paragraphs } from './markdown.ts';

export interface OpenApiOptions {
  title: string;
  version?: string;
  /** The engine's address. */
  baseUrl?: string;
  /** With it the paths are that channel's own. Without it `eci` is a path parameter. */
  eci?: string;
}

const string = (description: string) => ({ type: 'string', description });
const json = (schema: object) => ({ 'application/json': { schema } });

/** The bodies of channel routes, for `components.schemas`. */
export const CHANNEL_SCHEMAS = {
  EventResponse: {
    type: 'object',
    required: ['eid', 'directives'],
    properties: {
      eid: string("The event's id."),
      directives: {
        type: 'array',
        description: 'What the rules answered, in order.',
        items: {
          type: 'object',
          required: ['name'],
          properties: { name: { type: 'string' }, options: {}, meta: { type: 'object' } },
        },
      },
      ruleOutcomes: {
        type: 'array',
        description: 'Whether each annotated rule fired, and if not, why.',
        items: {
          type: 'object',
          required: ['rid', 'rule', 'status'],
          properties: {
            rid: { type: 'string' },
            rule: { type: 'string' },
            status: { type: 'string', enum: ['fired', 'not_fired', 'not_selected'] },
            reason: { type: 'string' },
            select: { type: 'string' },
          },
        },
      },
    },
  },
  Error: {
    type: 'object',
    required: ['error', 'code'],
    properties: {
      error: string('What went wrong, and what to change.'),
      code: string('A stable name for the kind of error.'),
    },
  },
};

const ECI_PARAMETER = {
  name: 'eci',
  in: 'path',
  required: true,
  description: 'A channel that permits the call.',
  schema: { type: 'string' },
};

const failure = (description: string) => ({ description, content: json({ $ref: '#/components/schemas/Error' }) });

function operation(call: Call): object {
  const examples = call.examples.map(({ name, values }, index) => [
    `example${index + 1}`,
    { summary: name, value: values },
  ]);
  // Viewers render descriptions as Markdown.
  const description = blocks(
    paragraphs(call.description),
    call.deprecated && paragraphs(`Deprecated: ${call.deprecated}`),
  );
  return {
    operationId: call.id.charAt(0).toLowerCase() + call.id.slice(1),
    summary: titleOf(call),
    ...(description && { description }),
    ...(call.deprecated !== undefined && { deprecated: true }),
    tags: [call.kind === 'event' ? 'events' : 'queries'],
    requestBody: {
      required: call.input.required !== undefined,
      content: {
        'application/json': {
          schema: call.input,
          ...(examples.length > 0 && { examples: Object.fromEntries(examples) }),
        },
      },
    },
    responses: {
      200: call.returns
        ? { description: call.returnsDescription ?? "The query's value.", content: json(resultSchema(call.returns)) }
        : { description: 'The event has been handled.', content: json({ $ref: '#/components/schemas/EventResponse' }) },
      '4XX': failure('The channel is unknown, a token is needed, or the call is not permitted.'),
      '5XX': failure('The ruleset failed, or the engine cannot take the call.'),
    },
  };
}

/** OpenAPI 3.1 for a channel. For rulesets, pass `mergeSchemas(schemas)`. */
export function openApiDocument(
  schema: ChannelSchema,
  { title, version = 'draft', baseUrl = 'http://localhost:3000', eci }: OpenApiOptions,
): object {
  const description = blocks(...schema.rulesets.map((ruleset) => paragraphs(ruleset.description ?? '')));
  const paths = callsOf(schema).map((call) => [
    call.path(eci === undefined ? '{eci}' : encodeURIComponent(eci)),
    { ...(eci === undefined && { parameters: [ECI_PARAMETER] }), post: operation(call) },
  ]);
  return {
    openapi: '3.1.0',
    info: { title, version, ...(description && { description }) },
    servers: [{ url: baseUrl }],
    tags: [
      { name: 'events', description: "Events may change the pico's state." },
      { name: 'queries', description: 'Queries only read.' },
    ],
    // The ECI is enough unless the engine demands a token for the channel.
    security: [{}, { bearer: [] }],
    paths: Object.fromEntries(paths),
    components: { schemas: CHANNEL_SCHEMAS, securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } } },
  };
}
