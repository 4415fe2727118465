/** A pico in memory, with just enough of a host to run compiled KRL. */
import { PicoError } from '../../../src/errors.ts';
import type { Json, JsonMap } from '../../../src/json.ts';
import { builtinSignature } from '../../../src/krl/builtin-signatures.ts';
import { checkRuleset } from '../../../src/krl/checks/index.ts';
import { build, link } from '../../../src/krl/compile/index.ts';
import { mathModule } from '../../../src/krl/modules/math.ts';
import { randomModule } from '../../../src/krl/modules/random.ts';
import { timeModule } from '../../../src/krl/modules/time.ts';
import { DEFAULT_KRL_LIMITS, type KrlLimits } from '../../../src/krl/runtime/limits.ts';
import { Meter } from '../../../src/krl/runtime/meter.ts';
import type * as krl from '../../../src/krl/runtime/types.ts';
import type { Ruleset } from '../../../src/krl/syntax/ast.ts';
import { parseRuleset } from '../../../src/krl/syntax/parse.ts';
import { contains, deletePath, getPath, setPath, toJson } from '../../../src/krl/values/index.ts';

const LIBRARY: Record<string, any> = { math: mathModule, random: randomModule, time: timeModule };

export function checked(source: string): Ruleset {
  const { ast, diagnostics } = parseRuleset(source);
  const mistake = (ast ? checkRuleset(ast, source) : diagnostics).find(({ severity }) => severity === 'error');
  if (mistake) throw new PicoError('invalid', mistake.code, `${mistake.message} (line ${mistake.line})`);
  return ast as Ruleset;
}

export interface CustomMember extends Partial<krl.MemberSignature> {
  run(...args: any[]): unknown;
}

interface Options {
  limits?: Partial<KrlLimits>;
  traced?: boolean;
  wantsValues?: boolean;
  /** By `module:name`. */
  members?: Record<string, CustomMember>;
}

export class TestPico implements krl.Host {
  meter: Meter;
  tracer: krl.Tracer | undefined;
  readonly wantsValues: boolean;
  clock = 0;
  /** What `random` gives next. */
  chance = 0;
  readonly entities = new Map<string, krl.Value>();
  readonly selectors = new Map<string, string>();
  readonly programs = new Map<string, krl.Program>();
  readonly instances = new Map<string, krl.Instance>();
  /** These hold what happened in the latest event or query. */
  calls: string[] = [];
  outcomes: krl.RuleOutcome[] = [];
  directives: [name: Json, options: Json][] = [];
  scheduled: Json[] = [];
  private queue: { event: krl.KrlEvent; rid: string }[] = [];
  private current: { event: krl.KrlEvent; rid: string } | undefined;

  constructor(private readonly options: Options = {}) {
    this.meter = new Meter({ ...DEFAULT_KRL_LIMITS, computeMs: 60_000, ...options.limits });
    this.wantsValues = options.wantsValues ?? false;
  }

  install(...sources: string[]): this {
    for (const source of sources) {
      const program = link(build(checked(source), { traced: this.options.traced }), { queries: [], events: [] });
      this.programs.set(program.rid, program);
      this.instances.set(program.rid, this.run(program.instantiate(this, (rid) => this.programs.get(rid)!)));
    }
    return this;
  }

  /** Installs a ruleset `t` with this body. */
  with(body: string): this {
    return this.install(`ruleset t {${body}}`);
  }

  value(expression: string, globals = ''): Json {
    return this.with(`meta { shares v__ } global { ${globals} v__ = function() { (\n${expression}\n) } }`).query('v__');
  }

  query(name: string, args: JsonMap = {}, rid = 't'): Json {
    return toJson(this.meter, this.run(this.instances.get(rid)!.query(this, name, args)));
  }

  console(source: string, names?: krl.KrlMap): Json {
    return toJson(this.meter, this.run(this.instances.get('t')!.evaluate(this, source, names)));
  }

  /** Sends `domain:name`, or a bare name in the domain `e`, and gives the names of the directives. */
  send(event: string, attrs: JsonMap = {}): Json[] {
    const [name, domain = 'e'] = event.split(':').reverse();
    this.run(this.transaction({ domain, name: name!, attrs }));
    return this.directives.map(([directive]) => directive);
  }

  run<T>(work: krl.Work<T>): T {
    this.begin();
    for (;;) {
      const step = work.next();
      if (step.done) return step.value;
      if (step.value !== null) throw new Error('This code waits: use `runWaiting`.');
    }
  }

