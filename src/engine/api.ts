/** The engine as the layers above see it. Every failure is a `PicoError`. */
import type { PicoError } from '../errors.ts';
import type { Json, JsonMap } from '../json.ts';
import type { Outline } from '../krl/analysis/outline.ts';
import type { Diagnostic } from '../krl/diagnostics.ts';
import type { KrlEvent, Program } from '../krl/runtime/types.ts';
import type { Ruleset } from '../krl/syntax/ast.ts';
import type { Call, Channel } from '../policy/index.ts';
import type { ChannelSchema, PicoSchema, RulesetSchema } from '../surface/index.ts';
import type { Secrets } from './background/secrets.ts';
import type { ImageRef, Images, ImageStream, ReadOptions, Rebuilt } from './images.ts';
import type { Clock, EngineSettings } from './options.ts';
import type {
  Approval,
  Approver,
  Consequence,
  EngineStats,
  EventReport,
  Grant,
  LogEntry,
  Notice,
  PicoInfo,
  PicoLoad,
  Rehearsal,
  RulesetVersion,
  SubtreeImage,
  TaskInfo,
  TimerInfo,
} from './records.ts';

/** Who calls a channel from outside the engine. The edge has checked the credentials, and an owner's mesh. */
export interface Caller {
  /** Only the owner may use UI channels and gets values and state changes in reports. */
  kind: 'owner' | 'outside';
  /** An owner's operation: a UI channel then admits every call. */
  anyCall?: boolean;
  /** The call may write nothing, as under `mesh:read` alone. */
  readOnly?: boolean;
  /** Recorded in the log. */
  grantId?: string;
  /** Shown to rules by `ctx:caller`. */
  grant?: Grant;
  /** For a watch: it gains the id of each pico that the query reads, and the query is not logged. */
  readPicos?: Set<string>;
  /** A key by which a repeat of an event on this channel runs nothing and gets the first answer. */
  idempotency?: string;
  /** Aborting it withdraws a call that has not started, which then rejects with the code `cancelled`. */
  signal?: AbortSignal;
  /** The request's `X-Pico-Call` header. KRL's own requests carry it, which ties them to the pico that waits. */
  callId?: string;
}

export interface EventCall extends KrlEvent {
  eci: string;
}

export interface QueryCall {
  eci: string;
  rid: string;
  name: string;
  args: JsonMap;
}

/** An event that ran. Whatever `report` shows has committed, even after a fault. A refusal is thrown instead. */
export type EventResult =
  | { status: 'done'; report: EventReport }
  | { status: 'installFailed' | 'faulted'; report: EventReport; error: PicoError };

/** The result of an outside call whose name is `call` and whose URL starts with `url`. Either may be left out. */
export interface CannedAnswer {
  call?: string;
  url?: string;
  result: Json;
}

export interface RehearseOptions {
  /** Candidate source, installed for this run only. */
  source?: string;
  /** The candidate's config. Default: that of the installed version. */
  config?: JsonMap;
  /** Results for outside calls. The first that fits is used. */
  answers?: CannedAnswer[];
  trace?: boolean;
  /** Also rehearse what the event sends, and what that sends. */
  follow?: boolean;
}

export interface CompiledRuleset {
  rid: string;
  /** SHA-256 of the source, in hex. */
  hash: string;
  source: string;
  bundled: boolean;
  /** Reading it parses the source again. The engine itself uses `outline`. */
  readonly ast: Ruleset;
  readonly outline: Outline;
  program: Program;
  schema: RulesetSchema | null;
  warnings: Diagnostic[];
  /** The generated `__testing`. */
  testing: Json;
}

export type Compilation =
  { compiled: CompiledRuleset; diagnostics?: undefined } | { compiled?: undefined; diagnostics: Diagnostic[] };

/** New source for an installed ruleset that means what the old did, as after a rename. */
export interface SourceSwap {
  picoId: string;
  /** The source that must still be installed. */
  hash: string;
  source: string;
  /** A rule's half-matched events follow it to its new name. */
  renamedRule?: { from: string; to: string };
}

export interface InstalledRuleset {
  rid: string;
  /** `bundled:<rid>` for a bundled ruleset and `inline:<rid>` for source given directly. */
  url: string;
  config: JsonMap;
  hash: string;
  source: string;
  /** Epoch milliseconds. */
  installedAt: number;
  /** Absent when the stored source no longer compiles; `problem` then says why. */
  compiled?: CompiledRuleset;
  problem?: string;
}

/** With both `url` and `source`, the source is installed under that URL without a fetch. */
export interface InstallRequest {
  url?: string;
  source?: string;
  /** Default: that of the installed version. */
  config?: JsonMap;
  /** It is an earlier version, which the installed one hears of first. */
  reverts?: boolean;
}

