/** The contract between compiled KRL, the standard library and the engine that hosts them. */
import type { JsonMap } from '../../json.ts';
import type { LargeArray, LargeMap } from '../values/large/collections.ts';
import type { Meter } from './meter.ts';

/**
 * Immutable data. KRL has one Null with two origins: `undefined` (a literal, an omitted argument)
 * triggers a parameter's default, and `null` (a missing key, JSON) does not. Both leave KRL as `null`.
 */
export type Value =
  undefined | null | boolean | number | string | RegExp | Callable | readonly Value[] | KrlMap | LargeArray | LargeMap;

/** A plain object of which only own keys count. */
export interface KrlMap {
  readonly [key: string]: Value;
}

/** Yielded by a long computation to give other picos a turn. */
export const PAUSE = null;

/** Code that may wait. A yielded promise resumes it with the result, or throws the rejection into it. */
export type Work<T> = Generator<Promise<unknown> | typeof PAUSE, T, unknown>;

interface CallableFacts {
  kind: 'function' | 'action' | 'both';
  /** Parameter names, for named arguments. An operator's receiver is the first. */
  params: readonly string[];
}

/** Functions and actions are JavaScript functions that receive the host at each call and never keep it. */
export interface PlainCallable extends CallableFacts {
  (host: Host, ...args: Value[]): Value;
  waits: false;
}

export interface WaitingCallable extends CallableFacts {
  (host: Host, ...args: Value[]): Work<Value>;
  waits: true;
}

export type Callable = PlainCallable | WaitingCallable;

/** Whose code is running. It is lexical: a callback keeps the scope of the ruleset that wrote it. */
export interface Scope {
  readonly rid: string;
  /** Code reached through `use module` sees no event or query. */
  readonly isModule: boolean;
}

export interface MemberSignature {
  kind: 'property' | 'function' | 'action' | 'both';
  /** `pure` depends on its arguments alone. The host refuses `write` and `outside` where they are not allowed. */
  effect: 'pure' | 'read' | 'write' | 'outside';
  params: readonly string[];
  /** `Host.invoke` gives `Work` for this member. */
  waits: boolean;
}

/** A member of a built-in or custom module, as `Host.member` finds it. */
export interface Member extends MemberSignature {
  module: string;
  name: string;
}

export interface KrlEvent {
  domain: string;
  name: string;
  attrs: JsonMap;
  /** The attributes whose null was the kind that triggers a default. To selectors and `event:attr` they are absent. */
  unset?: string[];
}

export type LogLevel = 'debug' | 'info' | 'warn' | 'error' | 'klog';

/** What became of a rule that names the event's domain and name, or that ran. */
export interface RuleOutcome {
  rule: string;
  status: 'fired' | 'not_fired' | 'not_selected';
  /** For all but `fired`: the pattern that missed, the false condition, an earlier `last`… It holds no run-time values. */
  reason?: string;
  /** The values behind the reason, by their source text. Only when `Host.wantsValues`. */
  values?: KrlMap;
}

/** Receives the steps of a program compiled with `traced`. */
export interface Tracer {
  rule(rid: string, rule: string, line: number): void;
  binding(rid: string, name: string, value: Value, line: number): void;
  /** The branch with this index in `Program.branches` was taken. */
  branch(rid: string, index: number): void;
}

/** The running transaction, as KRL sees it. */
export interface Host {
  readonly meter: Meter;
  readonly tracer: Tracer | undefined;
  readonly wantsValues: boolean;
  /** Epoch milliseconds. */
  now(): number;
  /** In [0, 1). */
  random(): number;
  log(level: LogLevel, value: Value, label?: string): void;
  /** `send_directive`; gives the directive. */
  directive(name: Value, options: Value): Value;

  /** `ent:name`; `null` when unset. */
  entity(scope: Scope, name: string): Value;
  /** `ent:name{path}`, where `path` is a key or an array of keys. A global that reads this keeps only that part. */
  entityAt(scope: Scope, name: string, path: Value): Value;
  /** `ent:name >< key`, likewise. */
  entityHas(scope: Scope, name: string, key: Value): boolean;
  setEntity(scope: Scope, name: string, value: Value): void;
  setEntityAt(scope: Scope, name: string, path: Value, value: Value): void;
  clearEntityAt(scope: Scope, name: string, path: Value): void;

  /** Throws an error that says what is missing for an unknown module or member. */
  member(module: string, name: string): Member;
  /** Reads a property or calls a member, with arguments by position. Gives `Work` exactly when `member.waits`. */
  invoke(member: Member, scope: Scope, args: readonly Value[]): Value | Work<Value>;

  /** A rule's selector or body is about to run. */
  enterRule(rule: string): void;
  /** Everything so far stands: a later fault undoes only what follows. */
  checkpoint(): void;
  outcome(outcome: RuleOutcome): void;
  /** A multi-event selector's saved state; saving `undefined` removes it. */
  selectorState(rule: string): JsonMap | undefined;
  saveSelectorState(rule: string, state: JsonMap | undefined): void;
  raise(event: KrlEvent, forRid: string | undefined): void;
  /** The `schedule` statement; gives the job's record. The host checks the time or cron text. */
  schedule(event: KrlEvent, kind: 'at' | 'repeat', when: Value): Value;
  /** The `error` statement. For level `error` the host empties the schedule, and the rule then acts as `last`. */
  signalError(level: string, data: Value): void;
}

/** A ruleset with its globals evaluated. It holds nothing of a pico or a host, so picos may share one. */
export interface Instance {
  readonly program: Program;
  /** The values of its globals, by which the engine weighs it. */
  readonly globals: readonly Value[];
  /** Offers the event to each rule in source order. */
  handle(host: Host, event: KrlEvent): Work<void>;
  /** Calls a shared function with arguments by name, or gives a shared value. `__testing` always answers. */
  query(host: Host, name: string, args: JsonMap): Work<Value>;
  /** The console: bindings and one expression, seeing globals, modules, `ent:` and the extra `names`. */
  evaluate(host: Host, source: string, names?: KrlMap): Work<Value>;
}

/** A compiled ruleset, shared by every pico that has this source. */
export interface Program {
  readonly rid: string;
  /** The meta block as `wrangler:rulesetMeta` gives it. */
  readonly meta: JsonMap;
  /** The rids of `use module`, in order. */
  readonly uses: readonly string[];
  readonly branches: readonly { line: number; label: string; rule?: string }[];
  /** False when no rule could care about the event, so `handle` may be skipped. */
  listensTo(domain: string, name: string): boolean;
  /** Evaluates `configure`, `use` and `global`. The host has checked that the modules exist and form no cycle. */
  instantiate(host: Host, moduleProgram: (rid: string) => Program): Work<Instance>;
}
