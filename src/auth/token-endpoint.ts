import { PicoError } from '../errors.ts';
import type { AccessTokens } from './access-tokens.ts';
import { SCOPES, type Scope, type Surface } from './api.ts';
import type { Bearer } from './bearer.ts';
import type { ChannelSecrets } from './channel-secrets.ts';
import type { Clients } from './clients.ts';
import type { Context } from './context.ts';
import type { Grant, Grants } from './grants.ts';
import { findChannel } from './meshes.ts';
import { oauthError, optionalText, type Params, parseScopes, requiredText, unverifiedPart } from './params.ts';
import { inGrace, repeatedAnswer, type TokenResponse, withRotation } from './refresh-grace.ts';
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

/** A client that signs an assertion need not repeat its id (RFC 7521, 4.2). */
function clientIdOf(params: Params): string | undefined {
  const claims = unverifiedPart(optionalText(params, 'client_assertion') ?? '', 'claims');
  return optionalText(params, 'client_id') ?? optionalText(claims, 'sub');
}

/**
 * A code or refresh token is checked, new tokens are signed, and it is checked again and spent with no wait between.
 * So of two racing requests exactly one spends it, and the other is a replay.
 */
export class TokenEndpoint {
  constructor(
    private readonly context: Context,
    private readonly parts: Parts,
  ) {}

  async exchange(params: Params): Promise<TokenResponse> {
    try {
      return await this.byGrantType(params);
    } catch (error) {
      // A client that is told `invalid_client` throws its tokens away.
      if (!(error instanceof PicoError && error.details.unreachable)) throw error;
      throw new PicoError('unavailable', 'temporarily_unavailable', error.message);
    } finally {
      // Neither new tokens nor the news of a revocation leave before they are on disk.
      await this.context.store.durable();
    }
  }

  /** RFC 7009. Holding a token is enough to end its grant, but a caller that names a client must be that client. */
  async revoke(params: Params): Promise<void> {
    const { grants, bearer, clients, channelSecrets } = this.parts;
    const token = requiredText(params, 'token');
    const grant = this.refreshFamily(token)?.grant ?? (await bearer.find(token));
    const clientId = clientIdOf(params) ?? (params.client_secret ? grant?.clientId : undefined);
    if (clientId !== undefined && grant?.kind !== 'token') {
      if (this.context.engine.channel(clientId)) {
        channelSecrets.authenticate(clientId, optionalText(params, 'client_secret'));
      } else await clients.authenticate(clientId, params, grant);
      if (grant && grant.clientId !== clientId) throw oauthError('invalid_grant', "The token is another client's.");
    }
    if (grant) grants.revoke(grant.id, 'client');
    await this.context.store.durable();
  }

