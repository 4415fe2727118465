/** The life of a transaction: wait for its turn, run, undo what failed, commit. */
import { setTimeout as sleep } from 'node:timers/promises';
import { PicoError } from '../../errors.ts';
import type { Work } from '../../krl/runtime/types.ts';
import type { Masker } from '../../masking.ts';
import { Attempt, attempting, NotLoaded } from '../../store/loading.ts';
import type { Basics } from '../background/basics.ts';
import { markFanOut, type Pressure } from '../background/pressure.ts';
import { type Commit, MAIL_IN_A_BATCH } from '../commit/commit.ts';
import type { EventReport } from '../records.ts';
import type { Actor, Job, Running } from '../scheduling/actor.ts';
import { footprint, type MemoryWatch } from '../scheduling/memory.ts';
import type { StallWatch } from '../scheduling/stalls.ts';
import { cycleError, lengthenChain } from './chains.ts';
import type { Counters } from './counters.ts';
import { faultOf, reportFaultToRuleset } from './faults.ts';
import { holdIfGuarded, mayBeHeld } from './holding.ts';
import { learnSecrets, markSecrets, maskedFault, maskReport } from './masks.ts';
import { entryFor, reportOf } from './report.ts';
import type { Runtime } from './runtime.ts';
import { type Chain, type Mode, Transaction, type TransactionSpec, titleOfSpec } from './transaction.ts';
import { Turn } from './turn.ts';

const FIRST_DELAY_MS = 50;
const MAX_DELAY_MS = 5_000;
/** How often a transaction is put off. A caller's gives up in about 15 seconds, and stored mail in about 10 minutes. */
const POSTPONEMENTS = { awaited: 8, stored: 125 };
const TIME_LIMITS = /^limits\.(transactionMs|outsideMs|regexMs)$/;

export type Body<T> = (turn: Turn) => Work<T>;

/** A fault is part of the result, since what came before it stands. */
export type Finished<T> = { report: EventReport } & ({ value: T; fault?: undefined } | { fault: PicoError });

/** For a pico that goes on only once its event has run. */
export function requireRan(finished: Finished<void>): void {
  valueOf(finished);
  const { held } = finished.report;
  if (held === undefined) return;
  const message = `The event waits for approval as ${held}, so there is no answer. Send it with ctx:event instead.`;
  throw new PicoError('failed', 'event_held', message, { held });
}

/** A transaction that has run, just before its commit is applied or dropped. */
export interface Ending {
  report: EventReport;
  fault: PicoError | undefined;
  commit: Commit;
  masker: Masker;
}

export function valueOf<T>(finished: Finished<T>): T {
  if (finished.fault) throw finished.fault;
  return finished.value;
}

const withdrawn = (): PicoError => new PicoError('conflict', 'cancelled', 'The call was cancelled before it ran.');

function* withCode<T>(turn: Turn, actor: Actor, body: Body<T>): Work<T | undefined> {
  const compiling = turn.prepareCode();
  if (compiling) yield compiling;
  return mayBeHeld(turn) && (yield* holdIfGuarded(turn, actor, body)) ? undefined : yield* body(turn);
}

export class Runner {
  /** KRL's requests to our own URL that are in flight, by their `X-Pico-Call` value. */
  readonly ownCalls = new Map<string, { chain: Chain; mode: Mode }>();
  /** Who is told when a transaction ends, by its id. */
  readonly followers = new Map<string, (ending: Ending) => void>();

  constructor(
    private readonly basics: Basics,
    private readonly watches: { memory: MemoryWatch; stalls: StallWatch; pressure: Pressure; counters: Counters },
    private readonly runtime: () => Runtime,
  ) {}

  /** Queues a transaction and gives its result once that is durable: no answer leaves sooner, not even an error. */
  async run<T>(spec: TransactionSpec, body: Body<T>): Promise<Finished<T>> {
    const finished = await this.queue(spec, body);
    await this.basics.store.durable();
    return finished;
  }

