import { keys, type Store } from '../store/index.ts';

/**
 * A collection of small records, all in memory and written through to the store.
 * Changes made without an `await` between them reach the disk in one atomic batch, across tables too.
 */
export class Table<T> {
  private constructor(
    private readonly store: Store,
    private readonly prefix: string,
    private readonly rows: Map<string, T>,
  ) {}

  static async load<T>(store: Store, name: string): Promise<Table<T>> {
    const prefix = keys.auth<T>(`${name}/`);
    const found = await store.scan<T>({ prefix });
    return new Table(store, prefix, new Map(found.map(([key, row]) => [key.slice(prefix.length), row])));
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
