import { keys } from '../store/index.ts';
import type { GrantCall } from './api.ts';
import type { Context } from './context.ts';

const CALLS_KEPT = 200;
const MAX_NAME_LENGTH = 200;
const SAVE_DELAY_MS = 2000;

interface History {
  count: number;
  /** Oldest first. */
  calls: GrantCall[];
}

const keyOf = (grantId: string) => keys.auth<History>(`calls/${grantId}`);

/** Each grant's latest calls. They are saved a moment later and together, so a call pays for no write. */
export class CallLog {
  private readonly unsaved = new Map<string, History>();
  private cancelSave: (() => void) | undefined;
  private closed = false;

  constructor(private readonly context: Context) {}

  history(grantId: string): History {
    return this.unsaved.get(grantId) ?? this.context.store.read<History>(keyOf(grantId)) ?? { count: 0, calls: [] };
  }

  record(grantId: string, call: Omit<GrantCall, 'time'>): void {
    if (this.closed) return;
    const { clock } = this.context;
    let history = this.unsaved.get(grantId);
    if (!history) {
      const { count, calls } = this.history(grantId);
      history = { count, calls: [...calls] };
      this.unsaved.set(grantId, history);
    }
    history.count++;
    history.calls.push({
      time: clock.now(),
      ...call,
      name: call.name.slice(0, MAX_NAME_LENGTH),
      tool: call.tool?.slice(0, MAX_NAME_LENGTH),
    });
    if (history.calls.length > CALLS_KEPT) history.calls.shift();
    this.cancelSave ??= clock.after(SAVE_DELAY_MS, () => this.save());
  }

  forget(grantId: string): void {
    this.unsaved.delete(grantId);
    this.context.store.commit([[keyOf(grantId), undefined]]);
  }

  close(): void {
    this.closed = true;
    this.cancelSave?.();
    this.save();
  }

  private save(): void {
    this.cancelSave = undefined;
    const changes = Array.from(this.unsaved, ([grantId, history]) => [keyOf(grantId), history] as const);
    this.unsaved.clear();
    try {
      if (changes.length > 0) this.context.store.commit(changes);
    } catch (error) {
      this.context.logger?.warn({ err: error }, 'The latest calls of grants were not saved');
    }
  }
}
