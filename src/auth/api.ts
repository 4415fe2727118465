/**
 * Credentials as the layers above see them. Every failure is a `PicoError`, and every change is durable when its
 * promise resolves.
 */
import type { Engine } from '../engine/api.ts';
import type { Fetcher, Logger } from '../engine/options.ts';
import { PicoError } from '../errors.ts';
import type { Channel } from '../policy/index.ts';
import type { Store } from '../store/index.ts';

export interface TrustedIssuer {
  issuer: string;
  /** Found through the issuer's metadata when left out. */
  jwksUri?: string;
  /** The `sub` claims to accept; any when left out. */
  subjects?: readonly string[];
}

/** Requests a minute from one address, or for `grant` under one grant. */
export interface RateLimits {
  signIn: number;
  token: number;
  registration: number;
  grant: number;
}

/** The base URL and the clock are the engine's. */
export interface AuthSettings {
  /** The content of `<home>/internal-token`. */
  internalToken: string;
  allowSelfSignup: boolean;
  /** Host names that the engine answers to beside that of its base URL. */
  allowedHosts?: readonly string[];
  /** What is left out follows the base URL. */
  webauthn?: { rpId?: string; origin?: string; rpName?: string };
  trustedIssuers?: readonly TrustedIssuer[];
  rateLimits: RateLimits;
}

export interface AuthOptions {
  engine: Engine;
  store: Store;
  /** For outside issuers. */
  fetcher: Fetcher;
  /** For the URLs that clients choose: metadata documents and key sets. `fetcher` when left out. */
  clientFetcher?: Fetcher;
  settings: AuthSettings;
  logger?: Logger;
}

/** Lower-case names, as in Node's `request.headers`. */
export type RequestHeaders = Readonly<Record<string, string | string[] | undefined>>;

export type Owner =
  /** Holds the internal token, and so owns every mesh. */
  | { kind: 'internal' }
  /** Signed in; owns one mesh. */
  | { kind: 'account'; accountId: string; meshId: string };

export function ownsMesh(owner: Owner, meshId: string): boolean {
  return owner.kind === 'internal' || owner.meshId === meshId;
}

export const SCOPES = ['mesh:read', 'mesh:act'] as const;
export type Scope = (typeof SCOPES)[number];

/** Where a token is presented: `/mcp/<eci>`, both `/sky` and `/c`, `/mcp/mesh/<eci>`, or `/metrics`. */
export const SURFACES = ['mcp', 'sky', 'mesh', 'metrics'] as const;
export type Surface = (typeof SURFACES)[number];

/** What a valid bearer token may do on the channel it was checked for. */
export interface Access {
  grantId: string;
  /** What `ctx:caller` shows of the grant. */
  grant: { id: string; label: string; subject: string | null };
  clientId: string;
  scopes: readonly Scope[];
  /** When the token ends, in epoch milliseconds; null for never. */
  expiresAt: number | null;
  /** The base URL under the host name that the client used. */
  baseUrl: string;
}

/** A refused bearer token. `challenge` is the value for the response's `WWW-Authenticate` header. */
export class BearerError extends PicoError {
  constructor(
    kind: 'unauthenticated' | 'forbidden',
    code: 'owner_required' | 'token_required' | 'invalid_token' | 'insufficient_scope',
    message: string,
    readonly challenge: string,
    details?: Record<string, unknown>,
  ) {
    super(kind, code, message, details);
  }
}

/** What revoked a grant: the owner, its client, a code or refresh token used twice, or its channel's deletion. */
export type EndReason = 'owner' | 'client' | 'replay' | 'channel';

/** Times are epoch milliseconds. */
export interface GrantInfo {
  id: string;
  /** Made by `create_token`, on the consent page, with a channel's secret, or by an outside issuer. */
  kind: 'token' | 'consent' | 'client_credentials' | 'issuer';
  meshId: string;
  /** Both are null for a grant over the whole mesh. */
  picoId: string | null;
  eci: string | null;
  surfaces: Surface[];
  clientId: string;
  clientName: string;
  /** For whom it acts: an outside issuer's `sub`, the id of the account that granted it, or `owner`. */
  subject?: string;
  scopes: Scope[];
  createdAt: number;
  expiresAt: number | null;
  revokedAt: number | null;
  status: 'live' | 'expired' | 'revoked';
  endReason?: EndReason;
  lastUsedAt: number | null;
  callCount: number;
}

