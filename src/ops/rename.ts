// Renaming a rule, a function or an event in installed source.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { PicoError } from '../errors.ts';
import type { Renaming } from '../krl/analysis/renaming.ts';
import { defineOperation } from './define.ts';
import { text } from './fields.ts';
import { invalidArguments } from './input.ts';
import { holders, holdersOf, reach } from './places.ts';
import { unifiedDiff } from '../deploy/diff.ts';

const WORD = /^[A-Za-z_$][\w$]*$/;

function renamingOf({
  kind,
  rid,
  from,
  to,
}: {
  kind: Renaming['kind'];
  rid?: string;
  from: string;
  to: string;
}): Renaming {
  const wrong = (argument: string, problem: string) => invalidArguments('rename', [{ argument, problem }]);
  if (from === to) throw wrong('to', 'must differ from "from"');
  if (kind !== 'event') {
    if (rid === undefined) throw wrong('rid', `is required for a ${kind}`);
    if (!WORD.test(to)) throw wrong('to', 'must be a KRL name: letters, digits and _, with no digit first');
    return { kind, rid, from, to };
  }
  const eventOf = (argument: string, given: string) => {
    const [domain = '', name = '', ...rest] = given.split(':');
    if (!WORD.test(domain) || !WORD.test(name) || rest.length > 0)
      throw wrong(argument, 'must be an event as domain:name');
    return { domain, name };
  };
  if (rid !== undefined) throw wrong('rid', 'must be left out for an event, which belongs to no one ruleset');
  return { kind, from: eventOf('from', from), to: eventOf('to', to) };
}

const rename = defineOperation({
  name: 'rename',
  description:
    'Rename a rule, function or event in the source installed on a pico and its descendants. ' +
    'It previews the edits and gives a hash; called again with that hash, it makes all of them or none.',
  effect: 'write',
  input: {
    kind: z.enum(['rule', 'function', 'event']).describe('What to rename. function stands for any global.'),
    from: text('The present name. An event is domain:name.'),
    to: text('The new name.'),
    rid: text('The ruleset that has the rule or function.').optional(),
    hash: text("The preview's hash. Without it nothing is changed.").optional(),
    ...reach,
  },
  positional: ['kind', 'from', 'to'],
  output: z.object({
    applied: z.boolean(),
    hash: z.string().describe('It stands for exactly these edits on exactly these picos.'),
    warnings: z.array(z.string()).describe('The queries, events and tools that callers lose.'),
    notRewritten: z
      .array(z.string())
      .describe('What keeps the old name or may use it: policies, timers, computed names, files.'),
    edits: z.array(z.object({ rid: z.string(), count: z.int(), diff: z.string(), ...holders })),
  }),
  show: ({ applied, hash, edits, warnings, notRewritten }) =>
    [
      ...edits.map(({ diff }) => diff),
      ...warnings.map((warning) => `warning: ${warning}`),
      ...notRewritten.map((note) => `Not rewritten: ${note}`),
      applied ? 'Renamed.' : `This is a preview. To apply it, add --hash ${hash}`,
    ].join('\n'),
  async run(input, context) {
    const { planRename } = await import('../deploy/rename-plan.ts');
    const { changes, swaps, warnings, notRewritten } = await planRename(context, renamingOf(input), input.shallow);
    const content = changes.map(({ code, source }) => [code.hash, source, code.picos.map(({ id }) => id)]);
    const hash = createHash('sha256').update(JSON.stringify(content)).digest('hex').slice(0, 16);
    if (input.hash !== undefined && input.hash !== hash) {
      const message =
        'That hash is not of these edits: the source or the picos have changed since. Preview again; nothing was changed.';
      throw new PicoError('conflict', 'stale_preview', message);
    }
    if (input.hash !== undefined) await context.engine.swapSources(swaps);
    const edits = changes.map(async ({ code, source, count }) => ({
      rid: code.rid,
      count,
      diff: await unifiedDiff([code.rid, code.rid], code.source, source),
      ...holdersOf(code),
    }));
    return { applied: input.hash !== undefined, hash, warnings, notRewritten, edits: await Promise.all(edits) };
  },
});

export const renameOperations = [rename];
