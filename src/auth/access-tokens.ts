import { generateKeyPairSync } from 'node:crypto';
import type { JWK } from 'jose';
import { PicoError } from '../errors.ts';
import { type CreatedToken, type Owner, SCOPES, type Scope, type TokenRequest } from './api.ts';
import type { Context } from './context.ts';
import type { Grant, Grants } from './grants.ts';
import {
  isOpenByEci,
  nameOf,
  OPEN_BY_ECI,
  openUnder,
  openUnderWarning,
  ownedChannel,
  requireReachable,
} from './meshes.ts';
import { displayText } from './params.ts';
import type { TokenResponse } from './refresh-grace.ts';
import { digest, newId, newSecret } from './secrets.ts';
import { Table } from './table.ts';
import { DAY_MS } from './time.ts';

const DEFAULT_LIFETIME_S = (30 * DAY_MS) / 1000;
const MAX_LIFETIME_S = (3650 * DAY_MS) / 1000;
/** RFC 9068 demands an `exp`, so a token with no end gets one a century away. */
const ENDLESS_S = 10 * MAX_LIFETIME_S;

/** What a token says once its signature is checked. */
export interface Claims {
  grantId: string;
  tokenDigest: string;
  scopes: Scope[];
  expiresAt: number | null;
}

/** Signs and verifies this engine's access tokens: JWTs in the profile of RFC 9068. */
export class AccessTokens {
  readonly publicKey: JWK;
  private readonly privateKey: JWK;

  constructor(
    private readonly context: Context,
    private readonly grants: Grants,
  ) {
    const records = Table.onDemand<JWK>(context.store);
    const stored = records.get('signing-key') ?? records.set('signing-key', newSigningKey());
    const { d: _private, ...publicKey } = stored;
    this.privateKey = { ...stored };
    this.publicKey = publicKey;
  }

  /** Unless the grant is shared, the token is good only once the grant is saved with its `tokenDigest`. */
  async sign(
    grant: Pick<Grant, 'id' | 'eci' | 'surfaces' | 'clientId'>,
    scopes: readonly Scope[],
    expiresIn: number | undefined,
  ): Promise<{ answer: TokenResponse; tokenDigest: string }> {
    const { site, clock } = this.context;
    const jti = newSecret();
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
      exp: Math.ceil(now + (expiresIn ?? ENDLESS_S)),
    })
      .setProtectedHeader({ alg: 'ES256', typ: 'at+jwt', kid: this.publicKey.kid })
      .sign(this.privateKey);
    const answer = { access_token: token, token_type: 'Bearer' as const, scope, expires_in: expiresIn };
    return { answer, tokenDigest: digest(jti) };
  }

  /** The grant, not `aud`, says where the token is good, so tokens outlive a change of port or base URL. */
  async verify(token: string): Promise<Claims | undefined> {
    const { jwtVerify } = await import('jose/jwt/verify');
    const options = { algorithms: ['ES256'], typ: 'at+jwt', currentDate: new Date(this.context.clock.now()) };
    const verified = await jwtVerify<{ sub: string; jti: string; scope: string }>(token, this.publicKey, options).catch(
      () => undefined,
    );
    if (!verified) return undefined;
    const { sub, jti, scope, iat = 0, exp = Infinity } = verified.payload;
    return {
      grantId: sub,
      tokenDigest: digest(jti),
      scopes: scope.split(' ') as Scope[],
      expiresAt: exp - iat >= ENDLESS_S ? null : exp * 1000,
    };
  }

  /** The owner's own way to a token, with no client or consent. */
  async create(owner: Owner, request: TokenRequest): Promise<CreatedToken> {
    const { eci, surface = 'mcp', expiresIn = DEFAULT_LIFETIME_S, scopes: wanted = SCOPES } = request;
    const { engine, clock, site, store } = this.context;
    const { channel, pico } = ownedChannel(engine, owner, eci);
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
    const isForMetrics = surface === 'metrics';
    if (isForMetrics && (pico.parentId !== null || !wanted.includes('mesh:read'))) {
      throw new PicoError(
        'invalid',
        'invalid_scope',
        'A token for /metrics reads a whole mesh. Give the root, /, and no scopes.',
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
      subject: nameOf(owner),
      scopes: isForMetrics ? ['mesh:read'] : SCOPES.filter((scope) => wanted.includes(scope)),
      expiresAt: expiresIn === 0 ? null : clock.now() + expiresIn * 1000,
    });
    const { answer, tokenDigest } = await this.sign(grant, grant.scopes, expiresIn || undefined);
    // Read again, since its channel may have been deleted during the wait.
    this.grants.save({ ...(this.grants.get(grant.id) ?? grant), tokenDigest });
    await store.durable();
    const warnings = !isForMetrics && isOpenByEci(engine, channel) ? [OPEN_BY_ECI] : [];
    const open = surface === 'mesh' ? await openUnder(engine, channel) : [];
    if (open.length > 0) warnings.push(openUnderWarning(open.length));
    return { ...answer, url: site.resource({ eci, surface }), grantId: grant.id, warnings };
  }
}

function newSigningKey(): JWK {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return { ...(privateKey.export({ format: 'jwk' }) as JWK), kid: newId('key_'), alg: 'ES256', use: 'sig' };
}
