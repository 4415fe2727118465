// The work behind each step of `picomesh.agent`. What each function gives becomes the attributes of `agent:worked`.
import type { Engine } from '../engine/api.ts';
import type { TaskAttempt, TaskOutcome } from '../engine/options.ts';
import { foreignCode, isTransient, PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import { approvalOutcome, awaitApproval, withdrawApproval } from '../tools/approvals.ts';
import { refusal } from '../tools/toolbox.ts';
import { type ToolCaller, type ToolOutcome, toolResult } from '../tools/index.ts';
import { type Access, channelTools, lentTools, type TaskTools } from './access.ts';
import type { Agents } from './index.ts';
import { callOutside, textOf } from './outside-calls.ts';
import { askOwner } from './permits.ts';
import { fitMessages, type Message, sizeOfMessages, type ToolRequest } from './transcript.ts';

export type ModelStep = { id: string; access: Access; model: string | null; room: number | null; messages: Message[] };

export type ToolStep = {
  id: string;
  access: Access;
  call: ToolRequest;
  /** Names the call within its task. */
  place: string;
  permitted: boolean | null;
  held?: string;
};

const SHRINK = 0.6;
/** Attempts at a tool whose pico or server is busy or away. */
const TOOL_TRIES = 6;
const NOT_NOW = ['engine_stopping', 'mailbox_full', 'pico_busy'];

async function toolsOf(agents: Agents, { picoId, meshId }: TaskAttempt, access: Access): Promise<TaskTools> {
  const { engine, builder } = agents.services;
  if (access.builder === undefined) return channelTools(engine, picoId, access);
  // A builder has the owner's rights, which no pico below the root could grant.
  if (picoId === meshId && engine.pico(access.builder)?.meshId === meshId)
    return (await builder()).tools(access.builder);
  throw new PicoError('forbidden', 'agent_access_refused', 'The pico that this builder worked on is gone.');
}

/** When the context is full it tries again with less, and gives the room that fitted, for the next step. */
export async function modelStep(agents: Agents, attempt: TaskAttempt, step: ModelStep): Promise<JsonMap> {
  const { meshId, signal } = attempt;
  const model = agents.models.nameFor(meshId, step.model ?? undefined);
  const own = await toolsOf(agents, attempt, step.access);
  const lent = lentTools(step.access).map(async ({ name, server, tool }) => {
    const { description, inputSchema } = await agents.servers.describe(meshId, server, tool);
    return { name, description, inputSchema };
  });
  const tools = (await Promise.all([own.list(), ...lent])).flat();
  const onProgress = agents.tasks.draftsOf(step.id, step.messages.length);

  for (let { room } = step; ; ) {
    const messages = room === null ? step.messages : fitMessages(step.messages, room);
    try {
      const reply = await agents.models.call(meshId, model, {
        system: own.instructions,
        messages,
        tools,
        signal,
        onProgress,
      });
      return { reply, model, room };
    } catch (error) {
      if (!(error instanceof PicoError) || error.code !== 'model_context_full') throw error;
      room = Math.floor(sizeOfMessages(messages) * SHRINK);
      if (sizeOfMessages(fitMessages(step.messages, room)) > sizeOfMessages(messages) * 0.95) throw error;
    }
  }
}

export function shown(engine: Engine, outcome: ToolOutcome): JsonMap {
  if (outcome.status === 'held') return { held: outcome.id };
  const result = toolResult(outcome, engine.settings.limits.mcpResultSize);
  return { text: textOf(result), isError: result.isError === true };
}

export const callerOf = ({ signal }: TaskAttempt, { id, place }: ToolStep): ToolCaller => ({
  grant: { id: `agent:${id}`, label: 'Agent', subject: null },
  idempotency: `${id}/${place}`,
  signal,
});

async function callLent(agents: Agents, attempt: TaskAttempt, server: string, tool: string, args: JsonMap) {
  try {
    const result = await callOutside(agents.servers, attempt, { server, tool, args });
    const text = textOf(result);
    const most = agents.services.engine.settings.limits.mcpResultSize;
    return { text: text.length > most ? `${text.slice(0, most)}… [cut]` : text, isError: result.isError === true };
  } catch (error) {
    if (error instanceof PicoError && isTransient(error) && attempt.attempt < TOOL_TRIES) throw error;
    return shown(agents.services.engine, refusal(error));
  }
}

/** Whatever the model got wrong is a result that it can read and correct. */
export async function toolStep(agents: Agents, attempt: TaskAttempt, step: ToolStep): Promise<JsonMap> {
  const { name, args, malformed } = step.call;
  if (malformed !== undefined) {
    const text = `Nothing ran, because the arguments are not a JSON object: ${malformed.slice(0, 500)}`;
    return { text, isError: true };
  }
  const lent = lentTools(step.access).find((each) => each.name === name);
  if (lent) return callLent(agents, attempt, lent.server, lent.tool, args);

  const tools = await toolsOf(agents, attempt, step.access);
  const { engine } = agents.services;
  const pico = step.permitted ? undefined : await tools.needsPermit?.(name, args);
  if (pico) return shown(engine, await askOwner(engine, attempt.picoId, { ...step, pico }, callerOf(attempt, step)));
  const outcome = await tools.call(name, args, callerOf(attempt, step));
  // The model cannot mend these, and the call's key makes it safe to try again.
  if (outcome.status === 'failed' && NOT_NOW.includes(outcome.code) && attempt.attempt < TOOL_TRIES) {
    throw new PicoError('busy', foreignCode(outcome.code), outcome.body.error);
  }
  if (outcome.status === 'failed' && attempt.interrupted && step.permitted) {
    return {
      text: `The engine stopped during this call, which may have done it. A repeat said: ${outcome.body.error}`,
      isError: true,
    };
  }
  return shown(engine, outcome);
}

/** While nobody has decided it gives a promise to park on. */
export function approvalStep({ services: { engine }, stopping }: Agents, { held, access }: ToolStep): TaskOutcome {
  const outcome = approvalOutcome(engine, held!);
  if (!outcome) return { status: 'parked', until: awaitApproval(engine, held!, stopping) };
  // What a builder was held for is only the owner's word. The call itself is made next.
  const isPermit = access.builder !== undefined && outcome.status === 'done';
  return { status: 'done', result: isPermit ? { permitted: true } : shown(engine, outcome) };
}

/** Nobody should be asked about the call of a task that has ended. */
export async function withdrawStep({ services }: Agents, _attempt: TaskAttempt, { held }: ToolStep): Promise<JsonMap> {
  await withdrawApproval(services.engine, held!);
  return {};
}
