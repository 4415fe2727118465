import { PicoError } from '../errors.ts';
import { type Auth, type Owner, ownsMesh, type RequestHeaders, type SessionInfo } from './api.ts';
import type { Context } from './context.ts';
import { homeMesh, otherMesh } from './meshes.ts';
import { digest, matchesDigest, newId, newSecret } from './secrets.ts';
import { header } from './site.ts';
import { Table } from './table.ts';
import { DAY_MS, HOUR_MS } from './time.ts';

export const SESSION_MS = 30 * DAY_MS;
const MAX_SESSIONS_PER_ACCOUNT = 100;
const MAX_LINKS_PER_MESH = 100;

export interface Account {
  id: string;
  meshId: string;
  displayName: string;
  createdAt: number;
}

export interface Passkey {
  id: string;
  accountId: string;
  /** COSE, in base64url. */
  publicKey: string;
  counter: number;
  label: string;
  createdAt: number;
  lastUsedAt: number | null;
}

/** Sessions and links are stored under the digest of their secret. */
interface Session {
  id: string;
  accountId: string;
  /** The passkey that opened it; null for a link. */
  passkeyId: string | null;
  expiresAt: number;
}

interface SignInLink {
  id: string;
  meshId: string;
  path: string;
  expiresAt: number;
}

export interface SignedIn {
  account: Account;
  /** The value of the session cookie. */
  session: string;
}

/** Who owns what: accounts with their passkeys, their sessions, and the links that open one. */
export class Accounts {
  private readonly internalDigest: string;

  private constructor(
    private readonly context: Context,
    private readonly accounts: Table<Account>,
    readonly passkeys: Table<Passkey>,
    private readonly sessions: Table<Session>,
    private readonly links: Table<SignInLink>,
  ) {
    this.internalDigest = digest(context.settings.internalToken);
  }

  static async load(context: Context): Promise<Accounts> {
    const { store } = context;
    return new Accounts(
      context,
      await Table.load(store, 'account'),
      await Table.load(store, 'passkey'),
      await Table.load(store, 'session'),
      await Table.load(store, 'link'),
    );
  }

  owner(headers: RequestHeaders): Owner | undefined {
    const owner = this.visitor(headers);
    return owner?.kind === 'account' && this.context.site.provenance(headers) !== 'own' ? undefined : owner;
  }

  /** As `owner`, but whichever page caused the request: enough to show a page, never to change anything. */
  visitor(headers: RequestHeaders): Owner | undefined {
    // KRL's own requests carry this header, and are nobody's whatever else they carry.
    if (headers['x-pico-call'] !== undefined) return undefined;
    const internal = header(headers, 'x-pico-internal');
    if (internal && matchesDigest(internal, this.internalDigest)) return { kind: 'internal' };
    const account = this.signedIn(headers);
    return account && { kind: 'account', accountId: account.id, meshId: account.meshId };
  }

  private session(headers: RequestHeaders): Session | undefined {
    const secret = this.context.site.cookie(headers, 'session');
    const session = secret ? this.sessions.get(digest(secret)) : undefined;
    return session && session.expiresAt > this.context.clock.now() ? session : undefined;
  }

  signedIn(headers: RequestHeaders): Account | undefined {
    const session = this.session(headers);
    return session && this.accounts.get(session.accountId);
  }

  get(accountId: string): Account | undefined {
    return this.accounts.get(accountId);
  }

  passkeysOf(accountId: string): Passkey[] {
    return this.passkeys.filter((passkey) => passkey.accountId === accountId).sort((a, b) => a.createdAt - b.createdAt);
  }

  describe(headers: RequestHeaders): SessionInfo {
    const account = this.context.site.provenance(headers) === 'foreign' ? undefined : this.signedIn(headers);
    if (!account) return { authenticated: false };
    return {
      authenticated: true,
      accountId: account.id,
      rootPicoId: account.meshId,
      displayName: account.displayName,
      uiECI: this.context.engine.pico(account.meshId)?.uiEci,
      credentials: this.passkeysOf(account.id).map(({ id, label, createdAt, lastUsedAt }) => ({
        id,
        label,
        createdAt,
        lastUsedAt,
      })),
    };
  }

