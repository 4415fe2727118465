import type { GrantCall } from './api.ts';
import type { Context } from './context.ts';
import { type Rows, Table } from './table.ts';

const CALLS_KEPT = 200;
const MAX_NAME_LENGTH = 200;
const SAVE_DELAY_MS = 2000;

interface History {
  count: number;
  /** Oldest first. */
  calls: GrantCall[];
}

/** Each grant's latest calls. They are saved a moment later and together, so a call pays for no write. */
export class CallLog {
  private readonly saved: Rows<History>;
  private readonly unsaved = new Map<string, History>();
  private cancelSave: (() => void) | undefined;
  private closed = false;

  constructor(private readonly context: Context) {
    this.saved = Table.onDemand(context.store, 'calls');
  }

  history(grantId: string): History {
    return this.unsaved.get(grantId) ?? this.saved.get(grantId) ?? { count: 0, calls: [] };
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
    this.saved.delete(grantId);
  }

  close(): void {
    this.closed = true;
    this.cancelSave?.();
    this.save();
  }

  private save(): void {
    this.cancelSave = undefined;
    try {
      for (const [grantId, history] of this.unsaved) this.saved.set(grantId, history);
    } catch (error) {
      this.context.logger?.warn({ err: error }, 'The latest calls of grants were not saved');
    }
    this.unsaved.clear();
  }
}
