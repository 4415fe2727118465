// The two routes that a person's browser visits while a client signs in.
import type { ErrorRequestHandler, Request, Response, Router } from 'express';
import type { Step } from '../../auth/consent.ts';
import type { AuthService } from '../../auth/index.ts';
import { optionalText } from '../../auth/params.ts';
import { PicoError } from '../../errors.ts';
import { STATUS_OF } from '../respond.ts';
import { sendConsentPage } from './pages/consent.ts';
import { describeAnswer, sendAnsweredPage, sendRefusalPage } from './pages/outcome.ts';
import { bodyOf, notCrossSite, readBody } from './requests.ts';

const wantsPage = (request: Request) => request.headers.accept?.includes('text/html') ?? false;

export function authorizeRoutes(router: Router, auth: AuthService): void {
  function take(step: Step, request: Request, response: Response): void {
    switch (step.kind) {
      case 'signIn': {
        const query = request.originalUrl.slice(request.originalUrl.indexOf('?'));
        return redirect(response, `${auth.site.uiUrl}/?oauth_return=${encodeURIComponent(`/oauth/authorize${query}`)}`);
      }
      case 'ask':
        return sendConsentPage(response.status(step.problem ? 400 : 200), auth, step.question, step.problem);
      case 'redirect':
        return redirect(response, step.url);
      case 'refuse':
        return refuse(request, response, step.error, step.url);
      case 'answered':
        if (wantsPage(request)) return sendAnsweredPage(response, step.scopes, step.url);
        throw new PicoError('forbidden', 'stale_consent', describeAnswer(step.scopes));
    }
  }

  router.get('/oauth/authorize', async (request, response) => {
    take(await auth.consent.begin(auth.accounts.visitor(request.headers), request.query), request, response);
  });

  router.post('/oauth/approve', notCrossSite(auth), ...readBody, async (request, response) => {
    const owner = auth.accounts.visitor(request.headers);
    if (!owner) {
      const message = 'You are no longer signed in. Start again from the client.';
      throw new PicoError('unauthenticated', 'owner_required', message);
    }
    const body = bodyOf(request);
    const step = await auth.consent.answer(owner, optionalText(body, 'question') ?? '', {
      decision: body.decision === 'allow' || body.decision === 'read' ? body.decision : 'deny',
      resource: optionalText(body, 'other')?.trim() || optionalText(body, 'resource'),
      requireToken: isTicked(body.requireToken),
      requireTokenInside: isTicked(body.requireTokenInside),
    });
    take(step, request, response);
  });

  router.use(['/oauth/authorize', '/oauth/approve'], sendError);
}

const isTicked = (box: unknown): boolean => Boolean(box) && box !== 'false';

function redirect(response: Response, url: string): void {
  response.status(303).location(url).set('referrer-policy', 'no-referrer').end();
}

function refuse(request: Request, response: Response, error: PicoError, clientUrl?: string): void {
  // An unknown client is a bad request here; a 401 would make a browser ask for a password.
  response.status(error.code === 'invalid_client' ? 400 : STATUS_OF[error.kind]);
  if (wantsPage(request)) sendRefusalPage(response, error, clientUrl);
  else response.json({ error: error.code, error_description: error.message });
}

const sendError: ErrorRequestHandler = (error: unknown, request, response, next) =>
  error instanceof PicoError ? refuse(request, response, error) : next(error);
