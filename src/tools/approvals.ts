// Held events as their caller meets them: the answer that says so, the question for a person, and the outcome.
import type { Engine } from '../engine/api.ts';
import { AGENT_RID } from '../engine/platform.ts';
import type { Approval } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import type { Json, JsonMap } from '../json.ts';
import { needed, optional, ownTool } from './own-tools.ts';
import { failure, type Tool, type ToolOutcome } from './toolbox.ts';
import { abortError, timeoutOf } from './wait-for.ts';

export const GET_APPROVAL = 'get_approval';

const SHOWN_LENGTH = 300;
const MAX_TIMER_MS = 2 ** 31 - 1;

const NOT_RUN = {
  rejected: 'The event was rejected, and did not run. Do not send it again unless you are asked to.',
  expired: 'Nobody decided on the event in time, and it did not run.',
  refused: 'The event was approved, but its caller had lost the right to send it, and it did not run.',
};

const unknownApproval = () =>
  new PicoError(
    'notFound',
    'unknown_approval',
    'None of your held events has this id. One that has ended is forgotten after a while.',
  );

export function heldOutcome(id: string): ToolOutcome {
  const hint = `Nothing has run: the event waits for approval. Do not send it again; ${GET_APPROVAL} gives its outcome.`;
  return { status: 'held', id, body: { held: id, hint } };
}

/** What the event's tool would have answered. Undefined while the event waits. */
export function approvalOutcome(engine: Engine, id: string): ToolOutcome | undefined {
  const approval = engine.approval(id);
  if (!approval) return failure(unknownApproval().toJSON(), 'error');
  const { status, outcome = {}, reason } = approval;
  if (status === 'pending') return undefined;
  if (status !== 'approved') {
    const error = reason ? `${NOT_RUN[status]} ${reason}` : NOT_RUN[status];
    return failure({ error, code: `approval_${status}`, held: id, status }, 'policy');
  }
  const { error, code } = outcome;
  const hasFailed = typeof error === 'string' && typeof code === 'string';
  return hasFailed ? failure({ ...outcome, error, code }, 'error') : { status: 'done', body: outcome };
}

/** Resolves when the event no longer waits, or after `timeoutMs`. It rejects when the signal is aborted. */
function whileHeld(engine: Engine, id: string, signal: AbortSignal | undefined, timeoutMs: number): Promise<void> {
  const approval = engine.approval(id);
  if (approval?.status !== 'pending' || timeoutMs === 0) return Promise.resolve();
  const { clock } = engine;
  return new Promise((resolve, reject) => {
    const finish = () => {
      unsubscribe();
      cancelTimer();
      signal?.removeEventListener('abort', finish);
      if (signal?.aborted) reject(abortError(signal));
      else resolve();
    };
    const unsubscribe = engine.subscribe((notice) => {
      const mayEndIt = notice.type === 'approval' ? notice.id === id : notice.type === 'pico';
      if (mayEndIt && engine.approval(id)?.status !== 'pending') finish();
    });
    const cancelTimer = clock.after(Math.min(approval.expiresAt - clock.now(), timeoutMs, MAX_TIMER_MS), finish);
    signal?.addEventListener('abort', finish);
    if (signal?.aborted) finish();
  });
}

export async function awaitApproval(engine: Engine, id: string, signal?: AbortSignal): Promise<ToolOutcome> {
  for (;;) {
    const outcome = approvalOutcome(engine, id);
    if (outcome) return outcome;
    await whileHeld(engine, id, signal, Infinity);
  }
}

/** The caller takes its event back. One that no longer waits is left as it is. */
export async function withdrawApproval(engine: Engine, id: string): Promise<void> {
  const { status, grant } = engine.approval(id) ?? {};
  if (status !== 'pending') return;
  const by = { kind: 'caller', id: grant?.id ?? null, label: grant?.label ?? null } as const;
  await engine.decide(id, { approve: false, by, isGrantLive: () => true }).catch((error: unknown) => {
    if (!(error instanceof PicoError) || error.kind !== 'conflict') throw error;
  });
}

/** All that its caller may know of a held event. `isOwn` says whether this caller sent it. */
export function approvalStatus(engine: Engine, id: string, isOwn: (approval: Approval) => boolean): JsonMap {
  const approval = engine.approval(id);
  if (!approval || !isOwn(approval)) throw unknownApproval();
  const { status, expiresAt, outcome, reason } = approval;
  return {
    id,
    status,
    ...(status === 'pending' && { expiresAt }),
    ...(outcome && { outcome }),
    ...(reason && { reason }),
  };
}

export function getApprovalTool(engine: Engine): Tool {
  return ownTool<{ id: string; timeoutMs?: number }>(engine, {
    name: GET_APPROVAL,
    description:
      'Learn what became of an event that was answered with `held`. `status` is pending, approved (with its `outcome`), rejected, expired or refused.',
    params: [
      needed('id', 'String', 'The value of `held`.'),
      optional('timeoutMs', 'Number', 'How long to wait for a decision. Default: not at all.'),
    ],
    outputSchema: { type: 'object', properties: { status: { type: 'string' } } },
    waits: true,
    isForAnyScope: true,
    async run({ id, timeoutMs }, { grant, signal }) {
      const isOwn = (approval: Approval) => approval.grant?.id === grant?.id;
      approvalStatus(engine, id, isOwn);
      await whileHeld(engine, id, signal, timeoutOf(timeoutMs, 0));
      return { status: 'done', body: approvalStatus(engine, id, isOwn) };
    },
  });
}

/** As JSON, so that no value can pass for a line of the question. */
export function shown(value: Json): string {
  const text = JSON.stringify(value);
  return text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}… (${text.length} characters)` : text;
}

/** What the dry run of a held event showed, as sentences. */
export function previewLines(preview: Approval['preview']): string[] {
  const { ruleOutcomes, changes, sent, timers, more, stoppedAt, error } = preview;
  if (ruleOutcomes.some(({ rid, rule }) => rid === AGENT_RID && rule === 'permit'))
    return ['Lets a builder make that call, of which there has been no dry run.'];
  const variable = (name: string, key?: string) => `ent:${name}${key === undefined ? '' : `{${shown(key)}}`}`;
  const lines = [
    ...changes.map(
      ({ name, key, before, after }) => `Changes ${variable(name, key)} from ${shown(before)} to ${shown(after)}.`,
    ),
    ...sent.map(({ domain, name, host }) => `Sends ${domain}:${name} to ${host ?? 'another pico'}.`),
    ...timers.map(({ domain, name }) => `Schedules ${domain}:${name}.`),
    ...(more > 0 ? [`Has ${more} more effects.`] : []),
    ...(stoppedAt ? [`Calls outside (${stoppedAt}). What follows that is not known.`] : []),
    ...(error ? [`Fails: ${shown(error)}`] : []),
  ];
  return lines.length > 0 ? lines : ['Changes no variable and sends nothing.'];
}

/** The question for a person: the event, its arguments, and what a dry run changed. */
export function questionOf({ domain, name, attrs, description, preview }: Approval, picoName: string): string {
  const values = Object.entries(attrs).map(([key, value]) => `- ${shown(key)}: ${shown(value)}`);
  return [
    `Allow ${domain}:${name} on ${picoName}?`,
    ...(description ? [description] : []),
    ...(values.length > 0 ? ['', 'Arguments:', ...values] : []),
    '',
    'In a dry run it:',
    ...previewLines(preview).map((line) => `- ${line}`),
  ].join('\n');
}
