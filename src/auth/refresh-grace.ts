// Calls that run side by side each notice an expired token, and each refresh. For a moment that is not taken for theft.
import { seal, unseal } from '../encryption.ts';
import { digest } from './secrets.ts';

export const REFRESH_GRACE_MS = 30_000;
const MAX_ROTATIONS = 100;

export interface TokenResponse {
  access_token: string;
  token_type: 'Bearer';
  scope: string;
  expires_in?: number;
  refresh_token?: string;
}

/** One recent refresh. It is stored with the grant, so the grace holds across a restart. */
export interface Rotation {
  /** Of the refresh token that was spent. */
  spentDigest: string;
  /** The answer, encrypted under the spent token, which the store does not hold. */
  sealed: string;
  /** Of the new access token, which stays good until `endsAt` even if another refresh follows. */
  tokenDigest: string;
  endsAt: number;
}

export const inGrace = (rotations: readonly Rotation[] = [], now: number): Rotation[] =>
  rotations.filter(({ endsAt }) => endsAt > now);

export function withRotation(
  rotations: readonly Rotation[] | undefined,
  now: number,
  { spent, answer, tokenDigest }: { spent: string; answer: TokenResponse; tokenDigest: string },
): Rotation[] {
  const sealed = seal(spent, JSON.stringify(answer));
  const latest = { spentDigest: digest(spent), sealed, tokenDigest, endsAt: now + REFRESH_GRACE_MS };
  return [...inGrace(rotations, now), latest].slice(-MAX_ROTATIONS);
}

/**
 * The answer that this token got a moment ago. If that pair was refreshed in turn, it gives the newest, because a
 * client that saved a spent token would be taken for a thief an hour later.
 */
export function repeatedAnswer(rotations: readonly Rotation[], spent: string): TokenResponse | undefined {
  const spentDigest = digest(spent);
  const rotation = rotations.find((each) => each.spentDigest === spentDigest);
  if (!rotation) return undefined;
  const answer = JSON.parse(unseal(spent, rotation.sealed)) as Required<TokenResponse>;
  return repeatedAnswer(rotations, answer.refresh_token) ?? answer;
}
