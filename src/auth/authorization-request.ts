// What a client asks of the authorization endpoint, and how the answer gets back to it.
import { PicoError } from '../errors.ts';
import { SCOPES, type Scope } from './api.ts';
import type { Client } from './clients.ts';
import { oauthError, optionalText, type Params, parseScopes, requiredText } from './params.ts';
import { matchesRedirect } from './redirects.ts';
import type { Site, Target } from './site.ts';

export interface Reply {
  redirectUri: string;
  state: string | undefined;
}

export interface Wish {
  /** Absent when the client names no resource. The owner then picks one. */
  target: Target | undefined;
  scopes: readonly Scope[];
  challenge: string;
}

/** Throws unless the client may be sent an answer at the address that it names, or at the only one it has. */
export function parseReply(site: Site, { redirectUris }: Client, params: Params): Reply {
  const redirectUri = optionalText(params, 'redirect_uri') ?? (redirectUris.length === 1 ? redirectUris[0] : undefined);
  if (redirectUri === undefined) {
    throw oauthError('invalid_request', 'redirect_uri is required, because this client registered several.');
  }
  if (!matchesRedirect(redirectUris, redirectUri)) {
    throw oauthError('invalid_request', 'The redirect_uri is not one that this client registered.');
  }
  // The browser would follow it from our own page, and so as the owner or under the local bypass.
  if (site.leadsHere(redirectUri))
    throw oauthError('invalid_request', 'The redirect_uri may not point at this engine.');
  return { redirectUri, state: optionalText(params, 'state') };
}

/** Gives a refusal back instead of throwing it, since by now the client can be told. */
export function parseWish(site: Site, params: Params): Wish | PicoError {
  try {
    if (requiredText(params, 'response_type') !== 'code') {
      throw oauthError('unsupported_response_type', 'response_type must be code.');
    }
    const challenge = optionalText(params, 'code_challenge') ?? '';
    if (optionalText(params, 'code_challenge_method') !== 'S256' || !/^[\w-]{43}$/.test(challenge)) {
      throw oauthError('invalid_request', 'PKCE is required: send a code_challenge with code_challenge_method S256.');
    }
    const resource = optionalText(params, 'resource');
    const target = resource === undefined || site.namesWholeEngine(resource) ? undefined : parseTarget(site, resource);
    return { target, challenge, scopes: parseScopes(optionalText(params, 'scope')) ?? SCOPES };
  } catch (error) {
    if (error instanceof PicoError) return error;
    throw error;
  }
}

export function parseTarget(site: Site, resource: string): Target {
  const target = site.parseResource(resource);
  if (target) return target;
  const forms = ['/mcp/<eci>', '/mcp/mesh/<eci>', '/sky'].map((path) => site.baseUrl + path);
  throw oauthError('invalid_target', `resource must be one of ${forms.join(', ')}.`);
}

/** `iss` lets a client of several servers see which one answered (RFC 9207). */
export function replyUrl(site: Site, { redirectUri, state }: Reply, fields: Record<string, string>): string {
  const query = new URLSearchParams({ ...fields, ...(state && { state }), iss: site.baseUrl });
  return `${redirectUri}${redirectUri.includes('?') ? '&' : '?'}${query.toString()}`;
}
