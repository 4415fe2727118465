import type { ErrorBody } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import { Meter } from '../../krl/runtime/meter.ts';
import type { Instance, KrlEvent, Tracer } from '../../krl/runtime/types.ts';
import type { ChannelKind } from '../../policy/index.ts';
import { Overlay } from '../../store/overlay.ts';
import type { Core } from '../core.ts';
import type { Mail } from '../delivery/mail.ts';
import type { Parcel } from '../delivery/outbox.ts';
import type { Directive, LogEntry, LogLine, Notice, Outcome, SentEvent, TimerRecord } from '../records.ts';
import type { DryRun } from './dry-run.ts';
import type { Actor } from './scheduler.ts';

/** Where a call came from. */
export interface Origin {
  kind: LogEntry['caller'];
  /** From the owner, the engine, or a pico of this mesh whose ceiling is no narrower than the receiver's. */
  insideMesh: boolean;
  channelKind?: ChannelKind;
  grantId?: string;
  cause?: LogEntry['cause'];
}

export const OWNER: Origin = { kind: 'owner', insideMesh: true };
export const ENGINE: Origin = { kind: 'engine', insideMesh: true };

/** What a transaction may do. Queries to other picos inherit it. */
export interface Mode {
  writes: boolean;
  outside: boolean;
  commits: boolean;
  dryRun?: DryRun;
}

export const NORMAL: Mode = { writes: true, outside: true, commits: true };
export const READ_ONLY: Mode = { writes: false, outside: true, commits: true };
export const CONSOLE: Mode = { writes: false, outside: false, commits: false };

/** The queries that wait on one another, leading to this transaction. */
export interface Chain {
  /** The mailbox this transaction keeps busy. For a read of committed state, that is the asker's. */
  holder: Actor;
  picoIds: readonly string[];
  /** Shared along the chain, so that fanning out does not multiply it. */
  spent: { outsideCalls: number; queries: number };
}

export interface TransactionSpec {
  id: string;
  picoId: string;
  kind: LogEntry['kind'];
  title: string;
  origin: Origin;
  mode: Mode;
  /** When it arrived, in epoch milliseconds. */
  time: number;
  eci?: string;
  attrs?: JsonMap;
  /** The chain of the transaction that waits for this one. */
  askedBy?: Chain;
  /** It reads committed state without entering the pico's mailbox. */
  detached?: boolean;
}

/** Whatever a transaction does besides writing. It takes effect at commit, and is undone with its pass. */
export type Effect =
  | { type: 'directive'; directive: Directive }
  | { type: 'raise'; event: KrlEvent }
  | { type: 'mail'; mail: Mail; sent?: SentEvent }
  | { type: 'parcel'; parcel: Parcel; sent?: SentEvent }
  | { type: 'timer'; record: TimerRecord }
  | { type: 'change'; rid: string; name: string; key?: string; before?: Json; after?: Json }
  /** The owner installed from this folder. */
  | { type: 'trust'; folder: string }
  | { type: 'notice'; notice: Notice }
  | { type: 'afterCommit'; run: () => void };

export class Transaction {
  readonly overlay: Overlay;
  readonly chain: Chain;
  readonly effects: Effect[] = [];
  readonly lines: LogLine[] = [];
  readonly outcomes = new Map<string, Outcome>();
  readonly startedAt = performance.now();
  readonly tracer: Tracer | undefined;
  meter: Meter;
  /** A failed install or flush. */
  failure: ErrorBody | undefined;
  /** Children made by this transaction, which run inside it. */
  newborn: Set<string> | undefined;
  /** Instances of code that this transaction installed, by their stamp. */
  instances: Map<string, Instance> | undefined;
  private standingEffects = 0;
  private counted = 0;
  private raised = 0;
  private size = 0;
  private sizes: Map<string, number> | undefined;

  constructor(
    readonly core: Core,
    readonly spec: TransactionSpec,
    actor: Actor,
  ) {
    const { askedBy, picoId } = spec;
    this.overlay = new Overlay(core.store);
    this.meter = new Meter(core.limits);
    this.tracer = spec.mode.dryRun?.tracer ?? core.tracer;
    this.chain = {
      holder: askedBy && spec.detached ? askedBy.holder : actor,
      picoIds: askedBy ? [...askedBy.picoIds, picoId] : [picoId],
      spent: askedBy?.spent ?? { outsideCalls: 0, queries: 0 },
    };
  }

  checkpoint(): void {
    this.overlay.checkpoint();
    this.standingEffects = this.effects.length;
  }

  rollback(): void {
    this.overlay.rollback();
    this.effects.length = this.standingEffects;
    this.meter.depth = 0;
  }

  notify(notice: Notice): void {
    this.effects.push({ type: 'notice', notice });
  }

  afterCommit(run: () => void): void {
    this.effects.push({ type: 'afterCommit', run });
  }

  /** Counts a directive, send, timer, channel or child. */
  countEffect(): void {
    const { effects } = this.core.limits;
    if (++this.counted > effects) {
      throw limitError(
        'effects',
        effects,
        'the transaction made too many directives, sends, timers, channels or children',
      );
    }
  }

  countRaise(): void {
    const { raisedEvents } = this.core.limits;
    if (++this.raised > raisedEvents) {
      throw limitError(
        'raisedEvents',
        raisedEvents,
        'too many events were raised; do rules raise one another for ever?',
      );
    }
  }

  /** Counts characters held until commit. Writing to the same `slot` again replaces its count. */
  countSize(characters: number, slot?: string): void {
    this.size += characters;
    if (slot !== undefined) {
      this.sizes ??= new Map();
      this.size -= this.sizes.get(slot) ?? 0;
      this.sizes.set(slot, characters);
    }
    const { transactionSize } = this.core.limits;
    if (this.size > transactionSize) {
      throw limitError('transactionSize', transactionSize, 'the transaction wrote or sent too much');
    }
  }

  /** A fresh allowance, so that one ruleset's runaway clean-up does not cost the others theirs. */
  renewLimits(): void {
    this.meter = new Meter(this.core.limits);
    this.counted = this.raised = this.size = 0;
  }
}