/** Whose passwords a fetch of source may use, and whether one that is in the URL is kept for later fetches. */
export interface LoginUse {
  meshId: string;
  keeps: boolean;
}

/** Unchecked input. In an update, what is left out stays as it is. */
export interface ChannelRequest {
  tags?: unknown;
  eventPolicy?: unknown;
  queryPolicy?: unknown;
  mcpPolicy?: unknown;
  requireToken?: unknown;
  strict?: unknown;
  id?: unknown;
}

/** Calls through channels. Each is admitted when it is made, and answers only once its effects are durable. */
export interface Calls {
  /** Queues the event and gives its id. */
  post(event: EventCall, caller: Caller): Promise<string>;
  /** Runs the event. It rejects only if nothing ran. */
  run(event: EventCall, caller: Caller): Promise<EventResult>;
  /** As `run`, but a fault rejects too. A failed install resolves, with `failure`. */
  event(event: EventCall, caller: Caller): Promise<EventReport>;
  query(query: QueryCall, caller: Caller): Promise<Json>;
  /** Checks both calls first, then runs the query right after the event. If the event is held, it gives `{held}`. */
  eventThenQuery(event: EventCall, query: QueryCall, caller: Caller): Promise<Json>;
  /** As `run`, and then waits a few seconds for all that the event leads to in its mesh. Only for the owner. */
  follow(event: EventCall, caller: Caller): Promise<EventResult & { tree: Consequence }>;
  /** A dry run: the event or query runs and nothing is committed. */
  rehearse(call: EventCall | QueryCall, caller: Caller, options?: RehearseOptions): Promise<Rehearsal>;
}

/** Committed state, read without waiting for any pico. Deleted picos and their channels are absent. */
export interface Directory {
  /** Oldest first. */
  roots(): PicoInfo[];
  pico(picoId: string): PicoInfo | undefined;
  children(picoId: string): PicoInfo[];
  /** Oldest first, read as they are asked for. */
  childIds(picoId: string): Iterable<string>;
  /** How many it has of each, at no cost. */
  counts(picoId: string): { children: number; channels: number; timers: number };
  /** The same object until the channel changes. */
  channel(eci: string): Channel | undefined;
  channels(picoId: string): Channel[];
  wellKnownChannel(picoId: string): Channel | undefined;
  /** `channels`, read as they are asked for. */
  eachChannel(picoId: string): Iterable<Channel>;
  /** Whether `/c` and `/sky` demand a bearer token on this channel. */
  needsToken(channel: Channel): boolean;
  rulesets(picoId: string): InstalledRuleset[];
  /** The same object until the pico's rulesets change. */
  picoSchema(picoId: string): PicoSchema;
  /** The same object until the rulesets or the channel change, so a `WeakMap` on it is a sound cache. */
  channelSchema(channel: Channel): ChannelSchema;
  entityNames(picoId: string, rid: string): string[];
  /** With `key`, only that entry of a map is read. */
  entity(picoId: string, rid: string, name: string, key?: string): Json;
  timers(picoId: string): TimerInfo[];
  /** `timers`, read as they are asked for. */
  eachTimer(picoId: string): Iterable<TimerInfo>;
  /** The attributes or arguments of a call to this pico as they may be recorded, with secrets masked. */
  masked(picoId: string, call: Call, attrs: JsonMap): JsonMap;
  /** Newest first; `before` is a `seq`. */
  log(picoId: string, page?: { limit?: number; before?: number }): LogEntry[];
  /** Newest first. They outlive an uninstall. */
  versions(picoId: string, rid: string): RulesetVersion[];
  source(hash: string): string | undefined;
  /** Checks and compiles source as an install would, and installs nothing. */
  compile(source: string): Compilation;
  /** The same, but a large source is compiled on another thread, so that it holds up no pico. */
  compileAsync(source: string): Promise<Compilation>;
  /**
   * `rulesets` and the schemas compile a pico's code if it is not in memory. Awaiting this first has that done on
   * another thread. It gives nothing when there is no need.
   */
  prepareCode(picoId: string): Promise<void> | undefined;
  /** Those that wait or run, oldest first, and then those that were given up. */
  tasks(): Iterable<TaskInfo>;
  task(id: string): TaskInfo | undefined;
  /** The rulesets shipped in the package. */
  bundled(): CompiledRuleset[];
}

