// What a manifest has made, which is all that it may ever prune. Each thing is written down before it is made, and the
// store keeps that order, so an apply that is killed leaves nothing unaccounted for.
import type { PicoInfo } from '../engine/records.ts';
import { keys } from '../store/keys.ts';
import { scanAll } from '../store/scan.ts';
import type { Key, Store } from '../store/store.ts';

export interface Made {
  picoId: string;
  /** The file of the manifest that first wrote this. */
  file?: string;
  /** The pico itself, and not only things on it. */
  isOwn?: boolean;
  /** The names of children that are about to be made. */
  coming?: string[];
  rids?: string[];
  /** By name. Null while it is about to be made. */
  channels?: Record<string, string | null>;
  /** Subscription Ids. */
  relationships?: string[];
}

export class Ledger {
  readonly entries = new Map<string, Made>();

  private constructor(
    private readonly store: Store,
    private readonly prefix: Key<Made>,
    private readonly file: string | undefined,
  ) {}

  static async open(store: Store, top: PicoInfo, name: string | undefined, file: string | undefined): Promise<Ledger> {
    const ledger = new Ledger(
      store,
      keys.ops<Made>(`manifests/${top.meshId}/${top.id}/${Buffer.from(name ?? '').toString('base64url')}/`),
      file,
    );
    for await (const [, made] of scanAll<Made>(store, ledger.prefix)) ledger.entries.set(made.picoId, made);
    return ledger;
  }

  of(picoId: string): Made {
    return this.entries.get(picoId) ?? { picoId, file: this.file };
  }

  /** Whether the manifest made this pico, counting one whose making was cut short before it was written down. */
  owns({ id, parentId, name }: Pick<PicoInfo, 'id' | 'parentId' | 'name'>): boolean {
    return this.of(id).isOwn ?? this.of(parentId ?? '').coming?.includes(name) ?? false;
  }

  note(picoId: string, change: (made: Made) => Partial<Made>): void {
    const made = { ...this.of(picoId), ...change(this.of(picoId)) };
    this.entries.set(picoId, made);
    this.store.commit([[this.prefix + picoId, made]]);
  }

  forget(picoId: string): void {
    if (this.entries.delete(picoId)) this.store.commit([[this.prefix + picoId, undefined]]);
  }
}
