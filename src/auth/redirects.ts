import { oauthError } from './params.ts';

const MAX_URIS = 10;
const MAX_URI_LENGTH = 500;
const LOOPBACK = /^(http:\/\/(?:localhost|127\.0\.0\.1|\[::1\]))(?::\d{1,5})?(?=[/?]|$)/;
/** Schemes that a browser handles itself. Any other belongs to an app, such as `cursor:` or `vscode:`. */
const BROWSER_SCHEMES = /^(javascript|vbscript|data|blob|file|filesystem|about|view-source|ftp|wss?):$/;

export const isLoopbackUri = (uri: string): boolean => LOOPBACK.test(uri);

/** Plain HTTP off loopback shows the code to the network, so only an owner may register it. */
export function parseRedirectUris(value: unknown, { allowHttp }: { allowHttp: boolean }): string[] {
  if (!Array.isArray(value) || value.length === 0 || value.length > MAX_URIS) {
    throw oauthError('invalid_redirect_uri', `redirect_uris must be a list of 1 to ${MAX_URIS} URIs.`);
  }
  return value.map((uri: unknown, index) => {
    const refuse = (reason: string) => oauthError('invalid_redirect_uri', `redirect_uris[${index}] ${reason}.`);
    const url = typeof uri === 'string' && uri.length <= MAX_URI_LENGTH ? URL.parse(uri) : null;
    if (typeof uri !== 'string' || !url)
      throw refuse(`must be an absolute URI of at most ${MAX_URI_LENGTH} characters`);
    if (/[#\s]/.test(uri) || url.username || url.password) throw refuse('may have no fragment, spaces or user name');
    if (BROWSER_SCHEMES.test(url.protocol)) throw refuse(`may not use ${url.protocol}`);
    if (url.protocol === 'http:' && !allowHttp && !isLoopbackUri(uri))
      throw refuse('must use https, unless it is on loopback');
    return uri;
  });
}

/** Exact, except that a native app picks its loopback port when it runs (RFC 8252, 7.3). */
export function matchesRedirect(registered: readonly string[], uri: string): boolean {
  const withoutPort = (each: string) => each.replace(LOOPBACK, '$1');
  return URL.canParse(uri) && registered.some((each) => withoutPort(each) === withoutPort(uri));
}
