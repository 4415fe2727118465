/** The data the engine hands out. All of it is JSON. */
import type { ErrorBody } from '../errors.ts';
import type { Json, JsonMap } from '../json.ts';
import type { KrlEvent, LogLevel, RuleOutcome } from '../krl/runtime/types.ts';
import type { Call, Ceiling } from '../policy/index.ts';
import type { Archive } from './export.generated.ts';

export interface PicoInfo {
  id: string;
  /** The id of its root pico. */
  meshId: string;
  parentId: string | null;
  /** Wrangler's name for it. */
  name: string;
  uiEci: string;
  /** Its `system,child` channel; for a root, its id. */
  familyEci: string;
  /** Null when nothing limits it. */
  ceiling: Ceiling | null;
  /** In install order. */
  rids: string[];
}

/** The transaction that sent or scheduled something. */
export interface Cause {
  picoId: string;
  txnId: string;
}

/** The grant whose token made a call, as `ctx:caller` shows it. */
export interface Grant {
  id: string;
  label: string | null;
  subject: string | null;
}

/** Who decided on a held event: the owner, or the person at the caller's own client. */
export interface Approver {
  kind: 'owner' | 'caller';
  /** The owner's account, which the internal token does not have, or the caller's grant. */
  id: string | null;
  label: string | null;
  subject?: string | null;
}

/** An event that was held for `@confirm`, as it is shown. Times are epoch milliseconds. */
export interface Approval {
  id: string;
  /** `refused`: it was approved, but its caller had lost the right to send it. */
  status: 'pending' | 'approved' | 'rejected' | 'refused' | 'expired';
  meshId: string;
  picoId: string;
  eci: string;
  domain: string;
  name: string;
  /** With secrets masked. */
  attrs: JsonMap;
  description: string;
  /** Who may approve it, beside the owner. */
  confirm: 'caller' | 'owner';
  grant?: Grant;
  /** A secret that ties a client's answer to the question that it was asked. */
  ticket: string;
  createdAt: number;
  expiresAt: number;
  /** What a dry run did when the event was held. */
  preview: {
    ruleOutcomes: Pick<Outcome, 'rid' | 'rule' | 'status' | 'reason'>[];
    changes: StateChange[];
    sent: Pick<SentEvent, 'domain' | 'name' | 'picoId' | 'host'>[];
    timers: { domain: string; name: string }[];
    /** How many effects are left out. */
    more: number;
    /** The outside call at which it stopped. */
    stoppedAt?: string;
    error?: string;
  };
  decidedAt?: number;
  decidedBy?: Approver;
  /** The event's response, or its error. */
  outcome?: JsonMap;
  /** Why it was refused. */
  reason?: string;
}

export interface Directive {
  type: 'directive';
  name: Json;
  options: Json;
  meta: { rid: string; rule_name: string | null; txnId: string };
}

export interface Outcome extends Omit<RuleOutcome, 'values'> {
  rid: string;
  annotated: boolean;
  /** The select clause of an annotated rule that was not selected. */
  select?: string;
  values?: Json;
}

/** One entity variable, or one top-level entry of it, before and after. Large values are cut to a note. */
export interface StateChange {
  rid: string;
  name: string;
  key?: string;
  before: Json;
  after: Json;
}

export interface SentEvent extends KrlEvent {
  eci: string;
  /** For a local send: the receiver, and the transaction it starts there. */
  picoId?: string;
  txnId?: string;
  host?: string;
  /** Why `event:send` could not deliver it. */
  error?: ErrorBody;
}

export type TimerEvent = { eci: string; domain: string; name: string; data: { attrs: JsonMap }; time: 0 };

/** A job as `schedule:list()` gives it. */
export type TimerRecord =
  | { id: string; type: 'at'; time: number; event: TimerEvent }
  | { id: string; type: 'repeat'; timespec: string; event: TimerEvent };

export interface TimerInfo {
  rid: string;
  /** Epoch milliseconds. */
  dueAt: number;
  record: TimerRecord;
}

export interface LogLine {
  level: LogLevel;
  rid: string;
  rule?: string;
  text: string;
}

/** Everything one event did. `eventResponse` cuts it down to what a caller may see. */
export interface EventReport {
  eid: string;
  picoId: string;
  directives: Directive[];
  /** One for each rule concerned, by rid and then rule. */
  outcomes: Outcome[];
  raised: KrlEvent[];
  sent: SentEvent[];
  timers: TimerRecord[];
  /** Only for the owner. */
  changes: StateChange[];
  lines: LogLine[];
  /** A failed install or flush. The rest of the event ran. */
  failure?: ErrorBody;
  /** It changed or sent something. After a fault, that much stands. */
  applied: boolean;
  /** The id of its approval, if it was held for `@confirm`. No rule has run then. */
  held?: string;
}

export type TraceStep =
  | { kind: 'event'; domain: string; name: string }
  | { kind: 'rule'; rid: string; rule: string; line: number }
  | { kind: 'binding'; rid: string; name: string; value: Json; line: number };

/** An outside call that a dry run met. */
export interface OutsideCall {
  /** Such as `http:post` or `ctx:eventQuery`. */
  call: string;
  url?: string;
  args: JsonMap;
  answered: boolean;
}

