// What other code, channels and timers lose when a pico's rulesets change.
import { z } from 'zod';
import type { CompiledRuleset, InstallRequest } from '../engine/api.ts';
import { type Call, describeCall } from '../policy/index.ts';
import { fetchAsOwner, type OperationContext } from './context.ts';
import { framed } from './diagnostics.ts';
import { callsOf, idleAllows } from './findings.ts';
import { runningCode } from './installed.ts';
import { briefTools } from './tools.ts';

export const breakages = z
  .array(z.object({ kind: z.enum(['call', 'module', 'channel', 'timer']), message: z.string() }))
  .describe(
    "What the new version breaks: calls and tools that vanish or change, modules' users, channel policies and timers.",
  );

type Breakage = z.output<typeof breakages>[number];

const MOST_OF_A_KIND = 50;

/** Unannotated calls are in no schema, and have callers all the same. */
function lostCalls(before: CompiledRuleset[], after: CompiledRuleset[]): Call[] {
  const kept = new Set(after.flatMap(callsOf).map(describeCall));
  return before.flatMap(callsOf).filter((call) => !kept.has(describeCall(call)));
}

const providedBy = ({ outline }: CompiledRuleset) =>
  new Map(outline.provides.map(({ name, callee }) => [name, callee]));

function brokenUsers(before: CompiledRuleset[], after: CompiledRuleset[]): string[] {
  return after.flatMap((module) => {
    const old = before.find(({ rid }) => rid === module.rid);
    if (!old || old.hash === module.hash) return [];
    const [had, has] = [providedBy(old), providedBy(module)];
    const problemWith = (name: string): string | undefined => {
      if (!had.has(name)) return undefined;
      if (!has.has(name)) return 'is no longer provided';
      const [was, is] = [had.get(name), has.get(name)];
      if (!was || !is) return undefined;
      if (was.kind !== is.kind) return `has changed from ${was.kind} to ${is.kind}`;
      if (was.params.every((param, index) => is.params[index] === param)) return undefined;
      return `now takes (${is.params.join(', ')}), not (${was.params.join(', ')})`;
    };
    return after.flatMap(({ rid: user, outline }) =>
      [...outline.metaMembers, ...outline.definitions.flatMap(({ members }) => members)].flatMap((use) => {
        const problem = use.rid === module.rid && problemWith(use.member);
        return problem ? `${user} uses ${use.alias}:${use.member} on line ${use.line}, which ${problem}.` : [];
      }),
    );
  });
}

/** The tools that the pico gains and loses with the change, and what it breaks. */
export async function impactOf(
  { engine, pico }: OperationContext,
  before: CompiledRuleset[],
  after: CompiledRuleset[],
) {
  const [{ mergeSchemas }, { breakingChanges }] = await Promise.all([
    import('../surface/merge.ts'),
    import('../surface/diff.ts'),
  ]);
  const schemaOf = (rulesets: CompiledRuleset[]) => mergeSchemas(rulesets.flatMap(({ schema }) => schema ?? []));
  const [oldSchema, newSchema] = [schemaOf(before), schemaOf(after)];
  const [had, has] = await Promise.all([briefTools(oldSchema), briefTools(newSchema)]);
  const only = (these: typeof had, those: typeof had) =>
    these.map(({ name }) => name).filter((name) => !those.some((tool) => tool.name === name));

  const lost = lostCalls(before, after);
  const isLost = (kind: Call['kind'], call: string) => lost.some((each) => describeCall(each) === `${kind} ${call}`);
  const messages: Record<Breakage['kind'], string[]> = {
    call: [
      ...breakingChanges(oldSchema, newSchema).map(({ code, call, message }) =>
        code !== 'call_removed' || isLost('event', call) || isLost('query', call)
          ? message
          : `${call} is no longer annotated, so it is no longer a tool.`,
      ),
      ...lost.map((call) => `The ${describeCall(call)} is gone.`),
    ],
    module: brokenUsers(before, after),
    channel: (lost.length > 0 ? engine.channels(pico.id) : []).flatMap((channel) => {
      const idle = idleAllows(channel, after);
      const wasIdle = idle.length > 0 ? idleAllows(channel, before) : [];
      return idle
        .filter((rule) => !wasIdle.includes(rule))
        .map(
          (rule) => `The channel ${channel.id} (${channel.tags.join(', ')}) allows ${rule}, which now matches nothing.`,
        );
    }),
    timer: (lost.length > 0 ? engine.timers(pico.id) : [])
      .map(({ record: { event } }) => `${event.domain}:${event.name}`)
      .filter((event) => isLost('event', event))
      .map((event) => `A timer will raise ${event}, which no rule selects now.`),
  };
  const breaks = Object.entries(messages).flatMap(([kind, all]) =>
    [...new Set(all)].slice(0, MOST_OF_A_KIND).map((message) => ({ kind, message }) as Breakage),
  );
  return { tools: { added: only(has, had), removed: only(had, has) }, breaks };
}

/** Source at a URL, read with the rights of the owner who asks. */
export async function sourceAt(context: OperationContext, url: string): Promise<string> {
  const { engine, pico } = context;
  const own = engine.rulesets(pico.id).find((ruleset) => ruleset.url === url && url.startsWith('inline:'));
  return own?.source ?? (await fetchAsOwner(context, url)).source;
}

/** What an install would answer. It fails as the install would: the source is tried on the pico, and nothing is kept. */
export async function previewInstall(context: OperationContext, { url, config = {}, ...request }: InstallRequest) {
  const { engine, pico, caller } = context;
  const source = request.source ?? (await sourceAt(context, url as string));
  const event = { eci: pico.uiEci, domain: 'engine', name: 'install_previewed', attrs: {} };
  const { eid } = await engine.rehearse(event, caller, { source, config });
  const candidate = (await engine.compileAsync(source)).compiled as CompiledRuleset;
  const { rid, hash } = candidate;
  const before = runningCode(engine, pico);
  const index = before.findIndex((each) => each.rid === rid);
  const after = index < 0 ? [...before, candidate] : before.with(index, candidate);
  const warnings = framed(candidate.warnings, source, url ?? null);
  return {
    rid,
    hash,
    warnings,
    ...(await impactOf(context, before, after)),
    dryRun: true as const,
    eid,
    directives: [],
  };
}
