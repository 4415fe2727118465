// A rename over a subtree: every new source, checked, and everything that still has the old name.
import { UI_RID } from '../engine/platform.ts';
import type { SourceSwap } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { mayBe } from '../krl/analysis/events.ts';
import { edited, type Renaming } from '../krl/analysis/renaming.ts';
import { runJob } from '../worker/index.ts';
import { type Code, codeInReach, lineText, type OnPico, picosInReach, versionsIn } from './code.ts';
import { impactOf } from './impact.ts';

const MAX_NOTES = 100;

export interface Plan {
  changes: { code: Code; source: string; count: number }[];
  swaps: SourceSwap[];
  warnings: string[];
  notRewritten: string[];
}

const refused = (why: string) => new PicoError('conflict', 'rename_refused', `${why} Nothing was changed.`);

function checkTarget(codes: Code[], renaming: Renaming): void {
  if (renaming.kind === 'event') {
    const { to } = renaming;
    const taken = codes.find(({ outline }) =>
      outline.definitions.some(({ selects }) => selects.some((event) => mayBe(event, to))),
    );
    if (taken)
      throw refused(
        `${taken.rid} already selects ${to.domain}:${to.name}, so the two events would merge. Choose another name.`,
      );
    return;
  }
  const { kind, rid, from, to } = renaming;
  const names = versionsIn(codes, rid).flatMap(({ outline }) =>
    outline.definitions.flatMap((each) => (each.kind === kind ? each.name : [])),
  );
  if (!names.includes(from)) {
    const message = `${rid} has no ${kind} named ${from}. It has: ${names.slice(0, 50).join(', ') || 'none'}.`;
    throw new PicoError('notFound', 'unknown_name', message);
  }
  if (names.includes(to)) throw refused(`${rid} already has a ${kind} named ${to}. Choose another name.`);
}

async function checkResult(code: Code, source: string, renaming: Renaming): Promise<void> {
  if (code.bundled) throw refused(`The name is used by ${code.rid}, which ships with the engine and cannot be edited.`);
  const { diagnostics } = await runJob('check', source, { purpose: 'install' });
  const error = diagnostics.find(({ severity }) => severity === 'error');
  if (error) throw refused(`With that name ${code.rid} would not compile (line ${error.line}: ${error.message}).`);
  const where = await runJob('captureBy', code.source, source, renaming);
  if (where !== undefined && renaming.kind !== 'event')
    throw refused(`\`${renaming.to}\` already means something else on ${where} of ${code.rid}. Choose another name.`);
}

/** Policies, timers and saved requests that name the old call. A deny rule among them would stop protecting it. */
function leftInState({ engine }: OnPico, pico: PicoInfo, renaming: Renaming): string[] {
  if (renaming.kind === 'rule') return [];
  type Rule = { domain?: string; rid?: string; name: string };
  const [from, to] =
    renaming.kind === 'event'
      ? [renaming.from, renaming.to]
      : [
          { domain: renaming.rid, name: renaming.from },
          { domain: renaming.rid, name: renaming.to },
        ];
  const covers = (rule: Rule, call: typeof from) =>
    ['*', call.domain].includes(rule.domain ?? rule.rid ?? '') && ['*', call.name].includes(rule.name);
  const label = `${from.domain}${renaming.kind === 'event' ? ':' : '/'}${from.name}`;
  const limits = [
    ...engine.channels(pico.id).map((channel) => ({ what: `The channel ${channel.id}`, policies: channel })),
    { what: 'The ceiling', policies: pico.ceiling },
  ];
  const policyNotes = limits.flatMap(({ what, policies }) => {
    if (!policies) return [];
    const { allow, deny }: Record<'allow' | 'deny', Rule[]> =
      renaming.kind === 'event' ? policies.eventPolicy : policies.queryPolicy;
    const permits = (call: typeof from) =>
      allow.some((rule) => covers(rule, call)) && !deny.some((rule) => covers(rule, call));
    if (permits(from) === permits(to)) return [];
    const effect = permits(from)
      ? `permits ${label} and would refuse the new name`
      : `refuses ${label} and would PERMIT the new name`;
    return `${what} of "${pico.name}" ${effect}. Policies are not rewritten.`;
  });
  const timers =
    renaming.kind === 'event' ? engine.timers(pico.id).filter(({ record }) => mayBe(record.event, from)).length : 0;
  const saved = JSON.stringify(engine.entity(pico.id, UI_RID, 'testing_saved')).includes(`"${from.name}"`);
  return [
    ...policyNotes,
    ...(timers > 0 ? [`Timers of "${pico.name}" will still raise ${label}: ${timers} of them.`] : []),
    ...(saved ? [`A saved request of "${pico.name}" names ${from.name}.`] : []),
  ];
}

