// One generated tool on many picos: a query, a watch of it, or an event after its preview.
import { createHash } from 'node:crypto';
import { foreignCode, PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { type ChannelTool, checkArguments, sortArguments } from '../../surface/index.ts';
import { runTool } from '../dispatch.ts';
import {
  type Answer,
  callEach,
  fanOut,
  type Ordering,
  PAGE_SIZE,
  type Row,
  type RowPage,
  WRITE_TIMEOUT_MS,
} from '../fan-out.ts';
import { badArguments } from '../own-tools.ts';
import { fittingPage } from '../results.ts';
import type { ToolCaller, ToolOutcome } from '../toolbox.ts';
import { Watch, type WatchListener, watchTool } from '../watch.ts';
import { pagingOf } from './fixed-tools.ts';
import type { Subtree, Target } from './subtree.ts';

const PREVIEWED = 20;

export interface ManyInput extends Ordering {
  under?: string;
  args?: JsonMap;
  confirm?: string;
}

/** `tool` is the mesh's form of it, which covers every pico's own. */
export interface ManyCall {
  subtree: Subtree;
  tool: ChannelTool;
  input: ManyInput;
  caller: ToolCaller;
}

/** Checks the arguments once, so that a mistake is one error and not a row for every pico. */
function targetsOf({ subtree, tool, input }: ManyCall): Promise<Target[]> {
  checkArguments(tool, input.args ?? {}, subtree.engine.settings.limits);
  return subtree.targets(input.under, tool.identity);
}

const ignoredBy = ({ tool, input }: ManyCall) => sortArguments(tool.fields, input.args ?? {}).ignored;

const addressOf = (subtree: Subtree, { picoId, eci }: Target) => ({ path: subtree.pathOf(picoId), eci });

async function pageOf(
  { subtree, input }: ManyCall,
  targets: Target[],
  call: (target: Target, signal: AbortSignal) => Promise<Json>,
): Promise<RowPage> {
  const { where, orderBy, descending } = input;
  const address = (target: Target) => addressOf(subtree, target);
  const ordering = { where, orderBy, descending, ...pagingOf(input, PAGE_SIZE) };
  return fanOut({ engine: subtree.engine, targets, call, address, ...ordering });
}

function fitted({ subtree, input }: ManyCall, { total, failed, results }: RowPage): JsonMap {
  const offset = input.offset ?? 0;
  return fittingPage(subtree.engine.settings.limits.mcpResultSize, results.length, (count) => ({
    total,
    failed,
    results: results.slice(0, count) as unknown as JsonMap[],
    ...(offset + count < total && { next: offset + count }),
  }));
}

async function callOne(
  { subtree, input, caller }: ManyCall,
  { eci, tool }: Target,
  timeUp: AbortSignal,
): Promise<Json> {
  subtree.requireChannel(eci);
  const signal = caller.signal ? AbortSignal.any([caller.signal, timeUp]) : timeUp;
  const outcome = await runTool(subtree.engine, eci, tool, input.args ?? {}, { ...caller, signal });
  if (outcome.status === 'failed') throw new PicoError('failed', foreignCode(outcome.code), outcome.body.error);
  return outcome.status === 'value' ? outcome.value : outcome.body;
}

export async function queryMany(many: ManyCall): Promise<ToolOutcome> {
  const page = await pageOf(many, await targetsOf(many), (target, signal) => callOne(many, target, signal));
  return { status: 'done', body: fitted(many, page), ignored: ignoredBy(many) };
}

/** It stands for these picos and arguments, so a preview cannot be skipped, and does not cover picos added since. */
function previewCode({ tool, input }: ManyCall, targets: Target[]): string {
  const hash = createHash('sha256').update(JSON.stringify([tool.identity, input.args ?? {}]));
  for (const { eci } of targets) hash.update(`${eci} `);
  return hash.digest('hex').slice(0, 12);
}

export async function sendToMany(many: ManyCall): Promise<ToolOutcome> {
  const { subtree, input } = many;
  const targets = await targetsOf(many);
  const confirm = previewCode(many, targets);
  if (input.confirm === undefined) {
    const paths = targets.slice(0, PREVIEWED).map(({ picoId }) => subtree.pathOf(picoId));
    const hint = `Nothing was sent. To send it to all ${targets.length}, make the same call with this \`confirm\`.`;
    return { status: 'done', body: { preview: true, total: targets.length, targets: paths, confirm, hint } };
  }
  if (input.confirm !== confirm)
    throw badArguments(
      'Nothing was sent: `confirm` is not from a preview of these picos and arguments. Leave it out to get one.',
    );
  // The rows cannot be paged, since asking again would send again. So failures, which need attention, come first.
  const [failures, successes]: [Row[], Row[]] = [[], []];
  let failed = 0;
  const take = (answer: Answer<Json>, index: number) => {
    const rows = answer.error === undefined ? successes : failures;
    if (rows === failures) failed++;
    const target = targets[index];
    if (target && rows.length < PAGE_SIZE) rows.push({ ...addressOf(subtree, target), ...answer });
  };
  await callEach(targets, (target, signal) => callOne(many, target, signal), take, WRITE_TIMEOUT_MS);
  const results = [...failures, ...successes].slice(0, PAGE_SIZE);
  const { next: _, ...body } = fitted(many, { total: targets.length, failed, results });
  return { status: 'done', body, ignored: ignoredBy(many) };
}

interface WatchedRow {
  tool: ChannelTool;
  answer: Promise<Answer<Json>>;
  stop(): void;
}

/** Each pico has a watch of its own, so a change costs one query, and the page is made again from the kept answers. */
export async function watchMany(many: ManyCall, listener: WatchListener): Promise<() => void> {
  const { subtree, input, caller } = many;
  const rows = new Map<string, WatchedRow>();
  // Mistakes in the arguments are refused now, and do not become the watched value.
  await pageOf(many, [], async () => null);
  await targetsOf(many);

  function startRow({ eci, tool }: Target): WatchedRow {
    let first: ((answer: Answer<Json>) => void) | undefined;
    const answer = new Promise<Answer<Json>>((resolve) => (first = resolve));
    const request = { eci, tool, given: input.args ?? {}, caller, check: () => subtree.requireChannel(eci) };
    const stop = watchTool(subtree.engine, request, (latest) => {
      row.answer = Promise.resolve(latest);
      if (first) first(latest);
      if (!first || !isReading) watch.refresh();
      first = undefined;
    });
    const row = { tool, answer, stop };
    return row;
  }

  async function valueOf(target: Target): Promise<Json> {
    if (watch.isStopped) return null;
    const row = rows.get(target.eci) ?? startRow(target);
    rows.set(target.eci, row);
    const answer = await row.answer;
    if (answer.error === undefined) return answer.result;
    throw new PicoError('failed', foreignCode(answer.code), answer.error);
  }

  function keepOnly(targets: Target[]): void {
    const wanted = new Map(targets.map(({ eci, tool }) => [eci, tool]));
    for (const [eci, row] of rows) if (wanted.get(eci) !== row.tool && rows.delete(eci)) row.stop();
  }

  let isReading = false;
  const watch: Watch = new Watch(async () => {
    await subtree.exposure.update(subtree.topId);
    const targets = (await targetsOf(many)).filter(({ tool }) => tool.watch);
    keepOnly(targets);
    isReading = true;
    return fitted(many, await pageOf(many, targets, valueOf).finally(() => (isReading = false)));
  }, listener);
  const unsubscribe = subtree.exposure.onChange(watch.refresh);
  watch.refresh();
  return () => {
    watch.isStopped = true;
    unsubscribe();
    keepOnly([]);
  };
}
