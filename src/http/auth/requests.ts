// What these routes share in reading a request.
import { json, type Request, type RequestHandler, urlencoded } from 'express';
import type { AuthService, Owner, RateLimits } from '../../auth/index.ts';
import type { Params } from '../../auth/params.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap } from '../../json.ts';

const limit = '64kb';
export const readBody: RequestHandler[] = [json({ limit }), urlencoded({ limit, extended: false })];

export function bodyOf(request: Request): Params {
  const body: unknown = request.body ?? {};
  if (!isJsonMap(body))
    throw new PicoError('invalid', 'invalid_request', 'The request body must be a JSON object or a form.');
  return body;
}

export const pathParam = (request: Request, name: string): string => String(request.params[name]);

export function rateLimited(auth: AuthService, kind: keyof RateLimits): RequestHandler {
  return (request, _response, next) => {
    auth.rateLimiter.count(kind, request.ip ?? '');
    next();
  };
}

/** Refuses what another site's page caused. A program that names no origin passes: it has no one's cookies to abuse. */
export function notCrossSite(auth: AuthService): RequestHandler {
  return (request, _response, next) => {
    if (auth.site.provenance(request.headers) !== 'foreign') return next();
    throw new PicoError(
      'forbidden',
      'foreign_origin',
      `Only the engine's own pages may do this. Open ${auth.site.uiUrl}/.`,
    );
  };
}

export function requireOwner(auth: AuthService, request: Request): Owner {
  const owner = auth.owner(request.headers);
  if (owner) return owner;
  throw new PicoError(
    'unauthenticated',
    'owner_required',
    `This needs a session, used from ${auth.uiOrigin}. Run \`engine open\` to sign in.`,
  );
}

/** For what clients in a browser must reach from their own origin. None of it reads a cookie. */
export const anyOrigin: RequestHandler = (request, response, next) => {
  response.set({
    'access-control-allow-origin': '*',
    'access-control-expose-headers': 'WWW-Authenticate, Retry-After',
  });
  if (request.method !== 'OPTIONS') return next();
  response.set({
    'access-control-allow-methods': 'GET, POST',
    'access-control-allow-headers': 'Authorization, Content-Type, MCP-Protocol-Version, *',
    'access-control-max-age': '7200',
  });
  response.status(204).end();
};
