// The two routes that a person's browser visits while a client signs in.
import type { ErrorRequestHandler, Response, Router } from 'express';
import type { AuthService } from '../../auth/index.ts';
import { optionalText } from '../../auth/params.ts';
import { PicoError } from '../../errors.ts';
import { STATUS_OF } from '../respond.ts';
import { sendConsentPage } from './pages/consent.ts';
import { html, sendPage } from './pages/layout.ts';
import { bodyOf, notCrossSite, readBody } from './requests.ts';

export function authorizeRoutes(router: Router, auth: AuthService): void {
  router.get('/oauth/authorize', async (request, response) => {
    const step = await auth.consent.begin(auth.accounts.visitor(request.headers), request.query);
    if (step.kind === 'ask') return sendConsentPage(response, auth.engine, step.question);
    if (step.kind === 'redirect') return redirect(response, step.url);
    const query = request.originalUrl.slice(request.originalUrl.indexOf('?'));
    redirect(response, `${auth.site.uiUrl}/?oauth_return=${encodeURIComponent(`/oauth/authorize${query}`)}`);
  });

  router.post('/oauth/approve', notCrossSite(auth), ...readBody, async (request, response) => {
    const owner = auth.accounts.visitor(request.headers);
    if (!owner)
      throw new PicoError(
        'unauthenticated',
        'owner_required',
        'You are no longer signed in. Start again from the client.',
      );
    const body = bodyOf(request);
    const decision = body.decision === 'allow' || body.decision === 'read' ? body.decision : 'deny';
    redirect(response, await auth.consent.answer(owner, optionalText(body, 'question') ?? '', decision));
  });

  router.use(['/oauth/authorize', '/oauth/approve'], sendErrorPage);
}

function redirect(response: Response, url: string): void {
  response.status(303).location(url).set('referrer-policy', 'no-referrer').end();
}

const sendErrorPage: ErrorRequestHandler = (error: unknown, request, response, next) => {
  if (!(error instanceof PicoError)) return next(error);
  // An unknown client is a bad request here; a 401 would make a browser ask for a password.
  response.status(error.code === 'invalid_client' ? 400 : STATUS_OF[error.kind]);
  if (!request.headers.accept?.includes('text/html')) {
    response.json({ error: error.code, error_description: error.message });
    return;
  }
  const body = html`<h1>This client cannot be connected</h1>
    <p class="notice" role="alert">${error.message}</p>
    <p class="fine">Nothing was granted. You can close this tab. <code>${error.code}</code></p>`;
  sendPage(response, { title: 'Cannot connect', body });
};
