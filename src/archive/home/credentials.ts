// What versions after 1.4 keep beside the picos: accounts, passkeys, OAuth clients, tokens and DIDs.
import type { Account, Passkey } from '../../auth/accounts.ts';
import type { ChannelSecret } from '../../auth/channel-secrets.ts';
import type { Client } from '../../auth/clients.ts';
import { Table } from '../../auth/table.ts';
import type { Engine } from '../../engine/api.ts';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import type { Store } from '../../store/index.ts';
import type { OldDatabase } from './old-home.ts';
import type { Finding, Findings } from './report.ts';

const CARRIED = ['root-pico', 'pico', 'pico-channel', 'pico-ruleset', 'entvar'];
const CARRIED_HERE = ['auth-account', 'auth-credential', 'oauth-app', 'oauth-channel'];

const TOKENS =
  'OAuth tokens end. A device gets a new one with the secret that it has, and an app asks for consent again.';
const LEFT_OUT = new Map<string, [Finding['code'], string]>([
  ['auth-session', ['credentials', 'Browser sessions end. Sign in with your passkey, or with `engine open`.']],
  ['auth-invite', ['credentials', 'Invites that were not used end. Make new ones.']],
  ['oauth-token', ['credentials', TOKENS]],
  ['oauth-refresh', ['credentials', TOKENS]],
  ['oauth-refresh-used', ['credentials', TOKENS]],
  ['oauth-auth-code', ['credentials', TOKENS]],
  ['pico-identity', ['didcomm', "DIDComm is not supported, so the picos' DIDs and their keys are left out."]],
]);

const text = (value: Json | undefined): string => (typeof value === 'string' ? value : '');
const timeOf = (value: Json | undefined): number => Date.parse(text(value)) || Date.now();

/** Names every part of the database that is not imported. */
export async function noteWhatIsLeft(db: OldDatabase, findings: Findings): Promise<void> {
  for await (const section of db.sections()) {
    if (CARRIED.includes(section) || CARRIED_HERE.includes(section)) continue;
    const unknown = `The records under "${section}" in the old database mean nothing to this engine, and are left out.`;
    const [code, message] = LEFT_OUT.get(section) ?? ['left_behind', unknown];
    findings.add(code, message);
  }
}

/** Call it once the picos are there. What belongs to a pico or a channel that is gone was of no use before either. */
export async function importCredentials(
  db: OldDatabase,
  { engine, store }: { engine: Pick<Engine, 'pico' | 'channel'>; store: Store },
  { counts }: Findings,
): Promise<void> {
  async function carry<T>(section: string, table: string, convert: (id: string, old: JsonMap) => T | undefined) {
    let count = 0;
    for await (const [[id = ''], old] of db.under(section)) {
      const row = isJsonMap(old) ? convert(id, old) : undefined;
      if (row === undefined) continue;
      Table.onDemand<T>(store, table).set(id, row);
      count++;
    }
    return count;
  }
  const meshOf = (old: JsonMap) => engine.pico(text(old.rootPicoId))?.meshId;

  counts.accounts = await carry<Account>('auth-account', 'account', (id, old) => {
    const meshId = meshOf(old);
    if (meshId === undefined) return undefined;
    return { id, meshId, displayName: text(old.displayName), createdAt: timeOf(old.createdAt) };
  });
  counts.passkeys = await carry<Passkey>('auth-credential', 'passkey', (id, old) => {
    const accountId = text(old.accountId);
    if (!Table.onDemand<Account>(store, 'account').get(accountId)) return undefined;
    const key = { publicKey: text(old.publicKey), counter: Number(old.counter) || 0 };
    return { id, accountId, ...key, label: text(old.label), createdAt: timeOf(old.createdAt), lastUsedAt: null };
  });
  counts.oauthClients = await carry<Client>('oauth-app', 'client', (id, old) => {
    const meshId = meshOf(old);
    if (meshId === undefined) return undefined;
    const redirectUris = Array.isArray(old.redirectUris) ? old.redirectUris.map(text) : [];
    const secret = old.secretHash ? { secretDigest: text(old.secretHash), secretSalt: text(old.secretSalt) } : {};
    return { id, kind: 'app', name: text(old.name), redirectUris, meshId, ...secret, createdAt: timeOf(old.createdAt) };
  });
  counts.oauthClients += await carry<ChannelSecret>('oauth-channel', 'channel-secret', (eci, old) => {
    const pico = engine.pico(engine.channel(eci)?.picoId ?? '');
    const secret = { digest: text(old.secretHash), salt: text(old.secretSalt) };
    return pico && { picoId: pico.id, meshId: pico.meshId, ...secret, createdAt: timeOf(old.createdAt) };
  });
}
