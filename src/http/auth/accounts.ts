// `/auth/*`: sessions, passkeys, sign-in links and invites.
import type { CookieOptions, Request, Response, Router } from 'express';
import { type Account, SESSION_MS, type SignedIn } from '../../auth/accounts.ts';
import type { AuthService } from '../../auth/index.ts';
import { optionalText, requiredText } from '../../auth/params.ts';
import { CEREMONY_MS, type Challenge } from '../../auth/passkeys.ts';
import { PicoError } from '../../errors.ts';
import { sendLinkPage } from './pages/link.ts';
import { bodyOf, notCrossSite, pathParam, rateLimited, readBody, requireOwner } from './requests.ts';

export function accountRoutes(router: Router, auth: AuthService): void {
  const { site, accounts, passkeys, invites } = auth;
  const ownPage = [notCrossSite(auth), ...readBody];
  const signingIn = [notCrossSite(auth), rateLimited(auth, 'signIn'), ...readBody];

  const cookieOptions = (maxAge?: number): CookieOptions => ({
    httpOnly: true,
    sameSite: 'lax',
    secure: site.uiOrigin.startsWith('https:'),
    // Under a path prefix, the other applications on this host are not sent the cookie.
    path: new URL(site.baseUrl).pathname,
    maxAge,
  });
  const ceremonyOf = (request: Request) => site.cookie(request.headers, 'ceremony');

  function sendChallenge(response: Response, { options, ceremony }: Challenge): void {
    response.cookie(site.cookieName('ceremony'), ceremony, cookieOptions(CEREMONY_MS)).json(options);
  }

  function sendSession(response: Response, { account, session, ...rest }: SignedIn): void {
    const uiECI = auth.engine.pico(account.meshId)?.uiEci;
    response.cookie(site.cookieName('session'), session, cookieOptions(SESSION_MS));
    response.json({ verified: true, accountId: account.id, rootPicoId: account.meshId, uiECI, ...rest });
  }

  function requireAccount(request: Request): Account {
    const owner = requireOwner(auth, request);
    const account = owner.kind === 'account' ? accounts.get(owner.accountId) : undefined;
    if (account) return account;
    throw new PicoError(
      'forbidden',
      'session_required',
      'Passkeys belong to an account, and the internal token is none. Run `engine open`.',
    );
  }

  router.get('/auth/session', (request, response) => response.json(auth.session(request.headers)));
  router.post('/auth/logout', ...ownPage, async (request, response) => {
    await accounts.signOut(request.headers);
    response.clearCookie(site.cookieName('session'), cookieOptions()).json({ ok: true });
  });

  router.get('/auth/link', (_request, response) => sendLinkPage(response));
  router.post('/auth/link', ...signingIn, async (request, response) => {
    sendSession(response, await accounts.redeemLink(requiredText(bodyOf(request), 'token')));
  });

  router.post('/auth/login/options', ...signingIn, async (_request, response) =>
    sendChallenge(response, await passkeys.beginSignIn()),
  );
  router.post('/auth/login/verify', ...signingIn, async (request, response) => {
    sendSession(response, await passkeys.finishSignIn(ceremonyOf(request), bodyOf(request)));
  });

  router.post('/auth/register/options', ...ownPage, rateLimited(auth, 'registration'), async (request, response) => {
    sendChallenge(response, await passkeys.beginSignUp(bodyOf(request)));
  });
  router.post('/auth/register/verify', ...signingIn, async (request, response) => {
    sendSession(response, await passkeys.finishSignUp(ceremonyOf(request), bodyOf(request)));
  });

  // In pico-engine the first visitor takes the existing root.
  router.post(['/auth/claim/options', '/auth/claim/verify'], () => {
    throw new PicoError(
      'forbidden',
      'link_required',
      "The first root is claimed with a sign-in link. Run `engine open` on the engine's host.",
    );
  });

  router.post('/auth/credentials/options', ...ownPage, async (request, response) => {
    sendChallenge(response, await passkeys.beginAdd(requireAccount(request), bodyOf(request)));
  });
  router.post('/auth/credentials/verify', ...ownPage, async (request, response) => {
    const { id } = await passkeys.finishAdd(requireAccount(request), ceremonyOf(request), bodyOf(request));
    response.json({ verified: true, id });
  });
  router.delete('/auth/credentials/:id', ...ownPage, async (request, response) => {
    await accounts.removePasskey(requireAccount(request), pathParam(request, 'id'), request.headers);
    response.json({ ok: true });
  });

  router.post('/auth/invites', ...ownPage, async (request, response) => {
    const owner = requireOwner(auth, request);
    const body = bodyOf(request);
    response.json(
      await auth.createInvite(owner, {
        label: optionalText(body, 'label'),
        bootstrapUrl: optionalText(body, 'bootstrapUrl'),
      }),
    );
  });
  router.get('/auth/invites/:token', rateLimited(auth, 'signIn'), (request, response) => {
    const info = invites.find(pathParam(request, 'token'))?.info;
    const { label, bootstrapUrl, bootstrapRid, expiresAt } = info ?? {};
    response.json({ valid: info !== undefined, label, bootstrapUrl, bootstrapRid, expiresAt });
  });
}
