import { PicoError } from '../errors.ts';
import type { Channel } from '../policy/index.ts';
import type { Context } from './context.ts';
import type { Grants } from './grants.ts';
import { oauthError } from './params.ts';
import { digest, matchesDigest, newSecret } from './secrets.ts';
import { Table } from './table.ts';

const RESERVED_TAGS = ['system', 'wellknown_rx', 'tx_rx', 'subscription'];

export interface ChannelSecret {
  picoId: string;
  /** Absent in a secret from store format 1. */
  meshId?: string;
  digest: string;
  /** pico-engine put this before the secret that it digested. */
  salt?: string;
  createdAt: number;
}

/** Why the channel cannot have a secret, if it cannot. */
function obstacle(channel: Channel): string | undefined {
  if (channel.kind !== 'ordinary' || channel.tags.some((tag) => RESERVED_TAGS.includes(tag))) {
    return 'Family, system and subscription channels cannot have client credentials.';
  }
  return channel.tags.includes('oauth-webhook') ? undefined : 'Client credentials need a channel tagged oauth-webhook.';
}

/** Client credentials: a channel's ECI is the client id, and the secret is kept here. */
export class ChannelSecrets {
  private constructor(
    private readonly context: Context,
    private readonly grants: Grants,
    private readonly secrets: Table<ChannelSecret>,
  ) {}

  static async load(context: Context, grants: Grants): Promise<ChannelSecrets> {
    return new ChannelSecrets(context, grants, await Table.load(context.store, 'channel-secret'));
  }

  status(channel: Channel): object {
    const reason = obstacle(channel);
    const secret = this.secrets.get(channel.id);
    return {
      eligible: !reason,
      enabled: !reason && secret !== undefined,
      hasSecret: secret !== undefined,
      ...(secret && { clientId: channel.id, createdAt: secret.createdAt }),
      ...(reason && { reason }),
    };
  }

  async create(channel: Channel): Promise<{ client_id: string; client_secret: string }> {
    const reason = obstacle(channel);
    if (reason) throw new PicoError('invalid', 'channel_not_eligible', reason);
    const secret = newSecret();
    this.secrets.set(channel.id, {
      picoId: channel.picoId,
      meshId: this.context.engine.pico(channel.picoId)?.meshId,
      digest: digest(secret),
      createdAt: this.context.clock.now(),
    });
    await this.revokeTokens(channel.id);
    return { client_id: channel.id, client_secret: secret };
  }

  revoke(eci: string): Promise<{ ok: true }> {
    this.secrets.delete(eci);
    return this.revokeTokens(eci);
  }

  async revokeTokens(eci: string): Promise<{ ok: true }> {
    this.grants.revokeWhere((grant) => grant.kind === 'client_credentials' && grant.eci === eci, 'owner');
    await this.context.store.durable();
    return { ok: true };
  }

  deleteWhere(test: (holder: { eci: string; picoId: string; meshId?: string }) => boolean): void {
    this.secrets.deleteWhere(({ picoId, meshId }, eci) => test({ eci, picoId, meshId }));
  }

  authenticate(eci: string, secret: string | undefined): Channel {
    const stored = this.secrets.get(eci);
    const channel = matchesDigest((stored?.salt ?? '') + (secret ?? ''), stored?.digest)
      ? this.context.engine.channel(eci)
      : undefined;
    if (!channel)
      throw oauthError('invalid_client', "client_id must be a channel's ECI, and client_secret its current secret.");
    const reason = obstacle(channel);
    if (reason) throw oauthError('unauthorized_client', reason);
    return channel;
  }
}
