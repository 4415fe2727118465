import type { TaskOutcome } from './options.ts';

/** The engine resumes its stored tasks before the parts that need it can exist. Until `serve`, those are parked. */
export function lateRunner<Part>(): {
  run: (work: (part: Part) => Promise<TaskOutcome>) => Promise<TaskOutcome>;
  serve: (part: Part) => void;
} {
  let served: Part | undefined;
  let onReady: () => void;
  const until = new Promise<void>((resolve) => (onReady = resolve));
  return {
    run: async (work) => (served ? work(served) : { status: 'parked', until }),
    serve(part) {
      served = part;
      onReady();
    },
  };
}
