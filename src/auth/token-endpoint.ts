import type { AccessTokens, TokenResponse } from './access-tokens.ts';
import { SCOPES, type Scope, type Surface } from './api.ts';
import type { Bearer } from './bearer.ts';
import type { ChannelSecrets } from './channel-secrets.ts';
import type { Clients } from './clients.ts';
import type { Context } from './context.ts';
import type { Grant, Grants } from './grants.ts';
import { findChannel } from './meshes.ts';
import { oauthError, optionalText, type Params, parseScopes, requiredText } from './params.ts';
import { digest, matchesDigest, newSecret } from './secrets.ts';
import { DAY_MS } from './time.ts';

const HOUR_S = 3600;
const DAY_S = 24 * HOUR_S;
const REFRESH_MS = 90 * DAY_MS;
export const GRANT_TYPES = ['authorization_code', 'refresh_token', 'client_credentials'];

interface Parts {
  grants: Grants;
  tokens: AccessTokens;
  bearer: Bearer;
  clients: Clients;
  channelSecrets: ChannelSecrets;
}

/** Nothing here waits between checking a code or refresh token and using it up, so of two racing requests one loses. */
export class TokenEndpoint {
  constructor(
    private readonly context: Context,
    private readonly parts: Parts,
  ) {}

  async exchange(params: Params): Promise<TokenResponse> {
    switch (optionalText(params, 'grant_type') ?? 'client_credentials') {
      case 'authorization_code':
        return this.redeemCode(params);
      case 'refresh_token':
        return this.refresh(params);
      case 'client_credentials':
        return this.clientCredentials(params);
      default:
        throw oauthError('unsupported_grant_type', `grant_type must be one of ${GRANT_TYPES.join(', ')}.`);
    }
  }

  /** RFC 7009. Holding a token is authority enough to end its grant, and an unknown token is no error. */
  async revoke(params: Params): Promise<void> {
    const { grants, bearer } = this.parts;
    const token = requiredText(params, 'token');
    const found = this.refreshFamily(token)?.grant ?? (await bearer.find(token));
    if (found) grants.revokeWhere((grant) => grant.id === found.id);
    await this.context.store.durable();
  }

  private async redeemCode(params: Params): Promise<TokenResponse> {
    const { clientId, lifetime } = this.client(params);
    const text = requiredText(params, 'code');
    const verifier = requiredText(params, 'code_verifier');
    const redirectUri = requiredText(params, 'redirect_uri');
    const grant = this.parts.grants.live(/^oac_(\w+)\./.exec(text)?.[1] ?? '');
    const code = grant?.code;
    if (!code || !matchesDigest(text, code.digest) || grant.clientId !== clientId) {
      throw oauthError('invalid_grant', "The code is unknown, has expired, or is another client's.");
    }
    // The verifier comes first: someone who only saw the code go by must not be able to end the grant with it.
    if (!/^[\w.~-]{43,128}$/.test(verifier) || !matchesDigest(verifier, code.challenge)) {
      throw oauthError(
        'invalid_grant',
        'The code_verifier does not match the code_challenge, or is not 43 to 128 characters.',
      );
    }
    if (code.used) return this.replayed(grant, 'code');
    if (redirectUri !== code.redirectUri)
      throw oauthError('invalid_grant', 'The redirect_uri must repeat the one in the authorization request.');
    this.requireSameResource(grant, params);
    return this.rotate(
      { ...grant, code: { ...code, used: true } },
      newSecret(`ort_${grant.id}.`),
      grant.scopes,
      lifetime,
    );
  }

  private async refresh(params: Params): Promise<TokenResponse> {
    const { clientId, lifetime } = this.client(params);
    const token = requiredText(params, 'refresh_token');
    const found = this.refreshFamily(token);
    if (found?.grant.clientId !== clientId) {
      throw oauthError(
        'invalid_grant',
        "The refresh token is unknown, has expired, was revoked, or is another client's.",
      );
    }
    const { grant, family } = found;
    if (!matchesDigest(token, grant.refresh?.currentDigest)) return this.replayed(grant, 'refresh token');
    this.requireSameResource(grant, params);
    // A client that was given less than it asked for often asks for it all again; it gets what was granted.
    const scopes = (parseScopes(optionalText(params, 'scope')) ?? SCOPES).filter((scope) =>
      grant.scopes.includes(scope),
    );
    if (scopes.length === 0) throw oauthError('invalid_scope', `This grant has only ${grant.scopes.join(' ')}.`);
    return this.rotate(grant, family, scopes, lifetime);
  }

