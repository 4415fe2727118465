// Checking, installing and removing rulesets.
import { z } from 'zod';
import type { InstallRequest } from '../engine/api.ts';
import { secretsIn, unsetWarning } from '../engine/net/placeholders.ts';
import type { EventReport, OutsideCall } from '../engine/records.ts';
import { runJob } from '../worker/index.ts';
import { foreignCode, PicoError } from '../errors.ts';
import { maskUrls } from '../masking.ts';
import { fetchAsOwner, type OperationContext } from './context.ts';
import { defineOperation } from './define.ts';
import { diagnostics, framed, showDiagnostics } from './diagnostics.ts';
import { picoEci, record, rid, text } from './fields.ts';
import { invalidArguments } from './input.ts';
import { installedRuleset, runningCode } from './installed.ts';
import { permanent, showUndo, snapshot, undoable } from './undo.ts';
import { respond, responseFields, showResponse } from './response.ts';
import { selectable, sharedSnapshot } from './select.ts';

const SHOWN_ERRORS = 5;

const validateKrl = defineOperation({
  name: 'validate_krl',
  description:
    'Check KRL source without installing it. Gives every error and warning with its place and, where known, the fix.',
  effect: 'read',
  listing: 'everyday',
  input: {
    source: z
      .string()
      .describe('The whole ruleset. The command and the developer server also take the path of a .krl file.'),
    filename: text('The name to show in messages.').optional(),
  },
  positional: ['source'],
  output: z.object({
    ok: z.boolean().describe('True when there are no errors. Warnings do not stop an install.'),
    rid: z.string().nullable(),
    errors: diagnostics('What must be fixed.'),
    warnings: diagnostics('What is probably a mistake.'),
  }),
  failed: (output) => !output.ok,
  show: ({ ok, rid, errors, warnings }) =>
    [...showDiagnostics([...errors, ...warnings]), ...(ok ? [`${rid} is valid.`] : [])].join('\n'),
  async runAlone({ source, filename = null }) {
    const { ok, rid, diagnostics } = await runJob('check', source);
    const ofSeverity = (severity: string) =>
      framed(
        diagnostics.filter((each) => each.severity === severity),
        source,
        filename,
      );
    return { ok, rid: ok ? rid : null, errors: ofSeverity('error'), warnings: ofSeverity('warning') };
  },
});

const tools = z
  .object({ added: z.array(z.string()), removed: z.array(z.string()) })
  .describe('The MCP tools that the pico gained and lost. A channel offers those that its policy permits.');

const breakages = z
  .array(
    z.object({
      kind: z.enum(['call', 'module', 'channel', 'timer']),
      message: z.string(),
      path: z.string().optional(),
    }),
  )
  .describe(
    "What the new version breaks: calls and tools that vanish or change, modules' users, channel policies and timers.",
  );

const nameOf = ({ url }: InstallRequest) => (url === undefined ? null : maskUrls(url));

/** Runs a change, and tells which tools it added to the pico, which it took away and what it broke. */
async function trackingTools<T>(context: OperationContext, change: () => Promise<T>) {
  const { impactOf } = await import('../deploy/impact.ts');
  const before = runningCode(context.engine, context.pico);
  const done = await change();
  return { done, impact: await impactOf(context, before, runningCode(context.engine, context.pico)) };
}

/** New source at a URL reaches every pico of the mesh that has it from there. */
async function watchUsers({ engine, pico }: OperationContext, url: string | undefined) {
  // The change itself says what is wrong with a URL.
  const users = url === undefined ? [] : await engine.usersOfUrl(pico.meshId, url).catch(() => []);
  const others = users.filter((id) => id !== pico.id);
  return { others: others.length, addImpact: await (await import('../deploy/impact.ts')).watchImpact(engine, others) };
}

export const installed = z.object({
  rid: z.string(),
  hash: z.string().describe("The source's SHA-256."),
  warnings: diagnostics('What is probably a mistake.'),
  tools,
  breaks: breakages,
  hint: z.string().optional().describe('Present when its config names a secret that is not set.'),
  dryRun: z.literal(true).optional(),
  outsideCalls: z
    .array(record<OutsideCall>('{call, url?, args, answered}'))
    .optional()
    .describe('A dry run stops at the first that its rules wait for.'),
  ...responseFields,
});

const showTools = ({ added, removed }: z.output<typeof tools>) => [
  ...(added.length > 0 ? [`New tools: ${added.join(', ')}`] : []),
  ...(removed.length > 0 ? [`Tools that went: ${removed.join(', ')}`] : []),
];

export const showInstalled = (output: z.output<typeof installed>) =>
  [
    ...showDiagnostics(output.warnings),
    output.dryRun ? `${output.rid} can be installed. This was a dry run: nothing changed.` : `Installed ${output.rid}`,
    ...(output.hint ? [output.hint] : []),
    ...showTools(output.tools),
    ...output.breaks.map(({ message, path }) => `Breaks${path ? ` on ${path}` : ''}: ${message}`),
    ...(output.outsideCalls ?? []).map(({ call, url = '' }) => `Not rehearsed: ${call} ${url}`),
    ...showResponse(output),
  ].join('\n');

