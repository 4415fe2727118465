// Handing a task to a configured model.
import { z } from 'zod';
import { effectOfHeld } from '../agents/permits.ts';
import type { AgentTask } from '../agents/tasks.ts';
import type { Message, Usage } from '../agents/transcript.ts';
import { ownsMesh } from '../auth/api.ts';
import type { Engine } from '../engine/api.ts';
import { pathOf } from '../tools/paths.ts';
import { type OperationContext, subtree } from './context.ts';
import { defineOperation } from './define.ts';
import { page, paged, paging, record, showNext, text } from './fields.ts';
import { showUndo, snapshot } from './undo.ts';

/** Below the minute after which MCP clients give up. */
const WAIT_MS = 50_000;

const taskId = text("The task's id.");
const count = (description: string) => z.int().min(1).optional().describe(description);
const waits = 'Wait until the task ends or needs an approval, for up to 50 seconds.';

const standing = {
  id: z.string(),
  status: z.enum(['done', 'failed', 'cancelled', 'running', 'waiting']).describe('`waiting` is for an approval.'),
  answer: z.string().nullable(),
  steps: z.int().describe('How many times the model has replied.'),
  usage: record<Usage>('{inputTokens, outputTokens, cost}'),
  error: z.string().optional().describe('Why it failed.'),
  code: z.string().optional(),
  approval: z
    .object({
      id: z.string(),
      tool: z.string(),
      args: record("The call's arguments."),
      effect: z.string().optional().describe('The pico that it acts on, and what a dry run showed.'),
    })
    .optional()
    .describe('What it waits for. decide_approval takes the id.'),
};

export type TaskStanding = z.output<z.ZodObject<typeof standing>>;

function standingOf(engine: Engine, task: AgentTask): TaskStanding {
  const { id, status, answer, steps, usage, error, code, held, calls } = task;
  const approval = held &&
    calls[0] && { id: held, tool: calls[0].name, args: calls[0].args, effect: effectOfHeld(engine, task) };
  return {
    id,
    status,
    answer: answer ?? null,
    steps,
    usage,
    ...(error && { error, code }),
    ...(approval && { approval }),
  };
}

export const showQuestion = ({ tool, args, effect = '' }: NonNullable<TaskStanding['approval']>): string =>
  `It asks to call ${tool} ${JSON.stringify(args)}\n${effect}`.trim();

export function showStanding({ id, status, answer, steps, usage, error, approval }: TaskStanding): string {
  const cost = usage.cost > 0 ? `, cost ${usage.cost.toPrecision(2)}` : '';
  const waiting = approval && `${showQuestion(approval)}\nAnswer with: engine decide_approval ${approval.id} --approve`;
  const figures = `${steps} step${steps === 1 ? '' : 's'}, ${usage.inputTokens + usage.outputTokens} tokens${cost}`;
  return [answer, error, waiting, `Task ${id}: ${status} (${figures})`].filter(Boolean).join('\n');
}

const taskOf = ({ agents, owner }: OperationContext, id: string) =>
  agents.tasks.get(id, (meshId) => ownsMesh(owner, meshId));

async function settle(
  { agents, store, stopping }: OperationContext,
  id: string,
  isReady: (task: AgentTask) => boolean,
) {
  await agents.tasks.until(id, isReady, stopping, WAIT_MS);
  const task = agents.tasks.get(id);
  await store.durable();
  return task;
}

const isSettled = ({ status }: AgentTask) => status !== 'running';

const runTask = defineOperation({
  name: 'run_task',
  description:
    "Hand a goal to a configured model. With `channel` it has only that channel's tools. " +
    'Without, it is a builder: it has the developer tools in one subtree, works after a snapshot, and asks before it removes anything.',
  effect: 'write',
  input: {
    goal: text('What it is to do, with all that it needs to know.'),
    channel: text('The ECI of the channel whose tools it gets.').optional(),
    model: text('A name in the config. Default: "default", or the only one.').optional(),
    wait: z.boolean().default(true).describe(waits),
    eci: text("The pico at the top of a builder's subtree. Default: the root pico.").optional(),
    surface: z
      .enum(['channel', 'mesh'])
      .optional()
      .describe("`mesh` gives it the tools of the subtree of `channel`'s pico."),
    lend: z
      .array(z.string())
      .optional()
      .describe('Tools of outside MCP servers that it gets too, each as server/tool.'),
    maxSteps: count('How many times the model may be called. Default: 25.'),
    maxTokens: count('How many tokens it may use. Default: 1,000,000.'),
    maxMs: count('How long it may take, waits for approval aside. Default: an hour.'),
  },
  positional: ['goal'],
  output: z.object({ ...standing, snapshot }),
  show: (task) => [showStanding(task), ...showUndo(task.snapshot)].join('\n'),
  failed: ({ status }) => status === 'failed',
  async run({ wait, eci: _, ...request }, context) {
    const channel = request.channel === undefined ? undefined : await context.channelOf(request.channel);
    const pico = channel ? context.engine.pico(channel.picoId)! : context.pico;
    const { id, snapshot } = await context.agents.tasks.start(pico, { ...request, channel: channel?.id });
    return { ...standingOf(context.engine, await settle(context, id, (task) => !wait || isSettled(task))), snapshot };
  },
});

