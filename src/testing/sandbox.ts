// A throw-away engine: in memory, with no port and no network.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type AuthService, createAuth, oauthModules } from '../auth/index.ts';
import { DEFAULTS } from '../config/config.ts';
import type { CannedAnswer, Engine } from '../engine/api.ts';
import { createEngine } from '../engine/index.ts';
import { cannedResponse, findAnswer } from '../engine/net/canned.ts';
import type { Clock, EngineSettings, Fetcher, TaskRunner } from '../engine/options.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import type { Tracer } from '../krl/runtime/types.ts';
import { memoryBackend, openStore, type Store } from '../store/index.ts';

const SETTLE_MS = 10_000;

export interface SandboxOptions extends Pick<EngineSettings, 'limits' | 'rulesetRoots'> {
  answers?: CannedAnswer[];
  /** Default: the real time, with timers that never fire. */
  clock?: Clock;
  /** Stand-ins for the kinds of task that the kernel does not run itself. They note each call that no answer fits. */
  cannedRunners: (sandbox: () => Sandbox, unanswered: string[]) => Record<string, TaskRunner>;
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
  answers: CannedAnswer[];
  /** Every request so far, as `{call, url, headers, body}`. */
  outsideCalls: JsonMap[];
  /** The requests with `retry` that had no answer, and were taken as delivered. */
  assumed: Set<string>;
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
    const { engine, answers, outsideCalls, assumed } = sandbox();
    outsideCalls.push({ call, url, headers: sent, body });
    const answer = findAnswer(answers, call, url);
    // Only a task that is retried sends its id, and no rule waits for one.
    if (!answer && engine.task(sent['idempotency-key'] ?? '')) {
      assumed.add(`${call} to ${url}`);
      return cannedResponse({ status_code: 200 });
    }
    if (!answer) {
      unanswered.push(`${call} to ${url}`);
      const message = `A test makes no outside call, and no answer fits ${call} to ${url}.`;
      throw new PicoError('forbidden', 'outside_call', message);
    }
    return cannedResponse(answer.result);
  };
}

/** A message is only noted, since nothing waits for a broker's answer. */
const recordingMqtt = (sandbox: () => Sandbox): TaskRunner => ({
  async run({ input }) {
    const { topic, payload, ...rest } = input as JsonMap;
    sandbox().outsideCalls.push({ call: 'mqtt:publish', url: topic ?? null, body: payload ?? null, ...rest });
    return { status: 'done' };
  },
});

async function settle(engine: Engine): Promise<void> {
  const done = new AbortController();
  const isStuck = await Promise.race([engine.idle(), sleep(SETTLE_MS, true, { signal: done.signal })]).finally(() =>
    done.abort(),
  );
  if (!isStuck) return;
  const message = `The events that it set off were still going after ${SETTLE_MS / 1000} seconds.`;
  throw new PicoError('failed', 'never_idle', message);
}

export async function openSandbox(options: SandboxOptions, tracer: Tracer): Promise<Sandbox> {
  const { limits, rulesetRoots, cannedRunners, answers = [], clock = { now: Date.now, after: () => ignore } } = options;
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
  const modules = oauthModules(() => auth);
  const taskRunners = { ...cannedRunners(() => sandbox, trouble.unanswered), mqtt: recordingMqtt(() => sandbox) };
  const engine = createEngine({ settings, store, fetcher, clock, logger, tracer, modules, taskRunners });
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
    assumed: new Set(),
    settle: () => settle(engine),
    takeTrouble: () => ({ unanswered: trouble.unanswered.splice(0), faults: trouble.faults.splice(0) }),
    async close() {
      await engine.close();
      auth.close();
      await store.close();
    },
  };
  return sandbox;
}
