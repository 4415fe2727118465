// What can be sent to a ruleset: from its schema, and from `__testing` for what is not annotated.
import type { Json, JsonMap } from '../../../json.ts';
import type { Operation, Query, RulesetSchema } from '../../../surface/index.ts';
import { ask, op } from '../../lib/ops.ts';
import type { Params } from '../../lib/router.ts';
import { type FieldSpec, looseField } from './fields.ts';
import type { Request } from './requests.ts';

export interface Message {
  kind: 'event' | 'query';
  rid: string;
  /** Absent for a query. */
  domain?: string;
  name: string;
  description: string;
  fields: FieldSpec[];
  /** Values that the select demands, which the form starts with. */
  constants: JsonMap;
  presets: { name: string; rule?: string; payload: JsonMap }[];
  /** The annotated rules that it reaches. */
  rules: Operation[];
  /** The fields that are tagged `@secret`. */
  secrets: string[];
  returns?: string;
  deprecated?: string;
}

export const labelOf = ({ domain, name }: Message) => (domain === undefined ? name : `${domain}:${name}`);

export function paramsOf(message: Message): Params {
  const { rid, kind, name, rules, constants } = message;
  if (kind === 'query') return { rid, query: name };
  return { rid, event: labelOf(message), rule: Object.keys(constants).length > 0 ? rules[0]?.rule : undefined };
}

/** Where a select clause names an event, or -1. */
const placeIn = (select: string, { domain, name }: Message) =>
  ` ${select.replace(/[^\w$]+/g, ' ')} `.indexOf(` ${domain} ${name} `);

export function findMessage(messages: Message[], { rule, event, query }: Params): Message | undefined {
  const named = messages.filter((message) => {
    if (query) return message.kind === 'query' && message.name === query;
    if (message.kind !== 'event' || (event && labelOf(message) !== event)) return false;
    return rule ? message.rules.some((each) => each.rule === rule) : Object.keys(message.constants).length === 0;
  });
  // Of a sequence's events, the one that its select names first.
  const select = named[0]?.rules.find((each) => each.rule === rule)?.select ?? '';
  return named.sort((a, b) => placeIn(select, a) - placeIn(select, b))[0];
}

export function bareMessage(rid: string, domain: string | undefined, name: string, fields: FieldSpec[] = []): Message {
  const kind = domain === undefined ? 'query' : 'event';
  return { kind, rid, domain, name, description: '', fields, constants: {}, presets: [], rules: [], secrets: [] };
}

export function requestOf(message: Message, payload: JsonMap, exampleName?: string): Request {
  const { kind, rid, domain, name } = message;
  const target = kind === 'event' ? { domain, eventName: name } : { queryName: name };
  return { kind, rid, label: labelOf(message), ...target, exampleName, payload };
}

/** The message that a stored request was for, or a stand-in if the ruleset no longer has it. */
export function messageFor(request: Request, messages: Message[]): Message {
  const { rid, kind, domain = '', eventName = '', queryName = '', payload = {} } = request;
  const bare = kind === 'event' ? bareMessage(rid, domain, eventName) : bareMessage(rid, undefined, queryName);
  const fits = ({ constants }: Message) => Object.entries(constants).every(([name, value]) => payload[name] === value);
  return messages.find((each) => each.kind === kind && labelOf(each) === labelOf(bare) && fits(each)) ?? bare;
}

function compile(pattern: string, flags?: string): RegExp | undefined {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return undefined;
  }
}

/** A pattern that only some of the rules ask for does not make its attribute required. */
function relax(field: FieldSpec, { rules }: Message): FieldSpec {
  const askedByAll = rules.every(({ attrs }) => attrs.some(({ name }) => name === field.name));
  return field.pattern && !askedByAll ? { ...field, required: false } : field;
}

/** The form's fields when it is meant for one rule, whose siblings then cannot require anything. */
export function fieldsFor({ fields, rules }: Message, rule: string | undefined): FieldSpec[] {
  const attrs = rules.find((each) => each.rule === rule)?.attrs;
  if (!attrs) return fields;
  return fields.map((field) => ({
    ...field,
    required: attrs.some(({ name, required }) => required && name === field.name),
  }));
}

export const waitsForSeveral = ({ entry }: Operation) => entry.every(({ sequence }) => sequence !== undefined);

/**
 * The events that lead to a rule. For a sequence the schema names none, so they are the ruleset's `events` that its
 * select mentions. A rule that takes any event gets a form with no name.
 */
