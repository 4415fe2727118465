/**
 * Picos and channels of every mesh, wherever it runs. Sign-in, routing and sends between meshes read them here.
 * A mesh that runs on this engine is read from its own store, and any other from the database.
 */
import { Cache } from '../store/cache.ts';
import type { Key, Reader } from '../store/store.ts';
import type { Statement } from './postgres/database.ts';
import type { Link } from './postgres/link.ts';
import { IS_CHANNEL, IS_SOURCE, storedKey } from './postgres/schema.ts';

const KNOWN_CHANNELS = 200_000;
const RECENT_DOCUMENTS = 10_000;
/** How long a synchronous look-up trusts that a channel does not exist, just after routing has found that. */
const UNKNOWN_MS = 100;

const locate = (eci: string): Statement => ({
  name: 'locate',
  text: `select id from meshes where number = (select mesh from documents where key = $1 and ${IS_CHANNEL})`,
  values: [storedKey(`c/${eci}`)],
});

export class ClusterView {
  /** The mesh of each channel, or when it was found to be unknown. A pico's id is one of its channels. */
  private readonly meshIds = new Cache<string | number>(KNOWN_CHANNELS);
  private readonly recent = new Cache<{ document: unknown; at: number }>(RECENT_DOCUMENTS);

  constructor(
    private readonly link: Link,
    private readonly localStore: (meshId: string) => Reader | undefined,
  ) {}

  remember(eci: string, meshId: string | undefined): string | undefined {
    this.meshIds.set(eci, meshId ?? performance.now(), 1 + eci.length / 100);
    return meshId;
  }

  /** A channel stays in its mesh. But once it is deleted, its id may turn up in another. */
  forget(eci: string): void {
    this.meshIds.delete(eci);
  }

  async meshOf(eci: string): Promise<string | undefined> {
    const known = this.meshIds.get(eci);
    if (typeof known === 'string') return known;
    return this.remember(eci, (await this.link.query<{ id: string }>(locate(eci)))[0]?.id);
  }

  meshOfNow(eci: string): string | undefined {
    let known = this.meshIds.get(eci);
    if (known === undefined || (typeof known === 'number' && performance.now() - known > UNKNOWN_MS)) {
      this.link.waitFor(this.link.read<{ id: string }>(locate(eci), ([row]) => this.remember(eci, row?.id)));
      known = this.meshIds.get(eci);
    }
    return typeof known === 'string' ? known : undefined;
  }

  /** A reader that may reuse what it read from the database at most `maxAgeMs` ago. */
  reader(maxAgeMs: number): Reader {
    return { read: <T>(key: Key<T>) => this.read(key, maxAgeMs) as T | undefined };
  }

  private read(key: string, maxAgeMs: number): unknown {
    const [kind, id = ''] = key.split('/', 2);
    let statement: Statement;
    if (kind === 'source') {
      statement = { text: `select text from documents where key = $1 and ${IS_SOURCE} limit 1`, values: [key] };
    } else {
      const meshId = kind === 'c' || kind === 'p' ? this.meshOfNow(id) : undefined;
      if (meshId === undefined) return undefined;
      const local = this.localStore(meshId);
      if (local) return local.read(key);
      const text = 'select text from documents where mesh = (select number from meshes where id = $1) and key = $2';
      statement = { name: 'view', text, values: [meshId, storedKey(key)] };
    }
    let found = this.recent.get(key);
    if (found && performance.now() - found.at < maxAgeMs) return found.document;
    const keep = ([row]: { text: string }[]): void => {
      found = { document: row && JSON.parse(row.text), at: performance.now() };
      this.recent.set(key, found, 1 + (row?.text.length ?? 0) / 500);
      if (!row && kind === 'c') this.forget(id);
    };
    this.link.waitFor(this.link.read(statement, keep));
    return found?.document;
  }
}
