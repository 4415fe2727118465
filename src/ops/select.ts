// Lets an operation on one pico take `select`, and run on many.
import { z } from 'zod';
import type { Engine } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import { briefJson, type Json, type JsonMap } from '../json.ts';
import { whenLoaded } from '../store/loading.ts';
import { fanOut, PAGE_SIZE, READ_TIMEOUT_MS, type Row, type RowPage, WRITE_TIMEOUT_MS } from '../tools/fan-out.ts';
import { commonAncestor, pathOf } from '../tools/paths.ts';
import { type Selection, selectPicos } from '../tools/select.ts';
import { contextOn, loadPath, type OperationContext } from './context.ts';
import type { Operation } from './define.ts';
import { page, record, showNext, text } from './fields.ts';
import { invalidArguments } from './input.ts';
import { undoable } from './undo.ts';

const MAX_PAGE = 100_000;
/** The results of this many changes are kept, for their further pages. */
const KEPT_RUNS = 4;

export const select = z
  .strictObject({
    under: text('A path: that pico and its descendants.').optional(),
    rid: text('Only picos with this ruleset.').optional(),
    name: text('Only picos of this name; * is any text.').optional(),
  })
  .describe('Many picos instead of one. Gives {total, failed, results: [{path, eci, result | error}]}.');

const manyFields = {
  select: select.optional(),
  offset: z.int().min(0).optional().describe('With select: `next` from the page before.'),
  limit: z.int().min(1).max(MAX_PAGE).optional().describe(`With select: rows on a page (${PAGE_SIZE}).`),
  timeoutMs: z.int().min(1).optional().describe('With select: how long to wait for one pico.'),
};

const orderFields = {
  where: text('With select: KRL over `result` that keeps a row.').optional(),
  orderBy: text('With select: KRL over `result` to sort by.').optional(),
  descending: z.boolean().optional().describe('With select: largest first.'),
};

const rowPage = z.object({
  total: z.int().describe('With select: the rows on all pages.'),
  failed: z.int().describe('With select: how many of those are errors.'),
  results: z.array(record<Row>('{path, eci, result} or {path, eci, error, code}')).describe('With select: one page.'),
  next: z.int().optional(),
});

type ManyInput = z.output<z.ZodObject<typeof manyFields & typeof orderFields>>;
type Input<In extends z.ZodRawShape> = z.output<z.ZodObject<In>>;
type WithSelect<In> = In & Omit<typeof manyFields & typeof orderFields, keyof In>;
type Call = (context: OperationContext) => unknown;

interface Options<In extends z.ZodRawShape> {
  /** It also takes `where`, `orderBy` and `descending`. */
  isQuery?: boolean;
  /** Does once what every pico needs, such as a fetch, and gives the call for each. Default: the operation itself. */
  prepare?: (
    input: Input<In>,
    context: OperationContext,
    picoIds: string[],
  ) => Promise<{ call: Call; only?(picoId: string): boolean }>;
}

/** Without `under`, the selection is of the operation's pico and its descendants. `under` may also be a channel. */
export async function picosSelected(context: OperationContext, { under, ...filters }: Selection): Promise<string[]> {
  const top = under === undefined ? context.pico.id : (await context.channelOf(under)).picoId;
  await loadPath(context, top);
  return selectPicos({ engine: context.engine, tops: [top] }, filters);
}

export function addressOf(engine: Engine, picoId: string): { path: string; eci: string } {
  return { path: pathOf(engine, picoId), eci: engine.pico(picoId)?.uiEci ?? '' };
}

/** A snapshot for each of very many deletions would push most of them out again. They share one, of what holds them all. */
export async function sharedSnapshot(
  context: OperationContext,
  reason: 'delete_pico' | 'uninstall_ruleset',
  picoIds: string[],
): Promise<string | undefined> {
  const { engine } = context;
  const top = picoIds.length > engine.settings.limits.snapshots / 2 ? commonAncestor(engine, picoIds) : undefined;
  return top && (await undoable(contextOn(context, top), { reason }, async () => ({}))).snapshot;
}

const isRowPage = (output: unknown): output is RowPage => Array.isArray((output as Partial<RowPage>).results);

const runs = new WeakMap<Engine, Map<string, RowPage>>();

