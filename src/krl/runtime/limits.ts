import { PicoError } from '../../errors.ts';

/** The bounds on running KRL. Each is the config key `limits.<name>`. */
export interface KrlLimits {
  /** Calls and loop turns in one transaction. */
  steps: number;
  /** Time spent computing in one transaction; waits do not count. */
  computeMs: number;
  callDepth: number;
  /** Characters in a string, or in the JSON form of a value that is sent, returned or encoded. */
  valueSize: number;
  /** Elements in one array or map. In a map made by `collect` or `decode`, a key counts as 8. */
  collectionSize: number;
  /** Nesting of arrays and maps. */
  valueDepth: number;
  /** Time for one regular expression match. */
  regexMs: number;
  /** A transaction that keeps taking memory is stopped when the heap is this full. */
  heapPercent: number;
}

export const DEFAULT_KRL_LIMITS: KrlLimits = {
  steps: 200_000_000,
  computeMs: 2_000,
  callDepth: 1_000,
  valueSize: 16_000_000,
  collectionSize: 2_000_000,
  valueDepth: 200,
  regexMs: 500,
  heapPercent: 60,
};

/** `what` completes "Stopped: …", as in "calls nest too deeply". */
export function limitError(name: string, value: number, what: string): PicoError {
  const limit = `limits.${name}`;
  return new PicoError('failed', 'limit_exceeded', `Stopped: ${what} (${limit} is ${value}).`, { limit });
}
