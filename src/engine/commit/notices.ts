import type { Store } from '../../store/store.ts';
import type { Notice } from '../records.ts';
import type { Activity } from '../scheduling/activity.ts';

type Listener = (notice: Notice) => void;

/** Those who follow what happens in the engine. */
export class Notices {
  private readonly listeners = new Set<Listener>();

  constructor(
    private readonly store: Pick<Store, 'durable'>,
    private readonly activity: Activity,
  ) {}

  subscribe(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Tells the listeners, once everything committed so far is durable. */
  readonly announce = (notices: readonly Notice[]): void => {
    if (this.listeners.size === 0 || notices.length === 0) return;
    const tell = (): void => {
      for (const listener of this.listeners) for (const notice of notices) listener(notice);
    };
    this.store.durable().then(tell).catch(this.activity.logFailure);
  };
}
