// Building a mesh from a manifest, and writing the manifest of a live one.
import { dirname, join } from 'node:path';
import { z } from 'zod';
import type { Change } from '../deploy/changes.ts';
import type { Plan } from '../deploy/plan.ts';
import type { Removal } from '../deploy/prune.ts';
import { isJsonMap, type JsonMap } from '../json.ts';
import { contextOn, fetchAsOwner, type OperationContext } from './context.ts';
import { defineOperation } from './define.ts';
import { picoEci, record, text } from './fields.ts';
import { invalidArguments } from './input.ts';
import { checkPath, fileExists, readIfThere, readText, writeWhole } from './files.ts';
import { sharedSnapshot } from './select.ts';
import { undoable } from './undo.ts';

const SHOWN_CHANGES = 200;
const MARKS = { create: '+', update: '~', delete: '-' };

const input = {
  file: text("The manifest, a YAML file on the engine's machine.").optional(),
  manifest: z
    .custom<string | JsonMap>((value) => typeof value === 'string' || isJsonMap(value), 'must be YAML text')
    .meta({ type: 'string', description: 'The manifest itself, instead. Its KRL goes under `sources`.' })
    .optional(),
  eci: text('The pico whose children the manifest names. Default: the root pico.').optional(),
  prune: z.boolean().optional().describe('Also delete what this manifest made and no longer names.'),
};

type Input = z.output<z.ZodObject<typeof input>>;

const change = record<Change & { snapshot?: string }>('{action, kind, path, name?, detail?, eci?, snapshot?}');

const output = z.object({
  changes: z.array(change).describe('Each creates, updates or deletes a pico, ruleset, channel or relationship.'),
  prunable: z.array(change).describe('What prune would delete.'),
  warnings: z.array(z.string()),
  files: z.array(z.string()).describe('The KRL files that the manifest names.'),
});

type Output = z.output<typeof output>;

function showChange({ action, kind, path, name, detail, eci, snapshot }: Output['changes'][number]): string {
  const notes = [detail, kind === 'channel' && action === 'create' && eci, snapshot && `snapshot ${snapshot}`];
  return [MARKS[action], kind.padEnd(12), path, name, ...notes.map((note) => note && `(${note})`)]
    .filter(Boolean)
    .join(' ');
}

export function showPlan({ changes, prunable, warnings }: Output, verb: string): string {
  const counted = (count: number) => `${count} change${count === 1 ? '' : 's'}`;
  return [
    ...changes.slice(0, SHOWN_CHANGES).map(showChange),
    ...(changes.length > SHOWN_CHANGES ? [`… and ${changes.length - SHOWN_CHANGES} more, which --json lists.`] : []),
    ...warnings.map((warning) => `warning: ${warning}`),
    changes.length > 0 ? `${verb} ${counted(changes.length)}.` : 'No changes: the mesh is as the manifest says.',
    ...(prunable.length > 0 ? [`--prune would make ${counted(prunable.length)} more, each a deletion.`] : []),
  ].join('\n');
}

async function manifestText(name: string, { file, manifest }: Input, context: OperationContext): Promise<string> {
  if ((file === undefined) === (manifest === undefined))
    throw invalidArguments(name, [{ argument: 'file', problem: 'or "manifest" is required, and not both' }]);
  if (file === undefined) return typeof manifest === 'string' ? manifest : JSON.stringify(manifest, null, 2);
  return readText(context, 'file', file);
}

async function planOf(name: string, given: Input, context: OperationContext) {
  const deploy = await import('../deploy/index.ts');
  const { engine, store, pico: top } = context;
  const plan = await deploy.planManifest({
    engine,
    store,
    top,
    file: given.file,
    text: await manifestText(name, given, context),
    fetch: (url) => fetchAsOwner(context, url, { keeps: name === 'apply' }),
    isSecretSet: (secret) => engine.secrets.has(top.meshId, secret),
  });
  await new deploy.Applier(plan).rehearse();
  const { removals, kept } = await deploy.findLeftovers(plan);
  const report = (ecis?: Map<object, string>, snapshots?: Map<Removal, string | undefined>): Output => {
    const deletions = removals.map((each) => ({ ...deploy.removalAsChange(each), snapshot: snapshots?.get(each) }));
    return {
      changes: [...plan.picos.flatMap((pico) => deploy.changesOf(pico, ecis)), ...(given.prune ? deletions : [])],
      prunable: given.prune ? [] : deletions,
      warnings: [...plan.warnings.map(deploy.showMistake), ...kept],
      files: plan.files,
    };
  };
  return { plan, removals, report };
}

