/**
 * Evaluated globals, kept in memory up to a total size. Most depend on the code alone, and one instance serves every
 * pico. The rest are kept for each pico. What those read is stored, so that evaluating them again gives the same values.
 */
import type { Instance, Work } from '../../krl/runtime/types.ts';
import { toJson } from '../../krl/values/index.ts';
import type { CompiledRuleset } from '../api.ts';
import type { Slot } from '../code/pico-code.ts';
import { prepareTraced, tracedProgram } from '../code/registry.ts';
import type { BeginCommit } from '../commit/commit.ts';
import { newId } from '../ids.ts';
import { footprint, type MemoryWatch } from '../scheduling/memory.ts';
import type { GlobalReads, PicoRecord } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { readPico } from '../state/picos.ts';
import { RecordedReads } from './recorded-reads.ts';
import type { Turn } from './turn.ts';

/** The part of the heap that instances may take. */
const HEAP_SHARE = 1 / 16;
/** What an instance's closures take, and a floor that bounds their number. */
const INSTANCE_BYTES = 30_000;

/** Whoever holds this finds the instance gone once it has left memory. */
interface Kept {
  instance: Instance | undefined;
  size: number;
}

export class Globals {
  /** Globals run again after a start, so what an earlier run read does not count. */
  private readonly runId = newId();
  /** Least recently loaded first. */
  private readonly kept = new Map<string, Kept>();
  private size = 0;
  private readonly capacity: number;

  constructor(
    private readonly begin: BeginCommit,
    memory: MemoryWatch,
  ) {
    this.capacity = memory.capacity * HEAP_SHARE;
    // What a closure holds cannot be weighed.
    memory.whenShort(() => this.shrinkTo(0));
  }

  /** The quick way to an instance that every pico shares. */
  ready(turn: Turn, rid: string): Instance | undefined {
    return turn.tracer ? undefined : turn.code.find(rid)?.shared?.instance;
  }

  *load(turn: Turn, rid: string): Work<Instance> {
    const { code, picoId, txn, tracer } = turn;
    const rulesets = code.withModules(rid);
    const traced = tracer ? 'traced' : '';
    const sharedKey = `${traced}${rulesets.map(({ hash }) => hash).join()}`;
    const share = (kept: Kept): Instance => {
      if (!tracer) (code.find(rid) as Slot).shared = kept;
      return kept.instance as Instance;
    };
    const common = this.use(sharedKey);
    if (common) return share(common);

    const stamp = stampOf(turn.pico, rulesets);
    const key = `${picoId}/${rid}/${stamp}/${traced}`;
    const known = txn.instances?.get(key) ?? this.use(key)?.instance;
    if (known) return known;

    for (const compiled of tracer ? rulesets : []) {
      const compiling = prepareTraced(compiled);
      if (compiling) yield compiling;
    }
    const stored = turn.commit.read(keys.globalReads(picoId, rid));
    const isCurrent = stored?.runId === this.runId && stored.stamp === stamp;
    const reads = new RecordedReads(isCurrent ? stored.values.map(([value]) => value) : undefined);
    const programOf = (wanted: string) => (tracer ? tracedProgram(code.require(wanted)) : code.require(wanted).program);
    const instance = yield* turn.evaluateGlobals(rid, reads, () => programOf(rid).instantiate(turn, programOf));
    if (!reads.isPersonal) return share(this.keep(sharedKey, instance));

    // For code that is already installed they hold from now on, whatever becomes of this transaction.
    const committed = readPico(turn.runtime.store, picoId);
    const holdsNow = committed && stampOf(committed, rulesets) === stamp && (reads.replaying || !txn.spec.mode.dryRun);
    const commit = holdsNow ? this.begin() : turn.commit;
    if (!reads.replaying && reads.values.length > 0)
      commit.write(keys.globalReads(picoId, rid), this.record(turn, stamp, reads));
    commit.afterwards(() => this.keep(key, instance));
    if (holdsNow) commit.apply();
    (txn.instances ??= new Map()).set(key, instance);
    return instance;
  }

  private record({ meter }: Turn, stamp: string, { values }: RecordedReads): GlobalReads {
    return {
      runId: this.runId,
      stamp,
      values: values.map((value) => (value === undefined ? [] : [toJson(meter, value)])),
    };
  }

  private use(key: string): Kept | undefined {
    const kept = this.kept.get(key);
    if (kept && this.kept.delete(key)) this.kept.set(key, kept);
    return kept;
  }

  private keep(key: string, instance: Instance): Kept {
    const kept = { instance, size: INSTANCE_BYTES + footprint(instance.globals) };
    this.drop(key);
    this.shrinkTo(this.capacity - kept.size);
    this.kept.set(key, kept);
    this.size += kept.size;
    return kept;
  }

  private shrinkTo(size: number): void {
    for (const key of this.kept.keys()) {
      if (this.size <= size) return;
      this.drop(key);
    }
  }

  private drop(key: string): void {
    const kept = this.kept.get(key);
    if (!kept) return;
    this.kept.delete(key);
    this.size -= kept.size;
    kept.instance = undefined;
  }
}

/** Changes whenever the ruleset or one of its modules is installed or flushed. */
function stampOf(pico: PicoRecord, rulesets: CompiledRuleset[]): string {
  return rulesets.map(({ rid }) => pico.rulesets.find((record) => record.rid === rid)?.stamp).join();
}
