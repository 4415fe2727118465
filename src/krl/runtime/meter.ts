import { getHeapStatistics } from 'node:v8';
import { type KrlLimits, limitError } from './limits.ts';

const STEPS_PER_CHECK = 2_000;
const SLICE_MS = 5;
/** A slice that seems longer than this is checked against the processor time that the process used. */
const SUSPECT_MS = 10;

/** V8's limit includes 48 MB for new objects, where nothing that lasts can stay. */
export const HEAP_CAPACITY = Math.max(getHeapStatistics().heap_size_limit - 48 * 2 ** 20, 32 * 2 ** 20);

// Reading the processor's time is a system call, so all meters share a recent reading.
const READING_MS = 20;
let recent = { at: performance.now(), usage: process.cpuUsage() };

/** The time that code has run since `start`. A process that was stopped or starved meanwhile did not compute. */
function computedSince(start: number, usage: NodeJS.CpuUsage): number {
  const elapsedMs = performance.now() - start;
  if (elapsedMs <= SUSPECT_MS) return elapsedMs;
  const { user, system } = process.cpuUsage(usage);
  return Math.min(elapsedMs, (user + system) / 1000);
}

function usageAbout(now: number): NodeJS.CpuUsage {
  if (now - recent.at > READING_MS) recent = { at: now, usage: process.cpuUsage() };
  return recent.usage;
}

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
  private usageAtStart = usageAbout(this.sliceStart);
  private loadingAtStart: number;

  constructor(
    readonly limits: KrlLimits,
    private readonly store: { readonly loadingMs?: number } = {},
  ) {
    this.loadingAtStart = store.loadingMs ?? 0;
  }

  /** Throws past a limit. True when this turn is used up and other picos should run. */
  refuel(): boolean {
    const { steps, computeMs } = this.limits;
    this.steps += STEPS_PER_CHECK - this.fuel;
    this.fuel = STEPS_PER_CHECK;
    if (this.steps > steps) throw limitError('steps', steps, 'the transaction took too many steps');
    const sliceMs = computedSince(this.sliceStart, this.usageAtStart);
    if (this.spentMs + this.withoutLoading(sliceMs) > computeMs)
      throw limitError('computeMs', computeMs, 'the transaction computed too long');
    if (sliceMs <= SLICE_MS) return false;
    this.checkHeap();
    return true;
  }

  /** Each value is bounded, but many large ones together could still exhaust the process. */
  private checkHeap(): void {
    const used = getHeapStatistics().used_heap_size;
    const { heapPercent } = this.limits;
    this.lowestHeap = Math.min(this.lowestHeap, used);
    if (used > (HEAP_CAPACITY * heapPercent) / 100 && used - this.lowestHeap > HEAP_CAPACITY / 10) {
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
    this.usageAtStart = usageAbout(this.sliceStart);
    this.loadingAtStart = this.store.loadingMs ?? 0;
  }

  suspend(): void {
    this.spentMs += this.withoutLoading(computedSince(this.sliceStart, this.usageAtStart));
  }

  /** Reading from the disk does not count, so that a limit holds the same whatever is in memory. */
  private withoutLoading(sliceMs: number): number {
    const loadingMs = (this.store.loadingMs ?? 0) - this.loadingAtStart;
    return loadingMs > 0 ? sliceMs * Math.max(0, 1 - loadingMs / (performance.now() - this.sliceStart)) : sliceMs;
  }
}
