import type { PicoError } from '../errors.ts';

/** A key, or a prefix of keys, that carries the type of its document. */
export type Key<T> = string & { readonly document?: T };

/** The key of a `Table`, which carries the type of its entries. */
export type TableKey<T> = string & { readonly entry?: T };

/** A key range; `prefix` alone covers every key that starts with it. */
export interface Range<T = unknown> {
  prefix: Key<T>;
  /** Only keys after this one. */
  after?: string;
  limit?: number;
}

/** New text by key; `undefined` deletes. */
export type Batch = ReadonlyMap<string, string | undefined>;

/** What a storage system must offer: ordered keys and durable, atomic batches. */
export interface Backend {
  get(key: string): string | undefined;
  /** Iterates over one consistent view, taken at the call. With a `limit`, it may stop short once it has given 2 MB. */
  scan(range: Range): AsyncIterable<[key: string, text: string]>;
  /**
   * Resolves when the batch would survive a power cut. The next batch is given only then.
   * `newKeys` are some of its keys that have no document yet.
   */
  write(batch: Batch, newKeys?: readonly string[]): Promise<void>;
  close(): Promise<void>;
  /** Point reads of the present state, which later writes do not change. Without it, the store keeps copies. */
  snapshot?(): BackendSnapshot;
  /** Checks all that is stored, and rejects if any of it is damaged. */
  verify?(): Promise<void>;
  /** The listener is told when the backend can no longer be trusted, even if no call is in progress. */
  onFailure?(listener: (error: PicoError) => void): void;
  /** Throws if someone else may have taken the data over, so that what was read from it could be old. */
  requireCurrent?(): void;
  /** True if `get` may throw `NotLoaded` in repeatable work: see `loading.ts`. */
  readonly isRemote?: boolean;
  prefetch?: Reader['prefetch'];
}

export interface BackendSnapshot {
  get(key: string): string | undefined;
  prefetch?: Reader['prefetch'];
  close(): void;
}

/** Reads JSON documents. They are shared with the cache, so nobody may change one. */
export interface Reader {
  read<T>(key: Key<T>): T | undefined;
  /** Only on a store that is far away: begins to fetch these in one trip, since they are about to be read. */
  readonly prefetch?: (keys: string[]) => void;
}

export interface Writer extends Reader {
  /** `undefined` deletes. The document must not be changed afterwards. */
  write<T>(key: Key<T>, document: NoInfer<T> | undefined): void;
}

/** The store as it was at one moment. It holds on to space until it is closed. */
export interface Snapshot extends Reader {
  close(): void;
}

/** `isLast` saves asking for the next page. It may be missing from a page that is the last all the same. */
export type Page<T> = [key: Key<T>, document: T][] & { isLast?: true };

export type Changes = Iterable<readonly [key: string, document: unknown]>;

/** Bulk work waits for the disk beyond this `backlog`, since every answer waits for all that was committed before it. */
export const BULK_BACKLOG = 500_000;

/** The engine's one way to storage. */
export interface Store extends Reader {
  /** Applies the changes atomically. Reads see them at once; they reach the disk in order, many commits to one sync. */
  commit(changes: Changes): void;
  /** Resolves when everything committed so far is on disk, and rejects if a write has failed. */
  durable(): Promise<void>;
  /**
   * The documents of a range in key order, including everything committed before the call.
   * With a `limit` it is one page, which is shorter when the documents are large: only an empty page is the end.
   */
  scan<T>(range: Range<T>): Promise<Page<T>>;
  /** Includes everything committed before the call, durable or not, and nothing committed after it. */
  snapshot(): Snapshot;
  /** Every key and its text, from one consistent view: a backup. It throws if any part of the store is damaged. */
  dump(prefix?: string): AsyncIterable<[key: string, text: string]>;
  /** True if work that can be repeated should run as an `Attempt`, so that a slow read holds up nothing else. */
  readonly isRemote?: boolean;
  /** On a store that other engines also write: tells of each change of theirs under the prefix. */
  watch?<T>(prefix: Key<T>, tell: (key: string, document: T | undefined) => void): void;
  /** All the time so far that `read` has spent on documents that were not in memory. */
  readonly loadingMs?: number;
  /** Characters committed but not yet on disk. */
  readonly backlog: number;
  /** Resolves with the error of the first failed write, or of the first damage met. The store takes nothing afterwards. */
  readonly failure: Promise<Error>;
  close(): Promise<void>;
}