function hintOfSecrets({ engine, pico }: OperationContext, { config }: InstallRequest): { hint?: string } {
  const unset = secretsIn(config).filter((name) => !engine.secrets.has(pico.meshId, name));
  return unset.length > 0 ? { hint: unset.map(unsetWarning).join(' ') } : {};
}

/** The change stands, but a rule that heard of it asked for a ruleset that could not be installed. */
function requireNoFailure(rid: string, { failure }: EventReport, dryRun?: true): void {
  if (!failure) return;
  const { error, code, ...details } = failure;
  const message = `${rid} ${dryRun ? 'would be' : 'was'} installed, but not all that its rules ask for. ${error}`;
  throw new PicoError('failed', foreignCode(code), message, {
    ...details,
    rid,
    ...(dryRun ? { dryRun } : { applied: true }),
  });
}

export async function installAndReport(context: OperationContext, request: InstallRequest) {
  const { engine, pico } = context;
  const isRefetch = request.source === undefined && engine.rulesets(pico.id).some(({ url }) => url === request.url);
  const { addImpact } = await watchUsers(context, isRefetch ? request.url : undefined);
  const { done, impact } = await trackingTools(context, () =>
    engine.install(pico.id, request, context.caller.idempotency),
  );
  const { rid, hash, report } = done;
  requireNoFailure(rid, report);
  const compiled = runningCode(engine, pico).find((each) => each.rid === rid);
  const warnings = framed(done.warnings, compiled?.source ?? '', nameOf(request));
  return {
    rid,
    hash,
    warnings,
    ...hintOfSecrets(context, request),
    ...(compiled && done.spreads ? await addImpact(impact, compiled) : impact),
    ...(await respond(report, context)),
  };
}

/** Source at a URL, read with the rights of the owner who asks. */
export async function sourceAt(context: OperationContext, url: string): Promise<string> {
  const { engine, pico } = context;
  const own = engine.rulesets(pico.id).find((ruleset) => ruleset.url === url && url.startsWith('inline:'));
  return own?.source ?? (await fetchAsOwner(context, url)).source;
}

/** What an install would answer. It fails as the install would: the source is tried on the pico, and nothing is kept. */
export async function previewInstall(context: OperationContext, request: InstallRequest) {
  const { engine, pico } = context;
  const { impactOf, withCode } = await import('../deploy/impact.ts');
  const source = request.source ?? (await sourceAt(context, request.url ?? ''));
  const rehearsal = await engine.rehearseInstall(pico.id, [{ ...request, source }]);
  const { error, outsideCalls } = rehearsal;
  // What comes after an outside call can be judged only when it really runs.
  if (error && error.code !== 'outside_call') {
    const { error: message, code, ...details } = error;
    throw new PicoError('failed', foreignCode(code), message, { ...details, dryRun: true });
  }
  const { compiled } = await candidateOf(context, 'install_ruleset', { source });
  const { rid, hash } = compiled;
  requireNoFailure(rid, rehearsal, true);
  const before = runningCode(engine, pico);
  return {
    rid,
    hash,
    warnings: framed(compiled.warnings, source, nameOf(request)),
    ...(await impactOf(context, before, withCode(before, compiled))),
    ...hintOfSecrets(context, request),
    dryRun: true as const,
    ...(outsideCalls.length > 0 && { outsideCalls }),
    ...(await respond(rehearsal, context)),
  };
}

/** The code that `url` or `source` stands for, read once, and the request that installs exactly that. */
export async function candidateOf(context: OperationContext, operation: string, given: InstallRequest, dryRun = false) {
  const request = await fetchedOnce(context, checked(given, operation), dryRun);
  const source = request.source ?? (await sourceAt(context, request.url ?? ''));
  const { compiled, diagnostics } = await context.engine.compileAsync(source);
  if (compiled) return { compiled, request: { url: request.url, source } };
  const errors = framed(
    diagnostics.filter(({ severity }) => severity === 'error'),
    source,
    request.url ?? null,
  );
  const message = ['The source has errors; nothing was changed.', ...showDiagnostics(errors.slice(0, SHOWN_ERRORS))];
  throw new PicoError('failed', 'install_failed', message.join('\n'), { errors });
}

function checked(request: InstallRequest, operation = 'install_ruleset'): InstallRequest {
  if (request.url !== undefined || request.source !== undefined) return request;
  throw invalidArguments(operation, [{ argument: 'url', problem: 'or "source" is required' }]);
}

