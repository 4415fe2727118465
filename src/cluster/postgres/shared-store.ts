/**
 * What belongs to no mesh: accounts, sessions, clients and grants. Every engine holds a copy of all of it, and may write.
 *
 * Writes are numbered, and one succeeds only if its engine has seen all before it. Otherwise the engine catches up,
 * and lays only the fields that it changed over the newer document. So a refresh on one engine cannot undo a
 * revocation on another, and no change brings back what was deleted.
 */
import { isDeepStrictEqual } from 'node:util';
import { PicoError } from '../../errors.ts';
import { isJsonMap } from '../../json.ts';
import type { Changes, Key, Range, Snapshot, Store } from '../../store/store.ts';
import { databaseUnavailable, NOTICES, textArray } from './database.ts';
import type { Link } from './link.ts';
import { fullKey, type KeyColumns, keyOf, storedKey } from './schema.ts';

const PAGE = 1_000;

const WRITE = `
  with fence as (
    update cluster set shared_version = $1::bigint + 1
    where shared_version = $1 and exists (select from engines where id = $2) returning shared_version),
  put as (
    insert into shared select batch.*, shared_version from fence, unnest($3::text[], $4::text[], $5::text[]) batch
    on conflict (key) do update set text = excluded.text, version = excluded.version, changed_at = now())
  select pg_notify('${NOTICES}', 'shared') from fence`;

/** A deleted key keeps its row until every engine has long since seen it. The newest stays, as it gives the version. */
const PURGE = `
  delete from shared where text is null and changed_at < now() - interval '1 day'
  and version < (select shared_version from cluster)`;
const PURGE_EVERY = 1_000;

/** A change that the database has yet to take. */
interface Edit {
  key: string;
  before: string | undefined;
  after: string | undefined;
}

const parse = (text: string | undefined): unknown => (text === undefined ? undefined : JSON.parse(text));

/** The text that results when the edit meets `stored`, which another engine may have changed. */
function merge(stored: string | undefined, { before, after }: Edit): string | undefined {
  if (stored === before || after === undefined) return after;
  if (stored === undefined || before === undefined) return stored;
  const [theirs, base, ours] = [stored, before, after].map(parse);
  if (!isJsonMap(theirs) || !isJsonMap(base) || !isJsonMap(ours)) return after;
  const changed = Object.keys({ ...base, ...ours }).filter((field) => !isDeepStrictEqual(base[field], ours[field]));
  return JSON.stringify({ ...theirs, ...Object.fromEntries(changed.map((field) => [field, ours[field]])) });
}

export class SharedStore implements Store {
  readonly failure: Promise<Error>;
  readonly backlog = 0;
  /** When the copy was last known to be complete, by `performance.now()`. */
  currentAt = 0;
  private version = 0;
  private readonly stored = new Map<string, string>();
  private edits: Edit[] = [];
  /** The texts that the edits make. */
  private readonly edited = new Map<string, string | undefined>();
  private readonly watchers: { prefix: string; tell(key: string, document: unknown): void }[] = [];
  /** Reading and writing take turns. Each of these is the next of its kind that has not begun. */
  private turns: Promise<void> = Promise.resolve();
  private nextCatchUp: Promise<void> | undefined;
  private nextWrite: Promise<void> | undefined;
  private lastWrite: Promise<void> = Promise.resolve();

  constructor(private readonly link: Link) {
    this.failure = link.ended.then(() => databaseUnavailable());
  }

  private text(key: string): string | undefined {
    return this.edited.has(key) ? this.edited.get(key) : this.stored.get(key);
  }

  read<T>(key: Key<T>): T | undefined {
    return parse(this.text(key)) as T | undefined;
  }

  async scan<T>({ prefix, after = '', limit }: Range<T>): Promise<[Key<T>, T][]> {
    const keys = [...new Set([...this.stored.keys(), ...this.edited.keys()])];
    const found = keys.filter((key) => key.startsWith(prefix) && key > after && this.text(key) !== undefined);
    return found
      .sort()
      .slice(0, limit)
      .map((key) => [key, this.read(key) as T]);
  }

