/** What the engine stores. A change of meaning here needs a new store format, or a reader for the older shape. */
import type { ErrorBody } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import type { KrlEvent } from '../../krl/runtime/types.ts';
import type { Ceiling, ChannelKind, ChannelSwitches, STANDARD_CHANNELS } from '../../policy/index.ts';
import type { ImageRef } from '../images.ts';
import type { TaskRequest } from '../options.ts';
import type { Approval, Approver, Cause, EventReport, Grant, LogEntry, TimerRecord } from '../records.ts';

export type StandardKind = keyof typeof STANDARD_CHANNELS;

/** A ruleset on a pico. A bundled one has no `url` or `hash`, so it follows the package when that is upgraded. */
export interface InstallRecord {
  rid: string;
  url?: string;
  hash?: string;
  config?: JsonMap;
  installedAt?: number;
  /** New at each install and flush, which is when globals run again. */
  stamp?: string;
}

export interface PicoRecord {
  id: string;
  meshId: string;
  parentId: string | null;
  name: string;
  createdAt: number;
  ceiling: Ceiling | null;
  /** The channel its parent reaches it by; for a root, its id. */
  familyEci: string;
  /** The channel it reaches its parent by. */
  parentEci: string | null;
  standard: Record<StandardKind, string>;
  rulesets: readonly InstallRecord[];
}

/** What is left out comes from the kind, so the engine's own channels follow the package when that is upgraded. */
export interface ChannelRecord extends Partial<Ceiling>, ChannelSwitches {
  picoId: string;
  kind: ChannelKind;
  tags?: string[];
  /** The one pico that may use a family channel. */
  user?: string;
}

/** The last change that was made to a channel itself, as opposed to its pico. */
export type ChannelEdit = ChannelRecord | 'deleted';

/** Where a call came from. */
export interface Origin {
  kind: LogEntry['caller'];
  /** From the owner, the engine, or a pico of this mesh whose ceiling is no narrower than the receiver's. */
  insideMesh: boolean;
  /** The attributes in which the sender passed on a secret. */
  secrets?: string[];
  channelKind?: ChannelKind;
  grantId?: string;
  grant?: Grant;
  /** The grant is a token's, which can be revoked, and not one that stands for an agent's task. */
  hasToken?: true;
  /** `approval` is the id under which the event was held. */
  approvedBy?: Approver & { approval: string };
  /** A bundled ruleset sent it on behalf of an outsider. */
  isRelayed?: true;
  cause?: Cause;
}

/** An event that waits for approval. */
export interface HeldEvent {
  approval: Approval;
  /** As they were sent, with their secrets. */
  attrs: JsonMap;
  origin: Origin;
  /** The MCP surfaces that its channel allowed when it was held. */
  exposed: { mcp: boolean; mesh: boolean };
}

/** One of a pico's held events, so that they can be counted. */
export interface HeldEntry extends Pick<Approval, 'id' | 'eci' | 'expiresAt'> {
  hasEnded?: true;
}

/** The source with `hash` gives way to the stored one with `newHash`. */
export interface StoredSwap {
  hash: string;
  newHash: string;
  renamedRule?: { from: string; to: string };
}

/** An event that nobody waits for. It is stored until the transaction that handles it commits, so it runs exactly once. */
export interface Mail {
  /** The transaction that sent it, if it was stored ahead of that one's commit. */
  sentIn?: string;
  picoId: string;
  txnId: string;
  time: number;
  eci?: string;
  origin: Origin;
  event: KrlEvent;
  forRid?: string;
  /** The last event of a deleted pico: one ruleset's fault does not end it for the others. */
  isCleanUp?: boolean;
  /** New code from another pico's flush, to apply in place of the event. */
  update?: { url: string; hash: string };
  /** New code from a rename, likewise. */
  swaps?: StoredSwap[];
  /** How often it was begun while the engine was suspected of dying on it. */
  attempts?: number;
  /** Present when it is one of a crowd: how many of the transactions that led to it sent several events. */
  fanOuts?: number;
}

/** Slow outside work. It is stored until it is done, so it is tried at least once. */
export interface Task extends Omit<TaskRequest, 'reply'> {
  id: string;
  picoId: string;
  /** Absent in a task from store format 1. */
  meshId?: string;
  txnId: string;
  createdAt: number;
  /** The event that carries the result. */
  reply?: Mail;
  attempts?: number;
  /** No attempt starts before this time. */
  notBefore?: number;
  /** When the owner last had it tried anew. */
  renewedAt?: number;
  /** Why the last attempt failed. */
  error?: ErrorBody;
  /** It was given up, and is kept for the owner to see. */
  failed?: boolean;
}

export interface StoredSecret {
  /** The value, encrypted under a key that is not in the store. */
  sealed: string;
  hosts: string[];
  updatedAt: number;
  /** For a password that came in a ruleset's URL: the folder whose rulesets are fetched with it. */
  loginFor?: string;
}

export interface TimerJob {
  record: TimerRecord;
  dueAt: number;
  cause?: Cause;
}

/** An entry of the index of timers by time. */
export interface DueTimer {
  picoId: string;
  rid: string;
  id: string;
  dueAt: number;
}

/** The pico's id when its owner paused it. */
export type Pause = string | { picoId: string; reason: string };

/** A pico that is deleted and not yet erased. Store format 1 has only its id. */
export type Tombstone = string | { picoId: string; meshId: string };

/** An import or restore that has begun to write. */
export interface Rebuild {
  kind: 'import' | 'restore';
  meshId: string;
  /** Where the top pico goes, if it is new. Null imports it as a root. */
  parentId: string | null;
  image: ImageRef;
  /** Restore only this ruleset of the top pico. */
  rid?: string;
  keepSubscriptions?: boolean;
  /** Takes a ruleset that does not compile or lacks a module, for the sake of its state. */
  keepUnavailable?: boolean;
  /** How many of the image's picos are done. */
  written?: number;
  isTopNew?: boolean;
}

/** What one evaluation of a ruleset's globals read. It holds for one run of the engine and one install. */
export interface GlobalReads {
  runId: string;
  stamp: string;
  /** An empty list stands for the null that triggers a default. */
  values: ([Json] | [])[];
}

/** The first answer to a call with an idempotency key. */
export interface FirstAnswer {
  picoId: string;
  /** A hash of the call, to tell a repeat from another call with the same key. */
  fingerprint: string;
  time: number;
  txnId: string;
  /** Absent for an event that was only queued. */
  report?: EventReport;
  fault?: { kind: string; body: ErrorBody };
}
