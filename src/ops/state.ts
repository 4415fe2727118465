// A pico's entity variables and timers, read from committed state.
import { z } from 'zod';
import type { TimerInfo, TimerRecord } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { isJsonMap, type Json } from '../json.ts';
import { timeSlices } from '../time-slices.ts';
import { defineOperation } from './define.ts';
import { anyJson, page, paged, paging, picoEci, record, rid, text } from './fields.ts';
import { installedRuleset } from './installed.ts';

const PREVIEW_SIZE = 2000;

const valueType = z.enum(['Null', 'Boolean', 'Number', 'String', 'Array', 'Map']);

const preview = z.object({
  type: valueType,
  size: z.int().optional().describe('The entries of a map or array, or the characters of a string.'),
  value: anyJson('Absent when it is large: get_entity then gives it in pages.').optional(),
});

function kindOf(value: Json): { type: z.output<typeof valueType>; size?: number } {
  if (value === null) return { type: 'Null' };
  if (Array.isArray(value)) return { type: 'Array', size: value.length };
  if (isJsonMap(value)) return { type: 'Map', size: Object.keys(value).length };
  if (typeof value === 'string') return { type: 'String', size: value.length };
  return { type: typeof value === 'number' ? 'Number' : 'Boolean' };
}

function previewOf(value: Json): z.output<typeof preview> {
  const kind = kindOf(value);
  const small = (kind.size ?? 0) <= PREVIEW_SIZE && JSON.stringify(value).length <= PREVIEW_SIZE;
  return small ? { ...kind, value } : kind;
}

const listEntities = defineOperation({
  name: 'list_entities',
  description: "List a pico's entity variables (its state), with the value of each that is small.",
  effect: 'read',
  input: { eci: picoEci, rid: text('Only those of this ruleset.').optional(), ...paging(50, 1000) },
  positional: ['rid'],
  output: z.object({ entities: z.array(z.object({ rid: z.string(), name: z.string(), ...preview.shape })), ...paged }),
  run(input, context) {
    const { engine, pico } = context;
    const rids = input.rid === undefined ? pico.rids : [installedRuleset(context, input.rid).rid];
    const names = rids.flatMap((rid) => engine.entityNames(pico.id, rid).map((name) => ({ rid, name })));
    const { items, ...position } = page(names, input);
    return {
      entities: items.map((each) => ({ ...each, ...previewOf(engine.entity(pico.id, each.rid, each.name)) })),
      ...position,
    };
  },
});

const getEntity = defineOperation({
  name: 'get_entity',
  description: 'Read one entity variable, or a part of it. The entries of a map or array come in pages.',
  effect: 'read',
  input: {
    eci: picoEci,
    rid,
    name: text('The name after ent:.'),
    path: z.array(z.string()).default([]).describe('Keys or indexes that lead to the part to read.'),
    ...paging(50, 1000),
  },
  positional: ['rid', 'name'],
  output: z.object({
    type: valueType,
    value: anyJson('The value, unless it is a map or an array.').optional(),
    entries: z
      .array(z.object({ key: z.string(), ...preview.shape }))
      .describe('Add a key to `path` to open a large one.'),
    ...paged,
  }),
  run(input, context) {
    const { engine, pico } = context;
    const { rid } = installedRuleset(context, input.rid);
    const name = input.name.replace(/^ent:/, '');
    const names = engine.entityNames(pico.id, rid);
    if (!names.includes(name))
      throw new PicoError(
        'notFound',
        'unknown_entity',
        `${rid} has not set ent:${name}. It has: ${names.join(', ') || 'nothing'}.`,
      );
    let value = engine.entity(pico.id, rid, name);
    for (const key of input.path) {
      if (typeof value !== 'object' || value === null || !Object.prototype.propertyIsEnumerable.call(value, key))
        throw new PicoError(
          'notFound',
          'unknown_entity',
          `ent:${name} has nothing at "${key}" on the path ${JSON.stringify(input.path)}.`,
        );
      value = (value as Record<string, Json>)[key] ?? null;
    }
    const { type } = kindOf(value);
    if (typeof value !== 'object' || value === null) return { type, value, entries: [], total: 0 };
    const { items, ...position } = page(Object.entries(value), input);
    return { type, entries: items.map(([key, entry]) => ({ key, ...previewOf(entry) })), ...position };
  },
});

const listTimers = defineOperation({
  name: 'list_timers',
  description: "List a pico's scheduled events, soonest first.",
  effect: 'read',
  input: { eci: picoEci, ...paging(50, 1000) },
  positional: ['eci'],
  output: z.object({
    timers: z.array(
      z.object({
        rid: z.string(),
        dueAt: z.number().describe('Epoch milliseconds.'),
        record: record<TimerRecord>('As schedule:list() gives it.'),
      }),
    ),
    ...paged,
  }),
  async run({ offset, limit }, { engine, pico }) {
    const pause = timeSlices();
    const end = offset + limit;
    const soonest: TimerInfo[] = [];
    const trim = () => soonest.sort((a, b) => a.dueAt - b.dueAt).splice(end);
    let total = 0;
    for (const timer of engine.eachTimer(pico.id)) {
      total++;
      if (soonest.push(timer) > 2 * end + 1_000) trim();
      await pause();
    }
    trim();
    const masked = ({ record, ...timer }: TimerInfo): TimerInfo => {
      const { domain, name, data } = record.event;
      const attrs = engine.masked(pico.id, { kind: 'event', domain, name }, data.attrs);
      return { ...timer, record: { ...record, event: { ...record.event, data: { attrs } } } };
    };
    return { timers: soonest.slice(offset).map(masked), total, ...(end < total && { next: end }) };
  },
});

export const stateOperations = [listEntities, getEntity, listTimers];
