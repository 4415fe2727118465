import { isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import { addressMatcher } from '../config/addresses.ts';
import type { Engine } from '../engine/api.ts';
import type { AuthSettings, RequestHeaders, Surface } from './api.ts';

/** What a token opens: one channel or its pico's subtree, or with a null `eci` every channel of a mesh. */
export interface Target {
  eci: string | null;
  surface: Surface;
}

export type CookieName = 'session' | 'ceremony';

export const isEngineCookie = (name: string): boolean => /^pico-(session|ceremony)(-\d+)?$/i.test(name.trim());

export function header(headers: RequestHeaders, name: string): string | undefined {
  const value = headers[name];
  return Array.isArray(value) ? value[0] : value;
}

/** The engine's public URLs. They come from the settings; a request's `Host` only picks among the engine's names. */
export class Site {
  /** Every call with a token asks for `baseUrlFor`, nearly always with the same `Host`. */
  private lastHost: { host?: string | null; baseUrl: string } = { host: null, baseUrl: '' };

  constructor(
    private readonly engine: Engine,
    private readonly settings: Pick<AuthSettings, 'webauthn' | 'allowedHosts'>,
  ) {}

  /** Also the OAuth issuer. */
  get baseUrl(): string {
    return this.engine.settings.baseUrl;
  }

  get uiOrigin(): string {
    return new URL(this.settings.webauthn?.origin ?? this.baseUrl).origin;
  }

  /** Where a browser is sent: the base URL's path on the origin that holds the session. */
  get uiUrl(): string {
    return this.uiOrigin + new URL(this.baseUrl).pathname.replace(/\/$/, '');
  }

  get relyingParty(): { id: string; name: string } {
    const { hostname, host } = new URL(this.uiOrigin);
    const { rpId = hostname, rpName = `Pico Engine (${host})` } = this.settings.webauthn ?? {};
    return { id: rpId, name: rpName };
  }

  isOwnUrl(url: string): boolean {
    const origin = URL.parse(url)?.origin;
    return origin === this.uiOrigin || origin === new URL(this.baseUrl).origin;
  }

  /** Whether a browser that follows the URL may arrive at this engine, under any of its names and addresses. */
  leadsHere(text: string): boolean {
    const url = new URL(text);
    const own = [this.baseUrl, this.uiOrigin, this.engine.settings.localUrl ?? this.baseUrl].map(
      (each) => new URL(each),
    );
    if (!/^https?:$/.test(url.protocol) || !own.some((each) => portOf(each) === portOf(url))) return false;
    const name = url.hostname.replace(/\.$/, '');
    const names = [...own.map(({ hostname }) => hostname), ...(this.settings.allowedHosts ?? [])];
    return names.includes(name) || /(^|\.)localhost$/.test(name) || isThisMachine(addressIn(name));
  }

  /** The base URL as this client spells it. One that typed `127.0.0.1` refuses metadata that names `localhost`. */
  baseUrlFor(headers: RequestHeaders): string {
    const host = header(headers, 'host');
    if (host === this.lastHost.host) return this.lastHost.baseUrl;
    this.lastHost = { host, baseUrl: this.respelled(URL.parse(`http://${host}`)) };
    return this.lastHost.baseUrl;
  }

  /** Only a URL with the base URL's own port counts: a proxy may put its upstream's address in `Host`. */
  private respelled(url: URL | null): string {
    const base = new URL(this.baseUrl);
    if (!url?.port || url.port !== base.port) return this.baseUrl;
    const { hostname } = url;
    const isOurs =
      hostname === 'localhost' || isIP(addressIn(hostname)) || this.settings.allowedHosts?.includes(hostname);
    if (!isOurs || hostname === base.hostname) return this.baseUrl;
    base.hostname = hostname;
    return base.href.replace(/\/$/, '');
  }

  /**
   * Whose page caused a request. Browsers send `Sec-Fetch-Site` only to HTTPS and loopback, and `Origin` not on
   * a plain GET, so `Referer` is the last resort. A sandboxed page counts as foreign, whatever its URL.
   */
  provenance(headers: RequestHeaders): 'own' | 'foreign' | 'unknown' {
    const fetchSite = header(headers, 'sec-fetch-site');
    const page = header(headers, 'origin') ?? (fetchSite ? undefined : header(headers, 'referer'));
    if (fetchSite === 'cross-site' || fetchSite === 'same-site') return 'foreign';
    if (page !== undefined) return this.isOwnUrl(page) ? 'own' : 'foreign';
    return fetchSite === 'same-origin' ? 'own' : 'unknown';
  }

  /** Browsers share cookies between the ports of a host, so the port is part of the name. */
  cookieName(name: CookieName): string {
    const { port } = new URL(this.uiOrigin);
    return port ? `pico-${name}-${port}` : `pico-${name}`;
  }

  cookie(headers: RequestHeaders, name: CookieName): string | undefined {
    const cookies = header(headers, 'cookie');
    if (!cookies) return undefined;
    const start = `${this.cookieName(name)}=`;
    const pairs = cookies.split(';').map((pair) => pair.trim());
    return pairs.find((pair) => pair.startsWith(start))?.slice(start.length);
  }

  /** The RFC 8707 resource indicator. */
  resource(target: Target, baseUrl = this.baseUrl): string {
    return baseUrl + pathOf(target);
  }

  /** Where RFC 9728 metadata for the resource is served. */
  resourceMetadataUrl(target: Target, baseUrl: string): string {
    return `${baseUrl}/.well-known/oauth-protected-resource${pathOf(target)}`;
  }

  parseResource(resource: string): Target | undefined {
    const path = this.pathWithin(resource);
    if (path === '/sky') return { eci: null, surface: 'sky' };
    const [, mesh, eci] = /^\/mcp(\/mesh)?\/([\w-]+)$/.exec(path ?? '') ?? [];
    return eci ? { eci, surface: mesh ? 'mesh' : 'mcp' } : undefined;
  }

  /** Some clients send the server's origin or base URL as the resource, which says no more than leaving it out. */
  namesWholeEngine(resource: string): boolean {
    return this.pathWithin(resource) === '' || URL.parse(resource)?.href === new URL('/', this.baseUrl).href;
  }

  /** What follows the base URL, without a query, a fragment or a last slash. */
  private pathWithin(text: string): string | undefined {
    const url = URL.parse(text);
    const base = new URL(`${this.respelled(url)}/`).href;
    const plain = `${url?.origin}${url?.pathname.replace(/\/$/, '')}/`;
    return plain.startsWith(base) ? plain.slice(base.length - 1, -1) : undefined;
  }
}

const pathOf = ({ eci, surface }: Target): string =>
  ({ mcp: `/mcp/${eci}`, mesh: `/mcp/mesh/${eci}`, sky: '/sky', metrics: '/metrics' })[surface];

const portOf = ({ port, protocol }: URL): string => port || (protocol === 'https:' ? '443' : '80');

const addressIn = (hostname: string): string => hostname.replace(/^\[|\]$/g, '');

function isThisMachine(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((list = []) => list.map((each) => each.address));
  return isIP(address) !== 0 && addressMatcher(['127.0.0.0/8', '0.0.0.0', '::', '::1', ...own])(address);
}