/** A followed event, or a task, with all that it led to. */
export interface Consequence {
  /**
   * `held`: its pico is paused. `pending`: it had not ended when the wait did.
   * `outside`: it went to another mesh, or would leave the engine, and is followed no further.
   */
  status: 'done' | 'faulted' | 'undelivered' | 'held' | 'pending' | 'outside';
  event?: KrlEvent;
  task?: { id: string; title: string };
  picoId?: string;
  txnId?: string;
  eci?: string;
  host?: string;
  report?: EventReport;
  error?: ErrorBody;
  children: Consequence[];
  /** How many further children were not followed, because the tree had grown too large. */
  more?: number;
}

export interface Rehearsal extends EventReport {
  /** A query's value. */
  result?: Json;
  /** With `follow`. */
  tree?: Consequence;
  outsideCalls: OutsideCall[];
  /** The fault, or the unanswered outside call, that ended it. A fault's `stack` has locals when traced. */
  error?: ErrorBody;
  steps?: TraceStep[];
  /** The run went on after the last step that was kept. */
  stepsCut?: boolean;
}

/** One transaction in a pico's log. Queries appear only when they logged something, failed or came with a grant. */
export interface LogEntry {
  /** Counts up within the pico; page with it. */
  seq: number;
  txnId: string;
  /** Epoch milliseconds. */
  time: number;
  durationMs: number;
  kind: 'event' | 'query' | 'operation';
  /** For people: `domain:name`, `rid/name`, or what the owner did. */
  title: string;
  /** The event or query. An operation has none. */
  call?: Call;
  eci?: string;
  /** Without `_headers`. */
  attrs?: JsonMap;
  caller: 'owner' | 'outside' | 'pico' | 'engine';
  grantId?: string;
  /** The id of its approval, if it was held for `@confirm`. No rule has run then. */
  held?: string;
  /** The id of the approval that let it run. */
  approval?: string;
  cause?: Cause;
  outcomes?: Outcome[];
  directives?: { name: Json; options: Json }[];
  raised?: string[];
  sent?: Omit<SentEvent, 'attrs'>[];
  /** The entity variables written, as `rid/name`. */
  wrote?: string[];
  lines?: LogLine[];
  error?: ErrorBody;
  /** The parts left out to fit `limits.logEntrySize`. */
  cut?: string[];
}

export interface RulesetVersion {
  hash: string;
  url: string;
  /** Epoch milliseconds. */
  installedAt: number;
}

/** A pico and its descendants, parents first, with the source of every ruleset that is not bundled, by hash. */
export type SubtreeImage = Pick<Archive, 'picos' | 'sources'>;

/** Slow outside work that is not yet done, or that was given up. Times are epoch milliseconds. */
export interface TaskInfo {
  id: string;
  picoId: string;
  meshId: string;
  txnId: string;
  kind: string;
  title: string;
  /** What it depends on, such as a host. */
  group?: string;
  state: 'waiting' | 'running' | 'retrying' | 'failed';
  createdAt: number;
  attempts: number;
  nextAttemptAt?: number;
  /** Why the last attempt failed. */
  error?: ErrorBody;
}

/** What a pico ran in about the last minute. `busyMs` includes its waits. */
export interface PicoLoad {
  picoId: string;
  events: number;
  queries: number;
  faults: number;
  busyMs: number;
}

/** What one ruleset has done in one mesh since the start. An event counts if one of its rules was selected. */
export interface RulesetCounts {
  meshId: string;
  rid: string;
  events: number;
  rulesFired: number;
  queries: number;
  faults: number;
}

export interface EngineStats {
  /** Picos with work now, busiest first. `runningMs` is the age of the transaction in progress. */
  busy: {
    picoId: string;
    queued: number;
    paused: boolean;
    /** Why the engine itself paused it. */
    reason?: string;
    running?: string;
    runningMs?: number;
    waitingOn?: string;
  }[];
  queued: number;
  /** Tasks that wait or run. */
  outbox: number;
  /** Tasks that were given up, and are kept for the owner. */
  failedTasks: number;
  /** Attempts at tasks since the start, by kind and by how they ended. */
  taskAttempts: Record<string, { done: number; retry: number; failed: number }>;
  /** The tasks of each kind now. `oldestAt` is when the oldest that waits or runs was made. */
  taskKinds: { kind: string; waiting: number; failed: number; oldestAt?: number }[];
  rulesets: RulesetCounts[];
  /** Mailbox entries set aside because the engine kept dying on them. */
  setAside: number;
  storeBacklog: number;
  events: number;
  queries: number;
  faults: number;
  /** Faults and failed installs in events that nobody waited for. */
  unheardFaults: number;
  /** The latest of those, newest first. */
  unheard: { picoId: string; txnId: string; time: number; title: string; code: string }[];
  /** How often a transaction was put off because memory was short or the process had stalled. */
  postponed: number;
  /** Cumulative histogram of event times from arrival to commit. */
  latency: { buckets: { upToMs: number; count: number }[]; sumMs: number };
}

/** Told after the commit it describes is durable. */
export type Notice =
  | { type: 'log'; meshId: string; picoId: string; entry: LogEntry }
  /** A pico appeared, went or was renamed. */
  | { type: 'pico'; meshId: string; picoId: string; change: 'created' | 'deleted' | 'changed' }
  /** An event was held, or decided on. */
  | { type: 'approval'; meshId: string; picoId: string; id: string }
  | { type: 'rulesets'; meshId: string; picoId: string }
  | { type: 'channel'; meshId: string; picoId: string; eci: string; change: 'created' | 'deleted' | 'changed' };
