import { PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { brief } from '../../krl/runtime/brief.ts';
import type { Meter } from '../../krl/runtime/meter.ts';
import type {
  Host,
  KrlEvent,
  LogLevel,
  Member,
  RuleOutcome,
  Scope,
  Tracer,
  Value,
  Work,
} from '../../krl/runtime/types.ts';
import { jsonSize, str, toJson, toSizedJson } from '../../krl/values/index.ts';
import { isSecretName } from '../../masking.ts';
import type { Ceiling } from '../../policy/index.ts';
import type { Key } from '../../store/store.ts';
import { Table, WritableTable } from '../../store/table.ts';
import type { PicoCode } from '../code/pico-code.ts';
import type { Commit } from '../commit/commit.ts';
import type { Cause, Directive } from '../records.ts';
import type { Origin, PicoRecord } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { ceilingOf, requirePico } from '../state/picos.ts';
import { requireShortName } from './admission.ts';
import { Agenda } from './agenda.ts';
import * as entities from './entities.ts';
import type { RecordedReads } from './recorded-reads.ts';
import { recordOutcome } from './report.ts';
import type { Runtime } from './runtime.ts';
import { addTimer } from './schedule.ts';
import type { Mode, Transaction } from './transaction.ts';

const MAX_LINES = 500;
/** In steps. Some of the pico's own members walk its whole log or all its timers, so the clock is read every few calls. */
const PICO_MEMBER_COST = 1_000;

/** A member of a built-in or custom module, with its code. */
export interface Builtin extends Member {
  run(turn: Turn, scope: Scope, ...args: Value[]): Value | Work<Value>;
}

/** The event being handled, or `query`. Nothing while globals are evaluated. */
export type Subject = KrlEvent | 'query' | undefined;

/** One pico's part in a transaction, and the host of the KRL that runs in it. */
export class Turn implements Host {
  readonly runtime: Runtime;
  readonly commit: Commit;
  readonly tracer: Tracer | undefined;
  readonly wantsValues: boolean;
  readonly mode: Mode;
  /** It runs inside a pass of another turn, and stands or falls with that pass. */
  readonly nested: boolean;
  readonly agenda = new Agenda();
  subject: Subject;
  /** The event that came in, as opposed to those raised after it. */
  arrived: KrlEvent | undefined;
  /** The ruleset whose rule or query is running, even while a module's code runs for it. */
  rid: string | undefined;
  rule: string | undefined;
  /** Set while globals are evaluated. */
  private reads: RecordedReads | undefined;
  /** The record is read at nearly every step, and a string that is kept need not be hashed again. */
  private readonly picoKey: Key<PicoRecord>;

  /** Only a nested turn has a mode of its own. */
  constructor(
    readonly txn: Transaction,
    readonly picoId: string,
    readonly eci: string | undefined,
    readonly origin: Origin,
    nestedMode?: Mode,
  ) {
    this.picoKey = keys.pico(picoId);
    this.runtime = txn.runtime;
    this.commit = txn.commit;
    this.tracer = txn.tracer;
    this.mode = nestedMode ?? txn.spec.mode;
    this.nested = nestedMode !== undefined;
    this.wantsValues =
      origin.kind === 'owner' || this.mode.isPreview === true || this.runtime.runner.isFollowed(txn.spec);
  }

  get meter(): Meter {
    return this.txn.meter;
  }

  get pico(): PicoRecord {
    return this.commit.read(this.picoKey) ?? requirePico(this.commit, this.picoId);
  }

  get code(): PicoCode {
    return this.runtime.registry.codeOf(this.commit, this.pico);
  }

  /** Something to wait for, if reading `code` now would compile much on this thread. */
  prepareCode(): Promise<void> | undefined {
    const pico = this.commit.read(this.picoKey);
    return pico && this.runtime.registry.prepareFor(this.commit, pico);
  }

  get ceiling(): Ceiling | null {
    return ceilingOf(this.runtime.settings, this.pico);
  }

  get isEvaluatingGlobals(): boolean {
    return this.reads !== undefined;
  }

  get isDeleted(): boolean {
    return this.runtime.deletions.isDeleted(this.picoId);
  }

  /** The cause to record in whatever this turn sends. */
  get cause(): Cause {
    return { picoId: this.txn.spec.picoId, txnId: this.txn.spec.id };
  }

  /** A value as JSON that the transaction will hold until it ends. */
  keep(value: Value): Json {
    const { json, size } = toSizedJson(this.meter, value);
    this.txn.countSize(size);
    return json;
  }

  /** From now on this ruleset handles this event or query. */
  enter(subject: Subject, rid: string | undefined): void {
    this.subject = subject;
    this.rid = rid;
    this.rule = undefined;
  }

  /** Globals see no event, whatever is running, and all that they read goes through `reads`. */
  *evaluateGlobals<T>(rid: string, reads: RecordedReads, evaluate: () => Work<T>): Work<T> {
    const outer = { subject: this.subject, rid: this.rid, rule: this.rule, reads: this.reads };
    const unmute = this.mode.dryRun?.mute();
    this.enter(undefined, rid);
    this.reads = reads;
    try {
      return yield* evaluate();
    } finally {
      unmute?.();
      Object.assign(this, outer);
    }
  }

  now(): number {
    return this.runtime.clock.now();
  }

  random(): number {
    return Math.random();
  }

  log(level: LogLevel, value: Value, label?: string): void {
    const { lines } = this.txn;
    if (lines.length > MAX_LINES || this.reads?.replaying) return;
    const shown = brief(value, undefined, this.meter);
    const text = `${label ? `${label.slice(0, 500)} ` : ''}${typeof shown === 'string' ? shown : JSON.stringify(shown)}`;
    const rid = this.rid ?? 'engine';
    lines.push({ level, rid, rule: this.rule, text: lines.length < MAX_LINES ? text : 'Further lines were dropped.' });
  }

  directive(name: Value, options: Value): Value {
    this.txn.countEffect();
    const directive: Directive = {
      type: 'directive',
      name: this.keep(name),
      options: this.keep(options || {}),
      meta: { rid: this.rid ?? '', rule_name: this.rule ?? null, txnId: this.txn.spec.id },
    };
    if (!this.nested) this.txn.effects.push({ type: 'directive', directive });
    return { ...directive };
  }

  entity(scope: Scope, name: string): Value {
    if (this.reads) return this.reads.value(() => entities.read(this, scope.rid, name));
    return this.noted(name, entities.read(this, scope.rid, name));
  }

  entityAt(scope: Scope, name: string, path: Value): Value {
    if (this.reads) return this.reads.value(() => entities.readAt(this, scope.rid, name, path));
    return this.noted(
      typeof path === 'string' && isSecretName(path) ? path : name,
      entities.readAt(this, scope.rid, name, path),
    );
  }

  /** What a rule reads from `ent:password` is kept out of the log as an attribute of that name would be. */
  private noted(name: string, value: Value): Value {
    if (typeof value === 'string' && isSecretName(name)) this.txn.masker.learnValue(value);
    return value;
  }

  entityHas(scope: Scope, name: string, key: Value): boolean {
    if (this.reads) return this.reads.value(() => entities.has(this, scope.rid, name, key)) === true;
    return entities.has(this, scope.rid, name, key);
  }

  setEntity(scope: Scope, name: string, value: Value): void {
    entities.write(this, scope.rid, name, value);
  }

  setEntityAt(scope: Scope, name: string, path: Value, value: Value): void {
    entities.writeAt(this, scope.rid, name, path, value);
  }

  clearEntityAt(scope: Scope, name: string, path: Value): void {
    entities.clearAt(this, scope.rid, name, path);
  }

  member(module: string, name: string): Member {
    return this.runtime.members.find(module, name);
  }

  invoke(member: Member, scope: Scope, args: readonly Value[]): Value | Work<Value> {
    const builtin = member as Builtin;
    if (member.kind !== 'property' && (member.module === 'ctx' || member.module === 'schedule'))
      this.meter.spend(PICO_MEMBER_COST);
    if (builtin.effect === 'write') this.requireWrites(`${member.module}:${member.name}`);
    return this.reads ? this.reads.call(builtin, this, scope, args) : builtin.run(this, scope, ...args);
  }

  requireWrites(what: string): void {
    if (this.mode.writes) return;
    throw new PicoError('forbidden', 'read_only', `${what} changes state, and this call may only read.`);
  }

  enterRule(rule: string): void {
    this.rule = rule;
  }

  checkpoint(): void {
    this.agenda.checkpoint();
    if (!this.nested) this.txn.checkpoint();
  }

  rollback(): void {
    this.agenda.rollback();
    this.txn.rollback();
  }

  outcome(outcome: RuleOutcome): void {
    if (!this.nested) recordOutcome(this, this.rid as string, outcome);
  }

  selectorState(rule: string): JsonMap | undefined {
    return new Table(this.commit, keys.selectors(this.picoId, this.rid as string)).get(rule);
  }

  saveSelectorState(rule: string, state: JsonMap | undefined): void {
    const states = new WritableTable(this.commit, keys.selectors(this.picoId, this.rid as string));
    if (state) states.set(rule, state);
    else states.delete(rule);
  }

  receive(event: KrlEvent, forRid?: string): void {
    this.arrived = event;
    this.offer(event, forRid);
  }

  /** Puts the event at the end of the agenda, for the rulesets installed now. */
  private offer(event: KrlEvent, forRid?: string): void {
    for (const rid of this.code.listeners(event.domain, event.name)) {
      if (forRid === undefined || forRid === rid) this.agenda.add(event, rid);
    }
  }

  raise(event: KrlEvent, forRid?: string): void {
    requireShortName(event.domain, event.name);
    this.txn.countRaise();
    this.txn.countSize(jsonSize(this.meter, event.attrs));
    const { domain, name, attrs } = event;
    if (!this.nested) this.txn.effects.push({ type: 'raise', event: { domain, name, attrs } });
    this.offer(event, forRid);
  }

  schedule(event: KrlEvent, kind: 'at' | 'repeat', when: Value): Value {
    requireShortName(event.domain, event.name);
    this.meter.spend(PICO_MEMBER_COST);
    return addTimer(this, event, kind, when);
  }

  signalError(level: string, data: Value): void {
    const rid = this.rid as string;
    this.log(level as LogLevel, data);
    // This is how a rule refuses an upgrade.
    if (level === 'error' && this.txn.upgrades > 0) throw new PicoError('failed', 'upgrade_refused', str(brief(data)));
    if (level === 'error') this.agenda.clear();
    const attrs = { level, data: toJson(this.meter, data), rid, rule_name: this.rule ?? null, genus: 'user' };
    this.raise({ domain: 'system', name: 'error', attrs }, rid);
  }
}
