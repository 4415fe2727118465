// A channel schema as MCP tools.
import type { JsonMap } from '../json.ts';
import { type Call, isBundledRid } from '../policy/index.ts';
import { distinctBy, groupBy } from './collections.ts';
import { type ConstConstraint, entryKey, HEADERS } from './constraints.ts';
import { attrsOfShapes, type EventShape, eventAttrsSchema, type ObjectSchema, queryArgsSchema } from './json-schema.ts';
import { nameTools, type ToolSource } from './tool-names.ts';
import type { Arg, ChannelSchema, PicoEvent, PicoQuery } from './types.ts';

/** What `tools/list` shows. */
export type ToolDefinition = {
  name: string;
  title: string;
  description: string;
  inputSchema: ObjectSchema;
  outputSchema: ObjectSchema;
  annotations: { readOnlyHint: boolean; destructiveHint: boolean; idempotentHint: boolean };
};

export interface ChannelTool {
  definition: ToolDefinition;
  call: Call;
  /** Every argument that the tool takes. */
  fields: Pick<Arg, 'name' | 'type' | 'required'>[];
  /** The select's constants, which are filled in for the caller. */
  constants: ConstConstraint[];
  /** A call to an event tool has to fit one of these. */
  shapes: EventShape[];
}

type Events = [PicoEvent, ...PicoEvent[]];

/** `events` differ at most in their patterns. `alongside` need fewer constants, so their rules are reached too. */
type Planned = ToolSource & ({ events: Events; alongside: PicoEvent[] } | { query: PicoQuery });

const SHOWN_EXAMPLES = 3;
/** The most events, attributes or emits that a tool takes from the rules alongside it, so that tools grow in step with rules. */
const MOST_ALONGSIDE = 50;

const TRUNCATED = { type: 'string', description: 'Present when the answer was cut to fit.' } as const;

const EVENT_OUTPUT: ObjectSchema = {
  type: 'object',
  properties: {
    eid: { type: 'string' },
    directives: { type: 'array', items: {}, description: 'What the rules answered.' },
    ruleOutcomes: { type: 'array', items: {}, description: 'Whether each rule fired, and if not, why.' },
    truncated: TRUNCATED,
  },
  required: ['eid', 'directives'],
};

// `@returns` is not enforced and any function may give null, so a typed `result` would be a promise the engine cannot keep.
function queryOutput({ returns }: PicoQuery): ObjectSchema {
  const result = { description: returns === 'Any' ? 'The value.' : `The value, declared as ${returns}.` };
  return { type: 'object', properties: { result, truncated: TRUNCATED }, required: ['result'] };
}

const constantsOf = ({ constraints }: PicoEvent) => constraints.filter((each) => each.op === 'const');
const labelOf = ({ attr, value }: ConstConstraint) => `${attr} = ${JSON.stringify(value)}`;

function planEvents(sameName: Events): Planned[] {
  const grouped = groupBy(sameName, (event) => entryKey({ ...event, constraints: constantsOf(event) }));
  const variants = [...grouped].map(([identity, events]) => ({
    identity,
    events,
    labels: constantsOf(events[0]).map(labelOf),
  }));
  const byFirstLabel = groupBy(
    variants.toSorted((a, b) => a.labels.length - b.labels.length),
    ({ labels }) => labels[0] ?? '',
  );
  return variants.map(({ identity, events, labels }) => {
    const own = new Set(['', ...labels]);
    const alongside = [...own]
      .flatMap((label) => byFirstLabel.get(label)?.slice(0, MOST_ALONGSIDE) ?? [])
      .filter((other) => other.events !== events && other.labels.every((label) => own.has(label)))
      .flatMap((other) => other.events.slice(0, MOST_ALONGSIDE));
    const words = variants.length > 1 ? constantsOf(events[0]).map((each) => `${each.attr}_${each.value}`) : [];
    return {
      scope: events[0].domain,
      name: events[0].name,
      identity,
      variant: words.sort().join('_'),
      events,
      alongside,
    };
  });
}

function exampleLines(examples: { name: string; values: JsonMap }[]): string[] {
  return examples
    .slice(0, SHOWN_EXAMPLES)
    .map(({ name, values }) => `Example (${name}): ${JSON.stringify({ ...values, [HEADERS]: undefined })}`);
}

