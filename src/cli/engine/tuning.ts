// Settings for a process that is all the engine's. The library leaves its host's process alone.
import { executionAsyncResource } from 'node:async_hooks';
import { setFlagsFromString } from 'node:v8';

const keptAlive: object[] = [];

/** Call it once the engine listens. Set any sooner, a flag would void Node's own compiled code and slow the start. */
export function tuneV8(): void {
  // A transaction's values die with it. V8 would take a large one's for long-lived, and make it three times as slow.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // A collection that finds no tick alive drops the shape of them all, and `nextTick` is five times as slow for good.
  process.nextTick(() => keptAlive.push(executionAsyncResource()));
}