  private byGrantType(params: Params): Promise<TokenResponse> {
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

  private async redeemCode(params: Params): Promise<TokenResponse> {
    const { grants, tokens } = this.parts;
    const grantId = /^oac_(\w+)\./.exec(optionalText(params, 'code') ?? '')?.[1] ?? '';
    const { clientId, lifetime } = await this.client(params, grants.live(grantId));
    const before = this.unspentCode(grantId, clientId, params);
    const scopes = before.code.scopes ?? before.grant.scopes;
    const { answer, tokenDigest } = await tokens.sign(before.grant, scopes, lifetime);

    const { grant, code } = this.unspentCode(grantId, clientId, params);
    const family = newSecret(`ort_${grant.id}.`);
    const token = newSecret(`${family}.`);
    const refresh = { familyDigest: digest(family), currentDigest: digest(token) };
    const expiresAt = this.context.clock.now() + REFRESH_MS;
    grants.save({ ...grant, scopes, code: { ...code, used: true }, tokenDigest, refresh, expiresAt });
    return { ...answer, refresh_token: token };
  }

  private unspentCode(grantId: string, clientId: string, params: Params) {
    const text = requiredText(params, 'code');
    const verifier = requiredText(params, 'code_verifier');
    const grant = this.parts.grants.live(grantId);
    const code = grant?.code;
    const hasExpired = !code?.used && (code?.expiresAt ?? Infinity) <= this.context.clock.now();
    if (!code || hasExpired || !matchesDigest(text, code.digest) || grant.clientId !== clientId) {
      throw oauthError('invalid_grant', "The code is unknown, has expired, or is another client's.");
    }
    // The verifier comes first: someone who only saw the code go by must not be able to end the grant with it.
    if (!/^[\w.~-]{43,128}$/.test(verifier) || !matchesDigest(verifier, code.challenge)) {
      throw oauthError(
        'invalid_grant',
        'The code_verifier does not match the code_challenge, or is not 43 to 128 characters.',
      );
    }
    if (code.used) throw this.replayed(grant, 'code');
    if ((optionalText(params, 'redirect_uri') ?? code.redirectUri) !== code.redirectUri) {
      throw oauthError('invalid_grant', 'The redirect_uri must repeat the one in the authorization request.');
    }
    this.requireSameResource(grant, params);
    return { grant, code };
  }

  private async refresh(params: Params): Promise<TokenResponse> {
    const { grants, tokens, bearer } = this.parts;
    const spent = requiredText(params, 'refresh_token');
    const { clientId, lifetime } = await this.client(params, this.refreshFamily(spent)?.grant);
    await bearer.pacing.turn(this.presentedRefresh(spent, clientId, params).grant.id);
    const before = this.presentedRefresh(spent, clientId, params);
    if (before.repeated) return before.repeated;
    const signed = await tokens.sign(before.grant, refreshedScopes(before.grant, params), lifetime);

    const { grant, family, repeated } = this.presentedRefresh(spent, clientId, params);
    if (repeated) return repeated;
    const now = this.context.clock.now();
    const { tokenDigest } = signed;
    const answer = { ...signed.answer, refresh_token: newSecret(`${family}.`) };
    const recent = withRotation(grant.refresh?.recent, now, { spent, answer, tokenDigest });
    const refresh = { familyDigest: digest(family), currentDigest: digest(answer.refresh_token), recent };
    grants.save({ ...grant, tokenDigest, refresh, expiresAt: now + REFRESH_MS });
    return answer;
  }

  /** `repeated` is the answer for a token that was spent a moment ago. One that was spent earlier ends its grant. */
  private presentedRefresh(token: string, clientId: string, params: Params) {
    const found = this.refreshFamily(token);
    if (found?.grant.clientId !== clientId) {
      throw oauthError(
        'invalid_grant',
        "The refresh token is unknown, has expired, was revoked, or is another client's.",
      );
    }
    const { grant, family } = found;
    const repeated = repeatedAnswer(inGrace(grant.refresh?.recent, this.context.clock.now()), token);
    if (!repeated && !matchesDigest(token, grant.refresh?.currentDigest)) throw this.replayed(grant, 'refresh token');
    this.requireSameResource(grant, params);
    return { grant, family, repeated };
  }

  /** A refresh token is `ort_<grant>.<family secret>.<secret>`, so any earlier one is known without being stored. */
  private refreshFamily(token: string): { grant: Grant; family: string } | undefined {
    const [, family = '', grantId = ''] = /^(ort_(\w+)\.[\w-]+)\./.exec(token) ?? [];
    const grant = this.parts.grants.live(grantId);
    return grant && matchesDigest(family, grant.refresh?.familyDigest) ? { grant, family } : undefined;
  }

  /** Two parties hold the same secret and there is no telling which is the thief, so both lose. */
  private replayed(grant: Grant, what: string): PicoError {
    this.parts.grants.revoke(grant.id, 'replay');
    this.context.logger?.warn(
      { grantId: grant.id, client: grant.clientName },
      `A ${what} was used twice, so its grant is revoked`,
    );
    return oauthError('invalid_grant', `This ${what} was used before, so the grant is revoked. Sign in again.`);
  }

  private async client(params: Params, grant: Grant | undefined): Promise<{ clientId: string; lifetime: number }> {
    const clientId = clientIdOf(params) ?? requiredText(params, 'client_id');
    const hasSecret = await this.parts.clients.authenticate(clientId, params, grant);
    return { clientId, lifetime: hasSecret ? DAY_S : HOUR_S };
  }

  private requireSameResource({ eci, surfaces }: Grant, params: Params): void {
    const { site } = this.context;
    const resource = optionalText(params, 'resource');
    if (resource === undefined || site.namesWholeEngine(resource)) return;
    const target = site.parseResource(resource);
    if (target?.eci === eci && surfaces.includes(target.surface)) return;
    throw oauthError('invalid_target', 'The resource must be the one that the owner authorized.');
  }

  /** A channel's tokens of one scope and resource share a grant, so asking at every call piles up nothing. */
  private async clientCredentials(params: Params): Promise<TokenResponse> {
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
    return (await tokens.sign(grants.save({ ...grant, expiresAt: end }), scopes, lifetime)).answer;
  }

  /** A channel's secret never opens the picos below it. */
  private surfacesFor(eci: string, resource: string | undefined): Surface[] {
    const { site } = this.context;
    if (resource === undefined || site.namesWholeEngine(resource)) return ['mcp', 'sky'];
    const target = site.parseResource(resource);
    if (target && target.surface !== 'mesh' && (target.eci ?? eci) === eci) return [target.surface];
    throw oauthError('invalid_target', `resource must be this channel's MCP URL or ${site.baseUrl}/sky.`);
  }
}

/** A client that was given less than it asked for often asks for it all again; it gets what was granted. */
function refreshedScopes(grant: Grant, params: Params): Scope[] {
  const scopes = (parseScopes(optionalText(params, 'scope')) ?? SCOPES).filter((scope) => grant.scopes.includes(scope));
  if (scopes.length === 0) throw oauthError('invalid_scope', `This grant has only ${grant.scopes.join(' ')}.`);
  return scopes;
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
