/** The network as KRL has it: every request is marked, and one to this engine goes straight to its own port. */
import type { EngineSettings, Fetcher, OutsideRequest, OutsideResponse } from '../options.ts';
import { SecretRequests, type SecretSource } from './secret-requests.ts';

/** Marks every request made for KRL, so that no engine mistakes it for a local tool's. */
const CALL_HEADER = 'x-pico-call';
const LOOPBACK = /^(localhost\.?|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]|\[::ffff:7f00:1\])$/;

export interface FetchOptions {
  /** The mesh whose secrets the request may carry. Without one, neither it nor its answer is changed. */
  meshId: string | undefined;
  /** Names the waiting transaction to this engine, should the request come back to it. */
  callId?: string;
  maxBytes?: number;
  signal?: AbortSignal;
}

/** One spelling for an origin, whatever its case, its default port or its name for this machine. */
const originOf = ({ protocol, hostname, port }: URL): string =>
  `${protocol}//${LOOPBACK.test(hostname) ? 'localhost' : hostname.replace(/\.$/, '')}:${port}`;

export class KrlNetwork {
  private readonly own: { origin: string; path: string }[];
  private readonly withSecrets: SecretRequests | undefined;

  constructor(
    private readonly settings: Pick<EngineSettings, 'baseUrl' | 'localUrl'>,
    private readonly fetcher: Fetcher,
    private readonly stopped: AbortSignal,
    secrets: SecretSource | undefined,
  ) {
    this.withSecrets = secrets && new SecretRequests(secrets, fetcher, (url) => this.ownPath(url) !== undefined);
    const bases = [settings.baseUrl, settings.localUrl].flatMap((base) => (base ? new URL(base) : []));
    this.own = bases.map((base) => ({ origin: originOf(base), path: base.pathname.replace(/\/$/, '') }));
  }

  /** The rest of the URL, if it points at this engine. */
  ownPath(text: string): string | undefined {
    if (!URL.canParse(text)) return undefined;
    const url = new URL(text);
    const base = this.own.find(
      ({ origin, path }) => origin === originOf(url) && `${url.pathname}/`.startsWith(`${path}/`),
    );
    return base && url.pathname.slice(base.path.length).replace(/^\/$/, '') + url.search;
  }

  /** A request to our own base URL goes to our own port, whatever proxy or DNS stands in front of it. */
  fetch(
    request: OutsideRequest,
    { meshId, callId = '1', maxBytes, signal = this.stopped }: FetchOptions,
  ): Promise<OutsideResponse> {
    const { baseUrl, localUrl } = this.settings;
    const path = this.ownPath(request.url);
    const headers: Record<string, string> = { ...request.headers, [CALL_HEADER]: path === undefined ? '1' : callId };
    if (path !== undefined && localUrl) headers.host = new URL(baseUrl).host;
    const url = path !== undefined && localUrl ? localUrl + path : request.url;
    const [marked, options] = [
      { ...request, url, headers },
      { signal, maxBytes },
    ];
    return this.withSecrets && meshId ? this.withSecrets.fetch(meshId, marked, options) : this.fetcher(marked, options);
  }
}
