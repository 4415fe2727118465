// Turns what a provider threw into an error that names the cause and the fix.
import type { APICallError } from '@ai-sdk/provider';
import type { ModelConfig } from '../../config/config.generated.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap } from '../../json.ts';
import { addressOf, keyVariableOf } from './providers.ts';

/** Providers share no code for a full context, so their words are all there is to go by. */
const CONTEXT_FULL =
  /context[ _](length|window|size)|prompt is too long|maximum prompt length|too many (input )?tokens|input is too long/i;
const NO_CREDIT = /insufficient_quota|credit balance/i;
/** xAI refuses a wrong key with 400. */
const WRONG_KEY = /(incorrect|invalid) api key/i;
const MAX_DETAIL = 400;

function causeOf(thrown: unknown): string {
  if (thrown instanceof Error) return thrown.cause instanceof Error ? causeOf(thrown.cause) : thrown.message;
  if (!isJsonMap(thrown)) return String(thrown);
  return typeof thrown.message === 'string' ? thrown.message : JSON.stringify(thrown);
}

function retryAfterSeconds(headers: Record<string, string> = {}): number | undefined {
  const { 'retry-after-ms': inMs, 'retry-after': given = '' } = headers;
  const seconds = inMs ? Number(inMs) / 1000 : /^[\d.]+$/.test(given) ? Number(given) : undefined;
  const wait = seconds ?? (Date.parse(given) - Date.now()) / 1000;
  return Number.isFinite(wait) ? Math.max(0, wait) : undefined;
}

/** `mask` takes the key out of the server's words, since some repeat a key that they refuse. */
export function explainFailure(
  name: string,
  config: ModelConfig,
  thrown: unknown,
  mask: (text: string) => string,
): PicoError {
  if (thrown instanceof PicoError) return thrown;
  const { statusCode, responseHeaders, responseBody = '', url, data } = (thrown ?? {}) as Partial<APICallError>;
  const status = statusCode !== undefined && statusCode >= 400 ? statusCode : undefined;
  // Without `data` the package did not know the error's form, and its message is only the name of the status.
  const unread = data === undefined && responseBody.startsWith('{') ? responseBody : undefined;
  const words = mask(status && thrown instanceof Error ? (unread ?? thrown.message) : causeOf(thrown));
  const detail = words.slice(0, MAX_DETAIL).replace(/\.$/, '');
  const subject = `The model "${name}" at ${addressOf(config)}`;
  const answered = `${subject} answered ${status ?? 'with an error'} (${detail}).`;
  const details = { ...(status && { status }) };

  if (status === 401 || status === 403 || (status === 400 && WRONG_KEY.test(words))) {
    const variable = keyVariableOf(config);
    const fix = variable
      ? `Check the key in the variable ${variable}.`
      : 'Name the variable with its key in apiKeyEnv.';
    return new PicoError('failed', 'model_key_refused', `${answered} ${fix}`, details);
  }
  if (status === 404) {
    const pull = config.provider === 'ollama' ? ` \`ollama pull ${config.model}\` fetches it.` : '';
    const fix = `Check that it has the model "${config.model}", and that baseUrl is right; most end in /v1.${pull}`;
    return new PicoError('failed', 'model_not_found', `${answered} ${fix}`, details);
  }
  if (status === 402 || NO_CREDIT.test(words + responseBody)) {
    return new PicoError('failed', 'model_refused', `${answered} The provider's account needs credit.`, details);
  }
  const wait = { ...details, retryAfterSeconds: retryAfterSeconds(responseHeaders) };
  if (status === 429) return new PicoError('busy', 'model_rate_limited', `${answered} That is a rate limit.`, wait);
  if (status === 413 || CONTEXT_FULL.test(words + responseBody)) {
    return new PicoError('tooLarge', 'model_context_full', `${answered} Its context is full.`, details);
  }
  if (status && status < 500 && status !== 408) return new PicoError('failed', 'model_refused', answered, details);
  if (url !== undefined && statusCode === undefined) {
    const fix = config.provider === 'ollama' ? 'Start it with `ollama serve`.' : 'Check baseUrl, and that it runs.';
    return new PicoError('unavailable', 'model_unreachable', `${subject} cannot be reached (${detail}). ${fix}`);
  }
  return new PicoError('unavailable', 'model_unavailable', answered, wait);
}
