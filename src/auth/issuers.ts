import type { AuthorizationServer, JWTAccessTokenClaims } from 'oauth4webapi';
import { messageOf } from '../errors.ts';
import type { Channel } from '../policy/index.ts';
import type { Claims } from './access-tokens.ts';
import { SCOPES, type TrustedIssuer } from './api.ts';
import type { Context } from './context.ts';
import { ENDED_GRANTS_KEPT_MS, type Grants } from './grants.ts';
import { homeMesh } from './meshes.ts';
import { displayText } from './params.ts';
import { digest } from './secrets.ts';
import { ShortLived } from './short-lived.ts';
import { DAY_MS, MINUTE_MS } from './time.ts';

const FETCH_LIMITS = { maxBytes: 256 * 1024, timeoutMs: 5000 };
/** After a failed fetch, tokens that name the issuer cause no other for this long. */
const RETRY_MS = 10_000;

/**
 * Tokens from the outside issuers that the config trusts. They open channels of the first mesh only, since the other
 * accounts did not choose those issuers, and only the one MCP URL in their audience.
 */
export class Issuers {
  private readonly servers: ShortLived<AuthorizationServer>;
  private readonly failed: ShortLived<true>;
  private readonly verified: ShortLived<JWTAccessTokenClaims>;

  constructor(
    private readonly context: Context,
    private readonly grants: Grants,
  ) {
    this.servers = new ShortLived(context.clock, DAY_MS, 100);
    this.failed = new ShortLived(context.clock, RETRY_MS, 100);
    this.verified = new ShortLived(context.clock, 5 * MINUTE_MS, 2000);
  }

  trustedFor(channel: Channel): readonly TrustedIssuer[] {
    const { engine, settings } = this.context;
    if (!settings.trustedIssuers?.length) return [];
    return engine.pico(channel.picoId)?.meshId === homeMesh(engine, { kind: 'internal' })
      ? settings.trustedIssuers
      : [];
  }

  async verify(token: string, channel: Channel): Promise<Claims | undefined> {
    const trusted = this.trustedFor(channel);
    if (trusted.length === 0) return undefined;
    const key = `${channel.id} ${token}`;
    try {
      const claims = this.verified.get(key) ?? this.verified.set(key, await this.validate(token, channel, trusted));
      return this.admit(claims, channel);
    } catch (error) {
      this.context.logger?.info({ reason: messageOf(error) }, 'A token was not accepted from any trusted issuer');
      return undefined;
    }
  }

  private async validate(
    token: string,
    channel: Channel,
    trusted: readonly TrustedIssuer[],
  ): Promise<JWTAccessTokenClaims> {
    const [oauth, { decodeJwt }] = await Promise.all([import('oauth4webapi'), import('jose/jwt/decode')]);
    const { iss } = decodeJwt(token);
    const issuer = trusted.find((each) => each.issuer === iss);
    if (!issuer) throw new Error('its issuer is not in trustedIssuers');
    const options = {
      [oauth.customFetch]: (url: string) => this.fetch(issuer, url),
      [oauth.allowInsecureRequests]: issuer.issuer.startsWith('http:'),
      [oauth.clockSkew]: (this.context.clock.now() - Date.now()) / 1000,
    };
    const discover = async (algorithm: 'oauth2' | 'oidc') => {
      const url = new URL(issuer.issuer);
      return oauth.processDiscoveryResponse(url, await oauth.discoveryRequest(url, { ...options, algorithm }));
    };
    // The library caches an issuer's keys on this object, so it must be the same one each time.
    let server = this.servers.get(issuer.issuer);
    if (!server) {
      server = issuer.jwksUri
        ? { issuer: issuer.issuer, jwks_uri: issuer.jwksUri }
        : await discover('oauth2')
            .catch(() => discover('oidc'))
            .catch((error: unknown) => this.fail(issuer, error));
      this.servers.set(issuer.issuer, server);
    }
    const audience = this.context.site.resource({ eci: channel.id, surface: 'mcp' });
    const request = new Request(audience, { headers: { authorization: `Bearer ${token}` } });
    const claims = await oauth.validateJwtAccessToken(server, request, audience, options);
    if (issuer.subjects && !issuer.subjects.includes(claims.sub)) throw new Error('its subject is not listed');
    return claims;
  }

  private async fetch(issuer: TrustedIssuer, url: string): Promise<Response> {
    if (this.failed.get(issuer.issuer)) throw new Error(`${issuer.issuer} could not be reached a moment ago`);
    const request = { method: 'GET', url, headers: { accept: 'application/json' }, followRedirects: false };
    const { status, body } = await this.context
      .fetcher(request, FETCH_LIMITS)
      .catch((error: unknown) => this.fail(issuer, error));
    return new Response(Buffer.from(body).toString(), { status, headers: { 'content-type': 'application/json' } });
  }

  private fail(issuer: TrustedIssuer, error: unknown): never {
    if (!this.failed.get(issuer.issuer)) {
      this.failed.set(issuer.issuer, true);
      this.context.logger?.warn(
        { issuer: issuer.issuer, reason: messageOf(error) },
        'A trusted issuer could not be read',
      );
    }
    throw error;
  }

  /**
   * Keeps a grant for each subject and client, so the owner sees their calls. Revoking it refuses the tokens issued
   * until then.
   */
  private admit(claims: JWTAccessTokenClaims, channel: Channel): Claims | undefined {
    const pico = this.context.engine.pico(channel.picoId);
    const now = this.context.clock.now();
    const issuedAt = claims.iat * 1000;
    // No token outlives the record of a revocation that would refuse it.
    const expiresAt = Math.min(claims.exp * 1000, issuedAt + ENDED_GRANTS_KEPT_MS);
    const words = typeof claims.scope === 'string' ? claims.scope.split(' ') : [];
    const scopes = SCOPES.filter((scope) => words.includes(scope));
    if (!pico || expiresAt <= now || scopes.length === 0) return undefined;
    const id = `grant_${digest(JSON.stringify([claims.iss, claims.sub, claims.client_id, channel.id])).slice(0, 24)}`;
    const known = this.grants.get(id);
    const notBefore = known?.revokedAt ?? known?.notBefore;
    if (notBefore !== undefined && issuedAt <= notBefore) return undefined;
    const live = this.grants.live(id);
    if (!live) {
      const clientName = displayText(`${claims.sub} at ${new URL(claims.iss).host}`) ?? claims.iss;
      const where = { meshId: pico.meshId, picoId: pico.id, eci: channel.id };
      this.grants.create(
        {
          kind: 'issuer',
          ...where,
          surfaces: ['mcp'],
          clientId: claims.client_id,
          clientName,
          subject: claims.sub,
          scopes,
          expiresAt,
          notBefore,
        },
        id,
      );
    } else if (expiresAt > (live.expiresAt ?? Infinity)) {
      this.grants.save({ ...live, subject: claims.sub, scopes, expiresAt });
    }
    return { grantId: id, tokenDigest: '', scopes, expiresAt };
  }
}