/** Users of the name in the rest of the mesh. */
async function leftOutside(context: OnPico, inside: PicoInfo[], renaming: Renaming): Promise<string[]> {
  const root = context.engine.pico(context.pico.meshId);
  if (!root || renaming.kind === 'rule') return [];
  const ids = new Set(inside.map(({ id }) => id));
  const notes = (await codeInReach({ ...context, pico: root })).map(async (code) => {
    const [first, ...more] = code.picos.filter(({ id }) => !ids.has(id));
    if (!first || code.bundled || (await runJob('rewrite', code.source, renaming)).edits.length === 0) return [];
    return `${code.rid} on "${first.name}"${more.length > 0 ? ` and ${more.length} more` : ''} has the old name, and is outside this rename.`;
  });
  return (await Promise.all(notes)).flat();
}

/** Callers outside the mesh are not rewritten. */
async function lostToCallers({ engine }: OnPico, changes: Plan['changes']): Promise<string[]> {
  const warnings = new Set<string>();
  for (const { code, source } of changes) {
    const [pico] = code.picos;
    const [old, renamed] = await Promise.all([engine.compileAsync(code.source), engine.compileAsync(source)]);
    if (!pico || !old.compiled || !renamed.compiled) continue;
    const { tools, breaks } = await impactOf({ engine, pico }, [old.compiled], [renamed.compiled]);
    for (const { kind, message } of breaks)
      if (kind === 'call') warnings.add(`${message} Its callers must use the new name.`);
    for (const name of tools.removed)
      warnings.add(`The tool ${name} goes, and agents that use it must find the new one.`);
  }
  return [...warnings];
}

export async function planRename(context: OnPico, renaming: Renaming, shallow: boolean | undefined): Promise<Plan> {
  const codes = await codeInReach(context, shallow);
  const picos = await picosInReach(context, shallow);
  checkTarget(codes, renaming);
  const rewrites = await Promise.all(
    codes.map(async (code) => ({ code, ...(await runJob('rewrite', code.source, renaming)) })),
  );
  const changes = rewrites
    .filter(({ edits }) => edits.length > 0)
    .map(({ code, edits }) => ({ code, source: edited(code.source, edits), count: edits.length }));
  if (changes.length === 0) {
    const message =
      'No ruleset of these picos selects or emits that event by name. find_handlers lists the events they select.';
    throw new PicoError('notFound', 'unknown_name', message);
  }
  for (const { code, source } of changes) await checkResult(code, source, renaming);

  const renamedRule = renaming.kind === 'rule' ? { from: renaming.from, to: renaming.to } : undefined;
  const swaps = changes.flatMap(({ code, source }) =>
    code.picos.map(({ id }) => ({ picoId: id, hash: code.hash, source, renamedRule })),
  );
  const urls = swaps.flatMap(
    ({ picoId, hash }) => context.engine.rulesets(picoId).find((each) => each.hash === hash)?.url ?? [],
  );
  const notes = [
    ...picos.flatMap((pico) => leftInState(context, pico, renaming)),
    // Bundled rulesets relay names that their callers give.
    ...rewrites
      .filter(({ code }) => !code.bundled)
      .flatMap(({ code, doubts }) =>
        doubts.map(
          ({ range, why }) => `${code.rid}:${range.line}: ${why}: ${lineText(code, range.line, range.column)}`,
        ),
      ),
    ...(await leftOutside(context, picos, renaming)),
    ...[...new Set(urls)]
      .filter((url) => !url.startsWith('inline:'))
      .map(
        (url) => `${url} keeps the old name, and a flush would bring it back. export_rulesets writes the new source.`,
      ),
  ];
  const rest = notes.length > MAX_NOTES ? [`And ${notes.length - MAX_NOTES} more.`] : [];
  return {
    changes,
    swaps,
    warnings: await lostToCallers(context, changes),
    notRewritten: [...notes.slice(0, MAX_NOTES), ...rest],
  };
}
