import { keys, type Store } from '../store/index.ts';

/** The rows of a table that is too large to keep in memory, so it cannot be searched. */
export type Rows<T> = Pick<Table<T>, 'get' | 'set' | 'delete'>;

/**
 * A collection of small records, all in memory and written through to the store. Nothing else reads or writes the
 * store's `auth` keys. Changes made without an `await` between them reach the disk in one atomic batch, across
 * tables too.
 */
export class Table<T> {
  private constructor(
    private readonly store: Store,
    private readonly prefix: string,
    private readonly rows: Map<string, T>,
  ) {}

  /** `onChange` hears of the rows that other engines of a cluster change. */
  static async load<T>(
    store: Store,
    name: string,
    onChange?: (id: string, row: T | undefined) => void,
  ): Promise<Table<T>> {
    const prefix = keys.auth<T>(`${name}/`);
    const rows = new Map<string, T>();
    store.watch?.<T>(prefix, (key, row) => {
      const id = key.slice(prefix.length);
      if (row === undefined) rows.delete(id);
      else rows.set(id, row);
      onChange?.(id, row);
    });
    for (const [key, row] of await store.scan<T>({ prefix })) rows.set(key.slice(prefix.length), row);
    return new Table(store, prefix, rows);
  }

  /** Reads each row when it is asked for. Without a name, the rows are the single records that belong to no table. */
  static onDemand<T>(store: Store, name?: string): Rows<T> {
    const keyOf = (id: string) => keys.auth<T>(name === undefined ? id : `${name}/${id}`);
    return {
      get: (id) => store.read<T>(keyOf(id)),
      set(id, row) {
        store.commit([[keyOf(id), row]]);
        return row;
      },
      delete: (id) => store.commit([[keyOf(id), undefined]]),
    };
  }

  get(id: string): T | undefined {
    return this.rows.get(id);
  }

  filter(test: (row: T) => boolean): T[] {
    return [...this.rows.values()].filter(test);
  }

  set(id: string, row: T): T {
    this.store.commit([[this.prefix + id, row]]);
    this.rows.set(id, row);
    return row;
  }

  delete(id: string): void {
    if (!this.rows.has(id)) return;
    this.store.commit([[this.prefix + id, undefined]]);
    this.rows.delete(id);
  }

  deleteWhere(test: (row: T, id: string) => boolean): void {
    for (const [id, row] of this.rows) if (test(row, id)) this.delete(id);
  }
}
