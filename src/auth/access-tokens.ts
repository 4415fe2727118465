import { generateKeyPairSync } from 'node:crypto';
import type { JWK } from 'jose';
import { PicoError } from '../errors.ts';
import { keys } from '../store/index.ts';
import { type CreatedToken, type Owner, SCOPES, type Scope, type TokenRequest } from './api.ts';
import type { Context } from './context.ts';
import type { Grant, Grants } from './grants.ts';
import { ownedChannel, requireReachable } from './meshes.ts';
import { displayText } from './params.ts';
import { digest, newId, newSecret } from './secrets.ts';
import { DAY_MS } from './time.ts';

const DEFAULT_LIFETIME_S = (30 * DAY_MS) / 1000;
const MAX_LIFETIME_S = (3650 * DAY_MS) / 1000;

/** What a token says once its signature is checked. */
export interface Claims {
  grantId: string;
  tokenDigest: string;
  scopes: Scope[];
  expiresAt: number | null;
}

export interface TokenResponse {
  access_token: string;
  token_type: 'Bearer';
  scope: string;
  expires_in?: number;
  refresh_token?: string;
}

/** Signs and verifies this engine's access tokens: JWTs in the profile of RFC 9068. */
export class AccessTokens {
  readonly publicKey: JWK;
  private readonly privateKey: JWK;

  constructor(
    private readonly context: Context,
    private readonly grants: Grants,
  ) {
    const key = keys.auth<JWK>('signing-key');
    const stored = context.store.read<JWK>(key) ?? newSigningKey();
    if (!context.store.read(key)) context.store.commit([[key, stored]]);
    const { d: _private, ...publicKey } = stored;
    this.privateKey = { ...stored };
    this.publicKey = publicKey;
  }

  /** Saves the grant before it first waits, then signs a token for it. Unless the grant is shared, that token replaces the last. */
  async issue(grant: Grant, scopes: readonly Scope[], expiresIn: number | undefined): Promise<TokenResponse> {
    const { site, clock, store } = this.context;
    const jti = newSecret();
    this.grants.save(grant.kind === 'client_credentials' ? grant : { ...grant, tokenDigest: digest(jti) });
    const now = clock.now() / 1000;
    const scope = scopes.join(' ');
    const audience = grant.surfaces.map((surface) => site.resource({ eci: grant.eci, surface }));
    const { SignJWT } = await import('jose/jwt/sign');
    const token = await new SignJWT({
      iss: site.baseUrl,
      aud: audience.length === 1 ? audience[0] : audience,
      sub: grant.id,
      client_id: grant.clientId,
      scope,
      jti,
      iat: Math.floor(now),
      exp: expiresIn === undefined ? undefined : Math.ceil(now + expiresIn),
    })
      .setProtectedHeader({ alg: 'ES256', typ: 'at+jwt', kid: this.publicKey.kid })
      .sign(this.privateKey);
    await store.durable();
    return { access_token: token, token_type: 'Bearer', scope, expires_in: expiresIn };
  }

  /** The grant, not `aud`, says where the token is good, so tokens outlive a change of port or base URL. */
  async verify(token: string): Promise<Claims | undefined> {
    const { jwtVerify } = await import('jose/jwt/verify');
    const options = { algorithms: ['ES256'], typ: 'at+jwt', currentDate: new Date(this.context.clock.now()) };
    const verified = await jwtVerify<{ sub: string; jti: string; scope: string }>(token, this.publicKey, options).catch(
      () => undefined,
    );
    if (!verified) return undefined;
    const { sub, jti, scope, exp } = verified.payload;
    return {
      grantId: sub,
      tokenDigest: digest(jti),
      scopes: scope.split(' ') as Scope[],
      expiresAt: exp === undefined ? null : exp * 1000,
    };
  }

  /** The owner's own way to a token, with no client or consent. */
  async create(owner: Owner, request: TokenRequest): Promise<CreatedToken> {
    const { eci, surface = 'mcp', expiresIn = DEFAULT_LIFETIME_S, scopes: wanted = SCOPES } = request;
    const { channel, pico } = ownedChannel(this.context.engine, owner, eci);
    requireReachable(channel, surface);
    if (wanted.length === 0 || wanted.some((scope) => !SCOPES.includes(scope))) {
      throw new PicoError('invalid', 'invalid_scope', `scopes must list one or both of ${SCOPES.join(' and ')}.`);
    }
    if (!(expiresIn >= 0 && expiresIn <= MAX_LIFETIME_S)) {
      throw new PicoError(
        'invalid',
        'invalid_lifetime',
        'expiresIn must be a number of seconds up to ten years, or 0 for no end.',
      );
    }
    const grant = this.grants.create({
      kind: 'token',
      meshId: pico.meshId,
      picoId: pico.id,
      eci,
      surfaces: [surface],
      clientId: 'owner',
      clientName: displayText(request.label) ?? 'Token',
      scopes: SCOPES.filter((scope) => wanted.includes(scope)),
      expiresAt: expiresIn === 0 ? null : this.context.clock.now() + expiresIn * 1000,
    });
    const token = await this.issue(grant, grant.scopes, expiresIn || undefined);
    return { ...token, url: this.context.site.resource({ eci, surface }), grantId: grant.id };
  }
}

function newSigningKey(): JWK {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return { ...(privateKey.export({ format: 'jwk' }) as JWK), kid: newId('key_'), alg: 'ES256', use: 'sig' };
}
