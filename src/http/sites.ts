// Where a request comes from and which name it uses for the engine.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { isLoopback, type RunningConfig } from '../config/index.ts';

const PROXY_HEADERS = ['forwarded', 'via', 'x-forwarded-for', 'x-forwarded-host', 'x-forwarded-proto', 'x-real-ip'];

const hostnameOf = ({ host = '' }: IncomingHttpHeaders) => host.toLowerCase().replace(/:\d*$/, '');

export class Sites {
  readonly #hostnames: Set<string>;
  readonly #origins: Set<string>;
  readonly #localHosts: Set<string>;
  readonly #pagesHostname: string | undefined;

  constructor(private readonly config: RunningConfig) {
    const own = [config.baseUrl, config.webauthn.origin, config.localUrl].map((url) => new URL(url));
    this.#hostnames = new Set(['localhost', ...own.map((url) => url.hostname), ...config.allowedHosts]);
    this.#localHosts = new Set(
      ['localhost', '127.0.0.1', '[::1]'].map((name) => new URL(`http://${name}:${config.port}`).host),
    );
    this.#origins = new Set([
      ...own.map((url) => url.origin),
      ...[...this.#localHosts].map((host) => `http://${host}`),
    ]);
    if (config.pagesUrl) this.#origins.delete(config.pagesUrl);
    this.#pagesHostname = config.pagesUrl && new URL(config.pagesUrl).hostname;
  }

  /** Against DNS rebinding, which needs a name: an IP address is always known. */
  isKnownHost(headers: IncomingHttpHeaders): boolean {
    const hostname = hostnameOf(headers);
    return this.#hostnames.has(hostname) || isIP(hostname.replace(/^\[(.*)\]$/, '$1')) !== 0;
  }

  isPagesHost(headers: IncomingHttpHeaders): boolean {
    return this.#pagesHostname !== undefined && hostnameOf(headers) === this.#pagesHostname;
  }

  isOwnOrigin(origin: string): boolean {
    return this.#origins.has(origin);
  }

  /** Whether the local bypass applies: a program on this machine, or the engine's own page, speaks to it directly. */
  isLocal({ headers, socket }: IncomingMessage): boolean {
    if (!this.config.allowLocalhostChannelBypass || !isLoopback(socket.remoteAddress ?? '')) return false;
    if (headers['x-pico-call'] !== undefined || PROXY_HEADERS.some((name) => headers[name] !== undefined)) return false;
    if (!this.#localHosts.has(headers.host?.toLowerCase() ?? '') || this.isPagesHost(headers)) return false;
    const { origin, referer, 'sec-fetch-site': site } = headers;
    return (
      (site === undefined || site === 'none' || site === 'same-origin') &&
      (origin === undefined || this.isOwnOrigin(origin)) &&
      (referer === undefined || (URL.canParse(referer) && this.isOwnOrigin(new URL(referer).origin)))
    );
  }
}
