import type { Key, Reader, Writer } from './store.ts';

const UNTOUCHED = Symbol('untouched');

/** Uncommitted writes over a store, which can be undone back to the last checkpoint. */
export class Overlay implements Writer {
  readonly changes = new Map<string, unknown>();
  private readonly undo = new Map<string, unknown>();
  private emptyPrefix: string | undefined;

  constructor(private readonly base: Reader) {}

  get prefetch(): Reader['prefetch'] {
    return this.base.prefetch;
  }

  read<T>(key: Key<T>): T | undefined {
    if (this.changes.has(key)) return this.changes.get(key) as T | undefined;
    return this.emptyPrefix !== undefined && key.startsWith(this.emptyPrefix) ? undefined : this.base.read(key);
  }

  /** Says that the store has no key with this prefix, which saves asking the disk. Only the latest is remembered. */
  assumeEmpty(prefix: string): void {
    this.emptyPrefix = prefix;
  }

  write<T>(key: Key<T>, document: NoInfer<T> | undefined): void {
    if (!this.undo.has(key)) this.undo.set(key, this.changes.has(key) ? this.changes.get(key) : UNTOUCHED);
    this.changes.set(key, document);
  }

  checkpoint(): void {
    if (this.undo.size > 0) this.undo.clear();
  }

  rollback(): void {
    for (const [key, document] of this.undo) {
      if (document === UNTOUCHED) this.changes.delete(key);
      else this.changes.set(key, document);
    }
    this.undo.clear();
  }
}
