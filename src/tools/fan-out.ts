// One call on many picos, with no protocol: the owner's operations and the mesh's MCP server share it.
import type { Engine } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import type { Json } from '../json.ts';
import type { ResultExpression } from './expression.ts';
import { timeSlices } from '../time-slices.ts';

/** Calls in flight. Enough to share each write to disk, and few enough that other callers' turns come soon. */
const WIDTH = 64;
/** When no call has ended for this long, those in flight are taken to be waiting, and more are started beside them. */
const QUIET_MS = 100;

export const READ_TIMEOUT_MS = 3_000;
export const WRITE_TIMEOUT_MS = 5_000;
export const PAGE_SIZE = 100;

export type Answer<T> = { result: T; error?: undefined } | { result?: undefined; error: string; code: string };
export type Row<T = Json> = { path: string; eci: string } & Answer<T>;

export interface RowPage<T = Json> {
  /** The rows on all pages: those that `where` kept, and the failures. */
  total: number;
  failed: number;
  results: Row<T>[];
  /** The `offset` of the next page. */
  next?: number;
}

export interface Ordering {
  /** KRL over `result`. Rows for which it is false are left out. */
  where?: string;
  /** KRL over `result`. Rows without a value come after the others. */
  orderBy?: string;
  descending?: boolean;
  offset?: number;
  limit?: number;
}

/** The signal is aborted when the call has taken too long. */
type Call<Target, T> = (target: Target, signal: AbortSignal) => T | Promise<T>;

interface Flight {
  startedAt: number;
  giveUp(): void;
}

const failure = ({ message, code }: PicoError) => ({ error: message, code });

function tooSlow(timeoutMs: number): PicoError {
  const message =
    `The pico did not answer within ${timeoutMs} ms (timeoutMs). ` +
    'A change that it had begun may still take effect.';
  return new PicoError('busy', 'pico_timeout', message);
}

/**
 * Makes the call for every target and hands over each answer as it comes. A failure or a wait costs only that answer.
 */
export function callEach<Target, T>(
  targets: readonly Target[],
  call: Call<Target, T>,
  take: (answer: Answer<T>, index: number) => void | Promise<void>,
  timeoutMs: number,
): Promise<void> {
  const flights = new Set<Flight>();
  const slice = timeSlices();
  let started = 0;
  let ended = 0;
  let lastEnd = performance.now();

  async function answerOf(target: Target): Promise<Answer<T>> {
    const abandoned = new AbortController();
    const flight: Flight = { startedAt: performance.now(), giveUp() {} };
    flights.add(flight);
    try {
      const result = await new Promise<T>((resolve, reject) => {
        flight.giveUp = () => {
          reject(tooSlow(timeoutMs));
          abandoned.abort();
        };
        Promise.resolve(call(target, abandoned.signal)).then(resolve, reject);
      });
      return { result };
    } catch (error) {
      if (error instanceof PicoError) return failure(error);
      throw error;
    } finally {
      flights.delete(flight);
      if (!abandoned.signal.aborted) lastEnd = performance.now();
    }
  }

  let watch: NodeJS.Timeout | undefined;
  return new Promise<void>((resolve, reject) => {
    async function work(): Promise<void> {
      while (started < targets.length) {
        const index = started++;
        await take(await answerOf(targets[index] as Target), index);
        if (++ended === targets.length) resolve();
        await slice();
      }
    }
    const widen = () => {
      for (let count = Math.min(WIDTH, targets.length - started); count > 0; count--) work().catch(reject);
    };
    // While others keep answering, a slow call is only waiting for the processor, and is not given up.
    const check = () => {
      const now = performance.now();
      if (now - lastEnd < QUIET_MS) return;
      for (const flight of flights) if (now - flight.startedAt >= timeoutMs) flight.giveUp();
      widen();
    };
    // Answers that arrived during a stall of the process are read first.
    watch = setInterval(() => setImmediate(check), QUIET_MS);
    if (targets.length === 0) resolve();
    widen();
  }).finally(() => {
    started = targets.length;
    clearInterval(watch);
  });
}

const RANKS = ['boolean', 'number', 'string', 'object'];

function compareKeys(a: Json, b: Json): number {
  if (typeof a !== typeof b) return RANKS.indexOf(typeof a) - RANKS.indexOf(typeof b);
  if (Array.isArray(a) && Array.isArray(b))
    return a.map((item, i) => compareKeys(item, b[i] ?? null)).find(Boolean) ?? a.length - b.length;
  if (typeof a === 'object' || b === null) return 0;
  return a < b ? -1 : a > b ? 1 : 0;
}

interface Kept<T> {
  index: number;
  answer: Answer<T>;
  key: Json;
}

/** Results come before failures. Ties keep the order of the tree. */
function rowOrder<T>({ orderBy, descending }: Ordering): (a: Kept<T>, b: Kept<T>) => number {
  const sign = descending ? -1 : 1;
  const rank = ({ answer, key }: Kept<T>) => (answer.error !== undefined ? 2 : Number(key === null));
  if (orderBy === undefined) return (a, b) => sign * (a.index - b.index);
  return (a, b) => rank(a) - rank(b) || sign * compareKeys(a.key, b.key) || a.index - b.index;
}

async function expressionOf(engine: Engine, label: string, source?: string): Promise<ResultExpression | undefined> {
  return source === undefined ? undefined : (await import('./expression.ts')).compileExpression(engine, label, source);
}

export interface FanOut<Target> extends Ordering {
  engine: Engine;
  targets: readonly Target[];
  call: Call<Target, Json>;
  /** Asked only for the rows of the page. */
  address(target: Target): { path: string; eci: string };
  timeoutMs?: number;
}

/** Calls every target, and gives one page of the rows. It keeps no more answers in memory than that page needs. */
export async function fanOut<Target>(request: FanOut<Target>): Promise<RowPage> {
  const { engine, targets, offset = 0, limit = PAGE_SIZE, timeoutMs = READ_TIMEOUT_MS } = request;
  const where = await expressionOf(engine, 'where', request.where);
  const orderBy = await expressionOf(engine, 'orderBy', request.orderBy);
  const order = rowOrder<Json>(request);
  const end = offset + limit;
  const kept: Kept<Json>[] = [];
  let total = 0;
  let failed = 0;

  async function take(given: Answer<Json>, index: number): Promise<void> {
    const row: Kept<Json> = { index, answer: given, key: null };
    try {
      if (given.error === undefined && where && !(await where.holds(given.result))) return;
      if (given.error === undefined && orderBy) row.key = await orderBy.value(given.result);
    } catch (error) {
      if (!(error instanceof PicoError) || error.code === 'limit_exceeded') throw error;
      row.answer = failure(error);
    }
    total++;
    if (row.answer.error !== undefined) failed++;
    if (kept.push(row) >= 2 * end + WIDTH) kept.sort(order).length = end;
  }

  await callEach(targets, request.call, take, timeoutMs);
  const results = kept
    .sort(order)
    .slice(offset, end)
    .map(({ index, answer }) => ({ ...request.address(targets[index] as Target), ...answer }));
  return { total, failed, results, ...(end < total && { next: end }) };
}
