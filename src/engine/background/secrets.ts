/** Each mesh's secrets: those that its owner set, which are stored encrypted, and those that the config names. */
import { readFileSync } from 'node:fs';
import { HOST_FORM, isAmongHosts, parseHost, SECRET_NAME, SECRET_NAME_FORM } from '../../config/secret-hosts.ts';
import { seal, unseal } from '../../encryption.ts';
import { messageOf, PicoError } from '../../errors.ts';
import { nearest } from '../../nearest.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { sha256 } from '../ids.ts';
import type { Secret, SecretSource } from '../net/secret-requests.ts';
import type { EngineSettings, SecretSettings } from '../options.ts';
import type { StoredSecret } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { isOperatorMesh } from '../state/picos.ts';
import type { Basics } from './basics.ts';

const MAX_SECRETS = 500;
const MAX_VALUE_LENGTH = 16_384;

export interface SecretInfo {
  name: string;
  hosts: string[];
  source: 'store' | 'environment' | 'file';
  /** Epoch milliseconds. */
  updatedAt?: number;
  /** For a password that came in a ruleset's URL: the folder whose rulesets are fetched with it. */
  loginFor?: string;
  /** Why its value cannot be read. */
  problem?: string;
}

/** A user name and password, as `user:password`, for the rulesets under a URL. */
export interface Login {
  folder: string;
  value: string;
}

const invalid = (message: string): PicoError => new PicoError('invalid', 'invalid_arguments', message);

const unreadable = (name: string, why: string): PicoError =>
  new PicoError('forbidden', 'secret_unreadable', `The secret "${name}" cannot be read. ${why}`);

/** Sealed with the value, so that no edit of the store can send it elsewhere. */
const scopeOf = (name: string, { hosts, loginFor }: Omit<StoredSecret, 'sealed'>): string =>
  `${JSON.stringify([name, hosts, loginFor])}\n`;

export class Secrets implements SecretSource {
  constructor(
    private readonly basics: Pick<Basics, 'store' | 'begin' | 'clock'>,
    private readonly settings: EngineSettings,
    private readonly given: SecretSettings | undefined,
  ) {}