  /**
   * Queues a transaction and gives its result, which may not be durable yet.
   * If another waits for it and that would close a cycle, a query reads committed state at once and an event is refused.
   */
  queue<T>(spec: TransactionSpec, body: Body<T>): Promise<Finished<T>> {
    return spec.askedBy ? this.queueAsked(spec, spec.askedBy, body) : this.submit(spec, body);
  }

  private async queueAsked<T>(spec: TransactionSpec, askedBy: Chain, body: Body<T>): Promise<Finished<T>> {
    const { picoId } = spec;
    lengthenChain(this.basics, askedBy, picoId);
    if (this.closesCycle(askedBy, picoId)) {
      if (spec.call.kind !== 'query') throw cycleError(this.basics, askedBy, spec);
      return this.submit({ ...spec, mode: { ...spec.mode, writes: false }, detached: true }, body);
    }
    const { holder } = askedBy;
    const { running } = holder;
    holder.waitingOn = picoId;
    try {
      return await this.submit(spec, body);
    } finally {
      if (holder.running === running && holder.waitingOn === picoId) holder.waitingOn = undefined;
    }
  }

  closesCycle(chain: Chain, picoId: string): boolean {
    return this.basics.scheduler.closesCycle(chain.holder, picoId);
  }

  private submit<T>(spec: TransactionSpec, body: Body<T>): Promise<Finished<T>> {
    const { scheduler } = this.basics;
    const { picoId, attrs, signal } = spec;
    return new Promise((resolve, reject) => {
      if (signal?.aborted) return reject(withdrawn());
      const withdraw = signal && (() => reject(withdrawn()));
      if (withdraw) signal.addEventListener('abort', withdraw, { once: true });
      const job: Job = {
        title: titleOfSpec(spec),
        stored: false,
        size: attrs && scheduler.actors.has(picoId) ? footprint(attrs) : 0,
        fail: reject,
        run: (actor) => {
          if (withdraw) signal.removeEventListener('abort', withdraw);
          return this.answer(actor, spec, body, resolve);
        },
      };
      if (spec.detached) scheduler.submitDetached(picoId, job);
      else scheduler.submit(picoId, job);
    });
  }

  /** A method, because V8 makes a new prototype for each generator function, which is slow for one made at every call. */
  private *answer<T>(actor: Actor, spec: TransactionSpec, body: Body<T>, give: (end: Finished<T>) => void): Work<void> {
    if (!spec.signal?.aborted) give(yield* this.transact(actor, spec, body));
  }

  /** A transaction that is never committed, to try something on committed state within another's turn. */
  trial(spec: TransactionSpec, holder: Actor): Transaction {
    return new Transaction(this.runtime(), { ...spec, detached: true }, this.begin(spec), holder);
  }

