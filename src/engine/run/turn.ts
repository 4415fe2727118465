import { PicoError } from '../../errors.ts';
import type { Json } from '../../json.ts';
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
import type { JsonMap } from '../../json.ts';
import { jsonSize, toJson, toSizedJson } from '../../krl/values/index.ts';
import { keys } from '../state/keys.ts';
import type { Overlay } from '../../store/overlay.ts';
import { Table, WritableTable } from '../../store/table.ts';
import type { Core } from '../core.ts';
import { addTimer } from '../delivery/timers.ts';
import type { Builtin } from '../modules/index.ts';
import { type PicoRecord, requirePico } from '../state/picos.ts';
import type { Directive } from '../records.ts';
import type { Tape } from '../rulesets/instances.ts';
import type { PicoCode } from '../code/pico-code.ts';
import { brief } from '../../krl/runtime/brief.ts';
import { requireShortName } from './admission.ts';
import * as entities from './entities.ts';
import { recordOutcome } from './report.ts';
import type { Mode, Origin, Transaction } from './transaction.ts';

const MAX_LINES = 500;
/** In steps. Some of the pico's own members walk its whole log or all its timers, so the clock is read every few calls. */
const PICO_MEMBER_COST = 1_000;

/** One pico's part in a transaction, and the host of the KRL that runs in it. */
export class Turn implements Host {
  readonly core: Core;
  readonly overlay: Overlay;
  readonly tracer: Tracer | undefined;
  readonly wantsValues: boolean;
  /** Each event still to be offered to a ruleset. */
  agenda: { event: KrlEvent; rid: string }[] = [];
  /** The event being handled, or `query`. Nothing while globals are evaluated. */
  subject: KrlEvent | 'query' | undefined;
  /** The event that came in, as opposed to those raised after it. */
  arrived: KrlEvent | undefined;
  mode: Mode;
  /** The ruleset whose rule or query is running, even while a module's code runs for it. */
  rid: string | undefined;
  rule: string | undefined;
  /** Set while globals are evaluated. */
  tape: Tape | undefined;
  private standingAgenda = 0;
  /** Kept so that its hash is: the record is read at nearly every step. */
  private readonly picoKey: string;

  /** A `nested` turn runs inside a pass of another, and stands or falls with that pass. */
  constructor(
    readonly txn: Transaction,
    readonly picoId: string,
    readonly eci: string | undefined,
    readonly origin: Origin,
    readonly nested = false,
  ) {
    this.picoKey = keys.pico(picoId);
    this.core = txn.core;
    this.overlay = txn.overlay;
    this.tracer = txn.tracer;
    this.mode = txn.spec.mode;
    this.wantsValues = origin.kind === 'owner';
  }

  get meter(): Meter {
    return this.txn.meter;
  }

  get pico(): PicoRecord {
    return this.overlay.read(this.picoKey) ?? requirePico(this.overlay, this.picoId);
  }

  get code(): PicoCode {
    return this.core.registry.codeOf(this.overlay, this.pico);
  }

  /** The cause to record in whatever this turn sends. */
  get cause(): { picoId: string; txnId: string } {
    return { picoId: this.txn.spec.picoId, txnId: this.txn.spec.id };
  }

  /** A value as JSON that the transaction will hold until it ends. */
  keep(value: Value): Json {
    const { json, size } = toSizedJson(this.meter, value);
    this.txn.countSize(size);
    return json;
  }

  now(): number {
    return this.core.clock.now();
  }

  random(): number {
    return Math.random();
  }

  log(level: LogLevel, value: Value, label?: string): void {
    const { lines } = this.txn;
    if (lines.length > MAX_LINES || this.tape?.replaying) return;
    const shown = brief(value);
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
    if (this.tape) return this.tape.value(() => entities.read(this, scope.rid, name));
    return entities.read(this, scope.rid, name);
  }

  entityAt(scope: Scope, name: string, path: Value): Value {
    if (this.tape) return this.tape.value(() => entities.readAt(this, scope.rid, name, path));
    return entities.readAt(this, scope.rid, name, path);
  }

  entityHas(scope: Scope, name: string, key: Value): boolean {
    if (this.tape) return this.tape.value(() => entities.has(this, scope.rid, name, key)) === true;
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
    return this.core.modules.find(module, name);
  }

  invoke(member: Member, scope: Scope, args: readonly Value[]): Value | Work<Value> {
    const builtin = member as Builtin;
    if (member.kind !== 'property' && (member.module === 'ctx' || member.module === 'schedule'))
      this.meter.spend(PICO_MEMBER_COST);
    if (builtin.effect === 'write') this.requireWrites(`${member.module}:${member.name}`);
    return this.tape ? this.tape.call(builtin, this, scope, args) : builtin.run(this, scope, ...args);
  }

  requireWrites(what: string): void {
    if (this.mode.writes) return;
    throw new PicoError('forbidden', 'read_only', `${what} changes state, and this call may only read.`);
  }

  enterRule(rule: string): void {
    this.rule = rule;
  }

  checkpoint(): void {
    this.standingAgenda = this.agenda.length;
    if (!this.nested) this.txn.checkpoint();
  }

  rollback(): void {
    this.agenda.length = Math.min(this.agenda.length, this.standingAgenda);
    this.txn.rollback();
  }

  outcome(outcome: RuleOutcome): void {
    if (!this.nested) recordOutcome(this, this.rid as string, outcome);
  }

  selectorState(rule: string): JsonMap | undefined {
    return new Table<JsonMap>(this.overlay, keys.selectors(this.picoId, this.rid as string)).get(rule);
  }

  saveSelectorState(rule: string, state: JsonMap | undefined): void {
    const states = new WritableTable<JsonMap>(this.overlay, keys.selectors(this.picoId, this.rid as string));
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
      if (forRid === undefined || forRid === rid) this.agenda.push({ event, rid });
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
    if (level === 'error') this.agenda.fill(DROPPED);
    const attrs = { level, data: toJson(this.meter, data), rid, rule_name: this.rule ?? null, genus: 'user' };
    this.raise({ domain: 'system', name: 'error', attrs }, rid);
  }
}

/** Stands in for an entry that `error` removed; no ruleset has this rid. */
const DROPPED = { event: { domain: '', name: '', attrs: {} }, rid: '' };
