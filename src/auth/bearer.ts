import { type Channel, exposesToMcp } from '../policy/index.ts';
import type { AccessTokens, Claims } from './access-tokens.ts';
import { type Access, BearerError, type RequestHeaders, SCOPES, type Scope, type Surface } from './api.ts';
import type { Context } from './context.ts';
import type { Grant, Grants } from './grants.ts';
import type { Issuers } from './issuers.ts';
import { unverifiedPart } from './params.ts';
import { RateLimiter } from './rate-limit.ts';
import { inGrace } from './refresh-grace.ts';
import { RefreshPacing } from './refresh-pacing.ts';
import { ShortLived } from './short-lived.ts';
import { header, type Target } from './site.ts';
import { HOUR_MS } from './time.ts';

const MAX_CACHED_TOKENS = 2000;

const tokenIn = (headers: RequestHeaders) => /^Bearer +(\S.*)$/i.exec(header(headers, 'authorization') ?? '')?.[1];

/** A live token, and whether it was made for the URL at which it is presented. */
export interface Presented {
  access: Access;
  opens: boolean;
}

/** Checks bearer tokens. A signature is verified once; the grant is looked up every time. */
export class Bearer {
  readonly pacing: RefreshPacing;
  private readonly verified: ShortLived<Claims>;
  /** Apart from the one for addresses, so that a flood of strangers cannot push a grant's count out. */
  private readonly rateLimiter: RateLimiter;

  constructor(
    private readonly context: Context,
    private readonly grants: Grants,
    private readonly tokens: AccessTokens,
    private readonly issuers: Issuers,
  ) {
    this.verified = new ShortLived(context.clock, HOUR_MS, MAX_CACHED_TOKENS);
    this.pacing = new RefreshPacing(context.clock);
    this.rateLimiter = new RateLimiter(context.clock, context.settings.rateLimits);
  }

  async check(headers: RequestHeaders, channel: Channel, surface: Surface): Promise<Access> {
    const { access, opens } = await this.identify(headers, channel, surface);
    if (!opens) throw this.wrongUrl(access, channel, surface);
    return access;
  }

  /** Rejects with a `BearerError` unless the request has a live token, for whichever URL. */
  async identify(headers: RequestHeaders, channel: Channel, surface: Surface): Promise<Presented> {
    const baseUrl = this.context.site.baseUrlFor(headers);
    const target = { eci: channel.id, surface };
    const token = this.required(headers, target, baseUrl);
    const claims =
      this.verified.get(token) ??
      (await this.verify(token)) ??
      (surface === 'mesh' ? undefined : await this.issuers.verify(token, channel));
    const grant = claims && this.grantOf(claims);
    if (!grant) {
      const { sub } = unverifiedPart(token, 'claims');
      if (typeof sub === 'string' && this.grants.live(sub)?.refresh) this.pacing.noteRefused(sub);
      throw this.invalid(target, baseUrl);
    }
    const { id, clientId, clientName: label, subject = null } = grant;
    const { scopes, expiresAt } = claims;
    const access = { grantId: id, grant: { id, label, subject }, clientId, scopes, expiresAt, baseUrl };
    return { access, opens: this.opens(grant, channel, surface) };
  }

  /** Whether the request has a token from here or a trusted issuer, good or not. Webhooks send tokens of their own. */
  recognizes(headers: RequestHeaders, channel: Channel): boolean {
    const token = tokenIn(headers);
    if (!token) return false;
    if (this.verified.get(token) || unverifiedPart(token, 'header').kid === this.tokens.publicKey.kid) return true;
    const { iss, aud } = unverifiedPart(token, 'claims');
    const isForChannel = [aud].flat().includes(this.context.site.resource({ eci: channel.id, surface: 'mcp' }));
    return isForChannel && this.issuers.trustedFor(channel).some(({ issuer }) => issuer === iss);
  }

  /** The grant behind a token for the `/sky` routes of a whole mesh. */
  async checkMesh(headers: RequestHeaders): Promise<Grant> {
    const target: Target = { eci: null, surface: 'sky' };
    const baseUrl = this.context.site.baseUrlFor(headers);
    const grant = await this.find(this.required(headers, target, baseUrl));
    if (grant?.eci !== null) throw this.invalid(target, baseUrl);
    return grant;
  }

