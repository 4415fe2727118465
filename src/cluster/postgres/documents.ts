/**
 * The documents of one mesh that this engine has fetched. Only the mesh's owner writes them, so they never go stale.
 *
 * The first read of a pico fetches all of it, less its log. After that even an absent key of it costs no trip to the
 * database. A pico that is too large for that, and every other key, is fetched singly or with the keys that follow it.
 */
import type { Cache } from '../../store/cache.ts';
import type { Batch, Range } from '../../store/store.ts';
import type { Statement } from './database.ts';
import type { Link, Read } from './link.ts';
import { type KeyColumns, keyOf, storedKey } from './schema.ts';

const LAST_CHARACTER = '\u{10ffff}';
/** What an entry costs in memory beyond its key and text. */
const OVERHEAD = 100;
const WHOLE_PICO = { rows: 2_000, bytes: 1_000_000 };
/** A pico that was fetched whole may grow to this size before it is treated as a large one. */
const MAX_WHOLE_SIZE = 4 * WHOLE_PICO.bytes;
const READ_AHEAD = { rows: 200, bytes: 200_000 };
const SINGLE = { rows: 1, bytes: 1 };

export interface DocumentRow extends KeyColumns {
  text: string;
}

interface WholePico {
  texts: Map<string, string>;
  size: number;
}

/** A text, the absence of one (`null`), or what is known of a pico. */
export type Known = string | null | WholePico | false;

const sizeOf = (key: string, text: string | undefined): number =>
  text === undefined ? 0 : key.length + text.length + OVERHEAD;

/** The prefix of the pico that a key belongs to, unless the key is an entry of its log. */
function picoOf(key: string): string | undefined {
  if (!key.startsWith('p/')) return undefined;
  const end = key.indexOf('/', 2) + 1;
  return end === 0 || key.startsWith('l/', end) ? undefined : key.slice(0, end);
}

const between = (first: string, last: string): string =>
  `(select key, full_key, text from documents where mesh = $1 and key >= ${first} and key < ${last} order by key limit $2)`;

/** Stops after the row that passes `$3` bytes. */
const bounded = (rows: string): string => `
  select key, full_key, text from (
    select *, sum(octet_length(text)) over (order by key) - octet_length(text) as before from (${rows}) found) counted
  where before < $3 order by key`;

const RANGE = bounded(between('$4', '$5'));
const PICO = bounded(`${between('$4', `$4 || 'l/'`)} union all ${between(`$4 || 'l0'`, '$5')}`);

const MANY = 'select key, full_key, text from documents where mesh = $1 and key = any ($2::text[])';

export function rangeStatement(mesh: number, { prefix, after, limit }: Range, bytes: number): Statement {
  // No stored key holds a character below this one.
  const first = after === undefined ? storedKey(prefix) : `${storedKey(after)}\x01`;
  return { name: 'range', text: RANGE, values: [mesh, limit, bytes, first, storedKey(prefix) + LAST_CHARACTER] };
}

let serial = 0;

export class Documents {
  /** Keeps this mesh's entries apart from the others in the cache, and from those of its earlier stays here. */
  private readonly tag = `${++serial} `;
  /** The fetches in progress, each with the batches that were written meanwhile, which its rows may lack. */
  private readonly fetches = new Map<string, { read: Read; written: Batch[] }>();
  /** The keys that are being fetched ahead of their use. */
  private readonly expected = new Map<string, Read>();
  /** The folder of keys in which the last single key was found. A second there suggests that many will be read. */
  private lastFolder: string | undefined;

  constructor(
    private readonly link: Link,
    private readonly mesh: number,
    private readonly cache: Cache<Known>,
    /** The database thread's session to read in. */
    private readonly session?: number,
  ) {}

  get(key: string): string | undefined {
    const pico = picoOf(key);
    for (;;) {
      const whole = this.wholePico(pico);
      if (whole) return whole.texts.get(key);
      const text = this.cache.get(this.tag + key) as string | null | undefined;
      if (text !== undefined) return text ?? undefined;
      const expected = this.expected.get(key);
      if (expected && !expected.isDone) this.link.waitFor(expected);
      else this.link.waitFor(pico !== undefined && whole === undefined ? this.fetchPico(pico) : this.fetchKey(key));
    }
  }

