import { createCipheriv, createDecipheriv, createHmac, hash, randomBytes, timingSafeEqual } from 'node:crypto';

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

const IV_BYTES = 12;
const TAG_BYTES = 16;

/** Not the secret's `digest`, which may be stored beside what it seals. */
const keyFrom = (secret: string) => createHmac('sha256', secret).update('seal').digest();

/** Encrypts text so that only a holder of the secret can read it. */
export function seal(secret: string, text: string): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv('aes-256-gcm', keyFrom(secret), iv);
  return Buffer.concat([iv, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString('base64url');
}

/** Throws if the secret is another or the text was changed. */
export function unseal(secret: string, sealed: string): string {
  const bytes = Buffer.from(sealed, 'base64url');
  const decipher = createDecipheriv('aes-256-gcm', keyFrom(secret), bytes.subarray(0, IV_BYTES));
  decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]).toString();
}
