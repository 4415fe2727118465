// The kinds of durable task that reach a model or an outside MCP server.
import type { WorkKind } from '../engine/modules/agent-work.ts';
import type { TaskAttempt, TaskOutcome } from '../engine/options.ts';
import { isTransient, PicoError } from '../errors.ts';
import type { Json, JsonMap } from '../json.ts';
import type { Agents } from './index.ts';
import { callOutside, type OutsideCall, textOf } from './outside-calls.ts';
import { approvalStep, modelStep, type ToolStep, toolStep, withdrawStep } from './steps.ts';

/** The waits between attempts double from half a second, so these last about 15 seconds and 3 minutes. */
const TRIES = { unavailable: 6, busy: 10 };

type Question = { prompt: string; schema: JsonMap | null; model: string | null };

async function askModel({ models }: Agents, { meshId, signal }: TaskAttempt, question: Question): Promise<JsonMap> {
  const { askForValue } = await import('./models/value.ts');
  const name = models.nameFor(meshId, question.model ?? undefined);
  const call: Parameters<typeof askForValue>[0] = (request) => models.call(meshId, name, { ...request, signal });
  return askForValue(call, question.prompt, question.schema ?? undefined);
}

async function callServer({ servers, services }: Agents, attempt: TaskAttempt, call: OutsideCall): Promise<JsonMap> {
  const answer = await callOutside(servers, attempt, call);
  const text = textOf(answer);
  const result = (answer.structuredContent as Json | undefined) ?? text;
  const { outsideBytes } = services.engine.settings.limits;
  if (Math.max(text.length, JSON.stringify(result).length) > outsideBytes) {
    throw new PicoError(
      'failed',
      'limit_exceeded',
      `The tool's answer is too large (limits.outsideBytes is ${outsideBytes}).`,
    );
  }
  if (answer.isError) throw new PicoError('failed', 'mcp_call_failed', text || 'The tool failed.');
  return { result, text };
}

const WORK = {
  'model:ask': askModel,
  'mcp:call': callServer,
  'agent:model': modelStep,
  'agent:tool': toolStep,
  'agent:withdraw': withdrawStep,
};

/** The answering event carries any failure, so a task that gives up is done, and leaves nothing for the owner to clear. */
export async function runWork(agents: Agents, kind: WorkKind, attempt: TaskAttempt): Promise<TaskOutcome> {
  if (kind === 'agent:approval') return approvalStep(agents, attempt.input as ToolStep);
  try {
    // Only the engine's modules and the bundled ruleset write these inputs.
    return { status: 'done', result: await WORK[kind](agents, attempt, attempt.input as never) };
  } catch (error) {
    if (!(error instanceof PicoError) || attempt.signal.aborted) throw error;
    const { message, code, details } = error;
    if (isTransient(error) && attempt.attempt < (error.kind === 'busy' ? TRIES.busy : TRIES.unavailable)) {
      return { status: 'retry', error: error.toJSON(), afterMs: Number(details.retryAfterSeconds ?? 0) * 1000 };
    }
    return { status: 'done', result: { error: message, code } };
  }
}