const getTask = defineOperation({
  name: 'get_task',
  description: "Say how an agent's task stands, and on request give its transcript.",
  effect: 'read',
  input: {
    id: taskId,
    wait: z.boolean().optional().describe(`${waits} With \`transcript\`, only until there is a message to give.`),
    transcript: z.boolean().optional().describe('Also give what was said, oldest first.'),
    ...paging(200, 1000),
  },
  positional: ['id'],
  output: z.object({
    ...standing,
    transcript: z
      .array(
        record<Message>(
          '{role: "user", text}, {role: "assistant", text, thoughts, calls, usage} or {role: "tool", callId, name, text, isError}',
        ),
      )
      .optional(),
    next: paged.next,
  }),
  show: (task) =>
    [...(task.transcript ?? []).flatMap(showMessage), ...showNext(task.next), showStanding(task)].join('\n'),
  async run({ id, wait, transcript, ...range }, context) {
    const { tasks } = context.agents;
    const hasNews = ({ length }: AgentTask) => transcript === true && length > range.offset;
    const task = await settle(context, taskOf(context, id).id, (now) => !wait || isSettled(now) || hasNews(now));
    if (!transcript) return standingOf(context.engine, task);
    const { items, next } = page(tasks.transcript(id), range);
    return { ...standingOf(context.engine, tasks.get(id)), transcript: tasks.masked(task, items), next };
  },
});

const clip = (line: string) => (line.length > 200 ? `${line.slice(0, 200)}…` : line).replaceAll('\n', ' ');

/** A refusal's sentence, out of the JSON that the model got. */
function sentenceIn(text: string): string {
  try {
    const { error } = JSON.parse(text) as { error?: unknown };
    return typeof error === 'string' ? error : text;
  } catch {
    return text;
  }
}

/** A final answer is left out, since the task's standing shows it. */
export function showMessage(message: Message): string[] {
  if (message.role === 'user') return [`> ${message.text}`];
  if (message.role === 'tool')
    return [`  ${clip(message.isError ? `✗ ${sentenceIn(message.text)}` : `✓ ${message.text}`)}`];
  const calls = message.calls.map(
    ({ name, args, malformed }) => `• ${name} ${clip(malformed ?? JSON.stringify(args))}`,
  );
  return calls.length > 0 && message.text ? [message.text, ...calls] : calls;
}

const continueTask = defineOperation({
  name: 'continue_task',
  description:
    "Say more to an agent's task. One that runs hears it before its next step, and one that has ended goes on.",
  effect: 'write',
  input: { id: taskId, text: text('The message.'), wait: z.boolean().default(true).describe(waits) },
  positional: ['id', 'text'],
  output: z.object(standing),
  show: showStanding,
  failed: ({ status }) => status === 'failed',
  async run({ id, text, wait }, context) {
    await context.agents.tasks.say(taskOf(context, id).id, text);
    return standingOf(context.engine, await settle(context, id, (task) => !wait || isSettled(task)));
  },
});

const cancelTask = defineOperation({
  name: 'cancel_task',
  description: "End an agent's task now. What its tools have done stays done.",
  effect: 'write',
  idempotent: true,
  input: { id: taskId },
  positional: ['id'],
  output: z.object(standing),
  show: showStanding,
  async run({ id }, context) {
    await context.agents.tasks.cancel(taskOf(context, id).id);
    return standingOf(context.engine, taskOf(context, id));
  },
});

const listAgentTasks = defineOperation({
  name: 'list_agent_tasks',
  description: 'List the tasks of the agents on a pico and below it, newest first.',
  effect: 'read',
  input: {
    eci: text('The pico. Default: the root, where the tasks of run_task live.').optional(),
    status: standing.status.optional().describe('Only those that stand so.'),
    ...paging(50, 500),
  },
  positional: ['eci'],
  output: z.object({
    tasks: z.array(
      z.object({
        ...standing,
        goal: z.string().describe('Its first 200 characters.'),
        model: z.string().nullable(),
        builder: z.boolean(),
        path: z.string().describe('The pico that it lives on.'),
        eci: z.string(),
        createdAt: z.number().describe('Epoch milliseconds.'),
        updatedAt: z.number(),
      }),
    ),
    ...paged,
  }),
  show: ({ tasks, next }) =>
    [...tasks.map(({ id, status, path, goal }) => `${id}  ${status}  ${path}  ${clip(goal)}`), ...showNext(next)].join(
      '\n',
    ) || 'No tasks.',
  async run({ status, ...range }, { engine, agents, pico: top }) {
    const found = [];
    for await (const pico of subtree(engine, [top])) {
      for (const task of agents.tasks.onPico(pico.id))
        if ((status ?? task.status) === task.status) found.push({ pico, task });
    }
    const { items, ...position } = page(
      found.reverse().sort((a, b) => b.task.createdAt - a.task.createdAt),
      range,
    );
    const tasks = items.map(({ pico, task }) => {
      const { goal, model, access, createdAt, updatedAt } = task;
      const place = { path: pathOf(engine, pico.id), eci: pico.uiEci };
      return {
        ...standingOf(engine, task),
        goal,
        model,
        builder: access.builder !== undefined,
        ...place,
        createdAt,
        updatedAt,
      };
    });
    return { tasks, ...position };
  },
});

export const agentOperations = [runTask, getTask, continueTask, cancelTask, listAgentTasks];