  /** A refresh token is `ort_<grant>.<family secret>.<secret>`, so any earlier one is known as such without being stored. */
  private refreshFamily(token: string): { grant: Grant; family: string } | undefined {
    const [, family = '', grantId = ''] = /^(ort_(\w+)\.[\w-]+)\./.exec(token) ?? [];
    const grant = this.parts.grants.live(grantId);
    return grant && matchesDigest(family, grant.refresh?.familyDigest) ? { grant, family } : undefined;
  }

  private async rotate(
    grant: Grant,
    family: string,
    scopes: readonly Scope[],
    lifetime: number,
  ): Promise<TokenResponse> {
    const token = newSecret(`${family}.`);
    const refresh = { familyDigest: digest(family), currentDigest: digest(token) };
    const renewed = { ...grant, refresh, expiresAt: this.context.clock.now() + REFRESH_MS };
    return { ...(await this.parts.tokens.issue(renewed, scopes, lifetime)), refresh_token: token };
  }

  /** Two parties hold the same secret and there is no telling which is the thief, so both lose. */
  private async replayed(grant: Grant, what: string): Promise<never> {
    this.parts.grants.revoke(grant);
    this.context.logger?.warn(
      { grantId: grant.id, client: grant.clientName },
      `A ${what} was used twice, so its grant is revoked`,
    );
    await this.context.store.durable();
    throw oauthError('invalid_grant', `This ${what} was used before, so the grant is revoked. Sign in again.`);
  }

  private client(params: Params): { clientId: string; lifetime: number } {
    const clientId = requiredText(params, 'client_id');
    const confidential = this.parts.clients.authenticate(clientId, optionalText(params, 'client_secret'));
    return { clientId, lifetime: confidential ? DAY_S : HOUR_S };
  }

  private requireSameResource(grant: Grant, params: Params): void {
    const resource = optionalText(params, 'resource');
    if (resource !== undefined && this.context.site.parseResource(resource)?.eci !== grant.eci) {
      throw oauthError('invalid_target', 'The resource must be the one that the owner authorized.');
    }
  }

  /** A channel's tokens of one scope and resource share a grant, so a client that asks before every call piles up nothing. */
  private clientCredentials(params: Params): Promise<TokenResponse> {
    const { grants, tokens, channelSecrets } = this.parts;
    const { id: eci } = channelSecrets.authenticate(
      requiredText(params, 'client_id'),
      optionalText(params, 'client_secret'),
    );
    const { pico } = findChannel(this.context.engine, eci);
    const surfaces = this.surfacesFor(eci, optionalText(params, 'resource'));
    const scopes = parseScopes(optionalText(params, 'scope')) ?? [...SCOPES];
    const lifetime = parseLifetime(params.expires_in);
    const expiresAt = lifetime === undefined ? null : this.context.clock.now() + lifetime * 1000;
    const fields = {
      kind: 'client_credentials' as const,
      meshId: pico.meshId,
      picoId: pico.id,
      eci,
      surfaces,
      scopes,
      expiresAt,
    };
    const [existing] = grants.liveWhere(
      (each) =>
        each.kind === fields.kind &&
        each.eci === eci &&
        each.surfaces.join() === surfaces.join() &&
        each.scopes.join() === scopes.join(),
    );
    const grant = existing ?? grants.create({ ...fields, clientId: eci, clientName: 'Client credentials' });
    const end = expiresAt === null || grant.expiresAt === null ? null : Math.max(expiresAt, grant.expiresAt);
    return tokens.issue({ ...grant, expiresAt: end }, scopes, lifetime);
  }

  private surfacesFor(eci: string, resource: string | undefined): Surface[] {
    if (resource === undefined) return ['mcp', 'sky'];
    const target = this.context.site.parseResource(resource);
    if (target && (target.eci ?? eci) === eci) return [target.surface];
    throw oauthError('invalid_target', `resource must be this channel's MCP URL or ${this.context.site.baseUrl}/sky.`);
  }
}

/** Seconds, or undefined for no end. */
function parseLifetime(value: unknown): number | undefined {
  if (value === undefined || value === null || value === '') return DAY_S;
  if (value === 'never' || value === '0' || value === 0) return undefined;
  const seconds = typeof value === 'string' ? Number(value) : value;
  if (typeof seconds === 'number' && Number.isInteger(seconds) && seconds >= 300 && seconds <= 90 * DAY_S)
    return seconds;
  throw oauthError('invalid_request', 'expires_in must be from 300 seconds to 90 days, or 0 or never for no end.');
}
