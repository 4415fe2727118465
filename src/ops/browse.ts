// Finding things in installed source. It reads the code, so annotations are not needed.
import { z } from 'zod';
import { PicoError } from '../errors.ts';
import { mayBe } from '../krl/analysis/events.ts';
import { flowOf, mermaidOf } from '../krl/analysis/flow.ts';
import { activeRules } from '../krl/analysis/outline.ts';
import type { Reference } from '../krl/analysis/references.ts';
import { LineMap } from '../krl/syntax/positions.ts';
import { nearest } from '../nearest.ts';
import { runJob } from '../worker/index.ts';
import { defineOperation } from './define.ts';
import { page, paged, paging, picoEci, rid, text } from './fields.ts';
import { installedRuleset } from './installed.ts';
import { type Code, codeInReach, versionsIn } from '../deploy/code.ts';
import { place, placeOf, reach, showPlaces } from './places.ts';

const eventFilter = {
  domain: text("The event's domain, or both parts as domain:name. Default: any.").optional(),
  name: text("The event's name. Default: any.").optional(),
};

function wantedEvent({ domain, name }: { domain?: string; name?: string }) {
  const parts = name === undefined ? /^([^:]+):(.+)$/.exec(domain ?? '') : null;
  return parts ? { domain: parts[1], name: parts[2] } : { domain, name };
}

const bundled = z.boolean().optional().describe('Also the rulesets that ship with the engine.');

function chosen(codes: Code[], input: { rid?: string; bundled?: boolean }): Code[] {
  return input.rid === undefined
    ? codes.filter((code) => input.bundled || !code.bundled)
    : versionsIn(codes, input.rid);
}

const findHandlers = defineOperation({
  name: 'find_handlers',
  description: 'Find the rules that select an event, on a pico and its descendants.',
  effect: 'read',
  input: { ...eventFilter, ...reach, ...paging(50, 1000) },
  positional: ['domain', 'name'],
  output: z.object({
    handlers: z.array(
      place.extend({
        rule: z.string(),
        select: z.string().describe('Its whole select clause.'),
        anyEvent: z.literal(true).optional().describe('It has `select where`, and so is offered every event.'),
      }),
    ),
    ...paged,
  }),
  show: ({ handlers, next }) => showPlaces(handlers, next),
  async run(input, context) {
    const wanted = wantedEvent(input);
    const found = (await codeInReach(context, input.shallow)).flatMap((code) =>
      activeRules(code.outline).flatMap(({ name, select, selects }) => {
        const at = select?.anyEvent ? select : selects.find((event) => mayBe(event, wanted));
        return select && at ? { code, rule: name, select, start: at.start } : [];
      }),
    );
    const { items, ...position } = page(found, input);
    const handlers = items.map(({ code, rule, select, start }) => ({
      ...placeOf(code, start),
      rule,
      select: code.source.slice(select.start, select.end).replace(/\s+/g, ' '),
      anyEvent: select.anyEvent || undefined,
    }));
    return { handlers, ...position };
  },
});

const findEmitters = defineOperation({
  name: 'find_emitters',
  description: 'Find the code that raises, schedules or sends an event, on a pico and its descendants.',
  effect: 'read',
  input: { ...eventFilter, ...reach, ...paging(50, 1000) },
  positional: ['domain', 'name'],
  output: z.object({
    emitters: z.array(
      place.extend({
        via: z.enum(['raise', 'schedule', 'send']),
        domain: z.string().nullable(),
        name: z.string().nullable(),
        computed: z.boolean().describe('The null part is worked out at run time, so it may or may not be this event.'),
      }),
    ),
    ...paged,
  }),
  show: ({ emitters, next }) =>
    showPlaces(emitters, next, ({ via, computed }) => (computed ? `may ${via} it` : `${via}s it`)),
  async run(input, context) {
    const wanted = wantedEvent(input);
    const found = (await codeInReach(context, input.shallow)).flatMap((code) =>
      code.outline.definitions
        .flatMap(({ active, emits }) => (active ? emits : []))
        // Bundled rulesets relay events that their callers name, which would match every search.
        .filter((emitter) => mayBe(emitter, wanted) && !(code.bundled && emitter.domain === null))
        .map((emitter) => ({ ...emitter, code, computed: emitter.domain === null || emitter.name === null })),
    );
    const { items, ...position } = page(
      found.sort((a, b) => Number(a.computed) - Number(b.computed)),
      input,
    );
    return { emitters: items.map(({ code, start, ...event }) => ({ ...placeOf(code, start), ...event })), ...position };
  },
});

const referenceKind = z.enum([
  'definition',
  'shares',
  'provides',
  'use',
  'module',
  'query',
  'expect',
  'read',
  'write',
  'clear',
]);

