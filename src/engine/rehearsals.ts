/** Dry runs: transactions on the real state that are not committed. */
import type { Json, JsonMap } from '../json.ts';
import type { Work } from '../krl/runtime/types.ts';
import { Overlay } from '../store/overlay.ts';
import type { EventCall, InstallRequest, QueryCall, RehearseOptions } from './api.ts';
import type { Basics } from './background/basics.ts';
import { Follower } from './follow.ts';
import type { Rehearsal } from './records.ts';
import { install, installAndTell } from './rulesets/install.ts';
import { runAgenda, runEvent, runQuery } from './run/dispatch.ts';
import { DryRun } from './run/dry-run.ts';
import { maskedStep } from './run/masks.ts';
import type { Body } from './run/runner.ts';
import type { Runtime } from './run/runtime.ts';
import { type Mode, TRIAL, type TransactionSpec } from './run/transaction.ts';
import type { Turn } from './run/turn.ts';

export async function rehearse(
  basics: Basics,
  runtime: Runtime,
  options: RehearseOptions,
  specIn: (mode: Mode) => TransactionSpec,
  body: Body<Json | void>,
): Promise<Rehearsal> {
  const dryRun = new DryRun(options, options.follow ? new Overlay(basics.store) : undefined);
  const spec = specIn({ ...TRIAL, dryRun });
  const follower = options.follow ? new Follower(basics, runtime, spec) : undefined;
  const finished = await runtime.runner.run(spec, body).finally(() => follower?.finish());
  const { masker, outsideCalls, steps, stepsCut } = dryRun;
  return {
    ...finished.report,
    outsideCalls: outsideCalls.map(({ url, args, ...call }) => ({
      ...call,
      url: url && masker.text(url),
      args: masker.map(args),
    })),
    error: finished.fault?.toJSON(),
    ...(!finished.fault && finished.value !== undefined && { result: finished.value }),
    ...(options.trace && { steps: steps.map((step) => maskedStep(masker, step)), stepsCut }),
    ...(follower && { tree: follower.tree }),
  };
}

export function callBody(call: EventCall | QueryCall, { source, config }: RehearseOptions): Body<Json | void> {
  return function* (turn) {
    if (source !== undefined) yield* installCandidate(turn, source, config);
    return 'domain' in call ? yield* runEvent(turn, call) : yield* runQuery(turn, call);
  };
}

/** The installs one after another, each with the rules that hear of it. */
export function installsBody(requests: InstallRequest[]): Body<void> {
  return function* (turn) {
    for (const request of requests) {
      yield* installAndTell(turn, request);
      yield* runAgenda(turn);
    }
  };
}

/** Puts candidate source in the place of the installed version, quietly, keeping its URL and config. */
function* installCandidate(turn: Turn, source: string, config?: JsonMap): Work<void> {
  const { registry, limits } = turn.runtime;
  const bounded = source.slice(0, limits.sourceBytes);
  const compiling = registry.prepare(bounded);
  if (compiling) yield compiling;
  const rid = registry.compile(bounded).compiled?.rid;
  yield* install(turn, { source, url: turn.pico.rulesets.find((record) => record.rid === rid)?.url, config });
  turn.agenda.clear();
  turn.txn.effects.length = 0;
  turn.checkpoint();
}
