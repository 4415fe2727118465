// The configured models.
import { z } from 'zod';
import { type ErrorBody, PicoError } from '../errors.ts';
import { defineOperation } from './define.ts';
import { picoEci, text } from './fields.ts';

const PROBE = { name: 'ping', description: 'Checks the connection.', inputSchema: { type: 'object', properties: {} } };
const NO_TOOLS =
  'It answered without calling the tool that it was asked to call. An agent needs a model that calls tools.';

const checkModel = defineOperation({
  name: 'check_model',
  description: 'Try a configured model with one small request, and explain a failure.',
  effect: 'write',
  idempotent: true,
  input: { model: text('Its name in the config. Default: "default", or the only one.').optional(), eci: picoEci },
  positional: ['model'],
  output: z.object({
    ok: z.boolean(),
    model: z.string(),
    error: z.string().optional().describe('The cause and the fix.'),
    code: z.string().optional(),
    callsTools: z.boolean().optional().describe('Whether it called the tool that it was asked to call.'),
    answer: z.string().optional(),
    ms: z.int().optional().describe('How long it took.'),
    tokensToday: z.int().optional().describe('What this mesh has used of it today.'),
    dailyTokens: z.int().optional(),
  }),
  failed: ({ ok }) => !ok,
  show: ({ model, error, callsTools, ms, tokensToday, dailyTokens }) =>
    error ??
    `The model "${model}" answered in ${ms} ms. ${callsTools ? 'It calls tools.' : NO_TOOLS}\n` +
      `This mesh has used ${tokensToday} of its ${dailyTokens} tokens for today.`,
  async run(input, { agents: { models }, pico: { meshId } }) {
    const model = models.nameFor(meshId, input.model);
    const started = performance.now();
    try {
      const messages = [{ role: 'user' as const, text: 'Call the tool ping.' }];
      const reply = await models.call(meshId, model, { messages, tools: [PROBE] });
      const { tokens, dailyTokens } = models.budget(meshId, model);
      const ms = Math.round(performance.now() - started);
      const callsTools = reply.calls.some(({ name }) => name === PROBE.name);
      return { ok: true, model, callsTools, answer: reply.text, ms, tokensToday: tokens, dailyTokens };
    } catch (thrown) {
      if (!(thrown instanceof PicoError)) throw thrown;
      const { error, code }: ErrorBody = thrown.toJSON();
      return { ok: false, model, error, code };
    }
  },
});

export const modelOperations = [checkModel];