  list(meshId: string): SecretInfo[] {
    return [...this.all(meshId).values()]
      .map((info) => {
        const opened = this.tryOpen(meshId, info.name);
        return opened instanceof PicoError ? { ...info, problem: opened.message } : info;
      })
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  has(meshId: string, name: string): boolean {
    return !(this.tryOpen(meshId, name) instanceof PicoError);
  }

  /** Tells whether it replaced a secret. */
  async set(meshId: string, { name, value, hosts }: Secret): Promise<boolean> {
    if (!SECRET_NAME.test(name)) throw invalid(`A secret's name must be ${SECRET_NAME_FORM}.`);
    if (value.length > MAX_VALUE_LENGTH) throw invalid(`A secret may have at most ${MAX_VALUE_LENGTH} characters.`);
    const misfit = hosts.find((host) => !parseHost(host));
    if (misfit !== undefined) throw invalid(`Each of "hosts" must be ${HOST_FORM}, not "${misfit.slice(0, 80)}".`);
    this.requireNotConfigured(meshId, name);
    const replaces = this.stored(meshId).has(name);
    const secret = this.sealed(meshId, name, value, { hosts: [...new Set(hosts)] });
    await this.commit((writer) => this.write(writer, meshId, name, secret));
    return replaces;
  }

  async delete(meshId: string, name: string): Promise<void> {
    if (!this.stored(meshId).has(name)) {
      this.requireNotConfigured(meshId, name);
      throw this.unknown(meshId, name, 'list_secrets gives the names.');
    }
    await this.commit((writer) => this.write(writer, meshId, name, undefined));
  }

  open(meshId: string, name: string): Secret {
    const configured = this.configured(meshId).get(name);
    if (configured) return { name, hosts: configured.hosts, value: configuredValue(name, configured) };
    const stored = this.stored(meshId).get(name);
    if (!stored) throw this.unknown(meshId, name, 'set_secret sets it.');
    const scope = scopeOf(name, stored);
    for (const key of this.given?.keys() ?? []) {
      const text = unsealed(key, stored.sealed);
      if (text?.startsWith(scope)) return { name, hosts: stored.hosts, value: text.slice(scope.length) };
    }
    const advice = 'Give this engine that key, as PICO_ENGINE_SECRET_KEY or secret-key in its home, or set it again.';
    throw unreadable(name, `It was stored under a key that this engine does not have. ${advice}`);
  }

  openFor(meshId: string, url: URL): Secret[] {
    return [...this.all(meshId).values()]
      .filter(({ hosts }) => isAmongHosts(hosts, url))
      .map(({ name }) => this.tryOpen(meshId, name))
      .filter((secret): secret is Secret => !(secret instanceof PicoError));
  }

  /** The login for the nearest folder above a ruleset's URL. */
  loginAt(meshId: string, url: string): Login | undefined {
    const [nearestLogin] = [...this.stored(meshId)]
      .flatMap(([name, { loginFor: folder }]) => (folder && url.startsWith(folder) ? { name, folder } : []))
      .sort((a, b) => b.folder.length - a.folder.length);
    return nearestLogin && { folder: nearestLogin.folder, value: this.open(meshId, nearestLogin.name).value };
  }

  async keepLogin(meshId: string, login: Login): Promise<void> {
    await this.commit(this.loginWrite(meshId, login));
  }

  /** Gives the write that keeps a login. Whatever can fail does so here, before that. */
  loginWrite(meshId: string, { folder, value }: Login): (writer: Writer) => void {
    const { origin, hostname } = new URL(folder);
    const name = `login.${hostname.replace(/[^\w.-]/g, '').slice(0, 48)}.${sha256(folder).slice(0, 8)}`;
    const secret = this.sealed(meshId, name, value, { hosts: [origin], loginFor: folder });
    return (writer) => this.write(writer, meshId, name, secret);
  }

  private tryOpen(meshId: string, name: string): Secret | PicoError {
    try {
      return this.open(meshId, name);
    } catch (error) {
      if (error instanceof PicoError && ['unknown_secret', 'secret_unreadable'].includes(error.code)) return error;
      throw error;
    }
  }

  private stored(meshId: string, reader: Reader = this.basics.store): Map<string, StoredSecret> {
    return new Map(reader.read(keys.secrets(meshId)));
  }

  private configured(meshId: string) {
    const isMeant = (mesh: string) =>
      mesh === 'operator' ? isOperatorMesh(this.settings, this.basics.store, meshId) : [meshId, '*'].includes(mesh);
    const entries = Object.entries(this.given?.configured ?? {});
    return new Map(entries.filter(([, { meshes = ['operator'] }]) => meshes.some(isMeant)));
  }

  /** The config's entry wins over a stored one of its name. */
  private all(meshId: string): Map<string, SecretInfo> {
    const all = new Map<string, SecretInfo>();
    for (const [name, { sealed: _, ...info }] of this.stored(meshId)) all.set(name, { name, source: 'store', ...info });
    for (const [name, { hosts, env }] of this.configured(meshId))
      all.set(name, { name, source: env === undefined ? 'file' : 'environment', hosts });
    return all;
  }

  private sealed(meshId: string, name: string, value: string, use: Pick<StoredSecret, 'hosts' | 'loginFor'>) {
    const stored = this.stored(meshId);
    if (stored.size >= MAX_SECRETS && !stored.has(name))
      throw invalid(`A mesh may have at most ${MAX_SECRETS} secrets. delete_secret makes room.`);
    if (!this.given) throw new PicoError('conflict', 'no_secret_key', 'An engine that runs a test keeps no secrets.');
    const record = { ...use, updatedAt: this.basics.clock.now() };
    return { ...record, sealed: seal(this.given.keyToSeal(), scopeOf(name, record) + value) };
  }

  private write(writer: Writer, meshId: string, name: string, secret: StoredSecret | undefined): void {
    const stored = this.stored(meshId, writer);
    if (secret) stored.set(name, secret);
    else stored.delete(name);
    writer.write(keys.secrets(meshId), stored.size > 0 ? [...stored] : undefined);
  }

  private async commit(write: (writer: Writer) => void): Promise<void> {
    const commit = this.basics.begin();
    write(commit);
    commit.apply();
    await this.basics.store.durable();
  }

  private requireNotConfigured(meshId: string, name: string): void {
    if (!this.configured(meshId).has(name)) return;
    const message = `The secret "${name}" comes from the engine's config file. Change it there, under "secrets".`;
    throw new PicoError('conflict', 'secret_in_config', message);
  }

  private unknown(meshId: string, name: string, advice: string): PicoError {
    const meant = nearest(name, [...this.all(meshId).keys()]);
    const message = `The secret "${name.slice(0, 80)}" is not set. ${meant ? `Did you mean "${meant}"?` : advice}`;
    return new PicoError('notFound', 'unknown_secret', message);
  }
}

function unsealed(key: string, sealed: string): string | undefined {
  try {
    return unseal(key, sealed);
  } catch {
    return undefined;
  }
}

/** It is read at each use, so that a file can be replaced while the engine runs. */
function configuredValue(name: string, { env, file = '' }: SecretSettings['configured'][string]): string {
  let text: string;
  try {
    text = env === undefined ? new TextDecoder().decode(readFileSync(file)) : (process.env[env] ?? '');
  } catch (error) {
    throw unreadable(name, `The file that the config names did not open (${messageOf(error)}).`);
  }
  const value = text.trim();
  if (value !== '') return value;
  throw unreadable(name, env === undefined ? `${file} is empty.` : `Start the engine with ${env} in its environment.`);
}