  watch<T>(prefix: Key<T>, tell: (key: string, document: T | undefined) => void): void {
    this.watchers.push({ prefix, tell });
  }

  commit(changes: Changes): void {
    this.link.requireLease();
    for (const [key, document] of changes) {
      const after = JSON.stringify(document) as string | undefined;
      this.edits.push({ key, before: this.text(key), after });
      this.edited.set(key, after);
    }
    if (this.nextWrite) return;
    this.nextWrite = this.lastWrite = this.inTurn(async () => {
      await new Promise(setImmediate);
      this.nextWrite = undefined;
      // The copy now holds what the database refused, so the engine must start afresh.
      await this.write().catch(() => this.link.close());
      this.link.requireLease();
    });
  }

  durable(): Promise<void> {
    return this.lastWrite;
  }

  /** Resolves when the copy holds everything that any engine had written before the call. */
  catchUp(): Promise<void> {
    return (this.nextCatchUp ??= this.inTurn(() => {
      this.nextCatchUp = undefined;
      return this.fetchChanges();
    }));
  }

  /** The database was at this version when it was `asked`. */
  async noteVersion(version: number, asked: number): Promise<void> {
    if (version > this.version) await this.catchUp();
    else this.currentAt = Math.max(this.currentAt, asked);
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.turns.then(work);
    this.turns = done.catch(() => {});
    return done;
  }

  private async fetchChanges(): Promise<void> {
    const asked = performance.now();
    const changes = new Map<string, string | undefined>();
    // A page may end inside one write, so the place is a version and a key.
    let place: [version: number, key: string] = [this.version + 1, ''];
    for (let isFull = true; isFull; ) {
      const rows = await this.link.query<KeyColumns & { text: string | null; version: string }>({
        name: 'shared changes',
        text: 'select * from shared where version >= $1 and (version > $1 or key > $2) order by version, key limit $3',
        values: [...place, PAGE],
      });
      for (const row of rows) {
        changes.set(keyOf(row), row.text ?? undefined);
        place = [Number(row.version), row.key];
      }
      isFull = rows.length === PAGE;
    }
    if (changes.size > 0) this.accept(changes, place[0], 0);
    this.currentAt = asked;
  }

  /** Takes in what the database now holds, which includes the first `written` edits. */
  private accept(changes: Map<string, string | undefined>, version: number, written: number): void {
    const seen = [...changes.keys()].map((key) => [key, this.text(key)] as const);
    this.version = version;
    for (const [key, text] of changes) {
      if (text === undefined) this.stored.delete(key);
      else this.stored.set(key, text);
    }
    this.edits = this.edits.slice(written);
    this.edited.clear();
    for (const edit of this.edits) this.edited.set(edit.key, merge(this.text(edit.key), edit));
    for (const [key, text] of seen) {
      if (text === this.text(key)) continue;
      for (const watcher of this.watchers) if (key.startsWith(watcher.prefix)) watcher.tell(key, this.read(key));
    }
  }

  private async write(): Promise<void> {
    while (this.edits.length > 0) {
      const [batch, count] = [new Map(this.edited), this.edits.length];
      const keys = [...batch.keys()];
      const columns = [keys.map(storedKey), keys.map(fullKey), keys.map((key) => batch.get(key) ?? null)];
      const values = [this.version, this.link.engineId, ...columns.map(textArray)];
      const rows = await this.link.query({ name: 'shared write', text: WRITE, values });
      if (rows.length > 0) {
        this.accept(batch, this.version + 1, count);
        if (this.version % PURGE_EVERY === 0) this.link.query({ text: PURGE }).catch(() => {});
        return;
      }
      const before = this.version;
      await this.fetchChanges();
      // With nothing newer, what refused the write was the fence.
      if (this.version === before) throw databaseUnavailable();
    }
  }

  snapshot(): Snapshot {
    throw new PicoError('failed', 'internal_error', 'The shared store has no snapshots.');
  }

  async *dump(): AsyncIterable<[string, string]> {
    // A copy, since it may change while the caller waits.
    yield* new Map(this.stored);
  }

  async close(): Promise<void> {
    await this.durable().catch(() => {});
  }
}
