// The server of `engine mcp --delegate`. Its one tool hands work to the user's own model, and gives back only the answer.
import { Server, type Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import type { TaskStanding } from '../../ops/agents.ts';
import { errorBody } from '../../ops/client/connection.ts';
import { defineOperation, describeOperation, type Operation } from '../../ops/define.ts';
import { text } from '../../ops/fields.ts';
import { parseInput } from '../../ops/input.ts';
import { VERSION } from '../../package.ts';
import { errorResult, objectResult } from '../../tools/results.ts';
import type { DeveloperSession } from './calls.ts';

const NOTES: Partial<Record<TaskStanding['status'], string>> = {
  running: 'It is still working. Call pico_task with only this id to wait for it.',
  waiting:
    "It needs the owner's approval. Ask them to decide in the UI (`engine open`) or with `engine list_approvals`, then call pico_task with only this id.",
};

function picoTask({ client }: DeveloperSession) {
  return defineOperation({
    name: 'pico_task',
    description:
      "Hand a goal to the user's own model, which builds, changes and reads their picos (persistent actors that watch and control things). " +
      'You get only its answer. Give `id` to say more to a task, or alone to wait for it.',
    effect: 'write',
    input: {
      goal: text('What it is to do or find out, in plain words, with all that it needs to know.').optional(),
      id: text('An earlier task.').optional(),
      channel: text("A channel's ECI. The model then has only that channel's tools.").optional(),
      wait: z.boolean().default(true).describe('Wait for the answer, for up to 50 seconds.'),
    },
    output: z.object({
      id: z.string().optional(),
      status: z.string().optional().describe('done, failed, cancelled, running or waiting.'),
      answer: z.string().nullable().optional(),
      steps: z.int().optional(),
      code: z.string().optional().describe('Why it failed.'),
      note: z.string().optional(),
    }),
    async runAlone({ goal, id: earlier, channel, wait }) {
      // A path that misses would be answered with the names of picos.
      if (channel !== undefined && !/^[\w-]{12,}$/.test(channel)) {
        throw new PicoError('invalid', 'invalid_arguments', 'pico_task: "channel" must be an ECI.');
      }
      const { id, status, answer, steps, code } =
        earlier === undefined
          ? await client.call('run_task', { goal: goal!, channel, wait })
          : goal === undefined
            ? await client.call('get_task', { id: earlier, wait })
            : await client.call('continue_task', { id: earlier, text: goal, wait });
      // A model's server may quote the transcript in its error, so the sentence stays on this machine.
      const note = status === 'failed' ? `The owner can see why with: engine get_task ${id}` : NOTES[status];
      return { id, status, answer, steps, code, note };
    },
  });
}

export function createDelegateServer(session: DeveloperSession): Server {
  const tool = picoTask(session) as Operation;
  const options = { limit: session.resultSize };
  const server = new Server({ name: 'picomesh-delegate', version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', () => ({ tools: [describeOperation(tool) as Tool] }));
  server.setRequestHandler('tools/call', async ({ params }) => {
    try {
      if (params.name !== tool.name || !('runAlone' in tool)) {
        throw new PicoError('notFound', 'unknown_tool', `The only tool is ${tool.name}.`);
      }
      const result = (await tool.runAlone(parseInput(tool, params.arguments))) as JsonMap;
      return { ...objectResult(result, options), isError: result.status === 'failed' };
    } catch (error) {
      const { error: sentence, code } = errorBody(error);
      return errorResult({ error: sentence, code }, options);
    }
  });
  return server;
}
