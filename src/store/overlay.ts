import type { Reader, Writer } from './store.ts';

const UNTOUCHED = Symbol('untouched');

/** Uncommitted writes over a store, which can be undone back to the last checkpoint. */
export class Overlay implements Writer {
  readonly changes = new Map<string, unknown>();
  private readonly undo = new Map<string, unknown>();

  constructor(private readonly base: Reader) {}

  read<T>(key: string): T | undefined {
    return this.changes.has(key) ? (this.changes.get(key) as T | undefined) : this.base.read<T>(key);
  }

  write(key: string, document: unknown): void {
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
