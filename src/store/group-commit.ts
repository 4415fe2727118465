import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf, PicoError } from '../errors.ts';
import { Cache, type CacheRoom } from './cache.ts';
import { Encoded, encode } from './encode.ts';
import type { Backend, Batch, Changes, Key, Page, Range, Snapshot, Store } from './store.ts';
import { type SavedDocument, savedValues, UnsavedValue } from './values.ts';

/** What a cached document costs beyond its text: the key, the map slot and object headers. */
const OVERHEAD = 200;
/** The characters at which a scan with a limit stops short of it. */
const PAGE_SIZE = 1_000_000;
/** An array or map takes as much memory as this many characters of an ordinary document do. */
const COLLECTION_WEIGHT = 12;
/** What `weightOf` gives for each character of a typical node. */
const NODE_WEIGHT = 1.5;
/** The characters of documents that a snapshot keeps parsed. */
const SNAPSHOT_CACHE = 2_000_000;
/** How long a group may wait for more commits, while they keep coming. */
const GATHER_MS = 2;
/** A group with this many characters is worth its sync as it is. */
const GATHERED_SIZE = 50_000;
const DONE = Promise.resolve();

/** A document's length, corrected for what text such as `[{},{},{}]` takes once it is parsed. */
function weightOf(text: string): number {
  let weight = text.length;
  for (let at = text.indexOf('{'); at >= 0; at = text.indexOf('{', at + 1)) weight += COLLECTION_WEIGHT;
  for (let at = text.indexOf('['); at >= 0; at = text.indexOf('[', at + 1)) weight += COLLECTION_WEIGHT;
  return weight;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const message = 'The store is damaged: an entry is not JSON. Run `engine restore <backup> --force`.';
    throw new PicoError('unavailable', 'store_damaged', message);
  }
}

function readThrough(cache: Cache<unknown>, key: string, text: string | undefined): unknown {
  if (text === undefined) return undefined;
  const document = parse(text);
  cache.set(key, document, weightOf(text) + OVERHEAD);
  return document;
}

/** Commits that reach the disk in one write. */
class Group {
  /** The next commit often replaces the documents of a large value, so those are encoded only if they last. */
  private readonly changes = new Map<string, string | SavedDocument | undefined>();
  /** Of what `allTexts` has given, the keys that had no document before. */
  readonly newKeys: string[] = [];
  size = 0;
  commits = 0;
  resolve!: () => void;
  reject!: (error: Error) => void;
  readonly written = new Promise<void>((resolve, reject) => {
    this.resolve = resolve;
    this.reject = reject;
  });

  constructor() {
    // Nobody need be waiting for a group; a failure is reported through `Store.failure`.
    this.written.catch(() => {});
  }

  has(key: string): boolean {
    return this.changes.has(key);
  }

  text(key: string): string | undefined {
    const change = this.changes.get(key);
    return typeof change === 'object' ? JSON.stringify(change.document) : change;
  }

  set(key: string, change: string | SavedDocument | undefined): void {
    const deleted = change === undefined && this.changes.get(key);
    if (typeof deleted === 'object' && deleted.isNew) this.changes.delete(key);
    else this.changes.set(key, change);
  }

  /** All that is to be written. */
  allTexts(): Batch {
    for (const [key, change] of this.changes) {
      if (typeof change !== 'object') continue;
      this.changes.set(key, JSON.stringify(change.document));
      if (change.isNew) this.newKeys.push(key);
    }
    return this.changes as Batch;
  }
}

/** While one group is being synced the next one fills, so a commit never waits and a sync serves many. */
export class GroupCommitStore implements Store {
  readonly failure: Promise<Error>;
  readonly isRemote: boolean;
  readonly prefetch: Store['prefetch'];
  loadingMs = 0;
  private reportFailure!: (error: Error) => void;
  private refusal: PicoError | undefined;
  private failed: PicoError | undefined;
  private readonly cache: Cache<unknown>;
  private filling: Group | undefined;
  private writing: Group | undefined;
  private lastCommits = 0;
  /** For each open snapshot of a backend that has none of its own: what was overwritten since. */
  private readonly copies = new Set<Map<string, string | undefined>>();

  constructor(
    private readonly backend: Backend,
    cacheSize: number | CacheRoom,
  ) {
    this.cache = new Cache(cacheSize);
    this.isRemote = backend.isRemote ?? false;
    const { prefetch } = backend;
    this.prefetch = prefetch && ((keys) => prefetch(keys.filter((key) => this.cache.get(key) === undefined)));
    this.failure = new Promise((resolve) => {
      this.reportFailure = resolve;
    });
    backend.onFailure?.((error) => this.fail(error));
  }

  get backlog(): number {
    return (this.filling?.size ?? 0) + (this.writing?.size ?? 0);
  }

  read<T>(key: string): T | undefined {
    const cached = this.cache.get(key);
    if (cached !== undefined) return cached as T;
    const start = performance.now();
    const text = this.text(key);
    try {
      return readThrough(this.cache, key, text) as T | undefined;
    } catch (damage) {
      throw this.fail(damage);
    } finally {
      if (text !== undefined) this.loadingMs += performance.now() - start;
    }
  }

  private text(key: string): string | undefined {
    if (this.filling?.has(key)) return this.filling.text(key);
    if (this.writing?.has(key)) return this.writing.text(key);
    return this.backend.get(key);
  }

