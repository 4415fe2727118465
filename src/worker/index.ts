// Work on KRL source takes time in proportion to its size and cannot pause. For a large source it is therefore done
// on another thread, and every pico keeps running meanwhile.
import { Worker } from 'node:worker_threads';
import { type ErrorCode, type ErrorKind, PicoError } from '../errors.ts';
import { packagePath } from '../package.ts';
import type { JOBS } from './jobs.ts';

/** Up to this many characters take some tens of milliseconds, which is less than a thread takes to start. */
export const MAX_SMALL_SOURCE = 16_000;

/** An idle thread ends, and gives back the memory of the trees that it made. */
const IDLE_MS = 15_000;

type Jobs = typeof JOBS;
type JobName = keyof Jobs;

export interface JobRequest {
  name: JobName;
  args: unknown[];
}

export type JobReply =
  | { value: unknown }
  | { refusal: [kind: ErrorKind, code: ErrorCode, message: string, details: Record<string, unknown>] }
  | { error: unknown };

interface Waiting extends JobRequest {
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** The first is the one that the thread is working on. */
const queue: Waiting[] = [];
let thread: Worker | undefined;
let idleTimer: NodeJS.Timeout | undefined;

export const isSmall = (source: string): boolean => source.length <= MAX_SMALL_SOURCE;

/** Runs one of `jobs.ts`. Its first argument is the source, whose size decides where it runs. */
export async function runJob<Name extends JobName>(
  name: Name,
  ...args: Parameters<Jobs[Name]>
): Promise<ReturnType<Jobs[Name]>> {
  type Result = ReturnType<Jobs[Name]>;
  if (isSmall(args[0])) {
    const { perform } = await import('./jobs.ts');
    // Many small jobs in a row must not add up to one long stall.
    await new Promise(setImmediate);
    return perform({ name, args }) as Result;
  }
  return new Promise<unknown>((resolve, reject) => {
    if (queue.push({ name, args, resolve, reject }) === 1) startNext();
  }) as Promise<Result>;
}

/** The thread keeps the process alive only while someone waits for its answer. */
function startNext(): void {
  clearTimeout(idleTimer);
  const [next] = queue;
  if (!next) {
    thread?.unref();
    idleTimer = setTimeout(endThread, IDLE_MS).unref();
    return;
  }
  try {
    thread ??= startThread();
    thread.ref();
    thread.postMessage({ name: next.name, args: next.args } satisfies JobRequest);
  } catch (error) {
    finish({ error });
  }
}

function finish(reply: JobReply): void {
  const job = queue.shift();
  if ('value' in reply) job?.resolve(reply.value);
  else job?.reject('refusal' in reply ? new PicoError(...reply.refusal) : reply.error);
  startNext();
}

function endThread(): void {
  void thread?.terminate();
  thread = undefined;
}

function startThread(): Worker {
  // The stack is as small as the main thread's, so what compiles there also compiles here.
  const options = { execArgv: [], resourceLimits: { stackSizeMb: 1.1 } };
  const started = import.meta.url.endsWith('.ts')
    ? new Worker(new URL('./from-source.mjs', import.meta.url), options)
    : new Worker(packagePath('dist', 'worker.js'), options);
  started.on('message', finish);
  started.on('error', (error: NodeJS.ErrnoException) => {
    if (thread !== started) return;
    endThread();
    const message = 'There was not enough memory to compile this source. Split it into modules.';
    finish(
      error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? { refusal: ['invalid', 'too_complex', message, {}] } : { error },
    );
  });
  return started;
}
