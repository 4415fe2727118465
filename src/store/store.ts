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
  /** Iterates over one consistent view, taken at the call. */
  scan(range: Range): AsyncIterable<[key: string, text: string]>;
  /** Resolves when the batch would survive a power cut. */
  write(batch: Batch): Promise<void>;
  close(): Promise<void>;
}

/** Reads JSON documents. They are shared with the cache, so nobody may change one. */
export interface Reader {
  read<T>(key: Key<T>): T | undefined;
}

export interface Writer extends Reader {
  /** `undefined` deletes. The document must not be changed afterwards. */
  write<T>(key: Key<T>, document: NoInfer<T> | undefined): void;
}

export type Changes = Iterable<readonly [key: string, document: unknown]>;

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
  scan<T>(range: Range<T>): Promise<[key: Key<T>, document: T][]>;
  /** Every key and its text, from one consistent view: a backup. */
  dump(): AsyncIterable<[key: string, text: string]>;
  /** Characters committed but not yet on disk. */
  readonly backlog: number;
  /** Resolves with the error of the first failed write. The store takes nothing afterwards. */
  readonly failure: Promise<Error>;
  close(): Promise<void>;
}
