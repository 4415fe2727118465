import { setImmediate as nextTurn } from 'node:timers/promises';

/**
 * How long work that nobody is waiting on runs before the event loop gets a turn. An answer takes up to eight turns, with
 * those of the writes ahead of it, and each such work may use a slice in every one.
 */
export const BULK_SLICE_MS = 2;

/** For long work outside every mailbox. Await the function between steps: it lets picos run when a slice is used up. */
export function timeSlices(): () => Promise<void> | undefined {
  let end = performance.now() + BULK_SLICE_MS;
  let pause: Promise<void> | undefined;
  return () => {
    if (performance.now() < end) return undefined;
    return (pause ??= nextTurn().then(() => {
      end = performance.now() + BULK_SLICE_MS;
      pause = undefined;
    }));
  };
}

/** Runs a generator to its end. Other work gets a turn at a `yield` when a slice is used up. */
export async function inSlices<T>(steps: Generator<unknown, T, undefined>, pause = timeSlices()): Promise<T> {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    const turn = pause();
    if (turn) await turn;
  }
}

/** For a list that is read as it is asked for. */
export function listInSlices<T>(items: Iterable<T>): Promise<T[]> {
  function* steps(): Generator<number, T[]> {
    const list: T[] = [];
    for (const item of items) yield list.push(item);
    return list;
  }
  return inSlices(steps());
}

let arriving: Promise<void> | undefined;

/**
 * Waits until the event loop has read every socket that is ready. The requests then take each step together, which
 * keeps that step's code in the processor's cache, and a small body is already there.
 */
export function othersToArrive(): Promise<void> {
  return (arriving ??= new Promise((resolve) => setImmediate(() => resolve((arriving = undefined)))));
}