  /** The grant behind a token for `/metrics`. No client signs in for one, so the challenge names no metadata. */
  async checkMetrics(headers: RequestHeaders): Promise<Grant> {
    const token = tokenIn(headers);
    const grant = token === undefined ? undefined : await this.find(token);
    if (grant?.surfaces.includes('metrics')) return grant;
    const hint =
      'Make one with `engine create_token / --surface metrics`, and send it as "Authorization: Bearer <token>".';
    if (token)
      throw new BearerError(
        'unauthenticated',
        'invalid_token',
        'Invalid or expired token',
        'Bearer error="invalid_token"',
        { hint },
      );
    throw new BearerError(
      'unauthenticated',
      'owner_required',
      `/metrics needs the owner or a token. ${hint}`,
      'Bearer',
    );
  }

  /** The live grant behind one of this engine's own tokens. */
  async find(token: string): Promise<Grant | undefined> {
    const claims = await this.verify(token);
    return claims && this.grantOf(claims);
  }

  requireScope(access: Access, scope: Scope, channel: Channel, surface: Surface): void {
    this.pacing.noteCall(access.grantId);
    this.rateLimiter.count('grant', access.grantId);
    if (access.scopes.includes(scope)) return;
    // A client that asks again takes the challenge's scopes, so they include those it has.
    const needed = SCOPES.filter((each) => each === scope || access.scopes.includes(each));
    const challenge = this.challenge({ eci: channel.id, surface }, access.baseUrl, needed, 'insufficient_scope');
    throw new BearerError('forbidden', 'insufficient_scope', 'insufficient_scope', challenge, {
      scope,
      hint: `This token lacks the scope ${scope}. Ask the owner for one that has it.`,
    });
  }

  wrongUrl({ baseUrl }: Access, channel: Channel, surface: Surface): BearerError {
    const hint = 'It was issued for another URL. A token is good only for the channel and the routes it was made for.';
    return this.invalid({ eci: channel.id, surface }, baseUrl, hint);
  }

  private opens({ eci, meshId, surfaces }: Grant, channel: Channel, surface: Surface): boolean {
    const { engine } = this.context;
    if (eci === null ? meshId !== engine.pico(channel.picoId)?.meshId : eci !== channel.id) return false;
    if (surfaces.includes(surface)) return true;
    // A channel's MCP token is its key on `/c` and `/sky` too, unless a tag or a setting asks for one made for them.
    const takesMcpToken = surface === 'sky' && (channel.requireToken === true || !engine.needsToken(channel));
    return takesMcpToken && surfaces.includes('mcp') && exposesToMcp(channel);
  }

  private async verify(token: string): Promise<Claims | undefined> {
    const claims = await this.tokens.verify(token);
    return claims && this.verified.set(token, claims);
  }

  private grantOf({ grantId, tokenDigest, expiresAt }: Claims): Grant | undefined {
    const grant = this.grants.live(grantId);
    const now = this.context.clock.now();
    if (!grant || (expiresAt !== null && expiresAt <= now)) return undefined;
    const isShared = grant.kind === 'client_credentials' || grant.kind === 'issuer';
    if (isShared || grant.tokenDigest === tokenDigest) return grant;
    return inGrace(grant.refresh?.recent, now).some((each) => each.tokenDigest === tokenDigest) ? grant : undefined;
  }

  private required(headers: RequestHeaders, target: Target, baseUrl: string): string {
    const token = tokenIn(headers);
    if (token) return token;
    const challenge = this.challenge(target, baseUrl, SCOPES);
    throw new BearerError('unauthenticated', 'token_required', 'Bearer token required', challenge, {
      hint:
        'Send "Authorization: Bearer <token>". The owner makes a token with create_token; ' +
        'an MCP client can also sign in by itself.',
    });
  }

  private invalid(
    target: Target,
    baseUrl: string,
    hint = 'It has expired, was revoked or replaced, or was not issued here. Get a new one.',
  ): BearerError {
    const challenge = this.challenge(target, baseUrl, SCOPES, 'invalid_token');
    return new BearerError('unauthenticated', 'invalid_token', 'Invalid or expired token', challenge, { hint });
  }

  private challenge(target: Target, baseUrl: string, scopes: readonly Scope[], error?: string): string {
    const metadataUrl = this.context.site.resourceMetadataUrl(target, baseUrl);
    const parts = `resource_metadata="${metadataUrl}", scope="${scopes.join(' ')}"`;
    return error ? `Bearer ${parts}, error="${error}"` : `Bearer ${parts}`;
  }
}
