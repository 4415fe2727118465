// `private_key_jwt`: a client proves who it is with a JWT that it signed (RFC 7523).
import type { JSONWebKeySet, JWTPayload } from 'jose';
import { messageOf, PicoError } from '../errors.ts';
import { isJsonMap } from '../json.ts';
import type { ClientDocuments } from './client-documents.ts';
import type { Context } from './context.ts';
import { oauthError, optionalText, type Params } from './params.ts';
import { digest } from './secrets.ts';
import { ShortLived } from './short-lived.ts';

const ASSERTION_TYPE = 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer';
export const ASSERTION_ALGORITHMS = 'RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA Ed25519'.split(' ');
const MAX_LIFETIME_S = 3600;
const CLOCK_TOLERANCE_S = 60;
const MAX_REMEMBERED = 20_000;

/** A client's public keys, or the URL that serves them. */
export type ClientKeys = JSONWebKeySet | string;

const isPublicKey = (key: unknown) => isJsonMap(key) && typeof key.kty === 'string' && !('d' in key || 'k' in key);

function parseKeySet(value: unknown): JSONWebKeySet {
  const keys = isJsonMap(value) && Array.isArray(value.keys) ? value.keys : [];
  if (keys.length > 0 && keys.every(isPublicKey)) return { keys } as JSONWebKeySet;
  throw oauthError('invalid_client_metadata', 'A key set must be {"keys": [...]}, with public keys only.');
}

/** The keys that a client's metadata names, if any. */
export function parseClientKeys(metadata: Params): ClientKeys | undefined {
  if (metadata.jwks) return parseKeySet(metadata.jwks);
  const url = optionalText(metadata, 'jwks_uri');
  if (url === undefined || (url.length <= 500 && URL.parse(url)?.protocol === 'https:')) return url;
  throw oauthError('invalid_client_metadata', 'jwks_uri must be an https URL.');
}

export class ClientAssertions {
  private readonly used: ShortLived<true>;

  constructor(
    private readonly context: Context,
    private readonly documents: ClientDocuments,
  ) {
    this.used = new ShortLived(context.clock, (MAX_LIFETIME_S + 2 * CLOCK_TOLERANCE_S) * 1000, MAX_REMEMBERED);
  }

  /** Rejects with `invalid_client` unless the request holds an unused assertion, by this client and for this engine. */
  async verify(clientId: string, keys: ClientKeys, params: Params): Promise<void> {
    const assertion = optionalText(params, 'client_assertion');
    if (!assertion || (optionalText(params, 'client_assertion_type') ?? ASSERTION_TYPE) !== ASSERTION_TYPE) {
      throw refuse(`is missing: this client must send one, with the client_assertion_type ${ASSERTION_TYPE}`);
    }
    const { jti, exp = 0 } = await this.claims(assertion, clientId, keys).catch((error: unknown) => {
      throw error instanceof PicoError ? error : refuse(`was refused: ${messageOf(error)}`);
    });
    if (exp - this.context.clock.now() / 1000 > MAX_LIFETIME_S + CLOCK_TOLERANCE_S) {
      throw refuse('must expire within an hour');
    }
    // Never the whole text: a signature can be respelled without the key.
    const name = digest(JSON.stringify([clientId, jti ?? assertion.split('.')[1]]));
    if (this.used.get(name)) throw refuse('was used before. Sign a new one, with a new jti, for each request');
    this.used.set(name, true);
  }

  private async claims(assertion: string, clientId: string, keys: ClientKeys): Promise<JWTPayload> {
    if (typeof keys !== 'string') return this.verifyWith(keys, assertion, clientId);
    const keySet = await this.documents.read(keys, 'key set', parseKeySet);
    return this.verifyWith(keySet, assertion, clientId).catch(async () => {
      // The client may have a new key since its set was fetched.
      this.documents.forget(keys);
      return this.verifyWith(await this.documents.read(keys, 'key set', parseKeySet), assertion, clientId);
    });
  }

  private async verifyWith({ keys }: JSONWebKeySet, assertion: string, clientId: string): Promise<JWTPayload> {
    const [{ jwtVerify }, { createLocalJWKSet }] = await Promise.all([
      import('jose/jwt/verify'),
      import('jose/jwks/local'),
    ]);
    const { site, clock } = this.context;
    const options = {
      algorithms: ASSERTION_ALGORITHMS,
      issuer: clientId,
      subject: clientId,
      audience: ['', '/', '/oauth/token', '/oauth/revoke'].map((path) => site.baseUrl + path),
      requiredClaims: ['exp'],
      currentDate: new Date(clock.now()),
      clockTolerance: CLOCK_TOLERANCE_S,
    };
    // One key at a time, since an assertion need not say which key signed it.
    const tries = keys.map(async (key) => jwtVerify(assertion, createLocalJWKSet({ keys: [key] }), options));
    const { payload } = await Promise.any(tries).catch(({ errors }: { errors: Error[] }) => {
      throw errors.find((error) => 'claim' in error) ?? errors[0];
    });
    return payload;
  }
}

const refuse = (reason: string) => oauthError('invalid_client', `The client_assertion ${reason}.`);
