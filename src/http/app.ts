// Everything but channel calls. It is loaded at the first such request, which keeps Express out of the start-up.
import express, { type ErrorRequestHandler, type Express, type RequestHandler } from 'express';
import { isOperatorMesh } from '../agents/permission.ts';
import type { Owner } from '../auth/api.ts';
import { addressMatcher } from '../config/index.ts';
import { PicoError } from '../errors.ts';
import { authRouter } from './auth/index.ts';
import { type HttpContext, NO_DIDS, ownerOf, ownerRequired, unknownRoute } from './context.ts';
import { sendError, sendLargeJson, sendText } from './respond.ts';
import type { Exchange, Route } from './route.ts';
import { ROUTES } from './routes.ts';

const INTERNAL: Owner = { kind: 'internal' };
const MCP_HEADERS = 'Mcp-Session-Id, MCP-Protocol-Version, WWW-Authenticate, Retry-After';

/** Channel routes need none of this: their credential is in the path, which a rebound name does not learn. */
function guardHost({ sites, auth }: HttpContext): RequestHandler {
  return (request, _response, next) => {
    const { headers, path } = request;
    if (path.startsWith('/c/')) return next();
    if (sites.isPagesHost(headers)) {
      if (ownerOf(auth, request)?.kind === 'internal') return next();
      throw unknownRoute(request.method, 'This host name is the pagesUrl, which serves only /c and /sky.');
    }
    if (sites.isKnownHost(headers)) return next();
    const message = `The engine does not answer to the host name "${headers.host}". Set baseUrl, or add it to allowedHosts.`;
    throw new PicoError('forbidden', 'host_not_allowed', message);
  };
}

/** Any page may read what needs no credential. Other routes serve only our own pages, and `/mcp` those of `allowedOrigins`. */
function guardOrigin({ sites, config }: HttpContext, { credential }: Route): RequestHandler {
  return ({ headers, method }, response, next) => {
    const { origin } = headers;
    if (credential === 'none' || credential === 'channel') {
      response.set('access-control-allow-origin', '*');
    } else if (origin !== undefined) {
      if (!sites.isOwnOrigin(origin) && !(credential === 'token' && config.allowedOrigins.includes(origin))) {
        const fix =
          credential === 'token' ? 'Add it to allowedOrigins.' : `Open the engine at ${config.webauthn.origin}.`;
        throw new PicoError('forbidden', 'origin_not_allowed', `A page from ${origin} may not call this route. ${fix}`);
      }
      if (credential === 'token') {
        response.set({ 'access-control-allow-origin': origin, 'access-control-expose-headers': MCP_HEADERS });
      }
    }
    if (method !== 'OPTIONS') return next();
    const asked = headers['access-control-request-headers'] ?? 'Content-Type';
    response.set({ 'access-control-allow-methods': 'GET, POST, DELETE', 'access-control-allow-headers': asked }).end();
  };
}

/** A token of the operator's mesh sees what the internal token sees, and any other what its account sees. */
async function scraper({ auth, engine }: HttpContext, { headers }: Exchange['request']): Promise<Owner> {
  const { id, meshId } = await auth.bearer.checkMetrics(headers);
  return isOperatorMesh(engine, meshId) ? INTERNAL : { kind: 'account', accountId: id, meshId };
}

function authenticate(context: HttpContext, { credential }: Route, request: Exchange['request']) {
  const { auth, sites } = context;
  if (credential === 'ownerOrMetrics') return ownerOf(auth, request) ?? scraper(context, request);
  if (credential === 'local') {
    if (sites.isLocal(request) || ownerOf(auth, request)?.kind === 'internal') return INTERNAL;
    const message =
      'This route is for programs on this machine. Send X-Pico-Internal, or set allowLocalhostChannelBypass.';
    throw new PicoError('forbidden', 'local_only', message);
  }
  const owner =
    ownerOf(auth, request) ?? (credential === 'ownerOrLocal' && sites.isLocal(request) ? INTERNAL : undefined);
  if (!owner && ['owner', 'ownerOrLocal', 'internal'].includes(credential)) throw ownerRequired('This route');
  if (credential === 'internal' && owner?.kind !== 'internal') {
    throw new PicoError('forbidden', 'internal_only', 'This route covers every mesh, so it needs X-Pico-Internal.');
  }
  return owner;
}

function serve(context: HttpContext, route: Route): RequestHandler<Record<string, string>> {
  const allowed = route.methods.map((method) => method.toUpperCase());
  return async (request, response) => {
    if (!allowed.includes(request.method === 'HEAD' ? 'GET' : request.method)) {
      const error = new PicoError('invalid', 'method_not_allowed', `This route takes ${allowed.join(' or ')}.`);
      return sendError(response, error, { status: 405, headers: { allow: allowed.join(', ') } });
    }
    const owner = await authenticate(context, route, request);
    const answer = await route.handle(context, { request, response, owner });
    if (answer === undefined) return;
    if (typeof route.gives !== 'string') await sendLargeJson(response, response.statusCode, answer);
    else sendText(response, 200, `${route.gives}; charset=utf-8`, answer as string);
  };
}

/** Logs the route's pattern and never the URL, which may hold an ECI, a code or a sign-in link. */
function logRequests({ logger }: HttpContext): RequestHandler {
  return (request, response, next) => {
    response.once('close', () => {
      const route = (request.route as { path?: string } | undefined)?.path;
      logger.debug({ method: request.method, route, status: response.statusCode, address: request.ip }, 'request');
    });
    next();
  };
}

export function createApp(context: HttpContext): Express {
  const { config } = context;
  const app = express().disable('x-powered-by').disable('etag').enable('case sensitive routing');
  const isProxy = addressMatcher(config.trustedProxies);
  if (config.trustedProxies.length > 0) app.set('trust proxy', (address = '') => isProxy(address));

  if (config.logLevel === 'debug') app.use(logRequests(context));
  app.use((_request, response, next) => {
    response.setHeader('x-content-type-options', 'nosniff').setHeader('cache-control', 'no-store');
    next();
  });
  app.use(guardHost(context));
  for (const route of ROUTES) app.all(route.path, guardOrigin(context, route), serve(context, route));
  app.use(authRouter(context.auth, context.logger));
  app.use(({ method, path }) => {
    throw unknownRoute(method, /^\/identity\/|\/did\.jsonl?$/.test(path) ? NO_DIDS : undefined);
  });
  app.use(((error, _request, response, _next) => sendError(response, error, context)) satisfies ErrorRequestHandler);
  return app;
}
