/**
 * Bounds recursion, and keeps it off the JavaScript stack.
 *
 * Nested generators use native stack, which would run out near `limits.callDepth`. So a function that finds
 * `(meter.depth & HOP_MASK) === HOP_MASK` starts itself through `hop`, and each run of 63 calls gets the stack afresh.
 * A hop adds one to `meter.depth`, which `enter` leaves out of the count.
 */
import { callDepthError } from './faults.ts';
import type { Meter } from './meter.ts';
import type { Host, Value, Work } from './types.ts';

export const HOP_MASK = 63;

/** Counts a call and spends its cost. True when it is time to pause. The caller restores `meter.depth`. */
export function enter(host: Host, cost: number): boolean {
  const { meter } = host;
  const depth = ++meter.depth;
  if (depth - (depth >> 6) > meter.limits.callDepth) throw callDepthError(host);
  return (meter.fuel -= cost) < 0 && meter.refuel();
}

/** Yielded by an inner hop to the outermost one, so the engine never sees it. */
class Descent {
  constructor(readonly work: Work<Value>) {}
}

type Steps = Generator<unknown, Value, unknown>;

export function* hop(meter: Meter, work: Work<Value>): Steps {
  const depth = meter.depth++;
  try {
    return depth === HOP_MASK ? yield* trampoline(work) : ((yield new Descent(work)) as Value);
  } finally {
    meter.depth = depth;
  }
}

function* trampoline(first: Steps): Steps {
  const stack = [first];
  let input: unknown;
  let failed = false;
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    let step: IteratorResult<unknown, Value>;
    try {
      step = failed ? top.throw(input) : top.next(input);
    } catch (error) {
      stack.pop();
      [input, failed] = [error, true];
      continue;
    }
    [input, failed] = [step.value, false];
    if (step.done) stack.pop();
    else if (step.value instanceof Descent) stack.push(step.value.work);
    else {
      try {
        input = yield step.value;
      } catch (error) {
        [input, failed] = [error, true];
      }
    }
  }
  if (failed) throw input;
  return input as Value;
}
