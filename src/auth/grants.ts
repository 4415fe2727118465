import { PicoError } from '../errors.ts';
import { type Auth, type EndReason, type GrantCall, type GrantInfo, type Owner, ownsMesh, type Scope } from './api.ts';
import { CallLog } from './call-log.ts';
import type { Context } from './context.ts';
import type { Rotation } from './refresh-grace.ts';
import { newId } from './secrets.ts';
import { Table } from './table.ts';
import { DAY_MS, MINUTE_MS } from './time.ts';

/** How long a grant's record and calls outlast it. */
export const ENDED_GRANTS_KEPT_MS = 30 * DAY_MS;
const MAX_ENDED_GRANTS = 1000;
const MAX_GRANTS_PER_MESH = 10_000;

export interface Grant extends Omit<GrantInfo, 'status' | 'lastUsedAt' | 'callCount'> {
  /** The digest of the `jti` of the one access token that is good. Absent where a grant has many at once. */
  tokenDigest?: string;
  code?: {
    digest: string;
    challenge: string;
    redirectUri: string;
    used: boolean;
    /** What the grant has once the code is redeemed, and until when it can be. The grant's own when absent. */
    scopes?: Scope[];
    expiresAt?: number;
  };
  /** The client had to sign its token requests when the owner agreed, so it must from then on. */
  signs?: boolean;
  /** Every refresh token of a grant holds the family secret; only the latest holds the current one. */
  refresh?: { familyDigest: string; currentDigest: string; recent?: Rotation[] };
  /** An outside issuer's tokens from this time or before were revoked. */
  notBefore?: number;
}

export type NewGrant = Omit<Grant, 'id' | 'createdAt' | 'revokedAt'>;

const endOf = (grant: Grant): number => grant.revokedAt ?? grant.expiresAt ?? Infinity;

/** What each client has been allowed. Every token names its grant, so ending the grant ends the token at once. */
export class Grants {
  readonly calls: CallLog;
  private prunedAt = -Infinity;

  private constructor(
    private readonly context: Context,
    private readonly grants: Table<Grant>,
    private readonly listeners: Set<(grantId: string) => void>,
  ) {
    this.calls = new CallLog(context);
  }

  static async load(context: Context): Promise<Grants> {
    const listeners = new Set<(grantId: string) => void>();
    const grants = await Table.load<Grant>(context.store, 'grant', (id, grant) => {
      if (grant?.revokedAt !== null) for (const listener of listeners) listener(id);
    });
    return new Grants(context, grants, listeners);
  }

  get(id: string): Grant | undefined {
    return this.grants.get(id);
  }

  live(id: string): Grant | undefined {
    const grant = this.grants.get(id);
    return grant && this.isLive(grant) ? grant : undefined;
  }

  liveWhere(test: (grant: Grant) => boolean): Grant[] {
    return this.grants.filter((grant) => test(grant) && this.isLive(grant));
  }

  private isLive(grant: Grant): boolean {
    return grant.revokedAt === null && endOf(grant) > this.context.clock.now();
  }

  create(fields: NewGrant, id = newId('grant_')): Grant {
    this.prune();
    if (this.liveWhere((grant) => grant.meshId === fields.meshId).length >= MAX_GRANTS_PER_MESH) {
      throw new PicoError(
        'conflict',
        'too_many_grants',
        `This mesh has ${MAX_GRANTS_PER_MESH} grants already. Revoke some first.`,
      );
    }
    return this.save({ id, ...fields, createdAt: this.context.clock.now(), revokedAt: null });
  }

  save(grant: Grant): Grant {
    return this.grants.set(grant.id, grant);
  }

  revoke(id: string, endReason: EndReason): void {
    const grant = this.live(id);
    if (!grant) return;
    this.save({ ...grant, revokedAt: this.context.clock.now(), endReason });
    for (const listener of this.listeners) listener(id);
  }

  revokeWhere(test: (grant: Grant) => boolean, endReason: EndReason): void {
    for (const { id } of this.liveWhere(test)) this.revoke(id, endReason);
  }

  onRevoked(listener: (grantId: string) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  owned(owner: Owner, id: string): Grant {
    const grant = this.grants.get(id);
    if (grant && ownsMesh(owner, grant.meshId)) return grant;
    throw new PicoError('notFound', 'unknown_grant', `There is no grant ${id}. list_grants shows the ids.`);
  }

  readonly list: Auth['listGrants'] = (owner, { ended = false, ...wanted } = {}) => {
    const fits = (grant: Grant) =>
      (['meshId', 'picoId', 'eci'] as const).every(
        (field) => wanted[field] === undefined || wanted[field] === grant[field],
      );
    return this.grants
      .filter((grant) => ownsMesh(owner, grant.meshId) && fits(grant) && (ended || this.isLive(grant)))
      .sort((a, b) => a.createdAt - b.createdAt)
      .reverse()
      .map((grant) => this.describe(grant));
  };

  private describe(grant: Grant): GrantInfo {
    const { tokenDigest: _token, code: _code, signs: _signs, refresh: _refresh, notBefore: _before, ...info } = grant;
    const { count, calls } = this.calls.history(info.id);
    const status = this.isLive(grant) ? 'live' : grant.revokedAt === null ? 'expired' : 'revoked';
    return { ...info, status, callCount: count, lastUsedAt: calls.at(-1)?.time ?? null };
  }

  callsOf(owner: Owner, id: string): GrantCall[] {
    return this.calls.history(this.owned(owner, id).id).calls.toReversed();
  }

  private prune(): void {
    const now = this.context.clock.now();
    if (now - this.prunedAt < MINUTE_MS) return;
    this.prunedAt = now;
    const latestFirst = this.grants.filter((grant) => !this.isLive(grant)).sort((a, b) => endOf(b) - endOf(a));
    for (const [place, grant] of latestFirst.entries()) {
      // An outside issuer's revoked grant is all that keeps its tokens out, so it stays its full time.
      const surplus = place >= MAX_ENDED_GRANTS && !(grant.kind === 'issuer' && (grant.revokedAt ?? grant.notBefore));
      if (!surplus && now - endOf(grant) < ENDED_GRANTS_KEPT_MS) continue;
      this.grants.delete(grant.id);
      this.calls.forget(grant.id);
    }
  }
}
