/** A compiled ruleset, and its instances. */
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { placed } from '../runtime/faults.ts';
import { RuleIndex } from '../runtime/rules.ts';
import { arrange, asFunction } from '../runtime/support.ts';
import type { Host, Instance, KrlEvent, KrlMap, Program, Scope, Value, Work } from '../runtime/types.ts';
import { isCallable } from '../values/index.ts';
import { compileConsole } from './console.ts';
import type { Artifact, Evaluated, Exposed, Initializer } from './ruleset.ts';

type ModuleProgram = (rid: string) => Program;

export class CompiledProgram implements Program {
  readonly rid: string;
  readonly meta: JsonMap;
  readonly uses: readonly string[];
  readonly branches: Program['branches'];
  readonly scope: Scope;
  readonly rules: RuleIndex;
  readonly globals: readonly string[];
  readonly aliases: readonly string[];
  readonly shares: Map<string, Exposed>;
  readonly provides: Exposed[];

  constructor(
    artifact: Artifact,
    private readonly initialize: Initializer,
  ) {
    this.rid = artifact.rid;
    this.meta = artifact.meta;
    this.uses = artifact.uses;
    this.branches = artifact.branches;
    this.scope = { rid: artifact.rid, isModule: false };
    this.rules = new RuleIndex(artifact.plans, artifact.traced);
    this.globals = artifact.globals;
    this.aliases = artifact.aliases;
    this.shares = new Map(artifact.shares.map((each) => [each.name, each]));
    this.provides = artifact.provides;
  }

  listensTo(domain: string, name: string): boolean {
    return this.rules.listensTo(domain, name);
  }

  *instantiate(host: Host, moduleProgram: ModuleProgram): Work<Instance> {
    return new RunningInstance(this, yield* this.evaluate(host, this.scope, {}, moduleProgram));
  }

  private evaluate(host: Host, scope: Scope, config: KrlMap, moduleProgram: ModuleProgram): Work<Evaluated> {
    return this.initialize(host, scope, config, function* (rid, moduleConfig) {
      const module = moduleProgram(rid) as CompiledProgram;
      const { globals } = yield* module.evaluate(host, { rid, isModule: true }, moduleConfig, moduleProgram);
      return { rid, provided: new Map(module.provides.map(({ name, position }) => [name, globals[position]])) };
    });
  }
}

class RunningInstance implements Instance {
  constructor(
    readonly program: CompiledProgram,
    private readonly evaluated: Evaluated,
  ) {}

  get globals(): readonly Value[] {
    return this.evaluated.globals;
  }

  handle(host: Host, event: KrlEvent): Work<void> {
    return this.program.rules.handle(host, event, this.evaluated.rules);
  }

  *query(host: Host, name: string, args: JsonMap): Work<Value> {
    const shared = this.program.shares.get(name);
    if (!shared) throw this.notShared(name);
    const value = this.evaluated.globals[shared.position];
    if (!isCallable(value)) return value;
    try {
      const target = asFunction(value, `\`${name}\``);
      const given = target.params.filter((param) => Object.hasOwn(args, param));
      const list = arrange<Value>(
        target.params,
        [],
        given,
        given.map((param) => args[param]),
      );
      return target.waits ? yield* target(host, ...list) : target(host, ...list);
    } catch (error) {
      throw placed(error, host, { rid: this.program.rid, function: name, line: shared.line, column: shared.column });
    }
  }

  *evaluate(host: Host, source: string, names: KrlMap = {}): Work<Value> {
    const { rid, scope, globals, aliases } = this.program;
    const values = new Map([
      ...globals.map((name, position) => [name, this.evaluated.globals[position]] as const),
      ...Object.entries(names),
    ]);
    const modules = new Map(this.evaluated.modules.map((module, position) => [aliases[position] as string, module]));
    return yield* compileConsole(rid, source, values, modules)(host, scope);
  }

  private notShared(name: string): PicoError {
    const { rid } = this.program;
    const message = `Ruleset ${rid} does not share \`${name}\`. A query can only reach a name listed after \`shares\` in its meta block.`;
    return new PicoError('notFound', 'not_shared', message, { rid, name });
  }
}
