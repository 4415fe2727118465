import type { Channel } from '../policy/index.ts';
import type { AccessTokens, Claims } from './access-tokens.ts';
import { type Access, BearerError, type RequestHeaders, SCOPES, type Scope, type Surface } from './api.ts';
import type { Context } from './context.ts';
import type { Grant, Grants } from './grants.ts';
import type { Issuers } from './issuers.ts';
import { ShortLived } from './short-lived.ts';
import { header, type Target } from './site.ts';
import { HOUR_MS } from './time.ts';

const MAX_CACHED_TOKENS = 2000;

/** Checks bearer tokens. A signature is verified once; the grant is looked up every time. */
export class Bearer {
  private readonly verified: ShortLived<Claims>;

  constructor(
    private readonly context: Context,
    private readonly grants: Grants,
    private readonly tokens: AccessTokens,
    private readonly issuers: Issuers,
  ) {
    this.verified = new ShortLived(context.clock, HOUR_MS, MAX_CACHED_TOKENS);
  }

  async check(headers: RequestHeaders, channel: Channel, surface: Surface): Promise<Access> {
    const target = { eci: channel.id, surface };
    const token = this.presented(headers, target);
    const claims =
      this.verified.get(token) ?? (await this.verify(token)) ?? (await this.issuers.verify(token, channel, surface));
    const grant = claims && this.grantOf(claims);
    if (!grant) throw this.invalid(target);
    const covers =
      grant.eci === null ? grant.meshId === this.context.engine.pico(channel.picoId)?.meshId : grant.eci === channel.id;
    if (!covers || !grant.surfaces.includes(surface)) {
      throw this.invalid(
        target,
        'It was issued for another URL. A token is good only for the channel and the routes it was made for.',
      );
    }
    return { grantId: grant.id, clientId: grant.clientId, scopes: claims.scopes, expiresAt: claims.expiresAt };
  }

  /** The grant behind a token for a whole mesh. */
  async checkMesh(headers: RequestHeaders): Promise<Grant> {
    const target: Target = { eci: null, surface: 'sky' };
    const grant = await this.find(this.presented(headers, target));
    if (grant?.eci !== null) throw this.invalid(target);
    return grant;
  }

  /** The live grant behind one of this engine's own tokens. */
  async find(token: string): Promise<Grant | undefined> {
    const claims = await this.verify(token);
    return claims && this.grantOf(claims);
  }

  requireScope(access: Access, scope: Scope, channel: Channel, surface: Surface): void {
    if (access.scopes.includes(scope)) return;
    // A client that asks again takes the challenge's scopes, so they include those it has.
    const needed = SCOPES.filter((each) => each === scope || access.scopes.includes(each));
    const challenge = this.challenge({ eci: channel.id, surface }, needed, 'insufficient_scope');
    throw new BearerError('forbidden', 'insufficient_scope', 'insufficient_scope', challenge, {
      scope,
      hint: `This token lacks the scope ${scope}. Ask the owner for one that has it.`,
    });
  }

  private async verify(token: string): Promise<Claims | undefined> {
    const claims = await this.tokens.verify(token);
    return claims && this.verified.set(token, claims);
  }

  private grantOf({ grantId, tokenDigest, expiresAt }: Claims): Grant | undefined {
    const grant = this.grants.live(grantId);
    if (!grant || (expiresAt !== null && expiresAt <= this.context.clock.now())) return undefined;
    const shared = grant.kind === 'client_credentials' || grant.kind === 'issuer';
    return shared || grant.tokenDigest === tokenDigest ? grant : undefined;
  }

  private presented(headers: RequestHeaders, target: Target): string {
    const token = /^Bearer +(\S.*)$/i.exec(header(headers, 'authorization') ?? '')?.[1];
    if (token) return token;
    throw new BearerError(
      'unauthenticated',
      'token_required',
      'Bearer token required',
      this.challenge(target, SCOPES),
      {
        hint: 'Send "Authorization: Bearer <token>". The owner makes a token with create_token; an MCP client can also sign in by itself.',
      },
    );
  }

  private invalid(
    target: Target,
    hint = 'It has expired, was revoked or replaced, or was not issued here. Get a new one.',
  ): BearerError {
    const challenge = this.challenge(target, SCOPES, 'invalid_token');
    return new BearerError('unauthenticated', 'invalid_token', 'Invalid or expired token', challenge, { hint });
  }

  private challenge(target: Target, scopes: readonly Scope[], error?: string): string {
    const parts = `resource_metadata="${this.context.site.resourceMetadataUrl(target)}", scope="${scopes.join(' ')}"`;
    return error ? `Bearer ${parts}, error="${error}"` : `Bearer ${parts}`;
  }
}