  /** Runs `body` as one transaction of the actor's pico. Only a stopping engine throws. */
  *transact<T>(actor: Actor, spec: TransactionSpec, body: Body<T>): Work<Finished<T>> {
    const running = actor.running as Running;
    for (let [postponed, misses] = [0, 0]; ; ) {
      const txn = new Transaction(this.runtime(), spec, this.begin(spec), actor);
      const turn = new Turn(txn, spec.picoId, spec.eci, spec.origin);
      running.meter = txn.meter;
      let value: T | undefined;
      let fault: PicoError | undefined;
      try {
        if (this.basics.store.isRemote) {
          value = yield* attempting(new Attempt(misses), withCode(turn, actor, body));
        } else {
          const compiling = turn.prepareCode();
          if (compiling) yield compiling;
          if (!(mayBeHeld(turn) && (yield* holdIfGuarded(turn, actor, body)))) value = yield* body(turn);
        }
      } catch (error) {
        this.basics.activity.assertRunning();
        if (error instanceof NotLoaded) {
          txn.commit.close();
          misses++;
          yield error.loaded;
          continue;
        }
        fault = this.asFault(error);
        if (this.shouldPostpone(running, txn, fault, postponed)) {
          txn.commit.close();
          yield* this.postpone(running, postponed++);
          continue;
        }
        turn.rollback();
        fault = faultOf(turn, fault);
      }
      const report = reportOf(txn, !txn.commit.isEmpty);
      if (fault) reportFaultToRuleset(turn, fault);
      const masker = learnSecrets(txn);
      maskReport(masker, report, turn.wantsValues);
      fault &&= maskedFault(masker, fault);
      const { mail } = txn.commit;
      if (masker.knowsValues) for (const each of mail) markSecrets(masker, each);
      const multiplies = markFanOut(spec.picoId, spec.fanOuts, mail);
      if (mail.length > MAIL_IN_A_BATCH && spec.mode.commits) {
        // The rules have ended, so no limit applies any more.
        running.meter = undefined;
        yield* txn.commit.sendMailAhead(spec.picoId, spec.id);
      }
      if (this.isFollowed(spec)) this.followers.get(spec.id)?.({ report, fault, commit: txn.commit, masker });
      if (spec.mode.commits) {
        this.commit(actor, txn, report, fault);
        if (mail.length > 0 || txn.hasTasks) this.watches.pressure.relieve(actor, mail, spec.fanOuts ?? 0, multiplies);
      } else txn.commit.close();
      return fault ? { report, fault } : { report, value: value as T };
    }
  }

  isFollowed({ id }: TransactionSpec): boolean {
    return this.followers.size > 0 && this.followers.has(id);
  }

  private begin({ mode }: TransactionSpec): Commit {
    return this.basics.begin(mode.dryRun?.world);
  }

  asFault(error: unknown): PicoError {
    this.basics.activity.assertRunning();
    if (error instanceof PicoError) return error;
    this.basics.logger.error({ err: error }, 'a transaction failed inside the engine');
    return new PicoError('failed', 'internal_error', 'The engine met an internal error. Its log has the details.');
  }

  /** True when the fault comes from a passing condition of the engine, and not from what the rules do. */
  private shouldPostpone(running: Running, txn: Transaction, { details }: PicoError, postponed: number): boolean {
    const { memory, stalls } = this.watches;
    const { stored } = running.job;
    if (postponed >= POSTPONEMENTS[stored ? 'stored' : 'awaited']) return false;
    if (txn.spec.mode.dryRun || (txn.hasCalledOutside && !stored)) return false;
    if (TIME_LIMITS.test(String(details.limit))) return stalls.hasStalledSince(txn.startedAt);
    if (details.limit !== 'limits.heapPercent') return false;
    const isAlone = this.basics.scheduler.inProgress === 1;
    return !isAlone && running.memory + memory.measure() < memory.allowance / 2;
  }

  /** The pico takes nothing else meanwhile, so the order of its events holds. */
  private *postpone(running: Running, postponed: number): Work<void> {
    running.meter = undefined;
    running.memory = 0;
    this.watches.counters.postponed++;
    // Spread out, so that those put off together do not all return together.
    yield sleep(Math.min(FIRST_DELAY_MS * 2 ** postponed, MAX_DELAY_MS) * (0.5 + Math.random()), undefined, {
      ref: false,
    });
    running.startedAt = performance.now();
  }

  private commit(actor: Actor, txn: Transaction, report: EventReport, fault: PicoError | undefined): void {
    const { counters } = this.watches;
    const { spec, commit } = txn;
    const { picoId } = spec;
    counters.count(txn, fault, actor.running?.job.stored === true);
    const isQuietQuery = spec.call.kind === 'query' && !fault && txn.lines.length === 0 && !spec.origin.grantId;
    if (isQuietQuery && txn.effects.length === 0 && commit.isEmpty) return commit.close();
    spec.beforeCommit?.(commit, report, fault);
    commit.log(picoId, entryFor(txn, report, fault?.toJSON() ?? report.failure));
    commit.apply();
    if (fault) this.basics.logger.warn({ picoId, txnId: spec.id, code: fault.code }, `${titleOfSpec(spec)} failed`);
  }
}