const listLine = (label: string, items: string[]) =>
  items.length > 0 ? [`${label}: ${[...new Set(items)].join(', ')}.`] : [];

function eventTool(name: string, events: Events, alongside: PicoEvent[], queryNames: Map<string, string>): ChannelTool {
  const [{ domain, name: eventName }] = events;
  const reached = [...events, ...alongside];
  const constants = constantsOf(events[0]);
  const filled = new Set(constants.map((each) => each.attr));
  const extras = alongside
    .flatMap((event) => event.attrs.slice(0, MOST_ALONGSIDE))
    .slice(0, MOST_ALONGSIDE)
    .map((attr) => ({ ...attr, required: false }));
  const shapes = events.map(({ attrs, constraints }) => ({
    attrs: distinctBy(
      [...attrs.map((attr) => (filled.has(attr.name) ? { ...attr, required: false } : attr)), ...extras],
      (attr) => attr.name,
    ),
    constraints,
  }));
  const descriptions = [...new Set(events.map((event) => event.description))].filter((text) => text !== '');
  const checks = events
    .flatMap((event) => event.checkFirst ?? [])
    .flatMap((query) => queryNames.get(queryKey(query)) ?? []);
  const lines = [
    ...(events.every((event) => event.deprecated) ? [`Deprecated: ${events[0].deprecated}`] : []),
    ...(descriptions.length > 0 ? descriptions : [`Sends the event ${domain}:${eventName}.`]),
    ...listLine('Filled in for you', constants.map(labelOf)),
    ...listLine('Check first', checks),
    ...listLine(
      'May emit',
      reached.flatMap((event) => event.mayEmit?.slice(0, MOST_ALONGSIDE) ?? []),
    ),
    ...exampleLines(
      events.flatMap((event) => event.examples ?? []).map((each) => ({ name: each.name, values: each.attrs })),
    ),
  ];
  return {
    definition: {
      name,
      title: `${domain}:${eventName}${constants.length > 0 ? ` (${constants.map(labelOf).join(', ')})` : ''}`,
      description: lines.join('\n'),
      inputSchema: eventAttrsSchema(shapes),
      outputSchema: EVENT_OUTPUT,
      annotations: {
        readOnlyHint: false,
        destructiveHint: reached.some((event) => event.destructive),
        idempotentHint: reached.every((event) => event.idempotent),
      },
    },
    call: { kind: 'event', domain, name: eventName },
    fields: attrsOfShapes(shapes),
    constants,
    shapes,
  };
}

const queryKey = ({ rid, name }: { rid: string; name: string }) => `${rid}/${name}`;

function queryTool(name: string, query: PicoQuery): ChannelTool {
  const lines = [
    ...(query.deprecated ? [`Deprecated: ${query.deprecated}`] : []),
    query.description || `Asks ${query.rid} for ${query.name}.`,
    ...exampleLines((query.examples ?? []).map((each) => ({ name: each.name, values: each.args }))),
  ];
  return {
    definition: {
      name,
      title: queryKey(query),
      description: lines.join('\n'),
      inputSchema: queryArgsSchema(query.args),
      outputSchema: queryOutput(query),
      annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true },
    },
    call: { kind: 'query', rid: query.rid, name: query.name },
    fields: query.args,
    constants: [],
    shapes: [],
  };
}

function isBundled(planned: Planned): boolean {
  const sources = 'query' in planned ? [planned.query] : planned.events.flatMap((event) => event.sources);
  return sources.every(({ rid }) => isBundledRid(rid));
}

/**
 * One tool for each event and set of constants, and then one for each query. The application's come before the bundled
 * rulesets', because some clients keep only the first so many.
 */
export function channelTools({ events, queries }: ChannelSchema): ChannelTool[] {
  const named = nameTools<Planned>([
    ...[...groupBy(events, (event) => `${event.domain}:${event.name}`).values()].flatMap(planEvents),
    ...queries.map((query) => ({ scope: query.rid, name: query.name, identity: queryKey(query), query })),
  ]);
  const queryNames = new Map(named.map(({ source, name }) => [source.identity, name]));
  return [...named.filter(({ source }) => !isBundled(source)), ...named.filter(({ source }) => isBundled(source))].map(
    ({ source, name }) =>
      'query' in source ? queryTool(name, source.query) : eventTool(name, source.events, source.alongside, queryNames),
  );
}
