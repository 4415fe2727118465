// What other code, channels and timers lose when a pico's rulesets change.
import type { CompiledRuleset, Engine } from '../engine/api.ts';
import { type Call, describeCall } from '../policy/index.ts';
import { Cache } from '../store/cache.ts';
import { breakingChanges } from '../surface/diff.ts';
import { channelTools } from '../surface/index.ts';
import { mergeSchemas } from '../surface/merge.ts';
import { pathOf } from '../tools/paths.ts';
import { timeSlices } from '../time-slices.ts';
import { type OnPico, runningCode } from './code.ts';
import { callsOf, idleAllows } from './ruleset-calls.ts';

export interface Breakage {
  kind: 'call' | 'module' | 'channel' | 'timer';
  message: string;
  /** For another pico than the one that was asked: the first on which it breaks. */
  path?: string;
}

export interface Impact {
  tools: { added: string[]; removed: string[] };
  breaks: Breakage[];
}

const MAX_OF_A_KIND = 50;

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

/** A ruleset may have thousands of tools, so other picos get a turn between the steps. */
async function compareCode(before: CompiledRuleset[], after: CompiledRuleset[]) {
  const slice = timeSlices();
  async function offerOf(rulesets: CompiledRuleset[]) {
    await slice();
    for (const ruleset of rulesets) callsOf(ruleset);
    await slice();
    const schema = mergeSchemas(rulesets.flatMap((each) => each.schema ?? []));
    await slice();
    return [schema, new Set(channelTools(schema).map(({ definition }) => definition.name))] as const;
  }
  const [[oldSchema, had], [newSchema, has]] = [await offerOf(before), await offerOf(after)];
  await slice();
  const lost = new Set(lostCalls(before, after).map(describeCall));
  const call = [
    ...breakingChanges(oldSchema, newSchema).map(({ code, call, message }) =>
      code !== 'call_removed' || lost.has(`event ${call}`) || lost.has(`query ${call}`)
        ? message
        : `${call} is no longer annotated, so it is no longer a tool.`,
    ),
    ...[...lost].map((each) => `The ${each} is gone.`),
  ];
  const tools = {
    added: [...has].filter((name) => !had.has(name)),
    removed: [...had].filter((name) => !has.has(name)),
  };
  return { tools, lost, call, module: brokenUsers(before, after) };
}

/** A thousand picos that run the same code lose the same calls. */
const comparisons = new Cache<ReturnType<typeof compareCode>>(16);

function distinct(breaks: Breakage[]): Breakage[] {
  const kinds = new Map<string, Map<string, Breakage>>();
  for (const each of breaks) {
    const known = kinds.get(each.kind) ?? new Map<string, Breakage>();
    if (!known.has(each.message) && known.size < MAX_OF_A_KIND) kinds.set(each.kind, known.set(each.message, each));
  }
  return [...kinds.values()].flatMap((known) => [...known.values()]);
}

/** The tools that the pico gains and loses with the change, and what it breaks. */
export async function impactOf(
  { engine, pico }: OnPico,
  before: CompiledRuleset[],
  after: CompiledRuleset[],
): Promise<Impact> {
  const key = [before, after].map((code) => code.map(({ hash }) => hash).join()).join(' ');
  const comparing = comparisons.get(key) ?? compareCode(before, after);
  comparisons.set(key, comparing);
  const { tools, lost, call, module } = await comparing;
  const channel = (lost.size > 0 ? engine.channels(pico.id) : []).flatMap((each) => {
    const idle = idleAllows(each, after);
    const wasIdle = idle.length > 0 ? idleAllows(each, before) : [];
    return idle
      .filter((rule) => !wasIdle.includes(rule))
      .map((rule) => `The channel ${each.id} (${each.tags.join(', ')}) allows ${rule}, which now matches nothing.`);
  });
  const timer = (lost.size > 0 ? engine.timers(pico.id) : [])
    .map(({ record: { event } }) => `${event.domain}:${event.name}`)
    .filter((event) => lost.has(`event ${event}`))
    .map((event) => `A timer will raise ${event}, which no rule selects now.`);
  const messages = { call, module, channel, timer };
  const kinds = Object.keys(messages) as Breakage['kind'][];
  return { tools, breaks: distinct(kinds.flatMap((kind) => messages[kind].map((message) => ({ kind, message })))) };
}

/** The code with this ruleset in the old one's place, or at the end. */
export function withCode(code: CompiledRuleset[], compiled: CompiledRuleset): CompiledRuleset[] {
  const index = code.findIndex(({ rid }) => rid === compiled.rid);
  return index < 0 ? [...code, compiled] : code.with(index, compiled);
}

/** Notes what these picos run now. The function that it gives adds what they lose to new code that reaches them too. */
export async function watchImpact(engine: Engine, picoIds: string[]) {
  const slice = timeSlices();
  const others: (OnPico & { before: CompiledRuleset[] })[] = [];
  for (const picoId of picoIds) {
    await (engine.prepareCode(picoId) ?? slice());
    const pico = engine.pico(picoId);
    if (pico) others.push({ engine, pico, before: runningCode(engine, pico) });
  }
  return async (own: Impact, compiled: CompiledRuleset): Promise<Impact> => {
    const [added, removed] = [new Set(own.tools.added), new Set(own.tools.removed)];
    const breaks = [...own.breaks];
    for (const { before, ...other } of others) {
      await slice();
      if (!engine.pico(other.pico.id)) continue;
      const impact = await impactOf(other, before, withCode(before, compiled));
      for (const name of impact.tools.added) added.add(name);
      for (const name of impact.tools.removed) removed.add(name);
      breaks.push(...impact.breaks.map((each) => ({ ...each, path: pathOf(engine, other.pico.id) })));
    }
    return { tools: { added: [...added], removed: [...removed] }, breaks: distinct(breaks) };
  };
}