  commit(changes: Changes): void {
    if (this.refusal) throw this.refusal;
    // Encoded first, so that a document that cannot be encoded leaves nothing half applied.
    const encoded: [key: string, document: unknown, text: string | undefined][] = [];
    let unsaved: [string, UnsavedValue][] | undefined;
    for (const [key, document] of changes) {
      if (document instanceof UnsavedValue) (unsaved ??= []).push([key, document]);
      else encoded.push([key, document, encode(document)]);
    }
    if (encoded.length === 0 && !unsaved) return;
    const saved = unsaved ? savedValues(this, unsaved) : [];
    for (const copy of this.copies)
      for (const [key] of [...encoded, ...saved]) if (!copy.has(key)) copy.set(key, this.text(key));
    const group = this.filling ?? this.openGroup();
    group.commits++;
    for (const [key, document, text] of encoded) {
      group.set(key, text);
      const isKept = text !== undefined && !(document instanceof Encoded);
      const weight = isKept ? weightOf(text) : (text?.length ?? 0);
      group.size += key.length + weight;
      if (isKept) this.cache.set(key, document, weight + OVERHEAD);
      else this.cache.delete(key);
    }
    for (const [key, change] of saved) {
      group.set(key, change);
      group.size += key.length + (change?.size ?? 0);
      if (change) this.cache.set(key, change.document, NODE_WEIGHT * change.size + OVERHEAD);
      else this.cache.delete(key);
    }
  }

  private openGroup(): Group {
    this.filling = new Group();
    if (!this.writing) setImmediate(() => void this.writeGroups());
    return this.filling;
  }

  private async writeGroups(): Promise<void> {
    while (this.filling && !this.failed) {
      const group = this.filling;
      if (group.size < GATHERED_SIZE && (group.commits > 1 || this.lastCommits > 1)) await this.gather(group);
      if (this.failed) return;
      this.lastCommits = group.commits;
      this.writing = group;
      this.filling = undefined;
      try {
        await this.backend.write(group.allTexts(), group.newKeys);
      } catch (error) {
        return void this.fail(error);
      }
      this.writing = undefined;
      group.resolve();
    }
  }

  /** A sync costs as much processor time as several events, so it pays to take in those that have already arrived. */
  private async gather(group: Group): Promise<void> {
    const deadline = performance.now() + GATHER_MS;
    for (let seen = 0; seen < group.commits && performance.now() < deadline; ) {
      seen = group.commits;
      await nextTurn();
    }
  }

  /** Gives the error with which everything is refused from now on. */
  private fail(cause: unknown): PicoError {
    const message = `The store could not write (${messageOf(cause)}), so the engine is stopping. Check the disk, then start it again.`;
    const isExplained = cause instanceof PicoError && cause.kind === 'unavailable';
    const error = (this.failed ??= isExplained ? cause : new PicoError('unavailable', 'store_failed', message));
    this.refusal = error;
    this.writing?.reject(error);
    this.filling?.reject(error);
    this.reportFailure(error);
    return error;
  }

  durable(): Promise<void> {
    try {
      this.backend.requireCurrent?.();
    } catch (error) {
      this.fail(error);
    }
    if (this.failed) return Promise.reject(this.failed);
    return (this.filling ?? this.writing)?.written ?? DONE;
  }

  async scan<T>(range: Range): Promise<Page<T>> {
    await this.durable();
    const found: Page<T> = [];
    let size = 0;
    for await (const [key, text] of this.backend.scan(range)) {
      found.push([key, parse(text) as T]);
      if (range.limit !== undefined && (size += weightOf(text)) > PAGE_SIZE) break;
    }
    // A character takes at most three bytes, so the backend has not stopped short.
    if (found.length < (range.limit ?? 0) && size < PAGE_SIZE / 2) found.isLast = true;
    return found;
  }

  snapshot(): Snapshot {
    const stored = this.backend.snapshot?.();
    // The backend's snapshot may or may not hold the group being written, so the unwritten texts come first.
    const texts = new Map(stored ? [...(this.writing?.allTexts() ?? []), ...(this.filling?.allTexts() ?? [])] : []);
    if (!stored) this.copies.add(texts);
    const cache = new Cache<unknown>(SNAPSHOT_CACHE);
    let isOpen = true;
    const textOf = (key: string): string | undefined => {
      if (!isOpen) throw new Error('A snapshot was read after it was closed.');
      if (texts.has(key)) return texts.get(key);
      return stored ? stored.get(key) : this.text(key);
    };
    return {
      read: <T>(key: Key<T>) => (cache.get(key) ?? readThrough(cache, key, textOf(key))) as T | undefined,
      prefetch: stored?.prefetch,
      close: () => {
        if (isOpen) stored?.close();
        isOpen = false;
        this.copies.delete(texts);
      },
    };
  }

  async *dump(prefix = ''): AsyncIterable<[string, string]> {
    await this.backend.verify?.();
    await this.durable();
    yield* this.backend.scan({ prefix });
  }

  async close(): Promise<void> {
    this.refusal ??= new PicoError('unavailable', 'engine_stopping', 'The engine has stopped.');
    await this.durable().catch(() => {});
    this.cache.release();
    await this.backend.close();
  }
}
