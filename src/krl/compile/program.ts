/** A compiled ruleset, and its instances. */
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { placed, type Site } from '../runtime/faults.ts';
import { RuleIndex } from '../runtime/rules.ts';
import { arrange, asFunction } from '../runtime/support.ts';
import type { Host, Instance, KrlEvent, KrlMap, Program, Scope, Value, Work } from '../runtime/types.ts';
import type { Ruleset } from '../syntax/ast.ts';
import { isCallable } from '../values/index.ts';
import { compileConsole } from './console.ts';
import { metaOf } from './meta.ts';
import type { Evaluated, GeneratedRuleset, Initializer } from './ruleset.ts';
import type { Unit } from './unit.ts';

type ModuleProgram = (rid: string) => Program;

/** A name that `shares` or `provides` exposes. */
interface Exposed {
  /** Its place in `Evaluated.globals`. */
  position: number;
  site: Site;
}

export class CompiledProgram implements Program {
  readonly rid: string;
  readonly meta: JsonMap;
  readonly uses: readonly string[];
  readonly branches: Program['branches'];
  readonly scope: Scope;
  readonly rules: RuleIndex;
  readonly globals: readonly string[];
  readonly aliases: readonly string[];
  readonly shares = new Map<string, Exposed>();
  private readonly provides = new Map<string, Exposed>();
  private readonly initialize: Initializer;

  constructor(ast: Ruleset, unit: Unit, generated: GeneratedRuleset) {
    const { rid } = unit;
    this.rid = rid;
    this.meta = metaOf(ast);
    this.uses = ast.meta.flatMap((item) => (item.kind === 'MetaUse' ? [item.rid.text] : []));
    this.branches = unit.branches;
    this.scope = { rid, isModule: false };
    this.rules = new RuleIndex(generated.plans, unit.traced);
    this.globals = generated.globals;
    this.aliases = generated.aliases;
    this.initialize = unit.link(generated.script) as Initializer;

    const positions = new Map(this.globals.map((name, position) => [name, position]));
    const expose = (table: Map<string, Exposed>, name: string, { line, column }: { line: number; column: number }) =>
      table.set(name, { position: positions.get(name) ?? -1, site: { rid, function: name, line, column } });
    for (const item of ast.meta) {
      if (item.kind !== 'MetaShares' && item.kind !== 'MetaProvides') continue;
      for (const { text, range } of item.names)
        expose(item.kind === 'MetaShares' ? this.shares : this.provides, text, range);
    }
    expose(this.shares, '__testing', ast.range);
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
      return { rid, provided: new Map([...module.provides].map(([name, { position }]) => [name, globals[position]])) };
    });
  }
}

class RunningInstance implements Instance {
  constructor(
    readonly program: CompiledProgram,
    private readonly evaluated: Evaluated,
  ) {}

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
      throw placed(error, host, shared.site);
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
