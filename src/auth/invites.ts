import { PicoError } from '../errors.ts';
import { runJob } from '../worker/index.ts';
import { type Auth, type InviteInfo, type Owner, ownsMesh } from './api.ts';
import type { Context } from './context.ts';
import { homeMesh } from './meshes.ts';
import { displayText } from './params.ts';
import { digest, matchesDigest, newId, newSecret } from './secrets.ts';
import { Table } from './table.ts';
import { DAY_MS } from './time.ts';

const INVITE_MS = 7 * DAY_MS;
const MAX_INVITES_PER_MESH = 200;

export interface Invite {
  info: InviteInfo;
  tokenDigest: string;
  /** The inviter's mesh. */
  meshId: string;
  /** The bootstrap ruleset as it was checked, so that the new root gets that very text. */
  source?: string;
}

/** One-use permissions to make an account. */
export class Invites {
  private constructor(
    private readonly context: Context,
    private readonly invites: Table<Invite>,
  ) {}

  static async load(context: Context): Promise<Invites> {
    return new Invites(context, await Table.load(context.store, 'invite'));
  }

  readonly create: Auth['createInvite'] = async (owner, { label, bootstrapUrl } = {}) => {
    const { engine, clock, site, store } = this.context;
    const meshId = homeMesh(engine, owner);
    const { source, ...bootstrap } = bootstrapUrl
      ? await this.readBootstrap(meshId, bootstrapUrl)
      : { source: undefined };
    const createdAt = clock.now();
    this.invites.deleteWhere(({ info }) => info.expiresAt <= createdAt);
    if (this.invites.filter((invite) => invite.meshId === meshId).length >= MAX_INVITES_PER_MESH) {
      throw new PicoError(
        'conflict',
        'too_many_invites',
        `${MAX_INVITES_PER_MESH} invites are open already. Revoke some first.`,
      );
    }
    const token = newSecret();
    const info = {
      id: newId('inv_'),
      label: displayText(label),
      ...bootstrap,
      createdAt,
      expiresAt: createdAt + INVITE_MS,
    };
    this.put({ info, tokenDigest: digest(token), meshId, source });
    await store.durable();
    return { ...info, token, url: `${site.uiUrl}/?invite=${token}` };
  };

  private async readBootstrap(meshId: string, bootstrapUrl: string) {
    const { url, source } = await this.context.engine.fetchSource(bootstrapUrl, meshId);
    const { ok, rid, diagnostics } = await runJob('check', source, { purpose: 'install' });
    if (!ok || rid === null) {
      const errors = diagnostics.filter(({ severity }) => severity === 'error');
      const [first] = errors;
      const message = `The bootstrap ruleset has errors, the first at line ${first?.line}: ${first?.message}`;
      throw new PicoError('invalid', 'invalid_bootstrap', message, { errors });
    }
    return { bootstrapUrl: url, bootstrapRid: rid, source };
  }

  private open(test: (invite: Invite) => boolean): Invite[] {
    const now = this.context.clock.now();
    return this.invites.filter((invite) => invite.info.expiresAt > now && test(invite));
  }

  find(token: string): Invite | undefined {
    return this.open((invite) => matchesDigest(token, invite.tokenDigest))[0];
  }

  list(owner: Owner): InviteInfo[] {
    const invites = this.open((invite) => ownsMesh(owner, invite.meshId));
    return invites.map(({ info }) => info).sort((a, b) => b.createdAt - a.createdAt);
  }

  put(invite: Invite): void {
    this.invites.set(invite.info.id, invite);
  }

  remove(invite: Invite): void {
    this.invites.delete(invite.info.id);
  }

  async revoke(owner: Owner, id: string): Promise<void> {
    const invite = this.invites.get(id);
    if (!invite || !ownsMesh(owner, invite.meshId)) {
      throw new PicoError('notFound', 'unknown_invite', `There is no invite ${id}. list_invites shows the open ones.`);
    }
    this.remove(invite);
    await this.context.store.durable();
  }
}
