/** Compiles each source once, for every pico that has it. */
import { bundledMembers } from '../../bundled-modules.ts';
import type { Limits } from '../../config/limits.ts';
import { compile } from '../../krl/compile/index.ts';
import type { Program } from '../../krl/runtime/types.ts';
import { Cache } from '../../store/cache.ts';
import { keys } from '../state/keys.ts';
import type { Reader } from '../../store/store.ts';
import { analyze, testingSurface } from '../../surface/index.ts';
import type { Compilation, CompiledRuleset } from '../api.ts';
import { sha256 } from '../ids.ts';
import type { InstallRecord, PicoRecord } from '../state/picos.ts';
import { bundledSources } from './bundled.ts';
import { PicoCode, type Slot } from './pico-code.ts';

/** Syntax tree and code take roughly this many times the room of their source. */
const EXPANSION = 10;
const SMALLEST_WEIGHT = 2_000;

// A bundled ruleset cannot change while the process runs, so all its engines share the work.
const bundledRulesets = new Map<string, CompiledRuleset>();
const tracedPrograms = new WeakMap<CompiledRuleset, Program>();

export class Registry {
  private readonly compilations: Cache<Compilation>;
  private readonly picoCodes: Cache<PicoCode>;
  private readonly codeOfList = new WeakMap<readonly InstallRecord[], PicoCode>();

  constructor(
    limits: Limits,
    private readonly customModules: string[],
  ) {
    this.compilations = new Cache(limits.cacheSize);
    this.picoCodes = new Cache(limits.cacheSize);
  }

  compile(source: string): Compilation {
    const hash = sha256(source);
    let compilation = this.compilations.get(hash);
    if (!compilation) {
      compilation = this.build(source, hash, false);
      this.compilations.set(hash, compilation, source.length * EXPANSION + SMALLEST_WEIGHT);
    }
    return compilation;
  }

  bundled(rid: string): CompiledRuleset | undefined {
    const source = bundledSources().get(rid);
    if (source !== undefined && !bundledRulesets.has(rid)) {
      const { compiled, diagnostics } = this.build(source, sha256(source), true);
      if (!compiled) throw new Error(`The bundled ruleset ${rid} is damaged: ${JSON.stringify(diagnostics[0])}`);
      bundledRulesets.set(rid, compiled);
    }
    return bundledRulesets.get(rid);
  }

  private build(source: string, hash: string, bundled: boolean): Compilation {
    const { ast, schema, diagnostics, ok } = analyze(source, {
      purpose: 'install',
      customModules: this.customModules,
      moduleMembers: bundled ? undefined : bundledMembers,
    });
    if (!ok || !ast) return { diagnostics };
    const testing = testingSurface(ast, schema);
    const program = compile(ast, { testing });
    return {
      compiled: { rid: program.rid, hash, source, bundled, ast, program, schema, warnings: diagnostics, testing },
    };
  }

  /** Picos with the same rulesets share one PicoCode. */
  codeOf(reader: Reader, { rulesets }: Pick<PicoRecord, 'rulesets'>): PicoCode {
    let code = this.codeOfList.get(rulesets);
    if (code) return code;
    const signature = rulesets.map(({ rid, hash }) => hash ?? rid).join();
    code = this.picoCodes.get(signature);
    if (!code) {
      const slots = rulesets.map((record) => this.slot(reader, record));
      const ownCode = slots.reduce(
        (sum, { compiled }) => sum + (compiled?.bundled === false ? compiled.source.length : 0),
        0,
      );
      code = new PicoCode(slots);
      // A damaged source is mended under the same hash, so code with a problem must not be found by it.
      if (slots.every(({ compiled }) => compiled))
        this.picoCodes.set(signature, code, ownCode * EXPANSION + SMALLEST_WEIGHT);
    }
    this.codeOfList.set(rulesets, code);
    return code;
  }

  private slot(reader: Reader, { rid, hash }: InstallRecord): Slot {
    const source = hash === undefined ? undefined : reader.read<string>(keys.source(hash));
    if (source === undefined) {
      const compiled = hash === undefined ? this.bundled(rid) : undefined;
      return compiled ? { rid, compiled } : { rid, problem: 'its source is missing' };
    }
    // The hash is taken again: a stored source that was altered must not pass for the original.
    const { compiled, diagnostics } = this.compile(source);
    if (compiled?.rid === rid) return { rid, compiled };
    const first = diagnostics?.find(({ severity }) => severity === 'error');
    return {
      rid,
      problem: `its stored source no longer compiles${first ? ` (${first.message} at ${first.line}:${first.column})` : ''}`,
    };
  }
}

/** The same ruleset, compiled to report its steps. */
export function tracedProgram(compiled: CompiledRuleset): Program {
  let program = tracedPrograms.get(compiled);
  if (!program) {
    program = compile(compiled.ast, { testing: compiled.testing, traced: true });
    tracedPrograms.set(compiled, program);
  }
  return program;
}