  create(account: Omit<Account, 'createdAt'>): Account {
    return this.accounts.set(account.id, { ...account, createdAt: this.context.clock.now() });
  }

  async openSession(account: Account, passkeyId: string | null): Promise<SignedIn> {
    const now = this.context.clock.now();
    makeRoom(this.sessions, now, (session) => session.accountId === account.id, MAX_SESSIONS_PER_ACCOUNT);
    const session = newSecret();
    const id = digest(session);
    this.sessions.set(id, { id, accountId: account.id, passkeyId, expiresAt: now + SESSION_MS });
    await this.context.store.durable();
    return { account, session };
  }

  async signOut(headers: RequestHeaders): Promise<void> {
    const session = this.session(headers);
    if (session) this.sessions.delete(session.id);
    await this.context.store.durable();
  }

  /** A passkey is removed because someone else may hold it, so the other sessions it opened end too. */
  async removePasskey(account: Account, id: string, headers: RequestHeaders): Promise<void> {
    if (this.passkeys.get(id)?.accountId !== account.id) {
      throw new PicoError('notFound', 'unknown_passkey', 'This account has no such passkey.');
    }
    if (this.passkeysOf(account.id).length === 1) {
      throw new PicoError(
        'conflict',
        'last_passkey',
        "This is the account's only passkey. Add another before removing it.",
      );
    }
    const current = this.session(headers);
    this.passkeys.delete(id);
    this.sessions.deleteWhere((session) => session.passkeyId === id && session !== current);
    await this.context.store.durable();
  }

  readonly createSignInLink: Auth['createSignInLink'] = async (owner, request = {}) => {
    const { engine, clock, site, store } = this.context;
    const { meshId = homeMesh(engine, owner), path = '/', expiresIn = HOUR_MS / 1000 } = request;
    if (!ownsMesh(owner, meshId)) throw otherMesh('That pico');
    if (!/^\/(?![/\\])\S{0,2000}$/.test(path)) {
      throw new PicoError('invalid', 'invalid_path', 'path must be a path on this engine, starting with a single "/".');
    }
    if (!(expiresIn > 0 && expiresIn * 1000 <= DAY_MS)) {
      throw new PicoError('invalid', 'invalid_lifetime', 'expiresIn must be between 1 and 86400 seconds.');
    }
    makeRoom(this.links, clock.now(), (link) => link.meshId === meshId, MAX_LINKS_PER_MESH);
    const secret = newSecret();
    const id = digest(secret);
    const { expiresAt } = this.links.set(id, { id, meshId, path, expiresAt: clock.now() + expiresIn * 1000 });
    await store.durable();
    // A fragment reaches no server, so no log holds the secret and no link preview uses it up.
    return { url: `${site.uiUrl}/auth/link#${secret}`, expiresAt };
  };

  /** Signs in to the link's mesh, making its account if it has none. */
  async redeemLink(secret: string): Promise<SignedIn & { path: string }> {
    const link = this.links.get(digest(secret));
    if (!link || link.expiresAt <= this.context.clock.now()) {
      const message = 'This sign-in link has been used or has expired. Run `engine open` for a new one.';
      throw new PicoError('unauthenticated', 'invalid_link', message);
    }
    this.links.delete(link.id);
    const [existing] = this.accounts.filter((account) => account.meshId === link.meshId);
    const account = existing ?? this.create({ id: newId('acct_'), meshId: link.meshId, displayName: 'Owner' });
    return { ...(await this.openSession(account, null)), path: link.path };
  }
}

/** Drops what has expired, and from the group those that end soonest, until one more fits. */
function makeRoom<T extends { id: string; expiresAt: number }>(
  table: Table<T>,
  now: number,
  inGroup: (row: T) => boolean,
  capacity: number,
): void {
  table.deleteWhere((row) => row.expiresAt <= now);
  const latestFirst = table.filter(inGroup).sort((a, b) => b.expiresAt - a.expiresAt);
  for (const row of latestFirst.slice(capacity - 1)) table.delete(row.id);
}
