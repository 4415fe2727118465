// The pages that end an authorization without a redirect.
import type { Response } from 'express';
import type { Scope } from '../../../auth/api.ts';
import type { PicoError } from '../../../errors.ts';
import { html, sendPage } from './layout.ts';

function linkTo(url: string | undefined, text: string) {
  if (url === undefined) return undefined;
  const { protocol, host } = new URL(url);
  return html`<p><a href="${url}" rel="noreferrer">${text} ${protocol.startsWith('http') ? host : protocol}</a></p>`;
}

export function sendRefusalPage(response: Response, { code, message }: PicoError, clientUrl?: string): void {
  // An earlier answer to a stale form may well have granted something.
  const effect = code === 'stale_consent' ? 'This changed nothing.' : 'Nothing was granted.';
  const body = html`<h1>This client cannot be connected</h1>
    <p class="notice" role="alert">${message}</p>
    ${linkTo(clientUrl, 'If you trust the client, report this to it at')}
    <p class="fine">${effect} You can close this tab. <code>${code}</code></p>`;
  sendPage(response, { title: 'Cannot connect', body });
}

export function describeAnswer(scopes: readonly Scope[]): string {
  const answer = scopes.length === 0 ? 'denied' : scopes.includes('mesh:act') ? 'allowed' : 'allowed read-only';
  return `You have already ${answer} access, and that answer stands.`;
}

export function sendAnsweredPage(response: Response, scopes: readonly Scope[], clientUrl?: string): void {
  const body = html`<h1>${scopes.length === 0 ? 'Access was denied' : 'Access was granted'}</h1>
    <p role="status">${describeAnswer(scopes)}</p>
    ${linkTo(clientUrl, 'If the client is still waiting, continue to')}
    <p class="fine">You can close this tab.</p>`;
  sendPage(response, { title: 'Answered already', body });
}