  /** False for a large pico and for what is no pico's, and undefined for a pico that has not been fetched. */
  private wholePico(pico: string | undefined): WholePico | false | undefined {
    return pico !== undefined && (this.cache.get(`${this.tag}*${pico}`) as WholePico | false | undefined);
  }

  readonly prefetch = (wanted: string[]): void => {
    const keys = wanted.filter(
      (key) => !this.expected.has(key) && !this.wholePico(picoOf(key)) && this.cache.get(this.tag + key) === undefined,
    );
    if (keys.length < 2) return;
    const statement = { name: 'many', text: MANY, values: [this.mesh, keys.map(storedKey)] };
    const read = this.fetch(`many ${++serial}`, statement, (texts) => {
      for (const key of keys) {
        this.keep(key, texts.get(key) ?? null);
        this.expected.delete(key);
      }
    });
    for (const key of keys) this.expected.set(key, read);
  };

  private fetch(name: string, statement: Statement, keep: (found: Map<string, string>) => void): Read {
    const running = this.fetches.get(name);
    if (running && !running.read.isDone) return running.read;
    const written: Batch[] = [];
    const use = (rows: DocumentRow[]): void => {
      keep(new Map(rows.map((row) => [keyOf(row), row.text])));
      for (const batch of written) this.update(batch, true);
    };
    const read = this.link.read(statement, use, { session: this.session });
    this.fetches.set(name, { read, written });
    void read.done.then(() => this.fetches.get(name)?.read === read && this.fetches.delete(name));
    return read;
  }

  private fetchPico(pico: string): Read {
    const { rows, bytes } = WHOLE_PICO;
    const values = [this.mesh, rows, bytes, storedKey(pico), storedKey(pico) + LAST_CHARACTER];
    return this.fetch(`*${pico}`, { name: 'pico', text: PICO, values }, (texts) => {
      let [size, textBytes] = [0, 0];
      for (const [key, text] of texts) {
        size += sizeOf(key, text);
        textBytes += Buffer.byteLength(text);
      }
      if (texts.size < rows && textBytes < bytes) return this.keepPico(pico, { texts, size });
      this.keepPico(pico, false);
      for (const [key, text] of texts) this.keep(key, text);
    });
  }

  private fetchKey(key: string): Read {
    const folder = key.slice(0, key.lastIndexOf('/') + 1);
    // Outside a pico, the next document in key order seldom has anything to do with this one.
    const readsAhead = folder === this.lastFolder && /^(p|image)\//.test(key) && storedKey(key) === key;
    const { rows, bytes } = readsAhead ? READ_AHEAD : SINGLE;
    const last = readsAhead ? folder + LAST_CHARACTER : `${storedKey(key)}\x01`;
    const values = [this.mesh, rows, bytes, storedKey(key), last];
    return this.fetch(key, { name: 'range', text: RANGE, values }, (texts) => {
      this.lastFolder = texts.has(key) ? folder : undefined;
      for (const [other, text] of texts) this.keep(other, text);
      // Last, so that the others cannot push it out.
      this.keep(key, texts.get(key) ?? null);
    });
  }

  private keep(key: string, text: string | null): void {
    this.cache.set(this.tag + key, text, sizeOf(key, text ?? ''));
  }

  private keepPico(pico: string, whole: WholePico | false): void {
    this.cache.set(`${this.tag}*${pico}`, whole, OVERHEAD + (whole ? whole.size : 0));
  }

  /** Call it when the batch is in the database. */
  written(batch: Batch): void {
    for (const { read, written } of this.fetches.values()) if (!read.isDone) written.push(batch);
    this.update(batch, false);
  }

  /** The store above has a written document at hand, so it is kept here only where that completes a pico or a fetch. */
  private update(batch: Batch, keepAll: boolean): void {
    for (const [key, text] of batch) {
      if (keepAll) this.keep(key, text ?? null);
      else this.cache.delete(this.tag + key);
      const pico = picoOf(key);
      const whole = this.wholePico(pico);
      if (pico === undefined || !whole) continue;
      whole.size += sizeOf(key, text) - sizeOf(key, whole.texts.get(key));
      if (text === undefined) whole.texts.delete(key);
      else whole.texts.set(key, text);
      this.keepPico(pico, whole.size <= MAX_WHOLE_SIZE && whole);
    }
  }
}
