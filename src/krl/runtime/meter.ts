import { getHeapStatistics } from 'node:v8';
import { type KrlLimits, limitError } from './limits.ts';

const STEPS_PER_CHECK = 10_000;
const SLICE_MS = 5;

/**
 * Counts one transaction's work. Running code spends `fuel`, and when it is gone calls `refuel`:
 *
 *     if ((meter.fuel -= cost) < 0 && meter.refuel()) yield PAUSE;
 *
 * Code that cannot yield calls `spend`, which still enforces the limits.
 */
export class Meter {
  fuel = STEPS_PER_CHECK;
  /** KRL calls now in progress. */
  depth = 0;
  private steps = 0;
  private spentMs = 0;
  private lowestHeap = Number.POSITIVE_INFINITY;
  private sliceStart = performance.now();

  constructor(readonly limits: KrlLimits) {}

  /** Throws past a limit. True when this turn is used up and other picos should run. */
  refuel(): boolean {
    const { steps, computeMs } = this.limits;
    this.steps += STEPS_PER_CHECK - this.fuel;
    this.fuel = STEPS_PER_CHECK;
    if (this.steps > steps) throw limitError('steps', steps, 'the transaction took too many steps');
    const sliceMs = performance.now() - this.sliceStart;
    if (this.spentMs + sliceMs > computeMs)
      throw limitError('computeMs', computeMs, 'the transaction computed too long');
    if (sliceMs <= SLICE_MS) return false;
    this.checkHeap();
    return true;
  }

  /** Each value is bounded, but many large ones together could still exhaust the process. */
  private checkHeap(): void {
    const { used_heap_size: used, heap_size_limit: capacity } = getHeapStatistics();
    const { heapPercent } = this.limits;
    this.lowestHeap = Math.min(this.lowestHeap, used);
    if (used > (capacity * heapPercent) / 100 && used - this.lowestHeap > capacity / 10) {
      throw limitError('heapPercent', heapPercent, 'the transaction took too much memory');
    }
  }

  /** Charges work done without yielding. An overdue pause is left for the next code that can take it. */
  spend(cost: number): void {
    this.fuel -= cost;
    if (this.fuel < -STEPS_PER_CHECK && this.refuel()) this.fuel = -1;
  }

  /** The driver calls these around each run between two yields. */
  resume(): void {
    this.sliceStart = performance.now();
  }

  suspend(): void {
    this.spentMs += performance.now() - this.sliceStart;
  }
}