const installRuleset = defineOperation({
  name: 'install_ruleset',
  description:
    'Install a ruleset on a pico, from source or a URL. Installing again replaces the code and keeps the state; ' +
    'a ruleset with errors changes nothing. Gives lint warnings, the MCP tools it added and what it breaks.',
  effect: 'write',
  idempotent: true,
  listing: 'everyday',
  input: {
    eci: picoEci,
    url: text('An http, https or file URL. The command and the developer server also take a file path.').optional(),
    source: text(
      'The whole ruleset, instead of a URL. With both, this is installed and a later flush reads the URL.',
    ).optional(),
    config: record('Its meta:rulesetConfig. Default: the one it has; {} clears it.').optional(),
    dryRun: z.boolean().optional().describe('Only report what the install would do and break.'),
  },
  positional: ['url'],
  output: installed,
  show: showInstalled,
  async run({ url, source, config, dryRun }, context) {
    return (dryRun ? previewInstall : installAndReport)(context, checked({ url, source, config }));
  },
});

const flushRuleset = defineOperation({
  name: 'flush_ruleset',
  description:
    'Fetch a ruleset again from its URL, for every pico of the mesh that uses it. If it has errors, the old version keeps running.',
  effect: 'write',
  idempotent: true,
  listing: 'everyday',
  input: { eci: picoEci, url: text('The URL or file path that it was installed from.') },
  positional: ['url'],
  output: installed.extend({ url: z.string(), picos: z.int().describe('How many picos run it from this URL.') }),
  show: (output) =>
    output.picos > 0 ? showInstalled(output) : `No pico has a ruleset from ${output.url}. Use install_ruleset.`,
  async run(input, context) {
    const { engine, pico } = context;
    const { others, addImpact } = await watchUsers(context, input.url);
    const { done, impact } = await trackingTools(context, () => engine.flush(pico.id, input.url));
    const { url, ruleset, report } = done;
    const { rid, hash, source } = ruleset;
    requireNoFailure(rid, report);
    const picos = others + Number(engine.rulesets(pico.id).some((each) => each.url === url));
    const warnings = framed(ruleset.warnings, source, url);
    return {
      rid,
      url,
      picos,
      hash,
      warnings,
      ...(await addImpact(impact, ruleset)),
      ...(await respond(report, context)),
    };
  },
});

async function uninstall(context: OperationContext, { rid, permanent }: { rid: string; permanent?: boolean }) {
  installedRuleset(context, rid);
  const { done, impact, snapshot } = await undoable(context, { reason: 'uninstall_ruleset', rid, permanent }, () =>
    trackingTools(context, () => context.engine.uninstall(context.pico.id, rid)),
  );
  return { rid, tools: impact.tools, snapshot, ...(await respond(done, context)) };
}

const uninstallRuleset = defineOperation({
  name: 'uninstall_ruleset',
  description: 'Remove a ruleset from a pico, with its entity variables and timers. restore_snapshot undoes it.',
  effect: 'destroy',
  listing: 'everyday',
  input: { eci: picoEci, rid, permanent },
  positional: ['rid'],
  output: z.object({ rid: z.string(), tools, snapshot, ...responseFields }),
  show: ({ rid, tools, snapshot }) => [`Uninstalled ${rid}`, ...showTools(tools), ...showUndo(snapshot)].join('\n'),
  run: (input, context) => uninstall(context, input),
});

/** Every selected pico gets the same source, and no other pico does. */
async function fetchedOnce(
  context: OperationContext,
  { url, source }: InstallRequest,
  dryRun = false,
): Promise<InstallRequest> {
  const isFetched = url !== undefined && source === undefined && !/^(inline|bundled):/.test(url);
  return isFetched ? fetchAsOwner(context, url, { keeps: !dryRun }) : { url, source };
}

export const installOperations = [
  validateKrl,
  selectable(installRuleset, {
    async prepare({ url, source, config, dryRun }, context) {
      const request = { ...(await fetchedOnce(context, checked({ url, source }), dryRun)), config };
      return { call: (on) => (dryRun ? previewInstall : installAndReport)(on, request) };
    },
  }),
  selectable(flushRuleset, {
    async prepare({ url }, context) {
      const request = await fetchedOnce(context, { url });
      const current = (picoId: string) => context.engine.rulesets(picoId).find((each) => each.url === request.url);
      return {
        only: (picoId) => context.engine.pico(picoId) !== undefined && current(picoId) !== undefined,
        async call(on) {
          const { rid } = current(on.pico.id) ?? {};
          const held =
            request.source === undefined ? rid : (await context.engine.compileAsync(request.source)).compiled?.rid;
          if (held === undefined || held === rid)
            return { ...(await installAndReport(on, request)), url: request.url, picos: 1 };
          const message = `${url} now holds the ruleset ${held}, not ${rid}. Install it as a new ruleset, and uninstall the old one.`;
          throw new PicoError('invalid', 'rid_changed', message);
        },
      };
    },
  }),
  selectable(uninstallRuleset, {
    async prepare({ rid, permanent }, context, picoIds) {
      const shared = permanent ? undefined : await sharedSnapshot(context, 'uninstall_ruleset', picoIds);
      const call = async (on: OperationContext) => ({
        ...(await uninstall(on, { rid, permanent: true })),
        snapshot: shared,
      });
      return { call: shared ? call : (on) => uninstall(on, { rid, permanent }) };
    },
  }),
];
