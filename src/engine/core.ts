import { setMaxListeners } from 'node:events';
import type { Limits } from '../config/limits.ts';
import type { Tracer } from '../krl/runtime/types.ts';
import type { Store } from '../store/index.ts';
import { systemClock } from './clock.ts';
import { PostOffice } from './delivery/mail.ts';
import { Outbox } from './delivery/outbox.ts';
import { Timers } from './delivery/timers.ts';
import { Counters } from './stats.ts';
import { Modules } from './modules/index.ts';
import type { Clock, EngineOptions, EngineSettings, Fetcher, Logger } from './options.ts';
import { Reaper } from './picos/reaper.ts';
import type { Notice } from './records.ts';
import { Instances } from './rulesets/instances.ts';
import { Registry } from './code/registry.ts';
import { Scheduler, stoppingError } from './run/scheduler.ts';
import type { Chain, Mode } from './run/transaction.ts';

const SILENT: Logger = { debug() {}, info() {}, warn() {}, error() {} };

/** The parts of one engine, wired together. */
export class Core {
  readonly settings: EngineSettings;
  readonly limits: Limits;
  readonly store: Store;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly fetcher: Fetcher;
  readonly tracer: Tracer | undefined;
  readonly scheduler: Scheduler;
  readonly registry: Registry;
  readonly instances: Instances;
  readonly modules: Modules;
  readonly mail = new PostOffice(this);
  readonly outbox = new Outbox(this);
  readonly timers = new Timers(this);
  readonly reaper = new Reaper(this);
  readonly counters = new Counters();
  readonly listeners = new Set<(notice: Notice) => void>();
  /** KRL's requests to our own URL that are in flight, by their `X-Pico-Call` value. */
  readonly ownCalls = new Map<string, { chain: Chain; mode: Mode }>();
  /** Aborted when the engine stops: outside calls end, and nothing more is committed. */
  readonly stopped = new AbortController();
  /** Work outside every mailbox, such as a timer scan. */
  readonly chores = new Set<Promise<void>>();
  closing = false;

  constructor(options: EngineOptions) {
    // Every outside call in flight listens to it.
    setMaxListeners(0, this.stopped.signal);
    this.settings = options.settings;
    this.limits = options.settings.limits;
    this.store = options.store;
    this.clock = options.clock ?? systemClock;
    this.logger = options.logger ?? SILENT;
    this.fetcher = options.fetcher;
    this.tracer = options.tracer;
    this.scheduler = new Scheduler(this.store, this.limits.transactionMs);
    this.registry = new Registry(this.limits, Object.keys(options.modules ?? {}));
    this.instances = new Instances(this.store);
    this.modules = new Modules(options.modules ?? {});
  }

  /** Tells the listeners, once everything committed so far is durable. */
  announce(notices: readonly Notice[]): void {
    if (this.listeners.size === 0 || notices.length === 0) return;
    const tell = (): void => {
      for (const listener of this.listeners) for (const notice of notices) listener(notice);
    };
    this.store.durable().then(tell).catch(this.logFailure);
  }

  startChore(chore: Promise<void>): void {
    const tracked: Promise<void> = chore.catch(this.logFailure).then(() => void this.chores.delete(tracked));
    this.chores.add(tracked);
  }

  /** For failures that have no caller to tell. */
  readonly logFailure = (error: unknown): void => {
    if (!this.stopped.signal.aborted) this.logger.error({ err: error }, 'background work failed');
  };

  assertRunning(): void {
    if (this.stopped.signal.aborted) throw stoppingError();
  }
}
