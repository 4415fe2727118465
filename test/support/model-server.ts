// A loopback server that stands in for a model. It speaks Anthropic's Messages, OpenAI's Responses, and the chat
// completions of OpenAI, xAI and Ollama, and refuses the malformed conversations that those refuse.
import { answerAsModel, type Script } from './model-answers.ts';
import type { ModelAsk, ModelReply } from './model-formats.ts';
import { startMockServer } from './mock-server.ts';

export type { ModelAsk, ModelReply };

/** `replies` is a script, or the reply for each step of a conversation. */
export async function startModelServer(replies: Script | (ModelReply | string)[] = ['Hello.']) {
  const asks: ModelAsk[] = [];
  const script: Script = (ask) => {
    asks.push(ask);
    return Array.isArray(model.replies) ? (model.replies[ask.step] ?? 'Nothing more.') : model.replies(ask);
  };
  const server = await startMockServer((request, response) => answerAsModel(script, request, response));
  const model = {
    ...server,
    asks,
    replies,
    /** An entry for the config's `models`. */
    config: (more: object = {}): any => ({
      provider: 'openai-compatible',
      model: 'test-model',
      baseUrl: `${server.url}/v1`,
      ...more,
    }),
  };
  return model;
}
