// Following the value of a query. A watch has no timer: it reads again only after a change in a pico that it read.
import { setTimeout as pause } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Engine, QueryCall } from '../engine/api.ts';
import type { Notice } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import type { Json, JsonMap } from '../json.ts';
import { type ChannelTool, checkArguments } from '../surface/index.ts';
import { outside } from './dispatch.ts';
import type { Answer } from './fan-out.ts';
import type { ToolCaller } from './toolbox.ts';

const MAX_REST_MS = 1_000;
const BUSY_RETRY_MS = 1_000;

/** Hears the first answer, and then each that differs from the last. Quick changes may reach it as one. */
export type WatchListener = (answer: Answer<Json>) => void;

/** Who wants to hear of changes in each pico. One subscription serves them all. */
class Changes {
  private readonly listeners = new Map<string, Set<() => void>>();

  constructor(engine: Engine) {
    engine.subscribe((notice) => this.follow(notice));
  }

  on(picoId: string, listener: () => void): void {
    this.listeners.set(picoId, (this.listeners.get(picoId) ?? new Set()).add(listener));
  }

  off(picoId: string, listener: () => void): void {
    const listeners = this.listeners.get(picoId);
    if (listeners?.delete(listener) && listeners.size === 0) this.listeners.delete(picoId);
  }

  private follow(notice: Notice): void {
    if (!('picoId' in notice) || (notice.type === 'log' && notice.entry.kind === 'query')) return;
    for (const listener of this.listeners.get(notice.picoId) ?? []) listener();
  }
}

const changesByEngine = new WeakMap<Engine, Changes>();

function changesOf(engine: Engine): Changes {
  let changes = changesByEngine.get(engine);
  if (!changes) changesByEngine.set(engine, (changes = new Changes(engine)));
  return changes;
}

function failedAnswer(error: unknown): Answer<Json> {
  if (error instanceof PicoError) return { error: error.message, code: error.code };
  return { error: 'The engine met an internal error while watching.', code: 'internal_error' };
}

/** Reads a value at the start and after each `refresh`, one read at a time. */
export class Watch {
  private last: Answer<Json> | undefined;
  private isReading = false;
  private isStale = false;
  isStopped = false;

  /** `read` gives undefined when it has nothing to say yet. */
  constructor(
    private readonly read: () => Promise<Json | undefined>,
    private readonly listener: WatchListener,
  ) {}

  readonly refresh = (): void => {
    this.isStale = true;
    if (!this.isReading) void this.run();
  };

  private async run(): Promise<void> {
    this.isReading = true;
    while (this.isStale && !this.isStopped) {
      this.isStale = false;
      const startedAt = performance.now();
      const answer = await this.read().then((result) => (result === undefined ? result : { result }), failedAnswer);
      if (answer && !this.isStopped && !isDeepStrictEqual(answer, this.last)) this.listener((this.last = answer));
      // Under a stream of changes a watch rests for longer than it reads, so that it cannot crowd out the events.
      if (this.isStale) await pause(Math.min(2 * (performance.now() - startedAt), MAX_REST_MS));
    }
    this.isReading = false;
  }
}

export interface QueryWatch extends QueryCall {
  caller: ToolCaller;
  /** Called before each read. It throws a `PicoError` if the caller has lost a right that the engine does not check. */
  check?: () => unknown;
}

/**
 * Watches a query through its channel, whose policy is checked at every read. It follows the picos that the query
 * asks, but not the clock or other hosts. The reads change nothing and are not logged. Gives a function that stops it.
 */
export function watchQuery(
  engine: Engine,
  { caller, check, ...query }: QueryWatch,
  listener: WatchListener,
): () => void {
  const changes = changesOf(engine);
  const own = engine.channel(query.eci)?.picoId;
  const stopped = new AbortController();
  let followed = new Set(own === undefined ? [] : [own]);

  function follow(picoIds: Set<string>): void {
    for (const id of followed) if (!picoIds.has(id)) changes.off(id, watch.refresh);
    for (const id of picoIds) {
      changes.on(id, watch.refresh);
      // It may have changed between being read and being followed.
      if (!followed.has(id)) watch.refresh();
    }
    followed = picoIds;
  }

  const watch: Watch = new Watch(async () => {
    const asked = new Set(own === undefined ? [] : [own]);
    try {
      check?.();
      return await engine.query(query, {
        ...outside(caller),
        readOnly: true,
        readPicos: asked,
        signal: stopped.signal,
      });
    } catch (error) {
      if (!(error instanceof PicoError) || error.kind !== 'busy') throw error;
      engine.clock.after(BUSY_RETRY_MS, watch.refresh);
      return undefined;
    } finally {
      if (!watch.isStopped) follow(asked);
    }
  }, listener);

  follow(followed);
  watch.refresh();
  return () => {
    watch.isStopped = true;
    stopped.abort();
    follow(new Set());
  };
}

/** Checks a query tool's arguments, and watches it. */
export function watchTool(
  engine: Engine,
  {
    tool,
    given,
    eci,
    caller,
    check,
  }: Pick<QueryWatch, 'eci' | 'caller' | 'check'> & { tool: ChannelTool; given: JsonMap },
  listener: WatchListener,
): () => void {
  const { call } = tool;
  if (call.kind !== 'query') throw new TypeError('Only a query can be watched.');
  const args = checkArguments(tool, given, engine.settings.limits);
  return watchQuery(engine, { eci, rid: call.rid, name: call.name, args, caller, check }, listener);
}

/** Whether the channel permits this query, and its author tagged it `@watch`. */
export function isWatchable(engine: Engine, eci: string, rid: string, name: string): boolean {
  const channel = engine.channel(eci);
  const queries = channel ? engine.channelSchema(channel).queries : [];
  return queries.some((query) => query.watch && query.rid === rid && query.name === name);
}