export interface GrantCall {
  /** Epoch milliseconds. */
  time: number;
  eci: string;
  kind: 'event' | 'query';
  /** `domain:name` or `rid/name`. */
  name: string;
  /** The MCP tool, if the call came through one. */
  tool?: string;
  /** The error's code, if the call was refused or failed. */
  error?: string;
}

export interface TokenRequest {
  eci: string;
  /** Both when left out. */
  scopes?: readonly Scope[];
  /** Seconds; 0 for no end. 30 days when left out. */
  expiresIn?: number;
  /** Names the grant in lists. */
  label?: string;
  /** `mcp` when left out. */
  surface?: Surface;
}

export interface CreatedToken {
  access_token: string;
  token_type: 'Bearer';
  /** The URL the token is bound to. */
  url: string;
  scope: string;
  expires_in?: number;
  grantId: string;
  warnings: string[];
}

export interface InviteInfo {
  id: string;
  label?: string;
  bootstrapUrl?: string;
  bootstrapRid?: string;
  /** Epoch milliseconds. */
  createdAt: number;
  expiresAt: number;
}

export interface SessionInfo {
  authenticated: boolean;
  accountId?: string;
  rootPicoId?: string;
  displayName?: string;
  uiECI?: string;
  /** The account's passkeys. */
  credentials?: { id: string; label: string; createdAt: number; lastUsedAt: number | null }[];
}

export interface Auth {
  /** The origin the UI is served from, which is also the passkeys' origin. */
  readonly uiOrigin: string;
  /**
   * The owner behind a request: by the internal token, or by a session if the request comes from the UI's own origin.
   */
  owner(headers: RequestHeaders): Owner | undefined;
  /** The body of `GET /auth/session`. It grants nothing: decide with `owner`. */
  session(headers: RequestHeaders): SessionInfo;
  /** True for the cookies that KRL may neither see nor set, those of other engines on this host included. */
  isEngineCookie(name: string): boolean;

  /** A channel's public MCP URL, which is the `resource` its tokens are bound to. */
  mcpUrl(eci: string): string;
  /** The MCP URL of the subtree of that channel's pico. */
  meshUrl(eci: string): string;
  /**
   * Checks the `Authorization` header for one channel. Rejects with a `BearerError`. Policy and `mcpPolicy` are the
   * caller's to check.
   */
  checkBearer(headers: RequestHeaders, channel: Channel, surface: Surface): Promise<Access>;
  /**
   * Admits one call: counts it against the grant's rate limit, and throws `rate_limited`, or a `BearerError` if the
   * token lacks the scope. The caller records a refusal with `recordCall`.
   */
  requireScope(access: Access, scope: Scope, channel: Channel, surface: Surface): void;
  createToken(owner: Owner, request: TokenRequest): Promise<CreatedToken>;

  /**
   * Newest first. `eci` is exactly that channel. Revoked and expired grants are kept for a while, and listed with
   * `ended`.
   */
  listGrants(owner: Owner, filter?: { meshId?: string; picoId?: string; eci?: string; ended?: boolean }): GrantInfo[];
  /** False once the grant is revoked or has expired. */
  isLive(grantId: string): boolean;
  revokeGrant(owner: Owner, grantId: string): Promise<void>;
  /**
   * Called as a grant is revoked or loses its channel, so that open streams can end. Gives a function that
   * unsubscribes.
   */
  onRevoked(listener: (grantId: string) => void): () => void;
  /** Cheap, and never waits or throws. Only a grant's latest calls are kept. */
  recordCall(grantId: string, call: Omit<GrantCall, 'time'>): void;
  /** Newest first. */
  grantCalls(owner: Owner, grantId: string): GrantCall[];

  /**
   * A link that signs in once and then opens `path` (default `/`). The mesh defaults to the owner's, and for the
   * internal token to the first. `expiresIn` is in seconds, an hour by default.
   */
  createSignInLink(
    owner: Owner,
    request?: { meshId?: string; path?: string; expiresIn?: number },
  ): Promise<{ url: string; expiresAt: number }>;
  createInvite(
    owner: Owner,
    request?: { label?: string; bootstrapUrl?: string },
  ): Promise<InviteInfo & { token: string; url: string }>;
  listInvites(owner: Owner): InviteInfo[];
  revokeInvite(owner: Owner, id: string): Promise<void>;

  /** Hands unsaved call records to the store. Call it before the store closes. */
  close(): void;
}
