import { Agent } from 'node:http';
import { isIP } from 'node:net';
import type { Limits } from '../../config/limits.ts';
import { messageOf, PicoError } from '../../errors.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import type { Fetcher, OutsideRequest, OutsideResponse } from '../options.ts';
import { exchange, type Hop, locationOf, readBody } from './exchange.ts';
import { addressGuard, blockedError, guardedLookup, type Resolver, systemResolver } from './guard.ts';

export interface FetcherOptions {
  limits: Pick<Limits, 'outsideMs' | 'outsideBytes' | 'sourceBytes' | 'redirects'>;
  blockedRanges: readonly string[];
  resolve?: Resolver;
  /** The engine's own address, which `blockedRanges` never closes. */
  localUrl?: string;
}

/** Below the five seconds after which many servers drop an idle connection. */
const IDLE_MS = 4_000;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const FOR_ONE_ORIGIN = /auth|cookie|token|secret|password|api-?key|^host$|^x-pico-/;

const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the server closed the connection before it had answered',
  ENOTFOUND: 'the host name is unknown',
  EAI_AGAIN: 'the host name could not be looked up',
  EHOSTUNREACH: 'the host is unreachable',
  ENETUNREACH: 'the network is unreachable',
  ETIMEDOUT: 'the connection timed out',
};

/** Leaves out the user name, the password and the query, where secrets travel. */
const shown = (url: URL) => url.origin + url.pathname;

function parseUrl(text: string, from?: URL): URL {
  const url = URL.canParse(text, from?.href) ? new URL(text, from) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  const subject = from ? `${shown(from)} redirects to something that` : JSON.stringify(text.replace(/\?.*/s, ''));
  throw new PicoError('invalid', 'invalid_url', `${subject} is not an http: or https: URL.`);
}

function firstHop({ method, url, headers, body }: OutsideRequest): Hop {
  const { 'content-length': _length, 'transfer-encoding': _framing, ...rest } = headers;
  const defaults = { accept: '*/*', 'accept-encoding': 'gzip, br', 'user-agent': 'picomesh', 'x-pico-call': '1' };
  return { method: method.toUpperCase(), url: parseUrl(url), headers: { ...defaults, ...rest }, body };
}

function redirected(hop: Hop, status: number, location: string): Hop {
  const url = parseUrl(location, hop.url);
  const toGet = (status === 303 && hop.method !== 'HEAD') || (status < 303 && hop.method === 'POST');
  const leaves = url.origin !== hop.url.origin;
  const kept = Object.entries(hop.headers).filter(
    ([name]) => !(leaves && FOR_ONE_ORIGIN.test(name)) && !(toGet && name.startsWith('content-')),
  );
  const headers = { 'x-pico-call': '1', ...Object.fromEntries(kept) };
  return toGet ? { method: 'GET', url, headers } : { ...hop, url, headers };
}

/** Every request carries `x-pico-call`, so that no engine takes it for its owner's. `close` ends idle connections. */
export function createFetcher(options: FetcherOptions): Fetcher & { close(): void } {
  const { limits, blockedRanges, resolve = systemResolver, localUrl } = options;
  const refusal = addressGuard(blockedRanges);
  const pooling = { keepAlive: true, timeout: IDLE_MS, maxFreeSockets: 32, lookup: guardedLookup(resolve, refusal) };
  const plain = new Agent(pooling);
  let secure: Agent | undefined;

  async function send(hop: Hop, signal: AbortSignal) {
    // A socket does not look up an IP address.
    const host = hop.url.hostname.replace(/^\[|\]$/g, '');
    const reason = isIP(host) !== 0 && hop.url.origin !== localUrl ? refusal(host) : undefined;
    if (reason) throw blockedError(hop.url.origin, reason);
    if (hop.url.protocol === 'http:') return exchange(hop, plain, signal);
    const https = await import('node:https');
    secure ??= new https.Agent(pooling);
    return exchange(hop, secure, signal);
  }

  function tooLarge(url: URL, maxBytes: number): PicoError {
    const what = `the answer of ${shown(url)} is too large`;
    const limit = (['outsideBytes', 'sourceBytes'] as const).find((name) => limits[name] === maxBytes);
    if (limit) return limitError(limit, maxBytes, what);
    return new PicoError('failed', 'limit_exceeded', `Stopped: ${what} (over ${maxBytes} bytes).`);
  }

  function tooSlow(url: URL, timeoutMs: number): PicoError {
    const what = `${shown(url)} timed out`;
    if (timeoutMs === limits.outsideMs) return limitError('outsideMs', timeoutMs, what);
    return new PicoError('failed', 'limit_exceeded', `Stopped: ${what} after ${timeoutMs} ms.`);
  }

  const fetcher: Fetcher = async (
    request,
    { signal, maxBytes = limits.outsideBytes, timeoutMs = limits.outsideMs, onRedirect } = {},
  ) => {
    let hop = firstHop(request);
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(tooSlow(hop.url, timeoutMs)), timeoutMs);
    const cancel = () =>
      stop.abort(signal?.reason instanceof PicoError ? signal.reason : new Error('the call was cancelled'));
    if (signal?.aborted) cancel();
    signal?.addEventListener('abort', cancel);
    try {
      for (let redirects = 0; ; redirects++) {
        const response = await send(hop, stop.signal);
        const { statusCode: status = 0, statusMessage: statusText = '' } = response;
        const location = locationOf(response);
        const headers = location === undefined ? response.headers : { ...response.headers, location };
        if (!request.followRedirects || !REDIRECTS.has(status) || !headers.location) {
          const body = await readBody(response, maxBytes);
          if (!body) throw tooLarge(hop.url, maxBytes);
          return { status, statusText, headers: headers as OutsideResponse['headers'], body };
        }
        response.destroy();
        if (redirects === limits.redirects)
          throw limitError('redirects', redirects, `${shown(hop.url)} keeps redirecting`);
        hop = redirected(hop, status, headers.location);
        if (onRedirect) hop = { ...onRedirect({ ...hop, url: hop.url.href, followRedirects: true }), url: hop.url };
      }
    } catch (thrown) {
      const error: unknown = stop.signal.aborted ? stop.signal.reason : thrown;
      if (error instanceof PicoError) throw error;
      const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
      throw new PicoError('unavailable', 'fetch_failed', `${hop.method} ${shown(hop.url)} failed: ${cause}.`);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', cancel);
    }
  };

  const close = () => {
    plain.destroy();
    secure?.destroy();
  };
  return Object.assign(fetcher, { close });
}