/** A change runs once, on every selected pico. Asking for a further page must not make it again. */
async function pageOfChange(context: OperationContext, key: string, input: ManyInput, run: () => Promise<RowPage>) {
  const { offset = 0, limit = PAGE_SIZE } = input;
  const kept = runs.get(context.engine) ?? new Map<string, RowPage>();
  runs.set(context.engine, kept);
  const all = offset === 0 ? await run() : kept.get(key);
  if (!all) {
    const message =
      'The results of that change are no longer kept. Nothing was done now; without offset it runs again.';
    throw new PicoError('notFound', 'results_gone', message);
  }
  kept.delete(key);
  if (offset > 0 || all.total > limit) kept.set(key, all);
  for (const old of [...kept.keys()].slice(0, -KEPT_RUNS)) kept.delete(old);
  // The first page is often the only one read, so it has the failures.
  const rows = all.results.toSorted((a, b) => Number(a.error === undefined) - Number(b.error === undefined));
  const { items, ...position } = page(all.total > limit ? rows : all.results, { offset, limit });
  return { failed: all.failed, results: items, ...position };
}

/** The result's static type stays that of one pico. With `select` it is a `RowPage`. */
export function selectable<Name extends string, In extends z.ZodRawShape, Out extends z.ZodType>(
  single: Operation<Name, In, Out>,
  { isQuery = false, prepare }: Options<In> = {},
): Operation<Name, WithSelect<In>, Out> {
  const operation = single as Operation & { run: (input: unknown, context: OperationContext) => unknown };
  const added = Object.fromEntries(
    Object.entries({ ...manyFields, ...(isQuery && orderFields) }).filter(([name]) => !(name in single.input)),
  );
  const hasBareResult = single.output instanceof z.ZodObject && 'result' in single.output.shape;

  async function resultOn(context: OperationContext, call: Call): Promise<Json> {
    await context.engine.prepareCode(context.pico.id);
    const output = (await call(context)) as JsonMap & { error?: string; code?: PicoError['code'] };
    if (operation.failed?.(output)) throw new PicoError('failed', output.code ?? 'runtime_error', output.error ?? '');
    return hasBareResult ? (output.result ?? null) : output;
  }

  async function runOnMany(own: Input<In>, many: ManyInput, context: OperationContext): Promise<RowPage> {
    const { engine } = context;
    const isRead = single.effect === 'read';
    const run = async (paging: object) => {
      const picoIds = await picosSelected(context, many.select ?? {});
      const prepared = (await prepare?.(own, context, picoIds)) ?? {
        call: (on: OperationContext) => operation.run(own, on),
      };
      return fanOut({
        ...many,
        ...paging,
        engine,
        targets: picoIds.filter((id) => prepared.only?.(id) ?? true),
        call: async (picoId, signal) =>
          resultOn(await whenLoaded(() => contextOn(context, picoId, signal)), prepared.call),
        address: (picoId) => addressOf(engine, picoId),
        timeoutMs: many.timeoutMs ?? (isRead ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS),
      });
    };
    if (isRead) return run({});
    const key = JSON.stringify([single.name, context.pico.id, own, many.select]);
    return pageOfChange(context, key, many, () => run({ offset: 0, limit: Number.POSITIVE_INFINITY }));
  }

  function showRow({ path, result, error }: Row): string {
    if (error !== undefined) return `${path}  FAILED  ${error}`;
    const shown = operation.show?.(hasBareResult ? { result } : result);
    return shown === undefined ? `${path}  ${briefJson(result)}` : `${path}\n${shown.replace(/^/gm, '  ')}`;
  }

  const wrapped: Operation = {
    ...operation,
    input: { ...single.input, ...added },
    output: z.union([single.output, rowPage]),
    failed: (output) => !isRowPage(output) && (operation.failed?.(output) ?? false),
    show(output) {
      if (!isRowPage(output)) return operation.show?.(output);
      const { results, total, failed, next } = output;
      return [...results.map(showRow), `${total} in all, ${failed} failed.`, ...showNext(next)].join('\n');
    },
    run(input, context) {
      const entries = Object.entries(input);
      const own = Object.fromEntries(entries.filter(([name]) => !(name in added))) as Input<In>;
      const many: ManyInput = Object.fromEntries(entries.filter(([name]) => name in added));
      if (many.select) return runOnMany(own, many, context);
      const problems = Object.keys(many).map((argument) => ({ argument, problem: 'needs "select"' }));
      if (problems.length > 0) throw invalidArguments(single.name, problems);
      return operation.run(own, context);
    },
  };
  return wrapped as Operation<Name, WithSelect<In>, Out>;
}
