// What an OAuth client calls by itself. Errors here have the shape of RFC 6749, not the engine's.
import type { ErrorRequestHandler, Request, Router } from 'express';
import type { AuthService } from '../../auth/index.ts';
import { oauthError, type Params } from '../../auth/params.ts';
import type { Logger } from '../../engine/options.ts';
import { PicoError } from '../../errors.ts';
import { STATUS_OF } from '../respond.ts';
import { anyOrigin, bodyOf, rateLimited, readBody } from './requests.ts';

const PATHS = ['/oauth/token', '/oauth/register', '/oauth/revoke'];
const SECRET_PARAMETERS = ['client_secret', 'client_assertion', 'refresh_token', 'code_verifier'];

export function clientRoutes(router: Router, auth: AuthService, logger: Logger): void {
  router.use(PATHS, anyOrigin);

  router.post('/oauth/token', rateLimited(auth, 'token'), ...readBody, async (request, response) => {
    // pico-engine's clients may put parameters in the query.
    const exposed = SECRET_PARAMETERS.filter((name) => request.query[name] !== undefined).join(', ');
    if (exposed) {
      const warning = `A token request had ${exposed} in its query string, which proxies log. Send it in the body.`;
      logger.warn({ address: request.ip }, warning);
      response.set('warning', `299 - "${warning}"`);
    }
    response.json(
      await auth.tokenEndpoint.exchange({ ...request.query, ...bodyOf(request), ...basicCredentials(request) }),
    );
  });
  router.post('/oauth/revoke', rateLimited(auth, 'token'), ...readBody, async (request, response) => {
    await auth.tokenEndpoint.revoke({ ...bodyOf(request), ...basicCredentials(request) });
    response.json({});
  });
  router.post('/oauth/register', rateLimited(auth, 'registration'), ...readBody, async (request, response) => {
    response.status(201).json(await auth.clients.register(bodyOf(request)));
  });
  router.all(PATHS, (_request, response) => {
    response
      .status(405)
      .set('allow', 'POST')
      .json({ error: 'invalid_request', error_description: 'This endpoint takes only POST.' });
  });

  router.use(PATHS, sendOAuthError);
}

/** Both halves are form-encoded before base64 (RFC 6749, 2.3.1). */
function basicCredentials(request: Request): Params {
  const encoded = /^Basic +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
  if (!encoded) return {};
  const [id = '', ...secret] = Buffer.from(encoded, 'base64').toString().split(':');
  try {
    return { client_id: decodeURIComponent(id), client_secret: decodeURIComponent(secret.join(':')) };
  } catch {
    throw oauthError('invalid_client', 'The Basic credentials are not form-encoded.');
  }
}

const sendOAuthError: ErrorRequestHandler = (thrown: unknown, request, response, next) => {
  // A body parser's message may quote the body, and so a secret.
  const unreadable = thrown instanceof Error && 'expose' in thrown && thrown.expose === true;
  const error = unreadable
    ? oauthError('invalid_request', 'The body must be a form or valid JSON, of at most 64 kB.')
    : thrown;
  if (!(error instanceof PicoError)) return next(thrown);
  if (error.kind === 'busy') response.set('retry-after', String(error.details.retryAfterSeconds));
  if (error.kind === 'unauthenticated' && request.headers.authorization)
    response.set('www-authenticate', 'Basic realm="oauth"');
  response.status(STATUS_OF[error.kind]).json({ error: error.code, error_description: error.message });
};
