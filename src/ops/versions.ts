// The versions of a ruleset that a pico has had.
import { z } from 'zod';
import type { RulesetVersion } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { type OperationContext, pathIn } from './context.ts';
import { defineOperation } from './define.ts';
import { picoEci, rid, text } from './fields.ts';
import { installAndReport, installed, previewInstall, showInstalled } from './install.ts';
import { installedRuleset } from './installed.ts';
import { selectable } from './select.ts';
import { unifiedDiff } from '../deploy/diff.ts';

const short = (hash: string) => hash.slice(0, 12);

const hashOf = (which: string) => text(`${which} Give a hash from list_versions, or its first characters.`).optional();

function historyOf(context: OperationContext, rid: string) {
  const { engine, pico } = context;
  const stored = engine.versions(pico.id, rid);
  const current = stored.length === 0 || pico.rids.includes(rid) ? installedRuleset(context, rid) : undefined;
  const isListed = !current || stored[0]?.hash === current.hash;
  const versions: RulesetVersion[] = isListed
    ? stored
    : [{ hash: current.hash, url: current.url, installedAt: current.installedAt }, ...stored];

  /** Only this pico's own history is searched, so a hash cannot fetch another mesh's source. */
  function find(hash: string | undefined): RulesetVersion & { source: string } {
    const matches = versions.filter((each) =>
      hash === undefined ? each.hash !== current?.hash : each.hash.startsWith(hash),
    );
    const [version] = matches;
    if (version && (hash === undefined || matches.every((each) => each.hash === version.hash)))
      return {
        ...version,
        source: version.hash === current?.hash ? current.source : (engine.source(version.hash) ?? ''),
      };
    const problem =
      hash === undefined ? 'no earlier version' : `${version ? 'several versions' : 'no version'} ${hash}`;
    const known = [...new Set(versions.map((each) => short(each.hash)))].join(', ');
    throw new PicoError(
      'notFound',
      'unknown_version',
      `${rid} has ${problem} on the pico ${pathIn(context)}. It has: ${known}.`,
    );
  }
  return { versions, current, find };
}

const listVersions = defineOperation({
  name: 'list_versions',
  description:
    'List the history of a ruleset on a pico, newest first. It outlives an uninstall, and limits.rulesetVersions bounds it.',
  effect: 'read',
  input: { eci: picoEci, rid },
  positional: ['rid'],
  output: z.object({
    versions: z.array(
      z.object({
        hash: z.string(),
        url: z.string(),
        installedAt: z.number().describe('Epoch milliseconds.'),
        current: z.boolean().describe('It is the one that runs now.'),
      }),
    ),
  }),
  show: ({ versions }) =>
    versions
      .map(
        ({ hash, url, installedAt, current }) =>
          `${short(hash)}  ${new Date(installedAt).toISOString()}  ${url}${current ? '  (current)' : ''}`,
      )
      .join('\n'),
  run({ rid }, context) {
    const { versions, current } = historyOf(context, rid);
    return {
      versions: versions.map((version, index) => ({ ...version, current: index === 0 && current !== undefined })),
    };
  },
});

const diffVersions = defineOperation({
  name: 'diff_versions',
  description: 'Compare two versions of a ruleset on a pico, as a unified diff. By default it shows the latest change.',
  effect: 'read',
  input: {
    eci: picoEci,
    rid,
    from: hashOf('Default: the version before the current one.'),
    to: hashOf('Default: the newest version.'),
  },
  positional: ['rid', 'from', 'to'],
  output: z.object({ from: z.string(), to: z.string(), diff: z.string().describe('Empty when they are the same.') }),
  show: ({ diff }) => diff || 'They are the same.',
  async run(input, context) {
    const { versions, find } = historyOf(context, input.rid);
    const to = find(input.to ?? versions[0]?.hash);
    const from = find(input.from ?? versions.find(({ hash }) => hash !== versions[0]?.hash)?.hash);
    const nameOf = ({ hash }: RulesetVersion) => `${input.rid}@${short(hash)}`;
    return {
      from: from.hash,
      to: to.hash,
      diff: await unifiedDiff([nameOf(from), nameOf(to)], from.source, to.source),
    };
  },
});

const revertRuleset = defineOperation({
  name: 'revert_ruleset',
  description:
    'Install an earlier version of a ruleset again, to undo a change of code. The present one hears engine:ruleset_reverting first. Its config stays.',
  effect: 'write',
  input: {
    eci: picoEci,
    rid,
    hash: hashOf('Default: the version before the current one.'),
    dryRun: z.boolean().optional().describe('Only report what it would do and break.'),
  },
  positional: ['rid', 'hash'],
  output: installed,
  show: showInstalled,
  run({ rid, hash, dryRun }, context) {
    const { url, source } = historyOf(context, rid).find(hash);
    return (dryRun ? previewInstall : installAndReport)(context, { url, source, reverts: true });
  },
});

export const versionOperations = [selectable(listVersions), selectable(diffVersions), selectable(revertRuleset)];
