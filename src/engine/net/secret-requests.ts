/** The one moment at which a secret has its value: a request that leaves for one of its hosts. */
import { isAmongHosts } from '../../config/secret-hosts.ts';
import { PicoError } from '../../errors.ts';
import type { Fetcher, OutsideRequest, OutsideResponse } from '../options.ts';
import { concealedResponse, concealer, filledRequest, placeholderFor, type Reveal } from './placeholders.ts';

export interface Secret {
  name: string;
  value: string;
  hosts: readonly string[];
}

/** The secrets of every mesh, with their values. */
export interface SecretSource {
  /** Throws if it is not set, or cannot be read. */
  open(meshId: string, name: string): Secret;
  /** Those that may be sent to this URL, and can be read. */
  openFor(meshId: string, url: URL): Secret[];
}

/** Masking a shorter value would spoil honest text. One that this request did not carry is less likely to come back. */
const SHORTEST_MASKED = { carried: 4, other: 8 };
const MAX_CONCEALERS = 200;

const refusal = (name: string, problem: string): PicoError =>
  new PicoError('forbidden', 'secret_not_allowed', `The secret "${name}" ${problem}`);

function requireAllowed({ name, hosts }: Secret, request: OutsideRequest, shownUrl: string): void {
  const url = URL.canParse(request.url) ? new URL(request.url) : undefined;
  if (!url || !isAmongHosts(hosts, url)) {
    const where = URL.canParse(shownUrl) ? new URL(shownUrl).origin : 'this URL';
    throw refusal(name, `may be sent only to ${hosts.join(', ')}, and not to ${where}. set_secret changes its hosts.`);
  }
  // A server that several sites share picks one by this header.
  const { host = url.host } = request.headers;
  if (!URL.canParse(`http://${host}`) || !isAmongHosts(hosts, new URL(`${url.protocol}//${host}`)))
    throw refusal(name, 'is not sent with a Host header that names another host.');
}

export class SecretRequests {
  private readonly concealers = new Map<string, (text: string) => string>();

  constructor(
    private readonly secrets: SecretSource,
    private readonly fetcher: Fetcher,
    private readonly isOwnUrl: (url: string) => boolean,
  ) {}

  async fetch(meshId: string, given: OutsideRequest, options: Parameters<Fetcher>[1]): Promise<OutsideResponse> {
    const carried = new Map<string, Secret>();
    const reveal: Reveal = (placeholder, name) => {
      if (placeholder !== placeholderFor(meshId, name)) return undefined;
      if (!carried.has(name)) carried.set(name, this.secrets.open(meshId, name));
      return carried.get(name)?.value;
    };
    const request = filledRequest(given, reveal);
    for (const secret of carried.values()) {
      if (this.isOwnUrl(request.url))
        throw refusal(secret.name, 'is never sent to this engine, which would record it.');
      requireAllowed(secret, request, given.url);
    }
    // A host may also give back what an earlier request brought it.
    const known = URL.canParse(request.url) ? this.secrets.openFor(meshId, new URL(request.url)) : [];
    if (carried.size + known.length === 0) return this.fetcher(given, options);

    const hidden = known
      .filter(({ name, value }) => value.length >= SHORTEST_MASKED[carried.has(name) ? 'carried' : 'other'])
      .sort((a, b) => b.value.length - a.value.length);
    const logins = Object.entries(request.headers).flatMap(([name, text]) =>
      text !== given.headers[name] && /^Basic /i.test(text) ? [[text.slice(6), given.headers[name]?.slice(6)]] : [],
    );
    const steps = [
      ...logins.map(([sent = '', shown = '']) => this.concealerOf(sent, shown)),
      ...hidden.map(({ name, value }) => this.concealerOf(value, placeholderFor(meshId, name))),
    ];
    const conceal = (text: string): string => steps.reduce((masked, step) => step(masked), text);

    const onRedirect = (next: OutsideRequest): OutsideRequest => {
      const url = new URL(next.url);
      const isAllowed = ({ hosts }: Secret) => isAmongHosts(hosts, url) && !this.isOwnUrl(next.url);
      const barred = [...carried.values()].find((secret) => !isAllowed(secret));
      if (!barred) return next;
      if (conceal(next.url) !== next.url || (next.body !== undefined && request.body !== given.body))
        throw refusal(barred.name, `was not sent on to ${url.origin}, where the server redirected the request.`);
      const headers = Object.entries(next.headers).filter(([name]) => request.headers[name] === given.headers[name]);
      return { ...next, headers: Object.fromEntries(headers) };
    };
    try {
      return concealedResponse(await this.fetcher(request, { ...options, onRedirect }), conceal);
    } catch (error) {
      if (!(error instanceof PicoError)) throw error;
      // The message leaves out the query, and so may hold only a part of a secret that is a whole URL.
      const { origin, pathname } = new URL(request.url);
      const message = error.message.replaceAll(origin + pathname, () => given.url.replace(/[?#].*/s, ''));
      throw new PicoError(error.kind, error.code, conceal(message), error.details);
    }
  }

  private concealerOf(value: string, placeholder: string): (text: string) => string {
    const key = `${placeholder} ${value}`;
    if (this.concealers.size >= MAX_CONCEALERS) this.concealers.clear();
    const conceal = this.concealers.get(key) ?? concealer(value, placeholder);
    this.concealers.set(key, conceal);
    return conceal;
  }
}
