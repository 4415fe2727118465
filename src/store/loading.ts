/**
 * Reads are synchronous, so a store that is far away stops the whole process while it fetches a document.
 * Work that can be done again from its start avoids that: its read throws, and it runs again once the document is here.
 */

/** Thrown by a read that would have had to wait. */
export class NotLoaded extends Error {
  constructor(readonly loaded: Promise<unknown>) {
    super('A document has yet to be fetched.');
  }
}

/** The first runs never wait. Later ones wait a moment, so that work which reads much is not repeated for each read. */
const IMPATIENT_RUNS = 4;
const PATIENCE_MS = 3;
/** Work that needs more than the cache holds would never finish, so in the end it waits. */
const MAX_RUNS = 200;

let current: Attempt | undefined;

/** One run of some repeatable work. */
export class Attempt {
  /** How long a read may keep the process waiting. */
  patienceMs: number;
  /** Kept here as well as thrown, since the work may catch errors. After it, the run's result is worthless. */
  miss: NotLoaded | undefined;

  constructor(earlierRuns: number) {
    this.patienceMs = earlierRuns < IMPATIENT_RUNS ? 0 : earlierRuns < MAX_RUNS ? PATIENCE_MS : Infinity;
  }

  /** Does a part of the work, and throws if any read in it missed. */
  run<T>(part: () => T): T {
    const outer = current;
    // oxlint-disable-next-line typescript/no-this-alias
    current = this;
    try {
      const result = part();
      if (this.miss) throw this.miss;
      return result;
    } catch (error) {
      throw this.miss ?? error;
    } finally {
      current = outer;
    }
  }
}

/** The attempt whose code is running, if any. */
export const currentAttempt = (): Attempt | undefined => current;

/** Call it before anything that must not happen twice. From then on the work's reads wait. */
export function cannotRepeat(): void {
  if (!current) return;
  if (current.miss) throw current.miss;
  current.patienceMs = Infinity;
}

/** Gives the result of `read`, at once if all that it needs is here. */
export function whenLoaded<T>(read: () => T, earlierRuns = 0): T | Promise<T> {
  try {
    return new Attempt(earlierRuns).run(read);
  } catch (error) {
    if (!(error instanceof NotLoaded)) throw error;
    return error.loaded.then(() => whenLoaded(read, earlierRuns + 1));
  }
}

/** Runs a generator as one attempt. A miss ends it where it stands. */
export function* attempting<Yield, T>(
  attempt: Attempt,
  work: Generator<Yield, T, unknown>,
): Generator<Yield, T, unknown> {
  let resume = (): IteratorResult<Yield, T> => work.next();
  try {
    for (let step = attempt.run(resume); ; step = attempt.run(resume)) {
      if (step.done) return step.value;
      try {
        const input = yield step.value;
        resume = () => work.next(input);
      } catch (error) {
        resume = () => work.throw(error);
      }
    }
  } finally {
    work.return(undefined as T);
  }
}
