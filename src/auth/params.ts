import { type ErrorCode, PicoError } from '../errors.ts';
import { isJsonMap } from '../json.ts';
import { SCOPES, type Scope } from './api.ts';

/** A request's query or body, unchecked. */
export type Params = Readonly<Record<string, unknown>>;

/** The code is the `error` that RFC 6749 and its companions name. */
export const oauthError = (code: ErrorCode, message: string, details?: Record<string, unknown>): PicoError =>
  new PicoError(code === 'invalid_client' ? 'unauthenticated' : 'invalid', code, message, details);

/** An empty value counts as absent (RFC 6749, 3.1). */
export function optionalText(params: Params, name: string): string | undefined {
  const value = params[name];
  if (value === undefined || value === null || value === '') return undefined;
  if (typeof value !== 'string') throw oauthError('invalid_request', `${name} must be text, and given only once.`);
  return value;
}

export function requiredText(params: Params, name: string): string {
  const value = optionalText(params, name);
  if (value === undefined) throw oauthError('invalid_request', `${name} is required.`);
  return value;
}

/** What a JWT says of itself, or nothing if it is no JWT. It only tells whose key should check the token. */
export function unverifiedPart(token: string, part: 'header' | 'claims'): Params {
  try {
    const value: unknown = JSON.parse(
      Buffer.from(token.split('.')[part === 'header' ? 0 : 1] ?? '', 'base64url').toString(),
    );
    return isJsonMap(value) ? value : {};
  } catch {
    return {};
  }
}

/** Makes a name that someone else chose fit to show: one short line, with nothing invisible or direction-changing. */
export function displayText(text: string | undefined): string | undefined {
  const plain = text?.replace(/\s+/g, ' ').replace(/[\p{Cc}\p{Cf}]/gu, '');
  return (
    Array.from(plain?.trim() ?? '')
      .slice(0, 80)
      .join('') || undefined
  );
}

/** Scopes that clients send by habit. They ask for nothing here. */
const IDLE_SCOPES = ['offline_access', 'openid', 'profile', 'email', 'mcp', 'mcp:tools', 'claudeai'];

/** Undefined when no scope is asked for. `mesh` is pico-engine's one scope, and means both of ours. */
export function parseScopes(text: string | undefined): Scope[] | undefined {
  const words = (text ?? '').split(/\s+/).filter((word) => word && !IDLE_SCOPES.includes(word));
  if (words.length === 0) return undefined;
  const scopes = SCOPES.filter((scope) => words.includes(scope) || words.includes('mesh'));
  if (scopes.length === 0) throw oauthError('invalid_scope', `The scopes are ${SCOPES.join(' and ')}.`);
  return scopes;
}