function entriesOf({ entry, select }: Operation, events: Message[]) {
  const mentioned = events.filter((event) => placeIn(select, event) >= 0);
  return entry.flatMap(({ domain, name, constraints }) => {
    if (domain !== null && name !== null) return { domain, name, constraints };
    if (mentioned.length === 0) return { domain: '', name: '', constraints };
    return mentioned.map((event) => ({ domain: event.domain, name: event.name, constraints }));
  });
}

function eventMessages({ rid, operations }: RulesetSchema, events: Message[]): Message[] {
  const byKey = new Map<string, Message>();
  for (const operation of operations) {
    for (const { domain, name, constraints } of entriesOf(operation, events)) {
      const constants = Object.fromEntries(
        constraints.flatMap((each) => (each.op === 'const' ? [[each.attr, each.value]] : [])),
      );
      const key = JSON.stringify([domain, name, constants]);
      const { description, deprecated, rule, attrs, examples = [] } = operation;
      const message = byKey.get(key) ?? { ...bareMessage(rid, domain, name), constants, description, deprecated };
      byKey.set(key, message);
      if (message.rules.includes(operation)) continue;
      message.rules.push(operation);
      message.secrets.push(...(operation.secrets ?? []));
      message.presets.push(...examples.map(({ name, attrs }) => ({ name, rule, payload: attrs })));
      for (const attr of attrs) {
        const demand = constraints.find((each) => each.attr === attr.name);
        const pattern = demand?.op === 'pattern' ? compile(demand.pattern, demand.flags) : undefined;
        const known = message.fields.find((field) => field.name === attr.name);
        if (!known) message.fields.push({ ...attr, pattern });
        else if (known.type === 'Any')
          Object.assign(known, { type: attr.type, description: known.description ?? attr.description });
      }
    }
  }
  return [...byKey.values()].map((message) => ({
    ...message,
    fields: message.fields.map((field) => relax(field, message)),
  }));
}

function queryMessage(
  rid: string,
  { name, description, args, returns, deprecated, examples = [], secrets = [] }: Query,
): Message {
  const fields = args.map((arg) => ({
    ...arg,
    fallback: arg.default === undefined ? arg.defaultExpr : JSON.stringify(arg.default),
  }));
  const presets = examples.map(({ name, args }) => ({ name, payload: args }));
  return { ...bareMessage(rid, undefined, name, fields), description, returns, deprecated, presets, secrets };
}

const listOf = (value: Json | undefined) => (Array.isArray(value) ? value : []);
const mapOf = (value: Json) => (typeof value === 'object' && value !== null && !Array.isArray(value) ? value : {});
const textOf = (value: Json | undefined) => (typeof value === 'string' ? value : undefined);

/** A ruleset may write its own `__testing`, so no shape is trusted. Older ones say `type` for an event's name. */
function fallbackMessages(rid: string, testing: Json): Message[] {
  const fields = (names: Json | undefined) =>
    [...new Set(listOf(names).flatMap((name) => textOf(name) ?? []))].map(looseField);
  const { events, queries } = mapOf(testing);
  return [
    ...listOf(events)
      .map(mapOf)
      .map((event) =>
        bareMessage(
          rid,
          textOf(event.domain) ?? '',
          textOf(event.name) ?? textOf(event.type) ?? '',
          fields(event.attrs),
        ),
      ),
    ...listOf(queries)
      .map(mapOf)
      .map((query) => bareMessage(rid, undefined, textOf(query.name) ?? '', fields(query.args))),
  ].filter(({ domain, name }) => domain !== '' && name !== '' && name !== '__testing');
}

/** Events first, then queries. */
export async function loadMessages(eci: string, rid: string): Promise<Message[]> {
  const { schema, testing, source } = await op('get_ruleset', { eci, rid });
  const written = source.includes('__testing') ? await ask<Json>(eci, rid, '__testing').catch(() => null) : null;
  const messages = schema
    ? [
        ...eventMessages(schema, fallbackMessages(rid, testing)),
        ...schema.queries.map((query) => queryMessage(rid, query)),
      ]
    : [];
  for (const extra of [written, testing].flatMap((each) => fallbackMessages(rid, each))) {
    if (!messages.some((known) => known.kind === extra.kind && labelOf(known) === labelOf(extra))) messages.push(extra);
  }
  return messages.sort((a, b) => a.kind.localeCompare(b.kind));
}
