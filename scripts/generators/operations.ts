// docs/reference/operations.md, from the definitions in src/ops.
import { type ObjectSchema, type Operation, type PropertySchema, summaryOf } from '../../src/ops/define.ts';
import { describeOperation, operations } from '../../src/ops/index.ts';
import { responseFields } from '../../src/ops/response.ts';

const INTRODUCTION = `# Operations

<!-- Generated from src/ops by \`npm run generate\`. Do not edit. -->

An operation is something the owner can do to an engine. Each is at once:

- a command, \`engine <name>\` (see [the command](../cli.md));
- a tool of the developer MCP server: listed if marked so below, otherwise run through \`tool_call\`;
- a route, \`POST /api/ops/<name>\`, with JSON in and out. It needs the content of \`<home>/internal-token\` in the header
  \`X-Pico-Internal\`, or a signed-in session.

Wherever a pico is meant, \`eci\` is its [path](../deploy.md#paths), or any channel of it. A failure is
\`{error, code}\`. A paged result has \`next\` until its last page. A name ending in \`?\` is optional.`;

const EFFECTS = { read: 'Reads', write: 'Changes', destroy: 'Destroys' };

const escaped = (text: string) => text.replace(/[|<*]/g, '\\$&');

function typeOf(schema: PropertySchema): string {
  if (Array.isArray(schema.enum)) return schema.enum.map((choice) => `\`${choice}\``).join(', ');
  if (Array.isArray(schema.anyOf)) return schema.anyOf.map(typeOf).join(' or ');
  if (schema.type === 'array') return `array of ${typeOf(schema.items as PropertySchema)}`;
  const fields = Object.keys(schema.properties ?? {});
  return fields.length > 0 ? `{${fields.join(', ')}}` : [schema.type ?? 'any'].flat().join(' or ');
}

function meaningOf(schema: PropertySchema): string {
  const inner = (schema.items ?? (schema.anyOf as PropertySchema[] | undefined)?.[0]) as PropertySchema | undefined;
  const usual = schema.default === undefined ? undefined : `Default: ${JSON.stringify(schema.default)}.`;
  return escaped([schema.description, inner?.description, usual].filter(Boolean).join(' '));
}

function table(
  heading: string,
  { properties = {}, required = [] }: ObjectSchema,
  isShown = (_name: string) => true,
): string {
  const rows = Object.entries(properties)
    .filter(([name]) => isShown(name))
    .map(
      ([name, schema]) =>
        `| \`${name}${required.includes(name) ? '' : '?'}\` | ${typeOf(schema)} | ${meaningOf(schema)} |`,
    );
  return rows.length === 0 ? '' : [`| ${heading} | Type | Meaning |`, '|---|---|---|', ...rows].join('\n');
}

const isResponseField = (name: string) => name in responseFields;

function section(operation: Operation): string[] {
  const { name, description, inputSchema, outputSchema } = describeOperation(operation);
  const responds = Object.keys(responseFields).every((field) => outputSchema.properties?.[field]);
  const result = table('Result', outputSchema, (field) => !responds || !isResponseField(field));
  return [
    `## ${name}`,
    escaped(description),
    table('Argument', inputSchema),
    result || (outputSchema.description ? `Result: \`${outputSchema.description as string}\`` : ''),
    responds ? 'The result also has the fields of [the event response](#the-event-response).' : '',
  ];
}

export default function generate(): Record<string, string> {
  const shown = operations.filter((operation) => operation.listing !== 'hidden');
  const index = shown.map(
    (each) =>
      `| [${each.name}](#${each.name}) | ${EFFECTS[each.effect]} | ${each.listing ? 'yes' : ''} | ${escaped(summaryOf(each))} |`,
  );
  const response = describeOperation(shown.find(({ name }) => name === 'raise_event')!).outputSchema;
  const parts = [
    INTRODUCTION,
    ['| Operation | Effect | Listed in MCP | Purpose |', '|---|---|---|---|', ...index].join('\n'),
    '## The event response',
    table('Field', response, isResponseField),
    ...shown.flatMap(section),
  ];
  return { 'docs/reference/operations.md': `${parts.filter(Boolean).join('\n\n')}\n` };
}
