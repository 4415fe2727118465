/** How full the heap is, and roughly what a value takes of it. */
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { HEAP_CAPACITY } from '../../krl/runtime/meter.ts';
import { largeTextLength } from '../../large-json/notes.ts';

/** Collections that the engine asks for take at most one part in this many of the time. */
const COLLECTION_SHARE = 5;
/** A walk of shared structure could take for ever, so it ends here and calls the value huge. */
const MAX_VISITS = 200_000;
const HUGE = 32_000_000;
/** For a map whose keys are too many to list. */
const BYTES_PER_CHARACTER = 6;

let collectGarbage: (() => void) | undefined;

function collect(): void {
  if (!collectGarbage) {
    setFlagsFromString('--expose-gc');
    collectGarbage = runInNewContext('gc') as () => void;
  }
  collectGarbage();
}

export class MemoryWatch {
  /** The most that the heap can hold, in bytes. */
  readonly capacity = HEAP_CAPACITY;
  /** The bytes that may be in use before memory counts as short. */
  readonly allowance: number;
  /** As last measured. */
  used = 0;
  measuredAt = Number.NEGATIVE_INFINITY;
  isShort = false;
  private afterCollection = 0;
  private nextCollectionAt = 0;
  private readonly caches: (() => void)[] = [];

  constructor(heapPercent: number) {
    this.allowance = (this.capacity * heapPercent) / 100;
  }

  /** Halfway from the allowance to the end of the process. */
  get isCritical(): boolean {
    return this.used > (this.allowance + this.capacity) / 2;
  }

  /** Registers a way to free what can be made again. */
  whenShort(empty: () => void): void {
    this.caches.push(empty);
  }

  /** Gives the bytes taken since the last measurement. Garbage is collected before memory is called short. */
  measure(): number {
    const before = this.used;
    this.read();
    const taken = this.used - before;
    if (this.used <= this.allowance) this.isShort = false;
    else if (this.measuredAt > this.nextCollectionAt || this.used > this.afterCollection + this.capacity / 20)
      this.free();
    return taken;
  }

  private read(): void {
    const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
    this.used = heap + buffers;
    this.measuredAt = performance.now();
  }

  private free(): void {
    const start = this.measuredAt;
    for (const empty of this.caches) empty();
    collect();
    this.read();
    this.afterCollection = this.used;
    this.nextCollectionAt = this.measuredAt + (this.measuredAt - start) * COLLECTION_SHARE;
    this.isShort = this.used > this.allowance;
  }
}

/** Roughly the bytes that a value takes in memory. A body of empty maps takes twenty times its length. */
export function footprint(value: unknown): number {
  let visits = 0;
  function measure(item: unknown): number {
    visits++;
    if (typeof item === 'string') return item.length + 24;
    if (typeof item !== 'object' || item === null) return 8;
    let size = 64;
    if (Array.isArray(item)) {
      for (let i = 0; i < item.length && visits < MAX_VISITS; i++) size += measure(item[i]);
    } else if (largeTextLength(item) !== undefined) {
      size += (largeTextLength(item) as number) * BYTES_PER_CHARACTER;
    } else if (Object.getPrototypeOf(item) === Object.prototype) {
      for (const key in item)
        if (visits < MAX_VISITS) size += key.length + measure((item as Record<string, unknown>)[key]);
    }
    return size;
  }
  const size = measure(value);
  return visits < MAX_VISITS ? size : size + HUGE;
}
