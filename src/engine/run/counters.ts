/** Totals since the engine started, and each pico's recent load. */
import type { PicoError } from '../../errors.ts';
import type { Clock } from '../options.ts';
import type { EngineStats, PicoLoad } from '../records.ts';
import { RulesetCounters } from './ruleset-counters.ts';
import { type Transaction, titleOfSpec } from './transaction.ts';

const BUCKETS_MS = [0.25, 1, 2.5, 10, 25, 100, 250, 1_000, 2_500, 10_000];
/** Load is that of the present period and the one before it. */
const LOAD_PERIOD_MS = 30_000;
/** A period remembers this many picos, and then forgets the quieter half. */
const MAX_LOADED = 20_000;
const MAX_UNHEARD = 20;

export class Counters {
  events = 0;
  queries = 0;
  faults = 0;
  /** Transactions that were put off by a passing condition of the engine. */
  postponed = 0;
  unheardFaults = 0;
  /** The latest of those, newest first. */
  readonly unheard: EngineStats['unheard'] = [];
  sumMs = 0;
  readonly buckets = BUCKETS_MS.map((upToMs) => ({ upToMs, count: 0 }));
  readonly rulesets = new RulesetCounters();
  private period = 0;
  private present = new Map<string, PicoLoad>();
  private previous = new Map<string, PicoLoad>();

  constructor(private readonly clock: Clock) {}

  /** `isUnheard`: nobody waits for the transaction. */
  count(txn: Transaction, fault: PicoError | undefined, isUnheard: boolean): void {
    const { spec, startedAt, failure } = txn;
    this.rulesets.count(txn, fault);
    const { picoId, call } = spec;
    const now = performance.now();
    const load = this.loadOf(picoId, now);
    load.busyMs += now - startedAt;
    if (call.kind === 'query') {
      this.queries++;
      load.queries++;
    } else if (call.kind === 'event') {
      const latencyMs = Math.max(now - startedAt, this.clock.now() - spec.time);
      this.events++;
      load.events++;
      this.sumMs += latencyMs;
      for (const bucket of this.buckets) if (latencyMs <= bucket.upToMs) bucket.count++;
    }
    if (fault) {
      this.faults++;
      load.faults++;
    }
    const code = fault?.code ?? failure?.code;
    if (code === undefined || !isUnheard) return;
    this.unheardFaults++;
    this.unheard.unshift({ picoId, txnId: spec.id, time: this.clock.now(), title: titleOfSpec(spec), code });
    this.unheard.length = Math.min(this.unheard.length, MAX_UNHEARD);
  }

  /** One row for each pico that ran something in about the last minute. */
  load(): PicoLoad[] {
    this.turnPeriod(performance.now());
    const rows = new Map(this.previous);
    for (const row of this.present.values()) {
      const { events = 0, queries = 0, faults = 0, busyMs = 0 } = rows.get(row.picoId) ?? {};
      const sums = { events: events + row.events, queries: queries + row.queries, faults: faults + row.faults };
      rows.set(row.picoId, { picoId: row.picoId, ...sums, busyMs: busyMs + row.busyMs });
    }
    return [...rows.values()];
  }

  private loadOf(picoId: string, now: number): PicoLoad {
    this.turnPeriod(now);
    let load = this.present.get(picoId);
    if (load) return load;
    if (this.present.size >= MAX_LOADED) this.forgetQuiet();
    load = { picoId, events: 0, queries: 0, faults: 0, busyMs: 0 };
    this.present.set(picoId, load);
    return load;
  }

  private forgetQuiet(): void {
    const busiest = [...this.present.values()].sort((a, b) => b.faults - a.faults || b.busyMs - a.busyMs);
    for (const { picoId } of busiest.slice(MAX_LOADED / 2)) this.present.delete(picoId);
  }

  private turnPeriod(now: number): void {
    const period = Math.floor(now / LOAD_PERIOD_MS);
    if (period === this.period) return;
    this.previous = period === this.period + 1 ? this.present : new Map();
    this.present = new Map();
    this.period = period;
  }
}
