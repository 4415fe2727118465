// A throw-away engine: in memory, with no port and no network.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type AuthService, createAuth, oauthModules } from '../auth/index.ts';
import { DEFAULTS } from '../config/config.ts';
import type { Engine, RehearseOptions } from '../engine/api.ts';
import { createEngine } from '../engine/index.ts';
import type { Clock, EngineSettings, Fetcher } from '../engine/options.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { isJsonMap, type JsonMap } from '../json.ts';
import type { Tracer } from '../krl/runtime/types.ts';
import { memoryBackend, openStore, type Store } from '../store/index.ts';

const SETTLE_MS = 10_000;

type Answers = NonNullable<RehearseOptions['answers']>;

export interface SandboxOptions extends Pick<EngineSettings, 'limits' | 'rulesetRoots'> {
  answers?: Answers;
  /** Default: the real time, with timers that never fire. */
  clock?: Clock;
}

export interface Trouble {
  /** The outside calls that no answer fitted. */
  unanswered: string[];
  /** The events that failed with no caller to hear of it. */
  faults: { picoId: string; title: string; error: string }[];
}

export interface Sandbox {
  engine: Engine;
  store: Store;
  /** Not the operator's, so that the code under test may read no file outside `rulesetRoots`. */
  root: PicoInfo;
  answers: Answers;
  /** Every request so far, as `{call, url, headers, body}`. */
  outsideCalls: JsonMap[];
  /** Lets the events that were sent be handled. */
  settle(): Promise<void>;
  /** What has gone wrong since the last call. */
  takeTrouble(): Trouble;
  close(): Promise<void>;
}

const ignore = () => {};
const logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };

function cannedFetcher(sandbox: () => Sandbox, unanswered: string[]): Fetcher {
  return async ({ method, url, headers: sent, body = null }) => {
    const call = `http:${method.toLowerCase()}`;
    const { answers, outsideCalls } = sandbox();
    outsideCalls.push({ call, url, headers: sent, body });
    const answer = answers.find((each) => (each.call ?? call) === call && url.startsWith(each.url ?? ''));
    if (!answer) {
      unanswered.push(`${call} to ${url}`);
      const message = `A test makes no outside call, and no answer fits ${call} to ${url}.`;
      throw new PicoError('forbidden', 'outside_call', message);
    }
    const fields = isJsonMap(answer.result) ? answer.result : { content: answer.result };
    const { status_code = 200, status_line = 'OK', content = '', content_type, headers } = fields;
    const given = Object.entries({
      ...(isJsonMap(headers) && headers),
      ...(content_type && { 'content-type': content_type }),
    });
    return {
      status: Number(status_code),
      statusText: typeof status_line === 'string' ? status_line : '',
      headers: Object.fromEntries(given.filter((entry): entry is [string, string] => typeof entry[1] === 'string')),
      body: Buffer.from(typeof content === 'string' ? content : JSON.stringify(content)),
    };
  };
}

async function settle(engine: Engine, store: Store): Promise<void> {
  const done = new AbortController();
  // Faults are announced once they are durable.
  const rest = engine.idle().then(() => store.durable());
  const isStuck = await Promise.race([rest, sleep(SETTLE_MS, true, { signal: done.signal })]).finally(() =>
    done.abort(),
  );
  if (!isStuck) return;
  const message = `The events that it set off were still going after ${SETTLE_MS / 1000} seconds.`;
  throw new PicoError('failed', 'never_idle', message);
}

export async function openSandbox(options: SandboxOptions, tracer: Tracer): Promise<Sandbox> {
  const { limits, rulesetRoots, answers = [], clock = { now: Date.now, after: () => ignore } } = options;
  const store = await openStore(memoryBackend(), limits.cacheSize);
  const trouble: Trouble = { unanswered: [], faults: [] };
  const fetcher = cannedFetcher(() => sandbox, trouble.unanswered);
  const settings = {
    baseUrl: 'http://engine.invalid',
    limits: { ...limits, drainMs: 0 },
    globalDeny: { events: [], queries: [] },
    wildcardSkyRequireBearer: false,
    rulesetRoots,
  };
  const engine = createEngine({ settings, store, fetcher, clock, logger, tracer, modules: oauthModules(() => auth) });
  const authSettings = { internalToken: randomUUID(), allowSelfSignup: false, rateLimits: DEFAULTS.rateLimits };
  const auth: AuthService = await createAuth({ engine, store, fetcher, logger, settings: authSettings });
  await engine.createRoot();
  const root = await engine.createRoot();
  await engine.idle();
  engine.subscribe((notice) => {
    if (notice.type !== 'log') return;
    const { kind, caller, title, error } = notice.entry;
    const isUnheard = kind !== 'query' && (caller === 'pico' || caller === 'engine');
    if (error && isUnheard) trouble.faults.push({ picoId: notice.picoId, title, error: error.error });
  });
  const sandbox: Sandbox = {
    engine,
    store,
    root,
    answers,
    outsideCalls: [],
    settle: () => settle(engine, store),
    takeTrouble: () => ({ unanswered: trouble.unanswered.splice(0), faults: trouble.faults.splice(0) }),
    async close() {
      await engine.close();
      auth.close();
      await store.close();
    },
  };
  return sandbox;
}
