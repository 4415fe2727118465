import { hash, randomBytes, timingSafeEqual } from 'node:crypto';

/** 256 random bits, which is why an unsalted, fast hash is enough to store one. */
export const newSecret = (prefix = ''): string => prefix + randomBytes(32).toString('base64url');

/** A name that is unique but not secret. Hex, so that it never looks like a command-line flag. */
export const newId = (prefix: string): string => prefix + randomBytes(12).toString('hex');

/** SHA-256 in base64url, which is also PKCE's S256. */
export const digest = (secret: string): string => hash('sha256', secret, 'base64url');

export function matchesDigest(secret: string, expected: string | undefined): boolean {
  const actual = digest(secret);
  return expected?.length === actual.length && timingSafeEqual(Buffer.from(actual), Buffer.from(expected));
}
