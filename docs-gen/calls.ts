// A schema's events and queries as HTTP calls: what OpenAPI, JSON Schema and the TypeScript client have in common.
import { groupBy } from '../src/surface/collections.ts';
import {
  type ChannelSchema,
  eventAttrsSchema,
  type JsonObject,
  type ObjectSchema,
  type PicoEvent,
  type PicoQuery,
  queryArgsSchema,
  type ValueType,
} from '../src/surface/index.ts';

export interface Call {
  kind: 'event' | 'query';
  /** An event's domain, or a query's ruleset. */
  scope: string;
  name: string;
  /** Letters and digits in PascalCase, unique among the calls. */
  id: string;
  description: string;
  deprecated?: string;
  input: ObjectSchema;
  /** For queries. */
  returns?: ValueType;
  returnsDescription?: string;
  examples: { name: string; values: JsonObject }[];
  /** `eci` is put in as it is given. */
  path(eci: string): string;
}

export const eventPath = (eci: string, { domain, name }: PicoEvent): string => `/c/${eci}/event-wait/${domain}/${name}`;
export const queryPath = (eci: string, { rid, name }: PicoQuery): string => `/c/${eci}/query/${rid}/${name}`;

function idMaker(): (...parts: string[]) => string {
  const taken = new Set<string>();
  return (...parts) => {
    const words = parts.join(' ').match(/[A-Za-z\d]+/g) ?? [];
    const base = words
      .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
      .join('')
      .replace(/^(?=\d|$)/, 'Call');
    let id = base;
    for (let count = 2; taken.has(id); count++) id = base + count;
    taken.add(id);
    return id;
  };
}

/** Entries that differ only in their constraints share an address, so they make one call. */
export function callsOf(schema: ChannelSchema): Call[] {
  const idOf = idMaker();
  const events = [...groupBy(schema.events, ({ domain, name }) => `${domain}:${name}`).values()].map((shapes): Call => {
    const [first] = shapes;
    return {
      kind: 'event',
      scope: first.domain,
      name: first.name,
      id: idOf(first.domain, first.name),
      description: [...new Set(shapes.map((shape) => shape.description))].filter(Boolean).join('\n\n'),
      deprecated: shapes.every((shape) => shape.deprecated !== undefined) ? first.deprecated : undefined,
      input: eventAttrsSchema(shapes),
      examples: shapes.flatMap(({ examples = [], constraints }) => {
        // An example may leave out the select's constants, which a plain HTTP caller has to send.
        const constants = Object.fromEntries(
          constraints.flatMap((each) => (each.op === 'const' ? [[each.attr, each.value]] : [])),
        );
        return examples.map(({ name, attrs }) => ({ name, values: { ...constants, ...attrs } }));
      }),
      path: (eci) => eventPath(eci, first),
    };
  });
  const queries = schema.queries.map(
    (query): Call => ({
      kind: 'query',
      scope: query.rid,
      name: query.name,
      id: idOf(query.rid, query.name),
      description: query.description,
      deprecated: query.deprecated,
      input: queryArgsSchema(query.args),
      returns: query.returns,
      returnsDescription: query.returnsDescription,
      examples: (query.examples ?? []).map(({ name, args }) => ({ name, values: args })),
      path: (eci) => queryPath(eci, query),
    }),
  );
  return [...events, ...queries];
}

export const titleOf = ({ kind, scope, name }: Call): string => `${scope}${kind === 'event' ? ':' : '/'}${name}`;
