// Backups of a database, and restores into one. A backup has one space of keys, as the embedded store does, so the
// meshes are joined on the way out and parted on the way in.
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Mail } from '../engine/state/documents.ts';
import { keys as engineKeys, numberIn } from '../engine/state/keys.ts';
import { readPico, rootIds } from '../engine/state/picos.ts';
import { PicoError } from '../errors.ts';
import { isJsonMap } from '../json.ts';
import { restoreBackup } from '../store/backup.ts';
import { keys, memoryBackend, openLevelBackend, openStore, type Store } from '../store/index.ts';
import { Overlay } from '../store/overlay.ts';
import { WritableTable } from '../store/table.ts';
import { Database, describeDatabase, type Query, textArray } from './postgres/database.ts';
import { type DocumentRow, rangeStatement } from './postgres/documents.ts';
import { explained, FIRST_MESH, fullKey, INBOX, keyOf, migrateSchema, storedKey } from './postgres/schema.ts';

type Entry = [key: string, text: string];

const STEP_MS = 600_000;
const PAGE = { rows: 2_000, bytes: 4_000_000 };
const CACHE_SIZE = 8_000_000;

const isUnder = (key: string, top: string): boolean => key === top || key.startsWith(`${top}/`);

/** What each mesh's store says about itself, and a joined store says anew. */
const isOwnRecord = (key: string): boolean =>
  key === keys.format || key === engineKeys.mailAtStart || isUnder(key, engineKeys.roots);

const isSource = (key: string): boolean => key.startsWith(engineKeys.source(''));
const isChannelEdit = (key: string): boolean => key.startsWith(engineKeys.channelEdit(''));

/** The entries of a store that has these roots and nothing else. */
async function emptyStore(roots: string[]): Promise<Map<string, string>> {
  const entries = new Map<string, string>();
  const store = await openStore(memoryBackend(entries), CACHE_SIZE);
  const overlay = new Overlay(store);
  for (const id of roots) new WritableTable<1>(overlay, engineKeys.roots).set(id, 1);
  store.commit(overlay.changes);
  await store.close();
  return entries;
}

async function* entriesOf(query: Query, mesh: number, prefix: string): AsyncGenerator<Entry> {
  for (let after: string | undefined; ; ) {
    const rows = await query<DocumentRow>(rangeStatement(mesh, { prefix, after, limit: PAGE.rows }, PAGE.bytes));
    if (rows.length === 0) return;
    for (const row of rows) yield [(after = keyOf(row)), row.text];
  }
}

/** Everything in the database, as of one moment. Engines may be running. */
export async function* dumpDatabase(url: string): AsyncGenerator<Entry> {
  const database = new Database(url, 1, STEP_MS);
  try {
    const client = await database.connect();
    const query: Query = (statement) => database.run(client, statement);
    await query({ text: 'begin isolation level repeatable read read only' });
    if (!(await hasData(query))) {
      throw new PicoError('notFound', 'no_store', `The database ${describeDatabase(url)} holds no data.`);
    }
    const meshes = await query<{ number: number; id: string }>({ text: 'select number, id from meshes order by 1' });
    yield* await emptyStore(meshes.map(({ id }) => id));
    for (const row of await query<DocumentRow>({ text: 'select * from shared where text is not null order by key' })) {
      yield [keyOf(row), row.text];
    }
    // Several meshes may each have a copy of these.
    const given = new Set<string>();
    for (const { number } of meshes) {
      let lastMail = 0;
      for await (const entry of entriesOf(query, number, '')) {
        const [key] = entry;
        if (isOwnRecord(key) || key.startsWith(INBOX) || given.has(key)) continue;
        if (number !== FIRST_MESH && isUnder(key, engineKeys.trustedFolders)) continue;
        if (isSource(key) || isChannelEdit(key)) given.add(key);
        if (key.startsWith(engineKeys.mailPrefix)) lastMail = numberIn(key, engineKeys.mailPrefix);
        yield entry;
      }
      for await (const [, text] of entriesOf(query, number, INBOX)) {
        yield [engineKeys.mail(++lastMail, (JSON.parse(text) as { picoId: string }).picoId), text];
      }
    }
  } catch (error) {
    throw explained(error, url);
  } finally {
    database.close();
  }
}

async function hasData(query: Query): Promise<boolean> {
  const tables = await query({ text: `select from pg_tables where schemaname = 'picomesh' and tablename = 'meshes'` });
  return tables.length > 0 && (await query({ text: 'select from meshes limit 1' })).length > 0;
}

/** The mesh that an entry belongs to: one whose pico its key or its document names, or that of the key above it. */
function meshOf(store: Store, key: string, text?: string): string | undefined {
  const meshOfPico = (id: unknown) => (typeof id === 'string' ? readPico(store, id)?.meshId : undefined);
  const parts = key.split('/');
  for (const part of parts.slice(1)) {
    const meshId = meshOfPico(part);
    if (meshId) return meshId;
  }
  const document: unknown = text === undefined ? store.read(key) : JSON.parse(text);
  const records = isJsonMap(document) ? [document, document.approval, document.cause].filter(isJsonMap) : [];
  const named = records.map(({ meshId, picoId }) => meshOfPico(meshId) ?? meshOfPico(picoId)).find(Boolean);
  return named ?? (parts.length > 2 ? meshOf(store, parts.slice(0, -1).join('/')) : undefined);
}

