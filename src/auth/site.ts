import type { Engine } from '../engine/api.ts';
import type { AuthSettings, RequestHeaders, Surface } from './api.ts';

/** What a token opens: one channel, or with a null `eci` every channel of a mesh. */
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

/** The engine's public URLs. They come from the settings, never from a request's `Host`. */
export class Site {
  constructor(
    private readonly engine: Engine,
    private readonly webauthn: NonNullable<AuthSettings['webauthn']> = {},
  ) {}

  /** Also the OAuth issuer. */
  get baseUrl(): string {
    return this.engine.settings.baseUrl;
  }

  get uiOrigin(): string {
    return new URL(this.webauthn.origin ?? this.baseUrl).origin;
  }

  /** Where a browser is sent: the base URL's path on the origin that holds the session. */
  get uiUrl(): string {
    return this.uiOrigin + new URL(this.baseUrl).pathname.replace(/\/$/, '');
  }

  get relyingParty(): { id: string; name: string } {
    const { hostname, host } = new URL(this.uiOrigin);
    return { id: this.webauthn.rpId ?? hostname, name: this.webauthn.rpName ?? `Pico Engine (${host})` };
  }

  isOwnUrl(url: string): boolean {
    const origin = URL.parse(url)?.origin;
    return origin === this.uiOrigin || origin === new URL(this.baseUrl).origin;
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
  resource(target: Target): string {
    return this.baseUrl + pathOf(target);
  }

  /** Where RFC 9728 metadata for the resource is served. */
  resourceMetadataUrl(target: Target): string {
    return `${this.baseUrl}/.well-known/oauth-protected-resource${pathOf(target)}`;
  }

  parseResource(resource: string): Target | undefined {
    const url = URL.parse(resource)?.href.replace(/\/$/, '');
    const base = new URL(`${this.baseUrl}/`).href;
    if (!url?.startsWith(base)) return undefined;
    const path = url.slice(base.length);
    if (path === 'sky') return { eci: null, surface: 'sky' };
    const eci = /^mcp\/([\w-]+)$/.exec(path)?.[1];
    return eci ? { eci, surface: 'mcp' } : undefined;
  }
}

const pathOf = ({ eci, surface }: Target): string => (surface === 'mcp' ? `/mcp/${eci}` : '/sky');
