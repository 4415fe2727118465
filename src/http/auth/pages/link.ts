import type { Response } from 'express';
import { html, sendPage } from './layout.ts';

/**
 * The secret is in the URL's fragment, so only a script can hand it over. URLs are relative, for a base URL with a
 * path.
 */
const SCRIPT = `
const token = location.hash.slice(1);
history.replaceState(null, '', location.pathname);
addEventListener('hashchange', () => location.reload());
(async () => {
  if (!token) throw new Error('This link is incomplete. Copy all of it, including the part after the #.');
  const headers = { 'content-type': 'application/json' };
  const response = await fetch('link', { method: 'POST', headers, body: JSON.stringify({ token }) });
  const { path, error } = await response.json();
  if (!response.ok) throw new Error(error);
  location.replace('..' + path);
})().catch((error) => {
  document.querySelector('h1').textContent = 'This link did not sign you in';
  document.querySelector('.notice').textContent = error.message;
  for (const element of document.querySelectorAll('[hidden]')) element.hidden = false;
});
`;

export function sendLinkPage(response: Response): void {
  const body = html`<h1>Signing you in…</h1>
    <noscript>Signing in needs JavaScript.</noscript>
    <p class="notice" role="alert" hidden></p>
    <p hidden><a href="../">Go to the workspace</a></p>`;
  sendPage(response, { title: 'Sign in', body, script: SCRIPT });
}