/** Inserts rows a page at a time. */
class Loader {
  private rows: { mesh: number; key: string; text: string }[] = [];
  private size = 0;

  constructor(
    private readonly query: Query,
    private readonly statement: string,
  ) {}

  async add(mesh: number, [key, text]: Entry): Promise<void> {
    this.size += text.length;
    if (this.rows.push({ mesh, key, text }) >= PAGE.rows || this.size >= PAGE.bytes) await this.flush();
  }

  async flush(): Promise<void> {
    const { rows } = this;
    [this.rows, this.size] = [[], 0];
    const columns = [
      rows.map(({ key }) => storedKey(key)),
      rows.map(({ key }) => fullKey(key)),
      rows.map(({ text }) => text),
    ];
    await this.query({
      text: `${this.statement} from unnest($1::int[], $2::text[], $3::text[], $4::text[]) page (mesh, key, full_key, text)`,
      values: [rows.map(({ mesh }) => mesh), ...columns.map(textArray)],
    });
  }
}

/** Mail of a broadcast that had not committed. Its mark goes only to the sender's mesh, so no other would drop it. */
function isUnsent(store: Store, key: string): boolean {
  const sentIn = key.startsWith(engineKeys.mailPrefix) ? store.read<Mail>(key)?.sentIn : undefined;
  return sentIn !== undefined && store.read(engineKeys.unsentMail(sentIn)) !== undefined;
}

async function load(query: Query, store: Store): Promise<void> {
  const numbers = new Map(rootIds(store).map((id, index) => [id, FIRST_MESH + index]));
  const documents = new Loader(query, 'insert into documents select *');
  const shared = new Loader(query, 'insert into shared select key, full_key, text, 1');
  for (const [id, number] of numbers) {
    const values = [number, id, readPico(store, id)?.standard.ui];
    await query({ text: 'insert into meshes (number, id, eci) values ($1, $2, $3)', values });
    for (const entry of await emptyStore([id])) await documents.add(number, entry);
  }
  // A source goes to each mesh that mentions its hash.
  const mentions = new Map<string, Set<number>>();
  for await (const [key] of store.dump(engineKeys.source(''))) mentions.set(key, new Set());
  for await (const entry of store.dump()) {
    const [key, text] = entry;
    if (isOwnRecord(key) || isSource(key) || isUnsent(store, key)) continue;
    if (key.startsWith(keys.auth(''))) {
      await shared.add(0, entry);
      continue;
    }
    const number = numbers.get(meshOf(store, key, text) ?? '');
    // The note that a channel was deleted no longer says whose it was.
    for (const mesh of number === undefined && isChannelEdit(key) ? numbers.values() : [number ?? FIRST_MESH]) {
      await documents.add(mesh, entry);
    }
    for (const [hash] of `${key} ${text}`.matchAll(/\b[\da-f]{64}\b/g))
      mentions.get(engineKeys.source(hash))?.add(number ?? FIRST_MESH);
  }
  for await (const entry of store.dump(engineKeys.source(''))) {
    for (const mesh of mentions.get(entry[0]) ?? []) await documents.add(mesh, entry);
  }
  await documents.flush();
  await shared.flush();
  await query({
    text: `update cluster set shared_version = 1;
           select setval(pg_get_serial_sequence('meshes', 'number'), ${numbers.size + 1}); analyze documents`,
  });
}

/** Clears the way for a restore. Gives the name of the schema that now holds the earlier data, if there was any. */
async function makeWay(query: Query, url: string, movedTo: string | undefined): Promise<string | undefined> {
  const where = describeDatabase(url);
  await migrateSchema(query, url);
  await query({ text: 'lock table engines' });
  if ((await query({ text: 'select from engines where lease_until > clock_timestamp()' })).length > 0) {
    const message = `Engines are using ${where}. Stop them all first. One that was killed counts for a few seconds more.`;
    throw new PicoError('conflict', 'home_in_use', message);
  }
  if (!(await hasData(query))) {
    await query({ text: 'delete from shared; delete from engines' });
    return;
  }
  if (movedTo === undefined) {
    const message = `The database ${where} holds data. Restore into a new one, or add --force to move the present data aside.`;
    throw new PicoError('conflict', 'store_exists', message);
  }
  await query({ text: `alter schema picomesh rename to "${movedTo}"` });
  await migrateSchema(query, url);
  return movedTo;
}

/** Fills the database from a backup, whole or not at all. Data that is there moves to the schema `aside`, if given. */
export async function restoreDatabase(
  bytes: AsyncIterable<Uint8Array>,
  { url, scratchFolder, aside }: { url: string; scratchFolder: string; aside?: string },
): Promise<{ entries: number; movedTo?: string }> {
  // An embedded store in between checks the backup, migrates it, and lets any key be looked up.
  const scratch = mkdtempSync(join(scratchFolder, 'restoring-'));
  const database = new Database(url, 1, STEP_MS);
  let store: Store | undefined;
  try {
    const entries = await restoreBackup(bytes, join(scratch, 'store'));
    const source = (store = await openStore(await openLevelBackend(join(scratch, 'store')), CACHE_SIZE));
    const movedTo = await database
      .transaction(async (query) => {
        const schema = await makeWay(query, url, aside);
        await load(query, source);
        return schema;
      })
      .catch((error: unknown) => Promise.reject(explained(error, url)));
    return { entries, movedTo };
  } finally {
    database.close();
    await store?.close();
    rmSync(scratch, { recursive: true, force: true });
  }
}
