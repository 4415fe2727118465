/** What the engine is given: its settings, and the world in the form of a store, a clock and a network. */
import type { Limits } from '../config/limits.ts';
import type { Json } from '../json.ts';
import type { MemberSignature, Tracer } from '../krl/runtime/types.ts';
import type { Ceiling, GlobalDeny } from '../policy/index.ts';
import type { Store } from '../store/store.ts';

export interface EngineSettings {
  /** `meta:host`, without a trailing slash. */
  baseUrl: string;
  /** Where this process itself listens. Calls to `baseUrl` go here. */
  localUrl?: string;
  limits: Limits;
  globalDeny: GlobalDeny;
  defaultRootPolicyCeiling?: Ceiling;
  wildcardSkyRequireBearer: boolean;
  /** Folders from which anyone may install `file:` URLs. */
  rulesetRoots: readonly string[];
}

export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** Gives a function that cancels the call. */
  after(delayMs: number, callback: () => void): () => void;
}

export interface OutsideRequest {
  method: string;
  url: string;
  /** Lower-case names. */
  headers: Record<string, string>;
  body?: string;
  followRedirects: boolean;
}

export interface OutsideResponse {
  status: number;
  statusText: string;
  headers: Record<string, string | string[]>;
  body: Uint8Array;
}

/** Makes a guarded HTTP request. Any status is a result; anything else is a `PicoError` naming the target and the cause. */
export type Fetcher = (
  request: OutsideRequest,
  options?: { signal?: AbortSignal; maxBytes?: number; timeoutMs?: number },
) => Promise<OutsideResponse>;

export interface Logger {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

/** A member of a custom KRL module. Arguments arrive by name as JSON; the result leaves as JSON. */
export interface CustomMember {
  kind: 'function' | 'action' | 'both';
  /** `write` and `outside` members are refused in the console and dry runs, and `write` under `mesh:read`. */
  effect: MemberSignature['effect'];
  params: readonly string[];
  run(args: Record<string, Json>, context: { picoId: string; rid: string }): unknown;
}

export type CustomModules = Record<string, Record<string, CustomMember>>;

export interface EngineOptions {
  settings: EngineSettings;
  store: Store;
  fetcher: Fetcher;
  clock?: Clock;
  logger?: Logger;
  modules?: CustomModules;
  /** Traces every transaction, for coverage. */
  tracer?: Tracer;
}
