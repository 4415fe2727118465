/**
 * Evaluated globals. Most depend on the code alone, and one instance serves every pico. The rest are kept for each
 * pico while it is in use; what they read from outside is taped, so that evaluating them again gives the same values.
 */
import type { Instance, Scope, Value, Work } from '../../krl/runtime/types.ts';
import { Cache } from '../../store/cache.ts';
import type { Store } from '../../store/store.ts';
import type { CompiledRuleset } from '../api.ts';
import type { Builtin } from '../modules/index.ts';
import { type PicoRecord, readPico } from '../state/picos.ts';
import type { Turn } from '../run/turn.ts';
import type { Slot } from '../code/pico-code.ts';
import { tracedProgram } from '../code/registry.ts';

const KEPT_INSTANCES = 4_000;

/** Records what one evaluation of globals reads, or plays it back. */
export class Tape {
  /** The evaluation depended on the pico or the moment. */
  isPersonal = false;
  readonly replaying: boolean;
  readonly values: Value[];
  private position = 0;

  constructor(recorded?: Value[]) {
    this.replaying = recorded !== undefined;
    this.values = recorded ?? [];
  }

  value(read: () => Value): Value {
    this.isPersonal = true;
    return this.replaying ? this.values[this.position++] : this.record(read());
  }

  call(builtin: Builtin, turn: Turn, scope: Scope, args: readonly Value[]): Value | Work<Value> {
    const { module, name, effect, waits } = builtin;
    if (effect === 'pure' || module === 'event' || name === 'rid') return builtin.run(turn, scope, ...args);
    this.isPersonal = true;
    // These stay the same until the next install.
    if (module === 'meta' || name.startsWith('rid_')) return builtin.run(turn, scope, ...args);
    if (waits) return this.wait(() => builtin.run(turn, scope, ...args) as Work<Value>);
    return this.value(() => builtin.run(turn, scope, ...args) as Value);
  }

  private *wait(start: () => Work<Value>): Work<Value> {
    return this.replaying ? this.values[this.position++] : this.record(yield* start());
  }

  private record(value: Value): Value {
    this.values.push(value);
    return value;
  }
}

export class Instances {
  private readonly shared = new Cache<Instance>(KEPT_INSTANCES);
  private readonly personal = new Cache<Instance>(KEPT_INSTANCES);
  private readonly tapes = new Map<string, { stamp: string; values: Value[] }>();

  constructor(private readonly store: Store) {}

  /** The quick way to an instance that every pico shares. */
  ready(turn: Turn, rid: string): Instance | undefined {
    return turn.tracer ? undefined : turn.code.find(rid)?.shared;
  }

  *load(turn: Turn, rid: string): Work<Instance> {
    const { code, picoId, txn } = turn;
    const rulesets = code.withModules(rid);
    const signature = `${turn.tracer ? 'traced' : ''}${rulesets.map(({ hash }) => hash).join()}`;
    const share = (instance: Instance): Instance => {
      if (!turn.tracer) (code.find(rid) as Slot).shared = instance;
      return instance;
    };
    const common = this.shared.get(signature);
    if (common) return share(common);

    const owner = `${picoId}/${rid}`;
    const stamp = stampOf(turn.pico, rulesets);
    const key = `${owner}/${stamp}/${turn.tracer ? 'traced' : ''}`;
    const kept = txn.instances?.get(key) ?? this.personal.get(key);
    if (kept) return kept;

    const taped = this.tapes.get(owner);
    const tape = new Tape(taped?.stamp === stamp ? taped.values : undefined);
    const instance = yield* evaluate(turn, rid, tape);
    if (!tape.isPersonal) {
      this.shared.set(signature, instance);
      return share(instance);
    }
    const keep = (): void => {
      this.personal.set(key, instance);
      if (tape.values.length > 0) this.tapes.set(owner, { stamp, values: tape.values });
    };
    const committed = readPico(this.store, picoId);
    if (committed && stampOf(committed, rulesets) === stamp && (tape.replaying || !txn.spec.mode.dryRun)) keep();
    else txn.afterCommit(keep);
    (txn.instances ??= new Map()).set(key, instance);
    return instance;
  }

  forget(picoId: string, rid: string): void {
    this.tapes.delete(`${picoId}/${rid}`);
  }
}

/** Changes whenever the ruleset or one of its modules is installed or flushed. */
function stampOf(pico: PicoRecord, rulesets: CompiledRuleset[]): string {
  return rulesets.map(({ rid }) => pico.rulesets.find((record) => record.rid === rid)?.stamp).join();
}

/** Globals see no event, whatever is running. */
function* evaluate(turn: Turn, rid: string, tape: Tape): Work<Instance> {
  const { code, subject, rid: runningRid, rule, tape: outerTape } = turn;
  const programOf = (wanted: string) =>
    turn.tracer ? tracedProgram(code.require(wanted)) : code.require(wanted).program;
  Object.assign(turn, { subject: undefined, rid, rule: undefined, tape });
  const unmute = turn.mode.dryRun?.mute();
  try {
    return yield* programOf(rid).instantiate(turn, programOf);
  } finally {
    unmute?.();
    Object.assign(turn, { subject, rid: runningRid, rule, tape: outerTape });
  }
}
