// The tree of picos.
import { UI_RID } from '../engine/platform.ts';
import { z } from 'zod';
import { relationshipsOf } from '../deploy/relationships.ts';
import type { Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import type { Json } from '../json.ts';
import type { Ceiling } from '../policy/index.ts';
import { pathOf } from '../tools/paths.ts';
import { selectPicos } from '../tools/select.ts';
import { timeSlices } from '../time-slices.ts';
import { type OperationContext, pathIn } from './context.ts';
import { listSubtree } from '../deploy/code.ts';
import { defineOperation } from './define.ts';
import { page, paged, paging, picoEci, record, requiredPicoEci, showNext, text } from './fields.ts';
import { permanent, showUndo, snapshot, undoable } from './undo.ts';
import { respond, responseFields } from './response.ts';
import { rulesetSummary, summarizeRuleset } from './rulesets.ts';

const color = z
  .string()
  .regex(/^#[0-9a-fA-F]{6}$/, 'must be a colour like #87cefa')
  .describe("The colour of the pico's box, as #rrggbb.");

const box = z.object({
  eci: z.string().describe('Its UI channel.'),
  id: z.string(),
  name: z.string(),
  path: z.string().describe('Such as /Acme/North/f1. Every operation takes it as `eci`.'),
  backgroundColor: z.string(),
  x: z.number(),
  y: z.number(),
  width: z.number(),
  height: z.number(),
});

// Read from stored state, not by a query, so that a busy pico cannot hold up the list.
function boxOf(engine: Engine, pico: PicoInfo): z.output<typeof box> {
  const stored = (name: string) => engine.entity(pico.id, UI_RID, name);
  const textOr = (value: Json, usual: string) => (typeof value === 'string' ? value : usual);
  const size = (name: string) => Number(stored(name) ?? 100) || 0;
  return {
    eci: pico.uiEci,
    id: pico.id,
    name: textOr(stored('name'), pico.name),
    path: pathOf(engine, pico.id),
    backgroundColor: textOr(stored('backgroundColor'), '#87CEFA'),
    x: size('x'),
    y: size('y'),
    width: size('width'),
    height: size('height'),
  };
}

const CHILDREN_SHOWN = 500;

export const familyFields = {
  parent: z.string().nullable().describe("The parent's UI channel."),
  children: z.array(z.string()).describe(`The UI channels of its ${CHILDREN_SHOWN} oldest children.`),
  childCount: z.int(),
};

export function familyOf(engine: Engine, pico: PicoInfo) {
  const children: string[] = [];
  for (const id of engine.childIds(pico.id)) if (children.push(engine.pico(id)?.uiEci ?? id) === CHILDREN_SHOWN) break;
  return {
    parent: (pico.parentId && engine.pico(pico.parentId)?.uiEci) ?? null,
    children,
    childCount: engine.counts(pico.id).children,
  };
}

export const topEci = text(
  'Only this pico and its descendants: its path, or any channel of it. Default: every pico.',
).optional();

export function picosUnder(eci: string | undefined, context: OperationContext): Promise<PicoInfo[]> {
  return listSubtree(context.engine, eci === undefined ? context.roots() : [context.pico]);
}

const listPicos = defineOperation({
  name: 'list_picos',
  description:
    'List the picos, depth first, each with its path, its UI channel (`eci`) and the rulesets installed on it.',
  effect: 'read',
  listsAllMeshes: true,
  listing: 'everyday',
  input: { eci: topEci, name: text('Only picos whose name contains this text.').optional(), ...paging(100, 5000) },
  output: z.object({ result: z.array(box.extend({ ...familyFields, rids: z.array(z.string()) })), ...paged }),
  show({ result, next }) {
    const depths = new Map<string | null, number>();
    const lines = result.map(({ eci, parent, name, rids }) => {
      const depth = (depths.get(parent) ?? -1) + 1;
      depths.set(eci, depth);
      const own = rids.filter((each) => !each.startsWith('io.picolabs.'));
      return `${eci}  ${'  '.repeat(Math.min(depth, 20))}${name}${own.length > 0 ? `  (${own.join(', ')})` : ''}`;
    });
    return [...lines, ...showNext(next)].join('\n');
  },
  async run(input, context) {
    const { engine } = context;
    const wanted = input.name?.toLowerCase() ?? '';
    const matches = (await picosUnder(input.eci, context)).filter((pico) => pico.name.toLowerCase().includes(wanted));
    const { items, ...position } = page(matches, input);
    const result = items.map((pico) => ({ ...boxOf(engine, pico), ...familyOf(engine, pico), rids: pico.rids }));
    return { result, ...position };
  },
});

const relationship = z.object({
  id: z.string().describe("The subscription's Id. Both picos list it."),
  status: z.enum(['established', 'inbound', 'outbound']),
  picoId: z.string(),
  peerId: z.string().nullable().describe('Null when the peer is in another mesh, or gone.'),
  role: z.string().nullable(),
  peerRole: z.string().nullable(),
  peerHost: z.string().nullable(),
});

const mapped = box.extend({ parentId: z.string().nullable(), rids: z.array(z.string()) });

const meshMap = defineOperation({
  name: 'mesh_map',
  description: 'Give the picos with their boxes and their relationships (subscriptions), without waiting for any pico.',
  effect: 'read',
  listsAllMeshes: true,
  input: { eci: topEci, ...paging(2000, 10_000) },
  output: z.object({
    picos: z.array(mapped).describe('Depth first.'),
    relationships: z.array(relationship),
    ...paged,
  }),
  async run(input, context) {
    const { engine } = context;
    const tops = input.eci === undefined ? context.roots() : [context.pico];
    const ids = await Promise.all(tops.map(({ id }) => selectPicos({ engine, tops: [id] }, {})));
    const { items, ...position } = page(ids.flat(), input);
    const slice = timeSlices();
    const [picos, relationships] = [[], []] as [z.output<typeof mapped>[], ReturnType<typeof relationshipsOf>];
    for (const id of items) {
      await slice();
      const pico = engine.pico(id);
      if (!pico) continue;
      picos.push({ ...boxOf(engine, pico), parentId: pico.parentId, rids: pico.rids });
      for (const each of relationshipsOf(engine, pico)) relationships.push(each);
    }
    return { picos, relationships, ...position };
  },
});

const describePico = defineOperation({
  name: 'describe_pico',
  description:
    'Give an overview of one pico: its place in the tree, policy ceiling, rulesets, relationships and queue.',
  effect: 'read',
  input: { eci: picoEci },
  positional: ['eci'],
  output: box.extend({
    meshId: z.string(),
    ancestors: z.array(box.pick({ eci: true, id: true, name: true })).describe('From the root down to its parent.'),
    ceiling: record<Ceiling>('The most that its channels may allow. Null when nothing limits them.').nullable(),
    rulesets: z.array(rulesetSummary),
    relationships: z.array(relationship).describe('The first 200.'),
    wellKnownEci: z.string().nullable().describe('Where other picos ask it for a relationship.'),
    meshUrl: z.string().describe('The MCP URL of its whole subtree.'),
    counts: z.object({ children: z.int(), channels: z.int(), timers: z.int(), relationships: z.int() }),
    paused: z.boolean(),
    pausedBecause: z.string().optional().describe('Present when the engine itself paused it.'),
    queued: z.int().describe('Events and queries waiting for it.'),
  }),
  run(_, { engine, auth, pico }) {
    const ancestors = [];
    for (let up = engine.pico(pico.parentId ?? ''); up; up = engine.pico(up.parentId ?? ''))
      ancestors.unshift({ eci: up.uiEci, id: up.id, name: up.name });
    const relationships = relationshipsOf(engine, pico);
    const work = engine.stats().busy.find((each) => each.picoId === pico.id);
    return {
      ...boxOf(engine, pico),
      meshId: pico.meshId,
      ancestors,
      ceiling: pico.ceiling,
      rulesets: engine.rulesets(pico.id).map(summarizeRuleset),
      relationships: relationships.slice(0, 200),
      wellKnownEci: engine.wellKnownChannel(pico.id)?.id ?? null,
      meshUrl: auth.meshUrl(pico.uiEci),
      counts: { ...engine.counts(pico.id), relationships: relationships.length },
      paused: work?.paused ?? false,
      pausedBecause: work?.reason,
      queued: work?.queued ?? 0,
    };
  },
});

const createPico = defineOperation({
  name: 'create_pico',
  description:
    'Create a pico as the child of another. Gives `eci`, its UI channel, which the other operations take to mean this pico.',
  effect: 'write',
  listing: 'everyday',
  input: {
    name: text("The new pico's name. Names need not be unique.").default('New pico'),
    eci: text('The parent: its path, or any channel of it. Default: the root pico.').optional(),
    backgroundColor: color.optional(),
    policyCeiling: record<Ceiling>(
      "The most that its channels and descendants may ever allow: {eventPolicy, queryPolicy}, as in create_channel. Default: the parent's.",
    ).optional(),
  },
  positional: ['name'],
  output: box.pick({ eci: true, id: true, name: true, path: true }).extend(responseFields),
  show: ({ name, path, eci }) => `Created the pico "${name}" at ${path}. Its UI channel is ${eci}`,
  async run({ name, backgroundColor, policyCeiling }, context) {
    const request = { name, backgroundColor, policyCeiling };
    const { pico, report } = await context.engine.createPico(context.pico.id, request, context.caller.idempotency);
    const path = pathOf(context.engine, pico.id);
    return { eci: pico.uiEci, id: pico.id, name: pico.name, path, ...(await respond(report, context)) };
  },
});

const updatePico = defineOperation({
  name: 'update_pico',
  description: 'Rename a pico, or change the colour or place of its box on the map.',
  effect: 'write',
  idempotent: true,
  input: {
    eci: picoEci,
    name: text('Its new name.').optional(),
    backgroundColor: color.optional(),
    x: z.number().optional().describe("The box's left edge."),
    y: z.number().optional().describe("The box's top edge."),
    width: z.number().min(1).optional().describe("The box's width."),
    height: z.number().min(1).optional().describe("The box's height."),
  },
  output: box,
  async run({ eci: _, ...attrs }, { engine, pico, caller }) {
    await engine.event({ eci: pico.uiEci, domain: 'engine_ui', name: 'box', attrs }, caller);
    if (attrs.name !== undefined)
      await engine.event(
        { eci: pico.uiEci, domain: 'wrangler', name: 'name_changed', attrs: { name: attrs.name } },
        caller,
      );
    return boxOf(engine, engine.pico(pico.id) ?? pico);
  },
});

const deletePico = defineOperation({
  name: 'delete_pico',
  description:
    'Delete a pico and all its descendants, with their state, channels and timers. restore_snapshot undoes it.',
  effect: 'destroy',
  listing: 'everyday',
  input: { eci: requiredPicoEci, permanent },
  positional: ['eci'],
  output: z.object({
    name: z.string(),
    path: z.string(),
    deleted: z.int().describe('How many picos went.'),
    snapshot,
    ...responseFields,
  }),
  show: ({ name, deleted, snapshot }) =>
    [`Deleted "${name}"${deleted > 1 ? ` and ${deleted - 1} below it` : ''}.`, ...showUndo(snapshot)].join('\n'),
  async run({ permanent }, context) {
    const { engine, pico } = context;
    const deleted = (await listSubtree(engine, [pico])).length;
    const remove = async () => respond(await engine.deletePico(pico.id), context);
    const gone = { name: pico.name, path: pathIn(context), deleted };
    return { ...gone, ...(await undoable(context, { reason: 'delete_pico', permanent }, remove)) };
  },
});

export const picoOperations = [listPicos, meshMap, describePico, createPico, updatePico, deletePico];