const planOperation = defineOperation({
  name: 'plan',
  description:
    'Show what applying a manifest would change, or its mistakes with their lines. ' +
    'A manifest is YAML that names picos with their rulesets, channels and relationships: read_docs has "deploy".',
  effect: 'read',
  input,
  positional: ['file'],
  output,
  show: (result) => showPlan(result, 'apply would make'),
  run: async (given, context) => (await planOf('plan', given, context)).report(),
});

async function carryOut(plan: Plan, removals: Removal[], context: OperationContext) {
  const { engine } = context;
  const applier = new (await import('../deploy/index.ts')).Applier(plan);
  const snapshots = new Map<Removal, string | undefined>();
  await applier.build();
  const losses = removals.flatMap(({ kind, pico }) => (kind === 'pico' || kind === 'ruleset' ? pico.id : []));
  const shared = await sharedSnapshot(context, 'delete_pico', losses);
  await applier.prune(removals, async (removal) => {
    const { id } = removal.pico;
    const rid = removal.kind === 'ruleset' ? removal.name : undefined;
    const occasion = { reason: rid === undefined ? 'delete_pico' : 'uninstall_ruleset', rid } as const;
    const remove = () => (rid === undefined ? engine.deletePico(id) : engine.uninstall(id, rid));
    snapshots.set(
      removal,
      (await undoable(contextOn(context, id), { ...occasion, permanent: shared !== undefined }, remove)).snapshot ??
        shared,
    );
  });
  await context.store.durable();
  return [applier.ecis, snapshots] as const;
}

const apply = defineOperation({
  name: 'apply',
  description:
    'Make the mesh as a manifest says: picos, rulesets, channels and relationships. ' +
    'State is never touched, only prune deletes, and applying again finishes one that was cut short.',
  effect: 'destroy',
  idempotent: true,
  input,
  positional: ['file'],
  output,
  show: (result) => showPlan(result, 'Made'),
  async run(given, context) {
    const { inTurn } = await import('../deploy/index.ts');
    return inTurn(context.engine, context.pico.meshId, async () => {
      const { plan, removals, report } = await planOf('apply', given, context);
      return report(...(await carryOut(plan, given.prune ? removals : [], context)));
    });
  },
});

const exportManifest = defineOperation({
  name: 'export_manifest',
  description: 'Write the manifest of a live pico and its descendants, with their KRL and without their state.',
  effect: 'write',
  idempotent: true,
  input: {
    eci: picoEci,
    file: text('Write it here, and its KRL files beside it. Default: give it, with the KRL inside.').optional(),
    overwrite: z.boolean().optional().describe('Replace files that hold something else.'),
  },
  positional: ['eci', 'file'],
  output: z.object({
    manifest: z.string().describe('The YAML.'),
    files: z.array(z.string()).describe('What was written.'),
    notes: z.array(z.string()).describe('What a manifest cannot say, and so was left out.'),
  }),
  show: ({ manifest, files, notes }) =>
    [
      ...notes.map((note) => `# ${note}`),
      ...(files.length > 0 ? files.map((file) => `Wrote ${file}`) : [manifest]),
    ].join('\n'),
  async run({ file, overwrite }, context) {
    if (file !== undefined) checkPath(context, 'file', file);
    const { liveManifest } = await import('../deploy/index.ts');
    const { text: manifest, sources, notes } = await liveManifest(context.engine, context.pico, file === undefined);
    if (file === undefined) return { manifest, files: [], notes };
    const texts = new Map(Object.entries(sources).map(([name, source]) => [join(dirname(file), name), source]));
    texts.set(file, manifest);
    for (const [path, content] of overwrite ? [] : texts)
      if (((await readIfThere(path))?.toString() ?? content) !== content)
        throw fileExists(`${path} holds something else.`);
    for (const [path, content] of texts) await writeWhole(path, content);
    return { manifest, files: [...texts.keys()], notes };
  },
});

export const manifestOperations = [planOperation, apply, exportManifest];
