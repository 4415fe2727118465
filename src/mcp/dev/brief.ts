// What a model reads of the developer tools, said once. `tool_get` has a tool's whole schema, and a result's
// structured content has every field.
import type { Tool } from '@modelcontextprotocol/server';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import type { OperationInfo, PropertySchema } from '../../ops/define.ts';
import { isBundledRid } from '../../policy/index.ts';

/** Bounds that a refusal states when they matter. */
const BOUNDS = new Set(['minLength', 'minItems', 'minimum', 'maximum', 'pattern']);

/** The server's instructions explain these once, for every tool that has them. */
export const SHARED_ARGUMENTS = `\`eci\` takes a pico's path, such as /Acme/f1, or any channel of it;
the default is the root.
\`select: {under, rid, name}\` runs a tool on many picos, and gives
{total, failed, results: [{path, eci, result | error}], next}.
\`offset\` takes a page's \`next\`, and \`timeoutMs\` is the wait for one pico.`;

const PLAIN_FROM_NAME = new Set(['offset', 'limit', 'timeoutMs']);

function briefDescription(name: string, description = ''): string | undefined {
  if (name === 'select') return 'Many picos.';
  if (name === 'eci' && description.startsWith('The pico: its path')) return "The pico's path or ECI.";
  return PLAIN_FROM_NAME.has(name) ? undefined : description;
}

/** The types of a nested value, to one level. Its description gives an example of the rest. */
function outline({ type, enum: choices, items, properties }: PropertySchema, levels: number): PropertySchema {
  const inner = Object.entries((levels > 0 && properties) || {}) as [string, PropertySchema][];
  return {
    ...(type && { type }),
    ...(choices !== undefined && { enum: choices }),
    ...(type === 'array' && { items: outline((items ?? {}) as PropertySchema, levels) }),
    ...(inner.length > 0 && {
      properties: Object.fromEntries(inner.map(([name, each]) => [name, outline(each, levels - 1)])),
    }),
  };
}

function briefProperty(name: string, schema: PropertySchema): PropertySchema {
  const { items: _, properties: __, required: ___, ...plain } = schema;
  const kept = Object.fromEntries(Object.entries(plain).filter(([keyword]) => !BOUNDS.has(keyword)));
  return { ...kept, ...outline(schema, 1), description: briefDescription(name, schema.description) };
}

export function briefTool({ name, description, inputSchema, annotations }: OperationInfo): Tool {
  const properties = Object.entries(inputSchema.properties ?? {}).map(([key, each]) => [key, briefProperty(key, each)]);
  const { readOnlyHint, destructiveHint, idempotentHint } = annotations;
  return {
    name,
    description,
    inputSchema: { ...inputSchema, properties: Object.fromEntries(properties) as JsonMap },
    // The other hints mean nothing for a tool that only reads, and false is the default of this one.
    annotations: readOnlyHint
      ? { readOnlyHint }
      : { readOnlyHint, destructiveHint, idempotentHint: idempotentHint || undefined },
  };
}

const ENGINE_DOMAINS = new Set<Json | undefined>(['wrangler', 'engine', 'engine_ui']);

/** The fields of a log entry that its `header` and `entries` already say. */
const TOLD_IN_LINES = ['kind', 'call', 'title', 'outcomes', 'lines', 'directives', 'raised', 'sent', 'wrote'];

const without = (map: JsonMap, keys: string[]) =>
  Object.fromEntries(Object.entries(map).filter(([key]) => !keys.includes(key)));

function briefEntry(entry: JsonMap): JsonMap {
  const isHeaderWhole = typeof entry.header === 'string' && entry.header.endsWith(JSON.stringify(entry.attrs ?? null));
  return without(entry, isHeaderWhole ? [...TOLD_IN_LINES, 'attrs'] : TOLD_IN_LINES);
}

/** What the bundled rulesets did to carry out an operation is noise, unless the caller sent the event itself. */
function briefResponse(response: JsonMap, isOwnEvent: boolean): JsonMap {
  // pico-engine's clients read a new child's ECI from this event.
  const isOfUser = ({ domain, name, rid }: JsonMap) =>
    name === 'new_child_created' || !(ENGINE_DOMAINS.has(domain) || (typeof rid === 'string' && isBundledRid(rid)));
  const brief = { ...response };
  for (const key of ['events', 'ruleOutcomes', 'changes', 'sent']) {
    const items = response[key];
    if (!Array.isArray(items)) continue;
    const kept = items.filter(isJsonMap).filter((item) => isOwnEvent || isOfUser(item));
    if (kept.length > 0) brief[key] = kept.map((item) => without(item, ['data']));
    else delete brief[key];
  }
  return brief;
}

/** An operation's result, or a page of them, without what it says twice. A ruleset's own values are never touched. */
export function briefOutput(operation: string, output: Json): Json {
  if (operation === 'query' || operation === 'eval_krl') return output;
  if (Array.isArray(output))
    return operation === 'tail_events' ? output.map((entry) => (isJsonMap(entry) ? briefEntry(entry) : entry)) : output;
  if (!isJsonMap(output)) return output;
  const briefResult = (holder: Json) =>
    isJsonMap(holder) && holder.result !== undefined
      ? { ...holder, result: briefOutput(operation, holder.result) }
      : holder;
  if (Array.isArray(output.results) && 'failed' in output)
    return { ...output, results: output.results.map(briefResult) };
  if (typeof output.eid === 'string') return briefResponse(output, operation.endsWith('_event'));
  return operation === 'tail_events' ? briefResult(output) : output;
}
