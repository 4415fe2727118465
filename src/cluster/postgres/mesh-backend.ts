/**
 * One mesh's documents in PostgreSQL, for the engine that owns the mesh.
 *
 * A batch is one statement. It takes effect only if the mesh is still this engine's, in this epoch, and the batch is the
 * next in line. The first condition fences off an earlier owner. The second makes it safe to send a batch again.
 */
import { messageOf, PicoError } from '../../errors.ts';
import { Cache } from '../../store/cache.ts';
import { NotLoaded } from '../../store/loading.ts';
import type { Backend, BackendSnapshot, Batch, Range } from '../../store/store.ts';
import { databaseUnavailable, NOTICES, type Statement, textArray } from './database.ts';
import { type DocumentRow, Documents, type Known, rangeStatement } from './documents.ts';
import type { Link } from './link.ts';
import { fullKey, INBOX, keyOf, storedKey } from './schema.ts';

/** A document written under `post/<meshId>/…` goes to that mesh's inbox, in the same statement as the rest. */
const POST = 'post/';

const SCAN_BYTES = 2_000_000;
const SNAPSHOT_CACHE = 8_000_000;
/** The slowest that a large batch is expected to travel. */
const BYTES_PER_MS = 1_000;

const WRITE = `
  with fence as (
    update meshes set last_batch = $4 where number = $1 and engine = $2 and epoch = $3 and last_batch = $4::bigint - 1
    returning number),
  put as (
    insert into documents select $1, batch.* from fence, unnest($5::text[], $6::text[], $7::text[]) batch
    on conflict (mesh, key) do update set text = excluded.text),
  gone as (delete from documents where mesh = $1 and key = any ($8::text[]) and exists (select from fence))`;

const WRITE_AND_POST = `${WRITE},
  posted as (
    insert into documents select meshes.number, key, null, text
    from fence, unnest($9::text[], $10::text[], $11::text[]) mail (mesh_id, key, text) join meshes on id = mesh_id)
  select (select count(pg_notify('${NOTICES}', 'inbox ' || id)) from unnest($9::text[]) id) from fence`;

export const meshMoved = (): PicoError =>
  new PicoError('unavailable', 'mesh_moved', 'Another engine has taken this mesh over. Try again.');

const ordered = (n: number): string => n.toString(36).padStart(10, '0');

let sessions = 0;

export class MeshBackend implements Backend {
  private readonly documents: Documents;
  private report: (error: PicoError) => void = () => {};
  /** A snapshot must have begun before any later batch is written. */
  private snapshotsBegun: Promise<unknown> | undefined;
  readonly isRemote = true;
  readonly prefetch = (keys: string[]): void => this.documents.prefetch(keys);

  private constructor(
    private readonly link: Link,
    private readonly mesh: number,
    private readonly epoch: string,
    private lastBatch: number,
    cache: Cache<Known>,
  ) {
    this.documents = new Documents(link, mesh, cache);
  }

  /** Begins a new epoch, after which no write of an earlier one can land. It reads none of the mesh. */
  static async open(link: Link, mesh: number, cache: Cache<Known>): Promise<MeshBackend> {
    const [row] = await link.query<{ epoch: string; last_batch: string }>({
      text: 'update meshes set epoch = epoch + 1 where number = $1 and engine = $2 returning epoch, last_batch',
      values: [mesh, link.engineId],
    });
    if (!row) throw meshMoved();
    return new MeshBackend(link, mesh, row.epoch, Number(row.last_batch), cache);
  }

  get(key: string): string | undefined {
    try {
      return this.documents.get(key);
    } catch (error) {
      // A transaction must not go on to commit as if its rule had failed.
      if (!(error instanceof NotLoaded)) this.report(error instanceof PicoError ? error : databaseUnavailable(error));
      throw error;
    }
  }

  async *scan(range: Range): AsyncIterable<[string, string]> {
    const bytes = range.limit === undefined ? Number.MAX_SAFE_INTEGER : SCAN_BYTES;
    for (const row of await this.link.query<DocumentRow>(rangeStatement(this.mesh, range, bytes))) {
      yield [keyOf(row), row.text];
    }
  }

  private statementFor(batch: Batch, number: number): Statement {
    const put: [string[], (string | null)[], string[]] = [[], [], []];
    const posted: [string[], string[], string[]] = [[], [], []];
    const gone: string[] = [];
    for (const [key, text] of batch) {
      if (text === undefined) {
        gone.push(storedKey(key));
      } else if (key.startsWith(POST)) {
        posted[0].push(key.slice(POST.length, key.indexOf('/', POST.length)));
        // So the mail of one mesh sorts in the order in which it was sent.
        posted[1].push(`${INBOX}${this.mesh}/${ordered(number)}${ordered(posted[1].length)}`);
        posted[2].push(text);
      } else {
        put[0].push(storedKey(key));
        put[1].push(fullKey(key));
        put[2].push(text);
      }
    }
    const values = [this.mesh, this.link.engineId, this.epoch, number, ...put.map(textArray), textArray(gone)];
    return posted[0].length === 0
      ? { name: 'write', text: `${WRITE} select from fence`, values }
      : { name: 'write and post', text: WRITE_AND_POST, values: [...values, ...posted.map(textArray)] };
  }

  async write(batch: Batch): Promise<void> {
    if (this.snapshotsBegun) await this.snapshotsBegun;
    const number = this.lastBatch + 1;
    const statement = this.statementFor(batch, number);
    const bytes = statement.values!.reduce<number>(
      (sum, value) => sum + (Buffer.isBuffer(value) ? value.length : 0),
      0,
    );
    try {
      const rows = await this.link.query(statement, 2 * this.link.leaseMs + bytes / BYTES_PER_MS);
      if (rows.length === 0 && !(await this.hasLanded(number))) throw meshMoved();
    } catch (error) {
      if (error instanceof PicoError) throw error;
      const message = `The database refused a write (${messageOf(error)}). The mesh starts again from what is stored.`;
      throw new PicoError('unavailable', 'store_failed', message);
    }
    this.lastBatch = number;
    this.documents.written(batch);
  }

  /** True if an earlier try got through, and only its answer was lost. */
  private async hasLanded(number: number): Promise<boolean> {
    const text = 'select from meshes where number = $1 and engine = $2 and epoch = $3 and last_batch = $4';
    return (await this.link.query({ text, values: [this.mesh, this.link.engineId, this.epoch, number] })).length > 0;
  }

  snapshot(): BackendSnapshot {
    const { link } = this;
    const session = ++sessions;
    const text = 'begin isolation level repeatable read read only; select from cluster';
    const begun = link.read({ text }, () => {}, { session });
    this.snapshotsBegun = Promise.all([this.snapshotsBegun, begun.done]).then(() => {});
    const documents = new Documents(link, this.mesh, new Cache(SNAPSHOT_CACHE), session);
    return {
      get(key) {
        link.waitFor(begun);
        return documents.get(key);
      },
      prefetch: documents.prefetch,
      close: () => void link.read({ text: 'rollback' }, () => {}, { session, ends: true }),
    };
  }

  requireCurrent(): void {
    this.link.requireLease();
  }

  onFailure(listener: (error: PicoError) => void): void {
    this.report = listener;
  }

  async close(): Promise<void> {}
}
