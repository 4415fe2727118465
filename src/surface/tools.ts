// A channel schema as MCP tools.
import type { JsonMap } from '../json.ts';
import { type Call, isBundledRid } from '../policy/index.ts';
import { distinctBy, groupBy } from './collections.ts';
import { type ConstConstraint, entryKey, HEADERS } from './constraints.ts';
import {
  attrsOfShapes,
  type EventShape,
  eventAttrsSchema,
  type ObjectSchema,
  queryArgsSchema,
  shownTypes,
  typeOfArg,
} from './json-schema.ts';
import { strictestConfirm } from './merge.ts';
import { nameTools, propertyName, type ToolSource } from './tool-names.ts';
import type { Arg, ChannelSchema, PicoEvent, PicoQuery } from './types.ts';

/** What `tools/list` shows. */
export type ToolDefinition = {
  name: string;
  title: string;
  description: string;
  inputSchema: ObjectSchema;
  outputSchema: ObjectSchema;
  /** `destructiveHint: false` promises that a tool only adds, so it is absent where that is not known. */
  annotations: { readOnlyHint: boolean; destructiveHint?: boolean; idempotentHint: boolean };
};

export interface ToolField extends Pick<Arg, 'name' | 'type' | 'required'> {
  /** Its name in the tool's input schema. */
  property: string;
  /** Its type is only a guess from the code, so a value that neither has it nor converts to it passes as it is. */
  isLenient?: boolean;
}

export interface ChannelTool {
  definition: ToolDefinition;
  call: Call;
  /** The same for this tool on every channel, whatever it is named there. */
  identity: string;
  /** Every argument that the tool takes. */
  fields: ToolField[];
  /** Only bundled rulesets offer it. */
  isBundled?: boolean;
  watch?: true;
  confirm?: PicoEvent['confirm'];
  /** The select's constants, which are filled in for the caller. */
  constants: ConstConstraint[];
  /** A call to an event tool has to fit one of these. */
  shapes: EventShape[];
}

type Events = [PicoEvent, ...PicoEvent[]];

/** `events` differ at most in their patterns. `alongside` need fewer constants, so their rules are reached too. */
type PlannedEvent = ToolSource & { events: Events; alongside: PicoEvent[] };
type Planned = PlannedEvent | (ToolSource & { query: PicoQuery });

const SHOWN_EXAMPLES = 3;
/**
 * The most events, attributes or emits that a tool takes from the rules alongside it, so that tools grow in step with
 * rules.
 */
const MAX_ALONGSIDE = 50;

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

const HELD_OUTPUT: ObjectSchema = {
  type: 'object',
  properties: {
    held: { type: 'string', description: 'Present while the event waits for approval. Nothing has run yet.' },
    ...EVENT_OUTPUT.properties,
  },
};

const CONFIRM_LINES = {
  caller: 'It runs only after a person agrees.',
  owner: 'It runs only after the owner agrees.',
};

// `@returns` is not enforced and any function may give null, so a typed `result` would be a promise the engine cannot
// keep.
function queryOutput({ returns, returnsDescription }: PicoQuery): ObjectSchema {
  const declared = returns === 'Any' ? 'The value' : `The value, declared as ${returns}`;
  const result = { description: returnsDescription ? `${declared}: ${returnsDescription}` : `${declared}.` };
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
      .flatMap((label) => byFirstLabel.get(label)?.slice(0, MAX_ALONGSIDE) ?? [])
      .filter((other) => other.events !== events && other.labels.every((label) => own.has(label)))
      .flatMap((other) => other.events.slice(0, MAX_ALONGSIDE));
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

const withPropertyNames = (values: JsonMap) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [propertyName(name), value]));

function toolInput({ properties, required }: ObjectSchema): ObjectSchema {
  const renamed = Object.entries(properties).map(([name, schema]) => {
    const property = propertyName(name);
    const description = [JSON.stringify(name), schema.description].filter(Boolean).join(': ');
    return [property, property === name ? schema : { ...schema, description }] as const;
  });
  return {
    type: 'object',
    properties: Object.fromEntries(renamed),
    ...(required && { required: required.map(propertyName) }),
  };
}

/** The attributes of an event that can be sent in any of these shapes, each with the type that its tool lists. */
export function eventFields(shapes: EventShape[]): ToolField[] {
  const shown = shownTypes(shapes);
  return attrsOfShapes(shapes).map(({ name, type, required }) => {
    const field = { name, property: propertyName(name), type, required };
    return type === 'Any' ? { ...field, type: shown.get(name) ?? type, isLenient: true } : field;
  });
}