  async runWaiting<T>(work: krl.Work<T>): Promise<T> {
    this.begin();
    let step = work.next();
    while (!step.done) {
      step = await Promise.resolve(step.value).then(
        (result) => work.next(result),
        (error) => work.throw(error),
      );
    }
    return step.value;
  }

  private begin(): void {
    this.meter = new Meter(this.meter.limits);
    [this.calls, this.outcomes, this.directives, this.scheduled, this.queue] = [[], [], [], [], []];
    this.current = undefined;
  }

  private *transaction(event: krl.KrlEvent): krl.Work<void> {
    this.raise(event, undefined);
    while ((this.current = this.queue.shift()))
      yield* this.instances.get(this.current.rid)!.handle(this, this.current.event);
  }

  now = () => this.clock;
  log = (level: string, value: krl.Value) => void this.calls.push(`log ${level} ${JSON.stringify(value)}`);
  enterRule = (rule: string) => void this.calls.push(`enter ${rule}`);
  checkpoint = () => void this.calls.push('checkpoint');
  outcome = (outcome: krl.RuleOutcome) => void this.outcomes.push(outcome);

  random(): number {
    const { chance } = this;
    this.chance = (chance + 0.618034) % 1;
    return chance;
  }

  directive(name: krl.Value, options: krl.Value): krl.Value {
    this.directives.push([toJson(this.meter, name), toJson(this.meter, options || {})]);
    return { name, options };
  }

  entity(scope: krl.Scope, name: string): krl.Value {
    this.calls.push(`read ${name}`);
    return this.stored(scope, name);
  }

  private stored = ({ rid }: krl.Scope, name: string) => this.entities.get(`${rid}/${name}`) ?? null;
  entityAt = (scope: krl.Scope, name: string, path: krl.Value) => getPath(this.stored(scope, name), path);
  entityHas = (scope: krl.Scope, name: string, key: krl.Value) => contains(this, this.stored(scope, name), key);
  setEntity = ({ rid }: krl.Scope, name: string, value: krl.Value) =>
    void this.entities.set(`${rid}/${name}`, toJson(this.meter, value));

  setEntityAt(scope: krl.Scope, name: string, path: krl.Value, value: krl.Value): void {
    this.setEntity(scope, name, setPath(this, this.stored(scope, name), path, value));
  }

  clearEntityAt(scope: krl.Scope, name: string, path: krl.Value): void {
    this.setEntity(scope, name, deletePath(this, this.stored(scope, name), path));
  }

  member(module: string, name: string): krl.Member {
    const custom = this.options.members?.[`${module}:${name}`];
    const signature = custom
      ? ({ kind: 'function', effect: 'read', params: [], waits: false, ...custom } as const)
      : builtinSignature(module, name);
    if (!signature) throw new PicoError('failed', 'unknown_member', `There is no ${module}:${name}.`);
    return { ...signature, module, name };
  }

  invoke({ module, name }: krl.Member, scope: krl.Scope, args: readonly krl.Value[]): any {
    const custom = this.options.members?.[`${module}:${name}`];
    if (custom) return custom.run(...args);
    if (module === 'meta' && name === 'rid') return scope.rid;
    if (module !== 'event') return LIBRARY[module][name](this, ...args);
    const event = scope.isModule ? undefined : this.current?.event;
    return name === 'attr' ? event?.attrs[args[0] as string] : (event?.[name as keyof krl.KrlEvent] ?? null);
  }

  selectorState(rule: string): JsonMap | undefined {
    const text = this.selectors.get(rule);
    return text === undefined ? undefined : JSON.parse(text);
  }

  saveSelectorState(rule: string, state: JsonMap | undefined): void {
    this.calls.push(`save ${rule}`);
    if (state) this.selectors.set(rule, JSON.stringify(state));
    else this.selectors.delete(rule);
  }

  raise(event: krl.KrlEvent, forRid: string | undefined): void {
    for (const rid of this.instances.keys())
      if (forRid === undefined || forRid === rid) this.queue.push({ event, rid });
  }

  schedule(event: krl.KrlEvent, kind: string, when: krl.Value): krl.Value {
    this.scheduled.push({ ...event, kind, when: when as Json });
    return { id: `job${this.scheduled.length}` };
  }

  signalError(level: string): void {
    this.calls.push(`error ${level}`);
  }
}

export function failureOf(run: () => unknown): PicoError {
  try {
    run();
  } catch (error) {
    if (error instanceof PicoError) return error;
    throw error;
  }
  throw new Error('It did not fail.');
}
