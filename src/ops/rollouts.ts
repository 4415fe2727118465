// New source for many picos at once, safely.
import { z } from 'zod';
import { isOpen, needs, type Rollout } from '../deploy/rollouts.ts';
import { PicoError } from '../errors.ts';
import { timeSlices } from '../time-slices.ts';
import { answers } from './calls.ts';
import type { OperationContext } from './context.ts';
import { defineOperation } from './define.ts';
import { picoEci, record, text } from './fields.ts';
import { candidateOf } from './install.ts';
import { picosSelected, select } from './select.ts';

const SHOWN_FAILURES = 5;

const rollout = z.object({
  id: z.string(),
  rid: z.string(),
  hash: z.string(),
  status: z
    .enum(['rehearsing', 'running', 'done', 'failed', 'refused', 'cancelled', 'rehearsed'])
    .describe('refused: a rehearsal failed, and nothing was changed. rehearsed: a dry run in which none did.'),
  total: z.int().describe('The selected picos that did not have this source.'),
  rehearsed: z.int(),
  upgraded: z.int(),
  failed: z.int(),
  failures: z.array(record<Rollout['failures'][number]>('{path, eci, error, code}')).describe('The first 50.'),
  waves: z.array(z.int()).describe('The sizes of the waves that are complete.'),
  startedAt: z.number().describe('Epoch milliseconds.'),
  endedAt: z.number().optional(),
  error: z.string().optional().describe('Present when it failed or was refused.'),
  code: z.string().optional(),
});

type Shown = z.output<typeof rollout>;

function progressLine({ rid, status, total, rehearsed, upgraded, failed }: Shown): string {
  const lines: Record<Shown['status'], string> = {
    rehearsing: `Rehearsing ${rid}: ${rehearsed} of ${total} picos.`,
    rehearsed: `${rid} passed its rehearsal on ${total} picos. This was a dry run: nothing changed.`,
    refused: `${rid} failed its rehearsal on ${failed} of ${total} picos. Nothing was changed.`,
    running: `Installing ${rid}: ${upgraded} of ${total} picos.`,
    done: total > 0 ? `${rid} is installed on ${total} picos.` : `Every selected pico has this source of ${rid}.`,
    failed: `${rid} stopped at a failure, after ${upgraded} of ${total} picos. Mend the cause and roll it out again.`,
    cancelled: `${rid} was cancelled after ${upgraded} of ${total} picos.`,
  };
  return lines[status];
}

function shown({ meshId: _, ...progress }: Rollout): Shown {
  const [first] = progress.failures;
  const error = first && `${progressLine(progress)} On ${first.path}: ${first.error}`;
  return structuredClone({ ...progress, ...(error && { error, code: 'rollout_failed' }) });
}

const show = (output: Shown) =>
  [
    ...output.failures.slice(0, SHOWN_FAILURES).map(({ path, error }) => `${path}: ${error}`),
    progressLine(output),
  ].join('\n');

const rollOut = defineOperation({
  name: 'rollout',
  description:
    'Upgrade a ruleset on many picos. It is rehearsed on the real state of each, and nothing changes if one fails. ' +
    'Then it is installed in waves, stopping at the first failure. It resumes after a crash.',
  effect: 'write',
  idempotent: true,
  input: {
    url: text('An http, https or file URL. The command and the developer server also take a file path.').optional(),
    source: text('The whole ruleset, instead of a URL.').optional(),
    select: select
      .describe('Which picos. Without `rid` or `name`, those under `under` that have the ruleset already.')
      .optional(),
    eci: picoEci,
    config: record('A new meta:rulesetConfig for all of them. Default: each keeps its own.').optional(),
    canary: z.int().min(0).default(1).describe('How many picos the first wave has. Each next has four times as many.'),
    waveSize: z.int().min(1).default(500).describe('The most picos in a later wave.'),
    soakMs: z.int().min(0).default(0).describe('Wait this long between waves. A fault in the new code stops it.'),
    dryRun: z.boolean().optional().describe('Only rehearse.'),
    answers: answers.describe("Results for the rehearsals' outside calls. A call that none fits fails the rehearsal."),
    background: z.boolean().optional().describe('Answer at once. list_rollouts shows the progress.'),
  },
  positional: ['url'],
  output: rollout,
  failed: ({ failed }) => failed > 0,
  progress: {
    from: 'list_rollouts',
    line: (answer) => (answer as { rollouts: Shown[] }).rollouts.filter(isOpen).map(progressLine)[0],
  },
  show,
  async run({ select = {}, config, canary, waveSize, soakMs, dryRun, answers, background, ...given }, context) {
    const { engine, rollouts } = context;
    const { compiled, request: code } = await candidateOf(context, 'rollout', given, dryRun);
    const { rid, hash } = compiled;
    const wanted = { rid, hash, request: { ...code, config } };
    const selected = await picosSelected(context, (select.rid ?? select.name) ? select : { ...select, rid });
    const meshId = engine.pico(selected[0] ?? '')?.meshId;
    if (meshId === undefined) {
      const message = `No pico fits that selection${(select.rid ?? select.name) ? '' : ` and has ${rid}`}. list_picos shows what there is.`;
      throw new PicoError('notFound', 'unknown_pico', message);
    }
    const picoIds: string[] = [];
    const slice = timeSlices();
    for (const picoId of selected) {
      await (engine.prepareCode(picoId) ?? slice());
      if (needs(engine, picoId, wanted)) picoIds.push(picoId);
    }
    const order = { meshId, ...wanted, picoIds, canary: canary || waveSize, waveSize, soakMs, answers };
    if (dryRun) return shown(await rollouts.rehearse(order));
    const started = rollouts.start(order);
    await context.store.durable();
    return shown(background ? started : await rollouts.ended(started));
  },
});

async function rolloutsOf(context: OperationContext): Promise<Rollout[]> {
  return (await Promise.all(context.roots().map(({ id }) => context.rollouts.list(id)))).flat();
}

const listRollouts = defineOperation({
  name: 'list_rollouts',
  description: 'List the latest rollouts with their progress, newest first.',
  effect: 'read',
  listsAllMeshes: true,
  input: {},
  output: z.object({ rollouts: z.array(rollout) }),
  show: ({ rollouts }) => rollouts.map((each) => `${each.id}  ${progressLine(each)}`).join('\n') || 'There are none.',
  run: async (_, context) => ({ rollouts: (await rolloutsOf(context)).map(shown) }),
});

const cancelRollout = defineOperation({
  name: 'cancel_rollout',
  description: 'Stop a rollout. The picos that have the new source keep it; revert_ruleset with select takes it back.',
  effect: 'write',
  idempotent: true,
  input: { id: text('From list_rollouts.') },
  positional: ['id'],
  output: rollout,
  show,
  async run({ id }, context) {
    const found = (await rolloutsOf(context)).find((each) => each.id === id);
    if (found) return shown(isOpen(found) ? await context.rollouts.cancel(found) : found);
    throw new PicoError(
      'notFound',
      'unknown_rollout',
      `There is no rollout ${id.slice(0, 80)}. list_rollouts gives them.`,
    );
  },
});

export const rolloutOperations = [rollOut, listRollouts, cancelRollout];
