// Checking, installing and removing rulesets.
import { z } from 'zod';
import type { InstallRequest } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { runJob } from '../worker/index.ts';
import { PicoError } from '../errors.ts';
import { fetchAsOwner, type OperationContext, subtree } from './context.ts';
import { defineOperation } from './define.ts';
import { diagnostics, framed, showDiagnostics } from './diagnostics.ts';
import { picoEci, record, rid, text } from './fields.ts';
import { invalidArguments } from './input.ts';
import { installedRuleset, runningCode } from './installed.ts';
import { breakages, impactOf, previewInstall } from './impact.ts';
import { permanent, showUndo, snapshot, undoable } from './live/snapshot-store.ts';
import { respond, responseFields, showResponse } from './response.ts';
import { selectable } from './select.ts';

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

/** Runs a change, and tells which tools it added to the pico, which it took away and what it broke. */
async function trackingTools<T>(context: OperationContext, change: () => Promise<T>) {
  const before = runningCode(context.engine, context.pico);
  const done = await change();
  return { ...done, ...(await impactOf(context, before, runningCode(context.engine, context.pico))) };
}

export const installed = z.object({
  rid: z.string(),
  hash: z.string().describe("The source's SHA-256."),
  warnings: diagnostics('What is probably a mistake.'),
  tools,
  breaks: breakages,
  dryRun: z.literal(true).optional(),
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
    ...showTools(output.tools),
    ...output.breaks.map(({ message }) => `Breaks: ${message}`),
    ...showResponse(output),
  ].join('\n');

export async function installAndReport(context: OperationContext, { url, source, config }: InstallRequest) {
  const install = () => context.engine.install(context.pico.id, { url, source, config });
  const { report, ...result } = await trackingTools(context, install);
  const warnings = framed(result.warnings, context.engine.source(result.hash) ?? '', url ?? null);
  return { ...result, warnings, ...(await respond(report, context)) };
}

function checked(request: InstallRequest): InstallRequest {
  if (request.url !== undefined || request.source !== undefined) return request;
  throw invalidArguments('install_ruleset', [{ argument: 'url', problem: 'or "source" is required' }]);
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
    config: record('What the ruleset reads as meta:rulesetConfig.').optional(),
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
    const flush = () => context.engine.flush(context.pico.id, input.url);
    const { url, ruleset, report, ...impact } = await trackingTools(context, flush);
    const { rid, hash, source } = ruleset;
    const warnings = framed(ruleset.warnings, source, url);
    const { engine, pico } = context;
    const usesIt = ({ id, rids }: PicoInfo) =>
      rids.includes(rid) && engine.rulesets(id).some((each) => each.url === url);
    const picos = [
      ...subtree(
        engine,
        context.roots().filter(({ id }) => id === pico.meshId),
      ),
    ].filter(usesIt).length;
    return { rid, url, picos, hash, warnings, ...impact, ...(await respond(report, context)) };
  },
});

const uninstallRuleset = defineOperation({
  name: 'uninstall_ruleset',
  description: 'Remove a ruleset from a pico, with its entity variables and timers. restore_snapshot undoes it.',
  effect: 'destroy',
  listing: 'everyday',
  input: { eci: picoEci, rid, permanent },
  positional: ['rid'],
  output: z.object({ rid: z.string(), tools, snapshot, ...responseFields }),
  show: ({ rid, tools, snapshot }) => [`Uninstalled ${rid}`, ...showTools(tools), ...showUndo(snapshot)].join('\n'),
  async run({ rid, permanent }, context) {
    installedRuleset(context, rid);
    const uninstall = async () => ({ report: await context.engine.uninstall(context.pico.id, rid) });
    const { report, tools, snapshot } = await undoable(context, { reason: 'uninstall_ruleset', rid, permanent }, () =>
      trackingTools(context, uninstall),
    );
    return { rid, tools, snapshot, ...(await respond(report, context)) };
  },
});

/** Every selected pico gets the same source, and no other pico does. */
async function fetchedOnce(context: OperationContext, { url, source }: InstallRequest): Promise<InstallRequest> {
  const isFetched = url !== undefined && source === undefined && !/^(inline|bundled):/.test(url);
  return isFetched ? fetchAsOwner(context, url) : { url, source };
}

export const installOperations = [
  validateKrl,
  selectable(installRuleset, {
    async prepare({ url, source, config, dryRun }, context) {
      const request = { ...(await fetchedOnce(context, checked({ url, source }))), config };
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
          const { rid, config } = current(on.pico.id) ?? {};
          const held =
            request.source === undefined ? rid : (await context.engine.compileAsync(request.source)).compiled?.rid;
          if (held === undefined || held === rid)
            return { ...(await installAndReport(on, { ...request, config })), url: request.url, picos: 1 };
          const message = `${url} now holds the ruleset ${held}, not ${rid}. Install it as a new ruleset, and uninstall the old one.`;
          throw new PicoError('invalid', 'rid_changed', message);
        },
      };
    },
  }),
  selectable(uninstallRuleset),
];
