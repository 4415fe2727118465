// What a client publishes about itself: its metadata document and its keys. A stranger chooses these URLs.
import { addressMatcher, isLoopbackHost } from '../config/addresses.ts';
import type { OutsideResponse } from '../engine/options.ts';
import { messageOf } from '../errors.ts';
import { isJsonMap, type JsonMap } from '../json.ts';
import type { Context } from './context.ts';
import { oauthError } from './params.ts';
import { ShortLived } from './short-lived.ts';
import { DAY_MS, MINUTE_MS } from './time.ts';

const FETCH_LIMITS = { maxBytes: 16 * 1024, timeoutMs: 5000 };
const DEFAULT_FRESH_MS = 5 * MINUTE_MS;
const MAX_DOCUMENTS = 200;

/** Loopback, private, shared, benchmarking, multicast and reserved addresses (RFC 6890). */
const NOT_PUBLIC = [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '224.0.0.0/3',
  '::1',
  '64:ff9b:1::/48',
  'fc00::/7',
  'fec0::/10',
  'ff00::/8',
];

/** Where documents are never fetched from. An engine that is not public itself may have clients beside it. */
export function rangesClosedToClients(baseUrl: string): string[] {
  const { hostname } = new URL(baseUrl);
  const isPrivate = isLoopbackHost(hostname) || addressMatcher(NOT_PUBLIC)(hostname.replace(/^\[|\]$/g, ''));
  return isPrivate ? [] : NOT_PUBLIC;
}

/** How long an answer may be reused (RFC 9111, 4.2), up to a day. */
function freshMs({ headers }: OutsideResponse, now: number): number {
  const text = (name: string) => String(headers[name] ?? '');
  if (/\bno-(store|cache)\b/i.test(text('cache-control'))) return 0;
  const maxAge = /\bmax-age="?(\d+)/i.exec(text('cache-control'))?.[1];
  const untilExpires = Date.parse(text('expires')) - (Date.parse(text('date')) || now) || 0;
  const lifetimeMs = maxAge ? Number(maxAge) * 1000 : text('expires') ? untilExpires : DEFAULT_FRESH_MS;
  return Math.min(lifetimeMs - (Number(text('age')) || 0) * 1000, DAY_MS);
}

export class ClientDocuments {
  private readonly cache: ShortLived<JsonMap>;

  constructor(private readonly context: Context) {
    this.cache = new ShortLived(context.clock, DEFAULT_FRESH_MS, MAX_DOCUMENTS);
  }

  /**
   * Gives what `parse` makes of the JSON object at `url`. A document that it refuses is not kept.
   * Redirects are not followed: the host in the URL is what the owner is shown.
   */
  async read<T>(url: string, what: string, parse: (document: JsonMap) => T): Promise<T> {
    const cached = this.cache.get(url);
    if (cached) return parse(cached);
    const { fetcher, clientFetcher = fetcher, clock } = this.context;
    const refuse = (reason: string, details?: { unreachable: boolean }) =>
      oauthError('invalid_client', `The client's ${what} ${reason}.`, details);
    const request = { method: 'GET', url, headers: { accept: 'application/json' }, followRedirects: false };
    const response = await clientFetcher(request, FETCH_LIMITS).catch((error: unknown) => {
      throw refuse(`could not be fetched (${messageOf(error)})`, { unreachable: true });
    });
    const { status, body } = response;
    if (status !== 200) throw refuse(`answered with status ${status}`, { unreachable: status >= 500 });
    const document: unknown = await new Response(Buffer.from(body).toString()).json().catch(() => undefined);
    if (!isJsonMap(document)) throw refuse('is not a JSON object');
    const parsed = parse(document);
    const lifetimeMs = freshMs(response, clock.now());
    if (lifetimeMs > 0) this.cache.set(url, document, lifetimeMs);
    return parsed;
  }

  forget(url: string): void {
    this.cache.take(url);
  }
}
