// Slow outside work that is not yet done: webhooks, sends to other engines, MQTT messages, and agents' calls.
import { z } from 'zod';
import { ownsMesh } from '../auth/api.ts';
import type { TaskInfo } from '../engine/records.ts';
import { type ErrorBody, PicoError } from '../errors.ts';
import { timeSlices } from '../time-slices.ts';
import { pathOf } from '../tools/paths.ts';
import type { OperationContext } from './context.ts';
import { defineOperation } from './define.ts';
import { paged, paging, record, showNext, text } from './fields.ts';

const STATES = ['waiting', 'running', 'retrying', 'failed'] as const;

const taskId = text("The task's id, from list_tasks.");

const taskRow = z.object({
  id: z.string().describe('For a request with `retry`, also its Idempotency-Key.'),
  eci: z.string().nullable().describe("Its pico's UI channel. Null when the pico has been deleted."),
  path: z.string(),
  txnId: z.string().describe('The event that asked for it.'),
  kind: z.string(),
  title: z.string(),
  group: z.string().optional().describe('What it depends on, such as a host.'),
  state: z.enum(STATES),
  createdAt: z.number().describe('Epoch milliseconds.'),
  attempts: z.int(),
  nextAttemptAt: z.number().optional(),
  error: record<ErrorBody>('Why the last attempt failed.').optional(),
});

function rowOf({ engine }: OperationContext, { picoId, meshId: _, ...task }: TaskInfo): z.output<typeof taskRow> {
  return { ...task, eci: engine.pico(picoId)?.uiEci ?? null, path: pathOf(engine, picoId) };
}

/** A task outlives its pico, so the task's own mesh decides who may see it. */
function requireTask({ engine, owner }: OperationContext, id: string): TaskInfo {
  const task = engine.task(id);
  if (task && ownsMesh(owner, task.meshId)) return task;
  const message = `No task has the id "${id}". It has ended or was dropped; list_tasks gives those that remain.`;
  throw new PicoError('notFound', 'unknown_task', message);
}

function isWithin({ engine, pico }: OperationContext, { picoId, meshId }: TaskInfo): boolean {
  if (pico.parentId === null) return meshId === pico.meshId;
  let id: string | null | undefined = picoId;
  while (id && id !== pico.id) id = engine.pico(id)?.parentId;
  return id === pico.id;
}

const listTasks = defineOperation({
  name: 'list_tasks',
  description:
    'List the outside work that waits, runs or was given up: webhooks, sends to other engines, MQTT messages. ' +
    'The oldest come first, and those that were given up last. A task that succeeds leaves the list.',
  effect: 'read',
  input: {
    eci: text('Only those of this pico and its descendants: its path, or any channel. Default: the root.').optional(),
    state: z.enum(STATES).optional().describe('Only those in this state. `failed` ones were given up.'),
    kind: text('Only those of this kind, such as http, send or mqtt.').optional(),
    ...paging(50, 1000),
  },
  positional: ['eci'],
  output: z.object({ tasks: z.array(taskRow), ...paged }),
  show: ({ tasks, next }) =>
    [
      ...tasks.flatMap(({ id, state, path, title, attempts, error }) => [
        `${id}  ${state}  ${path || '(deleted pico)'}  ${title}`,
        ...(error ? [`  Attempt ${attempts}: ${error.error}`] : []),
      ]),
      ...showNext(next),
    ].join('\n') || 'No tasks.',
  async run({ state, kind, offset, limit }, context) {
    const pause = timeSlices();
    const end = offset + limit;
    const tasks = [];
    let total = 0;
    for (const task of context.engine.tasks()) {
      const fits = task.state === (state ?? task.state) && task.kind === (kind ?? task.kind) && isWithin(context, task);
      if (fits && ++total > offset && total <= end) tasks.push(rowOf(context, task));
      await pause();
    }
    return { tasks, total, ...(end < total && { next: end }) };
  },
});

const retryTask = defineOperation({
  name: 'retry_task',
  description: 'Try a task again now, even one that was given up. It keeps its Idempotency-Key.',
  effect: 'write',
  input: { id: taskId },
  positional: ['id'],
  output: z.object({ id: z.string(), retried: z.boolean().describe('False if an attempt was already in progress.') }),
  async run({ id }, context) {
    const { state } = requireTask(context, id);
    await context.engine.retryTask(id);
    return { id, retried: state !== 'running' };
  },
});

const dropTask = defineOperation({
  name: 'drop_task',
  description:
    'Forget a task. An attempt in progress is aborted, and no event answers it. ' +
    "To stop an agent's work, use cancel_task.",
  effect: 'destroy',
  input: { id: taskId },
  positional: ['id'],
  output: z.object({ id: z.string(), dropped: z.literal(true) }),
  async run({ id }, context) {
    requireTask(context, id);
    await context.engine.dropTask(id);
    return { id, dropped: true as const };
  },
});

export const taskOperations = [listTasks, retryTask, dropTask];
