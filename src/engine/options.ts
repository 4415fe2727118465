/** What the engine is given: its settings, and the world in the form of a store, a clock and a network. */
import type { SecretConfig } from '../config/config.generated.ts';
import type { Limits } from '../config/limits.ts';
import type { ErrorBody } from '../errors.ts';
import type { Json, JsonMap } from '../json.ts';
import type { KrlEvent, MemberSignature, Tracer } from '../krl/runtime/types.ts';
import type { Ceiling, GlobalDeny } from '../policy/index.ts';
import type { Reader, Store } from '../store/store.ts';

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
  /** In a cluster, where the first mesh is not in every engine's store. */
  operatorMeshId?: string;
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
  options?: {
    signal?: AbortSignal;
    maxBytes?: number;
    timeoutMs?: number;
    /** Sees the request that a redirect asks for, and gives the one to make. It may refuse by throwing. */
    onRedirect?: (next: OutsideRequest) => OutsideRequest;
  },
) => Promise<OutsideResponse>;

export interface Logger {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

/** Slow outside work that a rule asks for. It commits with the event, and runs outside every mailbox. */
export interface TaskRequest {
  /** Names its runner. */
  kind: string;
  /** What lists and logs call it. */
  title: string;
  input: Json;
  /** What it depends on, such as a host. Each group has its own share of the tasks in flight. */
  group?: string;
  /** Tasks of one lane go one at a time, in order. */
  lane?: string;
  /** Try again after a transient failure, for up to `limits.deliveryMs`. */
  retry?: boolean;
  /** Note each attempt on disk before it starts, so that after a crash its runner sees a higher `attempt`. */
  noteStart?: boolean;
  /** The event that tells the pico how it ended. Its attributes gain the result, or `error` and `code`. */
  reply?: KrlEvent;
}

export interface TaskAttempt {
  /** The same at every attempt. */
  id: string;
  picoId: string;
  meshId: string;
  input: Json;
  /** Counts from 1. */
  attempt: number;
  /** With `noteStart`: the engine stopped during the attempt before, which may have taken effect. */
  interrupted: boolean;
  retry: boolean;
  /** Aborted when the task is dropped or the engine stops. */
  signal: AbortSignal;
}

/** `retry` is a failure that may pass; for a task without `retry` it is final. */
export type TaskOutcome =
  | { status: 'done'; result?: JsonMap }
  /** It did nothing, and waits without a place in flight until `until` settles. That counts as no attempt. */
  | { status: 'parked'; until: Promise<unknown> }
  | { status: 'retry' | 'failed'; error: ErrorBody; result?: JsonMap; afterMs?: number };

export interface TaskRunner {
  /** The most of one group in flight. Default: 64. */
  concurrency?: number;
  /** A thrown error counts as `retry` if its kind is `unavailable` or `busy`, and otherwise as `failed`. */
  run(task: TaskAttempt): Promise<TaskOutcome>;
}

/** Whose code called a custom member, and what the member may add to that transaction. */
export interface MemberContext {
  picoId: string;
  rid: string;
  meshId: string;
  /** Gives the task's id. */
  addTask(task: TaskRequest): string;
  /** Forgets one of this pico's committed tasks, and aborts it if it is running. */
  dropTask(id: string): void;
}

/** A member of a custom KRL module. Arguments arrive by name as JSON; the result leaves as JSON. */
export interface CustomMember {
  kind: 'function' | 'action' | 'both';
  /** `write` and `outside` members are refused in the console and dry runs, and `write` under `mesh:read`. */
  effect: MemberSignature['effect'];
  params: readonly string[];
  /** It writes only through its context, so it is part of the transaction and a dry run may call it. */
  transactional?: boolean;
  run(args: Record<string, Json>, context: MemberContext): unknown;
}

export type CustomModules = Record<string, Record<string, CustomMember>>;

/** The rest of a cluster, to the engine of one mesh. Questions are opaque JSON between two engines. */
export interface OtherMeshes {
  /** Channels and pico records of every mesh. `recent` may be a moment old, and is much quicker. */
  recent: Reader;
  current: Reader;
  /** The mesh that has this channel or pico, unless that is this one. */
  meshOf(eci: string): string | undefined;
  ask(picoId: string, question: object): Promise<Json>;
  /** Called once, with what the cluster calls when something arrives for this mesh. */
  connect(arrivals: { collectMail(): Promise<void>; answer(question: object): Promise<Json> }): void;
}

export interface SecretSettings {
  /** Those that the config names. */
  configured: Record<string, SecretConfig>;
  /** The keys under which stored ones may be. */
  keys(): string[];
  /** The key for a new one. It throws if there can be none. */
  keyToSeal(): string;
}

export interface EngineOptions {
  settings: EngineSettings;
  store: Store;
  fetcher: Fetcher;
  clock?: Clock;
  logger?: Logger;
  modules?: CustomModules;
  /** Without it, as in a test, requests keep their placeholders. */
  secrets?: SecretSettings;
  otherMeshes?: OtherMeshes;
  /** By kind of task. */
  taskRunners?: Record<string, TaskRunner>;
  /** Traces every transaction, for coverage. */
  tracer?: Tracer;
  /** Timers are stored and never fire. For an engine that only fills a store. */
  holdsTimers?: boolean;
}