/** The owner's changes. Each is one transaction in the pico's queue, and raises the events wrangler would. */
export interface Administration {
  createRoot(name?: string): Promise<PicoInfo>;
  createPico(
    parentId: string,
    request: { name: string; backgroundColor?: string; policyCeiling?: unknown },
    /** Here and below: a repeat with this idempotency key runs nothing, and rejects with the code `already_run`. */
    key?: string,
  ): Promise<{ pico: PicoInfo; report: EventReport }>;
  deletePico(picoId: string): Promise<EventReport>;
  /** Rejects with code `install_failed` and `errors` in the details. `spreads`: the URL's other users get it too. */
  install(
    picoId: string,
    request: InstallRequest,
    key?: string,
  ): Promise<{ rid: string; hash: string; warnings: Diagnostic[]; spreads: boolean; report: EventReport }>;
  /** A dry run of the installs, one after another, with the rules that hear of them. */
  rehearseInstall(picoId: string, requests: InstallRequest[], options?: RehearseOptions): Promise<Rehearsal>;
  /** The ids of the mesh's picos that a flush of this URL would reach. */
  usersOfUrl(meshId: string, url: string): Promise<string[]>;
  /** Fetches the URL again for every pico of this mesh that uses it. Rejects with code `flush_failed`. */
  flush(picoId: string, url: string): Promise<{ url: string; ruleset: CompiledRuleset; report: EventReport }>;
  /** Reads source as an install by that mesh's owner would; without a mesh, as the operator's. */
  fetchSource(url: string, meshId?: string, logins?: LoginUse): Promise<{ url: string; source: string }>;
  uninstall(picoId: string, rid: string): Promise<EventReport>;
  createChannel(
    picoId: string,
    request: ChannelRequest,
    key?: string,
  ): Promise<{ channel: Channel; report: EventReport }>;
  updateChannel(eci: string, request: ChannelRequest): Promise<{ channel: Channel; report: EventReport }>;
  deleteChannel(eci: string): Promise<EventReport>;
  /** The console: it may neither write nor call outside. `names` are extra bindings. */
  evaluate(picoId: string, rid: string, source: string, names?: JsonMap): Promise<Json>;
  /** Holds the pico's queued events, across restarts, until it is resumed. The owner's calls still run. */
  setPaused(picoId: string, paused: boolean): Promise<void>;
  /** Drops the pico's queued events; gives how many. */
  clearMailbox(picoId: string): Promise<number>;

  /** Tries a task now, even one that was given up. */
  retryTask(id: string): Promise<void>;
  /** Forgets a task. An attempt in progress is aborted, and no event answers it. */
  dropTask(id: string): Promise<void>;

  /** Swaps the source of rulesets on any number of picos, all or none. State, URLs and configs stay. */
  swapSources(swaps: SourceSwap[]): Promise<void>;

  /** `images.readLive`, held whole in memory. */
  exportSubtree(picoId: string, options?: ReadOptions): Promise<SubtreeImage>;
  /**
   * Recreates the picos with the same ids and ECIs, whole or not at all: under this parent, or without one as a mesh.
   * A clash is refused by name.
   */
  importSubtree(
    parentId: string | null,
    image: SubtreeImage | ImageStream,
    options?: { keepSubscriptions?: boolean; keepUnavailable?: boolean },
  ): Promise<PicoInfo & Rebuilt>;
  /**
   * Puts the image's picos back as they were: rulesets, state and timers. A pico deleted since is recreated under
   * `parentId`. Picos and channels made since stay, and no channel is widened or revived that was changed or deleted
   * on its own. With `rid`, only that ruleset of the top pico is restored. No pico outside `meshId` is touched.
   */
  restoreSubtree(
    image: SubtreeImage | ImageRef,
    place: { meshId: string; parentId: string | null; rid?: string },
  ): Promise<Rebuilt>;
}

export interface Decision {
  approve: boolean;
  by: Approver;
  /** Asked just before an approved event runs. */
  isGrantLive: (grantId: string) => boolean;
}

/** Events that are held for `@confirm`. */
export interface Approvals {
  approval(id: string): Approval | undefined;
  /** Oldest first. */
  approvals(options?: { withEnded?: boolean }): Promise<Approval[]>;
  /** False if this event is sure not to be held now. */
  mayHold(event: Omit<EventCall, 'attrs'>): boolean;
  /** Resolves once the event has run or been dropped. It rejects if the event no longer waits. */
  decide(id: string, decision: Decision): Promise<Approval>;
}

export interface Engine extends Approvals, Calls, Directory, Administration {
  readonly settings: EngineSettings;
  readonly clock: Clock;
  readonly images: Images;
  readonly secrets: Pick<Secrets, 'list' | 'has' | 'set' | 'delete'>;
  /** Resumes stored work (mailboxes, deletions, deliveries, timers) and sends each root `engine:started`. */
  start(): Promise<void>;
  /** Gives a function that ends the subscription. */
  subscribe(listener: (notice: Notice) => void): () => void;
  stats(): EngineStats;
  load(): PicoLoad[];
  /** Resolves when no pico has work it can run now. */
  idle(): Promise<void>;
  /** Answers the callers that wait, then stops. Queued events stay stored for the next start. The store stays open. */
  close(): Promise<void>;
}