const findReferences = defineOperation({
  name: 'find_references',
  description:
    'Find the uses of a function or other global, also through module aliases and queries, or who reads and writes an entity variable.',
  effect: 'read',
  input: {
    rid,
    name: text('A global of that ruleset, or an entity variable as ent:name.'),
    ...reach,
    ...paging(50, 1000),
  },
  positional: ['rid', 'name'],
  output: z.object({ references: z.array(place.extend({ kind: referenceKind })), ...paged }),
  show: ({ references, next }) => showPlaces(references, next, ({ kind }) => `(${kind})`),
  async run(input, context) {
    const codes = await codeInReach(context, input.shallow);
    const owners = versionsIn(codes, input.rid);
    const name = input.name.replace(/^ent:/, '');
    const among = async (searched: Code[], find: (source: string) => Promise<Reference[]>) => {
      const lists = await Promise.all(searched.map(({ source }) => find(source)));
      return searched.flatMap((code, index) => lists[index]?.map((reference) => ({ code, ...reference })) ?? []);
    };
    const ofGlobal =
      name === input.name ? await among(codes, (source) => runJob('globalReferences', source, input.rid, name)) : [];
    const found =
      ofGlobal.length > 0 ? ofGlobal : await among(owners, (source) => runJob('entityReferences', source, name));
    const { items, ...position } = page(found, input);
    return { references: items.map(({ code, kind, range }) => ({ ...placeOf(code, range.start), kind })), ...position };
  },
});

const searchSource = defineOperation({
  name: 'search_source',
  description: 'Search the source of the rulesets installed on a pico and its descendants for some text.',
  effect: 'read',
  input: {
    text: text('Plain text, in any case. It is not a pattern.').max(1000),
    rid: text('Only this ruleset.').optional(),
    bundled,
    ...reach,
    ...paging(50, 1000),
  },
  positional: ['text'],
  output: z.object({ matches: z.array(place).describe('The first on each line.'), ...paged }),
  show: ({ matches, next }) => showPlaces(matches, next),
  async run(input, context) {
    const pattern = new RegExp(`${input.text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}.*`, 'gi');
    const found = chosen(await codeInReach(context, input.shallow), input).flatMap((code) =>
      Array.from(code.source.matchAll(pattern), ({ index }) => ({ code, index })),
    );
    const { items, ...position } = page(found, input);
    return { matches: items.map(({ code, index }) => placeOf(code, index)), ...position };
  },
});

const getSource = defineOperation({
  name: 'get_source',
  description: 'Read the source of one rule or function of an installed ruleset, with its doc comment.',
  effect: 'read',
  input: { eci: picoEci, rid, name: text('A rule or a global. If it names one of each, both are given.') },
  positional: ['rid', 'name'],
  output: z.object({
    definitions: z.array(z.object({ kind: z.enum(['rule', 'function']), line: z.int(), source: z.string() })),
  }),
  show: ({ definitions }) => definitions.map(({ source }) => source).join('\n\n'),
  run({ rid, name }, context) {
    const { compiled, source } = installedRuleset(context, rid);
    const all = compiled?.outline.definitions ?? [];
    const definitions = all
      .filter((each) => each.name === name)
      .map(({ kind, start, end }) => {
        const { line, column } = new LineMap(source).range(start, start);
        const indent = /[ \t]*$/.exec(source.slice(start - Math.min(column, 100), start))?.[0] ?? '';
        return { kind, line, source: indent + source.slice(start, end) };
      });
    if (definitions.length > 0) return { definitions };
    const names = all.map((each) => each.name);
    const meant = nearest(name, names);
    const advice = meant ? `Did you mean ${meant}?` : `It has: ${names.slice(0, 50).join(', ') || 'none'}.`;
    throw new PicoError('notFound', 'unknown_name', `${rid} has no rule or global named ${name}. ${advice}`);
  },
});

const flow = z.object({
  nodes: z.array(
    z.object({ id: z.string(), kind: z.enum(['event', 'rule']), name: z.string(), rid: z.string().optional() }),
  ),
  edges: z.array(z.object({ from: z.string(), to: z.string(), via: z.enum(['select', 'raise', 'schedule', 'send']) })),
});

const eventFlow = defineOperation({
  name: 'event_flow',
  description:
    'Draw the graph of events, the rules that select them and what those raise, schedule or send, as Mermaid.',
  effect: 'read',
  input: {
    ...reach,
    rid: text('Only this ruleset.').optional(),
    bundled,
    graph: z.boolean().optional().describe('Also give the nodes and edges as data.'),
  },
  positional: ['eci'],
  output: z.object({
    result: z.string().describe('A Mermaid flowchart. A `?` stands for a part that is computed.'),
    graph: flow.optional(),
  }),
  async run(input, context) {
    const codes = await codeInReach(context, input.shallow);
    const graph = flowOf(chosen(codes, input), codes);
    return { result: mermaidOf(graph), ...(input.graph && { graph }) };
  },
});

export const browseOperations = [findHandlers, findEmitters, findReferences, searchSource, getSource, eventFlow];
