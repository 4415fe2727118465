// One call of a model. It uses the providers' own interface, below the AI SDK's tool loop, because the loop here is a
// ruleset and the retries are a durable task's.
import { randomUUID } from 'node:crypto';
import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3GenerateResult,
  LanguageModelV3Message,
  LanguageModelV3ToolCall,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import type { ModelConfig } from '../../config/config.generated.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap, type JsonMap } from '../../json.ts';
import { maskedJson, masker } from '../mask.ts';
import { roughTokens, type Message, type ModelMessage, type ToolRequest } from '../transcript.ts';
import { explainFailure } from './failures.ts';
import { addressOf, keyOf, openModel, PROVIDER_OPTIONS } from './providers.ts';

const DEFAULT_TIMEOUT_MS = 300_000;
const DEFAULT_OUTPUT_TOKENS = 8_192;
/** Ends a stream that never would. No token is this long, on average. */
const MAX_CHARACTERS_A_TOKEN = 64;

export interface ToolSpec {
  name: string;
  description?: string;
  inputSchema: object;
}

export interface ModelRequest {
  system?: string;
  messages: readonly Message[];
  tools?: readonly ToolSpec[];
  /** The answer's text is to be JSON that fits this schema. */
  schema?: JsonMap;
  signal?: AbortSignal;
  /** Told all that the model has written so far, as it grows. */
  onProgress?: (draft: Draft) => void;
}

export interface Draft {
  text: string;
  thoughts: string;
}

type Reply = Pick<LanguageModelV3GenerateResult, 'content' | 'usage' | 'finishReason'>;

const returned = (provider?: JsonMap) => provider && { providerOptions: provider as SharedV3ProviderOptions };
const kept = (metadata?: object) => metadata && { provider: metadata as JsonMap };

function promptMessage(message: Message): LanguageModelV3Message {
  if (message.role === 'user') return { role: 'user', content: [{ type: 'text', text: message.text }] };
  if (message.role === 'tool') {
    const output = { type: message.isError ? 'error-text' : 'text', value: message.text || '(empty)' } as const;
    const result = { type: 'tool-result', toolCallId: message.callId, toolName: message.name, output } as const;
    return { role: 'tool', content: [result] };
  }
  // Providers refuse a message with nothing in it.
  const text = message.text.trim() || (message.calls.length > 0 ? '' : '(no answer)');
  return {
    role: 'assistant',
    content: [
      ...message.thoughts.map(({ text, provider }) => ({ type: 'reasoning' as const, text, ...returned(provider) })),
      ...(text ? [{ type: 'text' as const, text }] : []),
      ...message.calls.map(({ id, name, args, provider }) => ({
        type: 'tool-call' as const,
        toolCallId: id,
        toolName: name,
        input: args,
        ...returned(provider),
      })),
    ],
  };
}

function callOptions(config: ModelConfig, request: ModelRequest, signal: AbortSignal): LanguageModelV3CallOptions {
  const { system, messages, tools = [], schema } = request;
  return {
    prompt: [...(system ? [{ role: 'system' as const, content: system }] : []), ...messages.map(promptMessage)],
    tools: tools.map(({ name, description, inputSchema }) => {
      return {
        type: 'function',
        name,
        description,
        inputSchema,
        ...(config.provider === 'openai' && { strict: false }),
      };
    }),
    responseFormat: schema && { type: 'json', name: 'answer', schema },
    maxOutputTokens: config.maxOutputTokens ?? DEFAULT_OUTPUT_TOKENS,
    providerOptions: PROVIDER_OPTIONS,
    abortSignal: signal,
  };
}

