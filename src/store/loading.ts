/**
 * Reads are synchronous, so a store that is far away stops the whole process while it fetches a document.
 * Work that can be done again from its start avoids that: its read throws, and it runs again once the document is here.
 */
import type { Reader } from './store.ts';

/** Thrown by a read that would have had to wait. */
export class NotLoaded extends Error {
  constructor(readonly loaded: Promise<unknown>) {
    super('A document has yet to be fetched.');
  }
}

/** The first runs do not wait. Later ones wait a moment, so that work which reads much is not repeated for each read. */
const IMPATIENT_RUNS = 4;
const PATIENCE_MS = 3;
/** A run that has come far waits for as long as repeating it would take, up to this. */
const MAX_PATIENCE_MS = 100;
/** Work that needs more than the cache holds would never finish, so in the end it waits. */
const MAX_RUNS = 200;

const [FIRST_FETCH, MAX_FETCH] = [16, 500];

let current: Attempt | undefined;

/** One run of some repeatable work. */
export class Attempt {
  mustWait: boolean;
  private readonly startedAt = performance.now();
  /** Kept here as well as thrown, since the work may catch errors. After it, the run's result is worthless. */
  miss: NotLoaded | undefined;

  constructor(private readonly earlierRuns: number) {
    this.mustWait = earlierRuns >= MAX_RUNS;
  }

  /** How long a read may keep the process waiting. */
  get patienceMs(): number {
    if (this.earlierRuns < IMPATIENT_RUNS) return 0;
    return Math.min(PATIENCE_MS + performance.now() - this.startedAt, MAX_PATIENCE_MS);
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
  current.mustWait = true;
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

/** Gives the ids again, while the documents that they name are fetched a few hundred at a time, ahead of their use. */
export function fetchingAhead(
  { prefetch }: Reader,
  ids: Iterable<string>,
  keyOf: (id: string) => string,
): Iterable<string> {
  function* ahead(fetch: (keys: string[]) => void): Generator<string> {
    let [fetched, next, size]: [string[], string[], number] = [[], [], FIRST_FETCH];
    for (const id of ids) {
      if (next.push(id) < size) continue;
      fetch(next.map(keyOf));
      yield* fetched;
      [fetched, next, size] = [next, [], Math.min(2 * size, MAX_FETCH)];
    }
    fetch(next.map(keyOf));
    yield* [...fetched, ...next];
  }
  return prefetch ? ahead(prefetch) : ids;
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
