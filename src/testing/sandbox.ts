// A throw-away engine: in memory, with no port, no network and no waiting timers.
import { randomUUID } from 'node:crypto';
import { type AuthService, createAuth, oauthModules } from '../auth/index.ts';
import { DEFAULTS } from '../config/config.ts';
import type { Engine, RehearseOptions } from '../engine/api.ts';
import { createEngine } from '../engine/index.ts';
import type { EngineSettings, Fetcher } from '../engine/options.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { isJsonMap } from '../json.ts';
import type { Tracer } from '../krl/runtime/types.ts';
import { memoryBackend, openStore } from '../store/index.ts';

export interface SandboxOptions extends Pick<EngineSettings, 'limits' | 'rulesetRoots'> {
  answers?: RehearseOptions['answers'];
}

export interface Sandbox {
  engine: Engine;
  /** A fresh child of a root. */
  pico: PicoInfo;
  /** The outside calls that no answer fitted. */
  unanswered: string[];
  close(): Promise<void>;
}

const ignore = () => {};
const logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };

function cannedFetcher(answers: SandboxOptions['answers'], unanswered: string[]): Fetcher {
  return async ({ method, url }) => {
    const call = `http:${method.toLowerCase()}`;
    const answer = answers?.find((each) => (each.call ?? call) === call && url.startsWith(each.url ?? ''));
    if (!answer) {
      unanswered.push(`${call} to ${url}`);
      throw new PicoError(
        'forbidden',
        'outside_call',
        `A test makes no outside call, and no answer fits ${call} to ${url}.`,
      );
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

export async function openSandbox({ limits, rulesetRoots, answers }: SandboxOptions, tracer: Tracer): Promise<Sandbox> {
  const store = await openStore(memoryBackend(), limits.cacheSize);
  const unanswered: string[] = [];
  const fetcher = cannedFetcher(answers, unanswered);
  const settings = {
    baseUrl: 'http://engine.invalid',
    limits: { ...limits, drainMs: 0 },
    globalDeny: { events: [], queries: [] },
    wildcardSkyRequireBearer: false,
    rulesetRoots,
  };
  const clock = { now: Date.now, after: () => ignore };
  const engine = createEngine({ settings, store, fetcher, clock, logger, tracer, modules: oauthModules(() => auth) });
  const authSettings = { internalToken: randomUUID(), allowSelfSignup: false, rateLimits: DEFAULTS.rateLimits };
  const auth: AuthService = await createAuth({ engine, store, fetcher, logger, settings: authSettings });
  // The first mesh is the operator's, and may read any file. An example must not.
  await engine.createRoot();
  const { pico } = await engine.createPico((await engine.createRoot()).id, { name: 'Test' });
  await engine.idle();
  async function close(): Promise<void> {
    await engine.close();
    auth.close();
    await store.close();
  }
  return { engine, pico, unanswered, close };
}