async function readStream(
  model: LanguageModelV3,
  options: LanguageModelV3CallOptions,
  onProgress?: (draft: Draft) => void,
): Promise<Reply> {
  const thoughts = new Map<string, Extract<Reply['content'][number], { type: 'reasoning' }>>();
  const calls: LanguageModelV3ToolCall[] = [];
  const draft = { text: '', thoughts: '' };
  let room = options.maxOutputTokens! * MAX_CHARACTERS_A_TOKEN;
  for await (const part of (await model.doStream(options)).stream) {
    if ('delta' in part && (room -= part.delta.length) < 0) throw new Error('it wrote far past maxOutputTokens');
    if (part.type === 'error') throw part.error;
    if (part.type === 'tool-call') calls.push(part);
    if (part.type === 'text-delta') draft.text += part.delta;
    if (part.type === 'reasoning-start' || part.type === 'reasoning-delta' || part.type === 'reasoning-end') {
      const thought = thoughts.get(part.id) ?? { type: 'reasoning', text: '' };
      const delta = 'delta' in part ? part.delta : '';
      const providerMetadata = part.providerMetadata ?? thought.providerMetadata;
      thoughts.set(part.id, { ...thought, text: thought.text + delta, providerMetadata });
      draft.thoughts += delta;
    }
    if (part.type === 'text-delta' || part.type === 'reasoning-delta') onProgress?.(draft);
    // The packages also finish a stream that was cut, but with no reason from the server.
    if (part.type === 'finish' && (part.finishReason.raw !== undefined || part.finishReason.unified !== 'other')) {
      return { ...part, content: [...thoughts.values(), { type: 'text', text: draft.text }, ...calls] };
    }
  }
  throw new Error('its answer broke off before the end');
}

function toolRequest({ toolCallId, toolName, input, providerMetadata }: LanguageModelV3ToolCall): ToolRequest {
  const call = { id: toolCallId || `call_${randomUUID()}`, name: toolName, ...kept(providerMetadata) };
  try {
    const args: unknown = JSON.parse(input.trim() || '{}');
    return isJsonMap(args) ? { ...call, args } : { ...call, args: {}, malformed: input };
  } catch {
    return { ...call, args: {}, malformed: input };
  }
}

function messageOf({ content, usage, finishReason }: Reply, config: ModelConfig, sentSize: number): ModelMessage {
  const inputTokens = usage.inputTokens.total || roughTokens(sentSize);
  const outputTokens = usage.outputTokens.total || roughTokens(JSON.stringify(content).length);
  const { input = 0, output = 0 } = config.price ?? {};
  const { unified } = finishReason;
  return {
    role: 'assistant',
    text: content.map((part) => (part.type === 'text' ? part.text : '')).join(''),
    thoughts: content.flatMap((part) =>
      part.type === 'reasoning' ? { text: part.text, ...kept(part.providerMetadata) } : [],
    ),
    calls: content.flatMap((part) => (part.type === 'tool-call' ? toolRequest(part) : [])),
    usage: { inputTokens, outputTokens, cost: (inputTokens * input + outputTokens * output) / 1e6 },
    ...((unified === 'length' || unified === 'content-filter') && { cut: unified }),
  };
}

/** Makes one request, and never a second. Neither the answer nor an error holds the key. */
export async function callModel(name: string, config: ModelConfig, request: ModelRequest): Promise<ModelMessage> {
  const key = keyOf(name, config);
  const mask = masker([key]);
  const timeoutMs = config.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  const stop = new AbortController();
  const cancel = () => stop.abort();
  const timer = setTimeout(() => {
    const message = `The model "${name}" at ${addressOf(config)} did not finish within its timeoutMs, ${timeoutMs}.`;
    stop.abort(new PicoError('unavailable', 'model_timeout', message));
  }, timeoutMs);
  request.signal?.addEventListener('abort', cancel);

  let sentSize = 0;
  /** Some servers answer in one piece although a stream was asked for. That answer is then read the other way. */
  let whole: Response | undefined;
  const send: typeof fetch = async (url, init) => {
    if (whole) return whole;
    sentSize = typeof init?.body === 'string' ? init.body.length : 0;
    // A redirect would take the key and the transcript to an address that nobody configured.
    const response = await fetch(url, { ...init, redirect: 'error' });
    if (!response.ok || !response.headers.get('content-type')?.includes('application/json')) return response;
    whole = response;
    throw new Error('not a stream');
  };

  try {
    request.signal?.throwIfAborted();
    const model = await openModel(config, key, send);
    const options = callOptions(config, request, stop.signal);
    const { onProgress } = request;
    const masked =
      onProgress && ((draft: Draft) => onProgress({ text: mask(draft.text), thoughts: mask(draft.thoughts) }));
    const reply = await readStream(model, options, masked).catch((error: unknown) => {
      if (!whole) throw error;
      return model.doGenerate(options);
    });
    return maskedJson(messageOf(reply, config, sentSize), mask);
  } catch (error) {
    request.signal?.throwIfAborted();
    throw explainFailure(name, config, stop.signal.aborted ? stop.signal.reason : error, mask);
  } finally {
    clearTimeout(timer);
    request.signal?.removeEventListener('abort', cancel);
    cancel();
  }
}
