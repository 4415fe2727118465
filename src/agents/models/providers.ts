// The providers. Each one's package is loaded when a model of it is first called.
import type { LanguageModelV3 } from '@ai-sdk/provider';
import type { ModelConfig } from '../../config/config.generated.ts';
import { PicoError } from '../../errors.ts';

interface Connection {
  baseURL: string;
  apiKey: string | undefined;
  fetch: typeof fetch;
}

interface Provider {
  baseUrl?: string;
  keyVariable?: string;
  /** Its own tools take an address without the `/v1` that its API lives under. */
  addsVersion?: true;
  open(config: ModelConfig, connection: Connection): Promise<LanguageModelV3>;
}

/** These packages refuse to run without a key, which a proxy or a local server may not need. */
const keyed = (connection: Connection) => ({ ...connection, apiKey: connection.apiKey ?? 'none' });

async function openCompatible({ model }: ModelConfig, connection: Connection): Promise<LanguageModelV3> {
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const features = { includeUsage: true, supportsStructuredOutputs: true };
  return createOpenAICompatible({ name: 'compatible', ...features, ...connection }).chatModel(model);
}

const PROVIDERS: Record<ModelConfig['provider'], Provider> = {
  anthropic: {
    baseUrl: 'https://api.anthropic.com/v1',
    keyVariable: 'ANTHROPIC_API_KEY',
    addsVersion: true,
    open: async ({ model }, connection) =>
      (await import('@ai-sdk/anthropic')).createAnthropic(keyed(connection)).messages(model),
  },
  openai: {
    baseUrl: 'https://api.openai.com/v1',
    keyVariable: 'OPENAI_API_KEY',
    async open({ model, baseUrl, api = baseUrl === undefined ? 'responses' : 'chat' }, connection) {
      return (await import('@ai-sdk/openai')).createOpenAI(keyed(connection))[api](model);
    },
  },
  xai: {
    baseUrl: 'https://api.x.ai/v1',
    keyVariable: 'XAI_API_KEY',
    open: async ({ model }, connection) => (await import('@ai-sdk/xai')).createXai(keyed(connection)).chat(model),
  },
  ollama: { baseUrl: 'http://127.0.0.1:11434/v1', addsVersion: true, open: openCompatible },
  'openai-compatible': { open: openCompatible },
};

/** The transcript is ours to keep, and schemas written for people need not meet the rules of strict mode. */
export const PROVIDER_OPTIONS = {
  openai: { store: false, strictJsonSchema: false },
  compatible: { strictJsonSchema: false },
};

/** The config's check has made sure that there is one. The packages' own variables, such as OPENAI_BASE_URL, are ignored. */
export function addressOf({ provider, baseUrl }: ModelConfig): string {
  const address = (baseUrl ?? PROVIDERS[provider].baseUrl!).replace(/\/+$/, '');
  return PROVIDERS[provider].addsVersion && new URL(address).pathname === '/' ? `${address}/v1` : address;
}

export const keyVariableOf = (config: ModelConfig) => config.apiKeyEnv ?? PROVIDERS[config.provider].keyVariable;

export function keyOf(name: string, config: ModelConfig): string | undefined {
  const variable = keyVariableOf(config);
  const key = variable === undefined ? undefined : process.env[variable]?.trim() || undefined;
  const isNeeded = config.apiKeyEnv !== undefined || (variable !== undefined && config.baseUrl === undefined);
  if (key !== undefined || !isNeeded) return key;
  const message = `The model "${name}" has no key: the variable ${variable} is not set. Set it where the engine runs, and restart the engine.`;
  throw new PicoError('invalid', 'model_key_missing', message);
}

export function openModel(config: ModelConfig, apiKey: string | undefined, send: typeof fetch) {
  return PROVIDERS[config.provider].open(config, { baseURL: addressOf(config), apiKey, fetch: send });
}
