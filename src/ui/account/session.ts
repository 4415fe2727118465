import { signal } from '@preact/signals';
import { startAuthentication, startRegistration } from '@simplewebauthn/browser';
import type { SessionInfo } from '../../auth/api.ts';
import { request } from '../lib/http.ts';

export interface UiContext {
  allowSelfSignup: boolean;
  session: SessionInfo;
  /** The engine's folder. Only the first mesh's owner is told. */
  home?: string;
}

export const context = signal<UiContext | undefined>(undefined);

export async function loadContext(): Promise<UiContext> {
  const loaded = await request<UiContext>('GET', 'api/ui-context');
  // Every pulse asks, and the whole workspace is drawn again when this changes.
  if (JSON.stringify(loaded) !== JSON.stringify(context.value)) context.value = loaded;
  return loaded;
}

/** The token of the invite that this page was opened with, until it is accepted. */
export const invite = signal(new URLSearchParams(location.search).get('invite'));

export function isSignedIn(): boolean {
  return context.value?.session.authenticated === true;
}

/** Gets options from the engine, lets the browser talk to the authenticator, and has the engine verify the answer. */
async function ceremony<Options>(
  path: string,
  body: object,
  start: (given: { optionsJSON: Options }) => Promise<unknown>,
): Promise<{ bootstrapError?: string }> {
  const optionsJSON = await request<Options>('POST', `auth/${path}/options`, body);
  const answer = await start({ optionsJSON }).catch((error: unknown) => {
    throw new Error(explain(error));
  });
  const verified = await request<{ bootstrapError?: string }>('POST', `auth/${path}/verify`, answer);
  await loadContext();
  return verified;
}

function explain(error: unknown): string {
  const { name, message } = error instanceof Error ? error : new Error(String(error));
  if (!isSecureContext || name === 'SecurityError') {
    return `Passkeys do not work at ${location.origin}. Open the engine at its base URL, on localhost or over HTTPS.`;
  }
  if (name === 'NotAllowedError') return 'No passkey was used: the request was cancelled or timed out.';
  return name === 'InvalidStateError' ? 'This device already holds a passkey for your account.' : message;
}

export const signIn = () => ceremony('login', {}, startAuthentication);
export const signUp = (body: { displayName?: string; invite?: string }) =>
  ceremony('register', body, startRegistration);
export const addPasskey = (label?: string) => ceremony('credentials', { label }, startRegistration);

export async function removePasskey(id: string): Promise<void> {
  await request('DELETE', `auth/credentials/${encodeURIComponent(id)}`);
  await loadContext();
}

export async function signOut(): Promise<void> {
  await request('POST', 'auth/logout', {});
  // A fresh page holds no drafts or results for whoever signs in next.
  sessionStorage.clear();
  location.replace(location.pathname);
}

/** The consent page that sent the user here to sign in. Any other address is ignored, so this is no open redirect. */
export function oauthReturn(): string | undefined {
  const path = new URLSearchParams(location.search).get('oauth_return');
  // Relative, for a base URL with a path.
  return path?.startsWith('/oauth/authorize?') ? `.${path}` : undefined;
}