export function queryFields(args: Arg[]): ToolField[] {
  return args.map((arg) => ({
    name: arg.name,
    property: propertyName(arg.name),
    type: typeOfArg(arg),
    required: arg.required,
    isLenient: arg.type === 'Any' && typeOfArg(arg) === 'String',
  }));
}

function exampleLines(examples: { name: string; values: JsonMap }[]): string[] {
  return examples
    .slice(0, SHOWN_EXAMPLES)
    .map(
      ({ name, values }) =>
        `Example (${name}): ${JSON.stringify({ ...withPropertyNames(values), [HEADERS]: undefined })}`,
    );
}

const listLine = (label: string, items: string[]) =>
  items.length > 0 ? [`${label}: ${[...new Set(items)].join(', ')}.`] : [];

function eventTool(
  name: string,
  { identity, events, alongside }: PlannedEvent,
  queryNames: Map<string, string>,
): ChannelTool {
  const [{ domain, name: eventName }] = events;
  const reached = [...events, ...alongside];
  const confirm = strictestConfirm(reached);
  const constants = constantsOf(events[0]);
  const filled = new Set(constants.map((each) => each.attr));
  const extras = alongside
    .flatMap((event) => event.attrs.slice(0, MAX_ALONGSIDE))
    .slice(0, MAX_ALONGSIDE)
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
    ...(confirm ? [CONFIRM_LINES[confirm]] : []),
    ...listLine('Filled in for you', constants.map(labelOf)),
    ...listLine('Check first', checks),
    ...listLine(
      'May emit',
      reached.flatMap((event) => event.mayEmit?.slice(0, MAX_ALONGSIDE) ?? []),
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
      inputSchema: toolInput(eventAttrsSchema(shapes)),
      outputSchema: confirm ? HELD_OUTPUT : EVENT_OUTPUT,
      annotations: {
        readOnlyHint: false,
        ...(reached.some((event) => event.destructive) && { destructiveHint: true }),
        idempotentHint: reached.every((event) => event.idempotent),
      },
    },
    call: { kind: 'event', domain, name: eventName },
    identity,
    confirm,
    fields: eventFields(shapes),
    constants,
    shapes,
  };
}

const queryKey = ({ rid, name }: { rid: string; name: string }) => `${rid}/${name}`;

function queryTool(name: string, query: PicoQuery): ChannelTool {
  const lines = [
    ...(query.deprecated ? [`Deprecated: ${query.deprecated}`] : []),
    query.description || `Asks ${query.rid} for ${query.name}.`,
    ...(query.returnsDescription ? [`Returns: ${query.returnsDescription}`] : []),
    ...exampleLines((query.examples ?? []).map((each) => ({ name: each.name, values: each.args }))),
  ];
  const writes = query.destructive === true;
  return {
    definition: {
      name,
      title: queryKey(query),
      description: lines.join('\n'),
      inputSchema: toolInput(queryArgsSchema(query.args)),
      outputSchema: queryOutput(query),
      annotations: { readOnlyHint: !writes, destructiveHint: writes, idempotentHint: !writes },
    },
    call: { kind: 'query', rid: query.rid, name: query.name },
    identity: queryKey(query),
    watch: query.watch,
    fields: queryFields(query.args),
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
 * rulesets', because some clients keep only the first so many. No tool takes a `reserved` name.
 */
export function channelTools(
  { events, queries }: Pick<ChannelSchema, 'events' | 'queries'>,
  reserved?: readonly string[],
): ChannelTool[] {
  const named = nameTools<Planned>(
    [
      ...[...groupBy(events, (event) => `${event.domain}:${event.name}`).values()].flatMap(planEvents),
      ...queries.map((query) => ({ scope: query.rid, name: query.name, identity: queryKey(query), query })),
    ],
    reserved,
  );
  const queryNames = new Map(named.map(({ source, name }) => [source.identity, name]));
  return [...named.filter(({ source }) => !isBundled(source)), ...named.filter(({ source }) => isBundled(source))].map(
    ({ source, name }) => ({
      ...('query' in source ? queryTool(name, source.query) : eventTool(name, source, queryNames)),
      isBundled: isBundled(source),
    }),
  );
}
