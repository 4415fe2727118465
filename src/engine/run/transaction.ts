import type { ErrorBody, PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import { Meter } from '../../krl/runtime/meter.ts';
import type { Instance, KrlEvent, Tracer } from '../../krl/runtime/types.ts';
import { Masker } from '../../masking.ts';
import type { Call } from '../../policy/index.ts';
import type { Login } from '../background/secrets.ts';
import type { Commit } from '../commit/commit.ts';
import type { Directive, EventReport, LogLine, Outcome, SentEvent, TimerRecord } from '../records.ts';
import type { Actor } from '../scheduling/actor.ts';
import type { Origin } from '../state/documents.ts';
import { titleOf } from '../state/log.ts';
import type { DryRun } from './dry-run.ts';
import type { Runtime } from './runtime.ts';

/** What a transaction may do. Queries to other picos inherit it. */
export interface Mode {
  writes: boolean;
  outside: boolean;
  commits: boolean;
  dryRun?: DryRun;
  /** A dry run for the person who is asked to approve, so it reports values. */
  isPreview?: boolean;
}

export const NORMAL: Mode = { writes: true, outside: true, commits: true };
export const READ_ONLY: Mode = { writes: false, outside: true, commits: true };
/** It may write, and nothing is kept. */
export const TRIAL: Mode = { writes: true, outside: false, commits: false };
export const CONSOLE: Mode = { writes: false, outside: false, commits: false };

/** The queries that wait on one another, leading to this transaction. */
export interface Chain {
  /** The mailbox this transaction keeps busy. For a read of committed state, that is the asker's. */
  holder: Actor;
  picoIds: readonly string[];
  /** Shared along the chain, so that fanning out does not multiply it. */
  spent: { outsideCalls: number; queries: number };
  /** Gains each pico that the chain enters, for a watch. */
  readPicos?: Set<string>;
}

export interface TransactionSpec {
  id: string;
  picoId: string;
  /** An event, a query, or something that the owner does. */
  call: Call | { kind: 'operation'; name: string };
  origin: Origin;
  mode: Mode;
  /** When it arrived, in epoch milliseconds. */
  time: number;
  eci?: string;
  attrs?: JsonMap;
  /** The chain of the transaction that waits for this one. */
  askedBy?: Chain;
  readPicos?: Chain['readPicos'];
  /** It reads committed state without entering the pico's mailbox. */
  detached?: boolean;
  /** Aborting it withdraws the transaction, unless that has begun. */
  signal?: AbortSignal;
  /** From the mail that it handles. */
  fanOuts?: number;
  /** Adds what must commit together with the transaction, whatever its result. */
  beforeCommit?(commit: Commit, report: EventReport, fault: PicoError | undefined): void;
}

export const titleOfSpec = ({ call }: TransactionSpec): string =>
  call.kind === 'operation' ? call.name : titleOf(call);

/** What a transaction did, for its report. It is undone with its pass. */
export type Effect =
  | { type: 'directive'; directive: Directive }
  | { type: 'raise'; event: KrlEvent }
  | { type: 'sent'; sent: SentEvent }
  | { type: 'timer'; record: TimerRecord }
  | { type: 'change'; rid: string; name: string; key?: string; before?: Json; after?: Json };

/** One event, query or operation in progress: its commit, what it has to report, and what it has spent. */
export class Transaction {
  readonly chain: Chain;
  readonly effects: Effect[] = [];
  readonly lines: LogLine[] = [];
  readonly outcomes = new Map<string, Outcome>();
  readonly startedAt = performance.now();
  readonly tracer: Tracer | undefined;
  readonly masker: Masker;
  meter: Meter;
  /** A failed install or flush. */
  failure: ErrorBody | undefined;
  /** Children made by this transaction, which run inside it. */
  newborn: Set<string> | undefined;
  /** Instances of code that this transaction installed, by their stamp. */
  instances: Map<string, Instance> | undefined;
  /** Folders that the owner installed from in this transaction. */
  trustedFolders: string[] | undefined;
  /** The password in the URL that this transaction is installing from. */
  login: Login | undefined;
  /** Something has left the engine, so running the transaction again would repeat that. */
  hasCalledOutside = false;
  hasTasks = false;
  /** The id of its approval, if the event was held instead of being run. */
  held: string | undefined;
  /** Changes of code whose rules are running. Until they end there is no checkpoint, so a fault undoes the change too. */
  upgrades = 0;
  private standingEffects = 0;
  private counted = 0;
  private raised = 0;
  private size = 0;
  private sizes: Map<string, number> | undefined;

  constructor(
    readonly runtime: Runtime,
    readonly spec: TransactionSpec,
    readonly commit: Commit,
    actor: Actor,
  ) {
    const { askedBy, picoId } = spec;
    this.meter = new Meter(runtime.limits, runtime.store);
    this.tracer = spec.mode.dryRun?.tracer ?? runtime.tracer;
    this.masker = spec.mode.dryRun?.masker ?? new Masker();
    this.chain = {
      holder: askedBy && spec.detached ? askedBy.holder : actor,
      picoIds: askedBy ? [...askedBy.picoIds, picoId] : [picoId],
      spent: askedBy?.spent ?? { outsideCalls: 0, queries: 0 },
      readPicos: askedBy?.readPicos ?? spec.readPicos,
    };
    this.chain.readPicos?.add(picoId);
  }

  checkpoint(): void {
    if (this.upgrades > 0) return;
    this.commit.checkpoint();
    this.standingEffects = this.effects.length;
  }

  rollback(): void {
    this.commit.rollback();
    this.effects.length = this.standingEffects;
    this.meter.depth = 0;
  }

  /** Counts a directive, send, timer, task, channel or child. */
  countEffect(): void {
    const { effects } = this.runtime.limits;
    if (++this.counted <= effects) return;
    throw limitError(
      'effects',
      effects,
      'the transaction made too many directives, sends, timers, channels or children',
    );
  }

  countRaise(): void {
    const { raisedEvents } = this.runtime.limits;
    if (++this.raised <= raisedEvents) return;
    throw limitError('raisedEvents', raisedEvents, 'too many events were raised; do rules raise one another for ever?');
  }

  /** Counts characters held until commit. Writing to the same `slot` again replaces its count. */
  countSize(characters: number, slot?: string): void {
    this.size += characters;
    if (slot !== undefined) {
      this.sizes ??= new Map();
      this.size -= this.sizes.get(slot) ?? 0;
      this.sizes.set(slot, characters);
    }
    const { transactionSize } = this.runtime.limits;
    if (this.size > transactionSize) {
      throw limitError('transactionSize', transactionSize, 'the transaction wrote or sent too much');
    }
  }

  /** A fresh allowance, so that one ruleset's runaway clean-up does not cost the others theirs. */
  renewLimits(): void {
    this.meter = new Meter(this.runtime.limits, this.runtime.store);
    this.counted = this.raised = this.size = 0;
    const { running } = this.chain.holder;
    if (running && !this.spec.detached) running.meter = this.meter;
  }
}
