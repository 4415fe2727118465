/**
 * Compiles each source once, for every pico that has it.
 *
 * `compile` and `codeOf` always answer at once, and compile on this thread if they must. Whoever can wait calls
 * `prepare` or `prepareFor` first, which have large sources compiled on another thread.
 */
import { getHeapStatistics } from 'node:v8';
import { bundledCode, bundledMembers, bundledSources } from '../../bundled-modules.ts';
import type { Limits } from '../../config/limits.ts';
import { PicoError } from '../../errors.ts';
import type { Json } from '../../json.ts';
import { type Outline, outlineOf } from '../../krl/analysis/outline.ts';
import { type ParsedCode, parsedCode } from '../../krl/analysis/parsed.ts';
import { type Artifact, build, link } from '../../krl/compile/index.ts';
import type { Program } from '../../krl/runtime/types.ts';
import type { Ruleset } from '../../krl/syntax/ast.ts';
import { prepareParser } from '../../krl/syntax/parse.ts';
import { Cache } from '../../store/cache.ts';
import type { Reader } from '../../store/store.ts';
import { type Analysis, analyze } from '../../surface/analyze.ts';
import { testingSurface } from '../../surface/index.ts';
import { isSmall, MAX_SMALL_SOURCE, runJob } from '../../worker/index.ts';
import { unpack, unpackArtifact, unpackLater } from '../../worker/packing.ts';
import type { Compilation, CompiledRuleset } from '../api.ts';
import { sha256 } from '../ids.ts';
import { keys } from '../state/keys.ts';
import type { InstallRecord, PicoRecord } from '../state/documents.ts';
import { PicoCode, type Slot } from './pico-code.ts';
import { loadPrecompiled } from './precompiled.ts';

/** Compiled code may take this many bytes for each unit of `limits.cacheSize`, and at most this part of the heap. */
const BYTES_PER_UNIT = 8;
const SHARE_OF_HEAP = 1 / 8;
const SMALLEST_BYTES = 4_000;

type Rulesets = Pick<PicoRecord, 'rulesets'>;

// A bundled ruleset cannot change while the process runs, so all its engines share the work.
const bundledRulesets = new Map<string, CompiledRuleset>();
const bytesOfProgram = new WeakMap<Program, number>();
const tracedPrograms = new WeakMap<CompiledRuleset, Program>();

const bytesOf = (compiled?: CompiledRuleset) =>
  compiled?.bundled === false ? (bytesOfProgram.get(compiled.program) ?? 0) : 0;
const signatureOf = ({ rulesets }: Rulesets) => rulesets.map(({ rid, hash }) => hash ?? rid).join();

export class Registry {
  // These two alone keep code in memory, so that its size is bounded however many picos are loaded.
  private readonly compilations: Cache<Compilation>;
  private readonly picoCodes: Cache<PicoCode>;
  private readonly keyOfList = new WeakMap<readonly InstallRecord[], string>();
  /** Large code that has left `compilations` may live on in a PicoCode. */
  private readonly large = new Map<string, WeakRef<CompiledRuleset>>();
  private readonly underWay = new Map<string, Promise<Compilation>>();

  constructor(
    limits: Limits,
    private readonly customModules: string[],
  ) {
    const bytes = Math.min(limits.cacheSize * BYTES_PER_UNIT, getHeapStatistics().heap_size_limit * SHARE_OF_HEAP);
    this.compilations = new Cache(bytes);
    this.picoCodes = new Cache(bytes);
  }

  compile(source: string): Compilation {
    const hash = sha256(source);
    const known = this.known(hash);
    if (known) return known;
    const { customModules } = this;
    const analysis = analyze(source, { purpose: 'install', customModules, moduleMembers: bundledMembers });
    return this.keep(source, hash, compileHere(source, hash, analysis));
  }

  /** Undefined when `compile(source)` is quick already. Otherwise it is quick just after the promise resolves. */
  prepare(source: string): Promise<void> | undefined {
    if (isSmall(source)) return prepareParser();
    const hash = sha256(source);
    return this.known(hash) ? undefined : this.compileElsewhere(source, hash).then(() => {});
  }

  bundled(rid: string): CompiledRuleset | undefined {
    const source = bundledRulesets.has(rid) ? undefined : bundledSources().get(rid);
    if (source !== undefined) {
      const hash = sha256(source);
      const parse = () => bundledCode(rid) as ParsedCode;
      const { artifact, ...parts } = loadPrecompiled(hash, parse);
      const program = link(artifact, parts.testing);
      bundledRulesets.set(
        rid,
        rulesetOf({ ...parts, hash, source, program }, undefined, () => parse().ast),
      );
    }
    return bundledRulesets.get(rid);
  }

  /** Picos with the same rulesets share one PicoCode. */
  codeOf(reader: Reader, pico: Rulesets): PicoCode {
    return this.knownCode(pico) ?? this.assemble(reader, pico);
  }

  /** Undefined when `codeOf(reader, pico)` is quick already. Otherwise it is quick just after the promise resolves. */
  prepareFor(reader: Reader, pico: Rulesets): Promise<void> | undefined {
    if (this.knownCode(pico)) return undefined;
    const ready = new Map<string, Compilation>();
    const missing: string[] = [];
    for (const { hash } of pico.rulesets) {
      if (hash === undefined) continue;
      const known = this.known(hash);
      if (known) ready.set(hash, known);
      else missing.push(reader.read(keys.source(hash)) ?? '');
    }
    if (missing.reduce((total, { length }) => total + length, 0) <= MAX_SMALL_SOURCE)
      return missing.length > 0 ? prepareParser() : undefined;
    return (async () => {
      // They are held here, since a pico may have more code than the cache does.
      for (const source of missing) {
        const hash = sha256(source);
        if (isSmall(source)) await new Promise(setImmediate);
        ready.set(hash, isSmall(source) ? this.compile(source) : await this.compileElsewhere(source, hash));
      }
      if (!this.knownCode(pico)) this.assemble(reader, pico, ready);
    })();
  }

  private knownCode(pico: Rulesets): PicoCode | undefined {
    let key = this.keyOfList.get(pico.rulesets);
    if (key === undefined) this.keyOfList.set(pico.rulesets, (key = signatureOf(pico)));
    return this.picoCodes.get(key);
  }

  private assemble(reader: Reader, pico: Rulesets, ready?: Map<string, Compilation>): PicoCode {
    const slots = pico.rulesets.map((record) => this.slot(reader, record, ready));
    const code = new PicoCode(slots);
    // A damaged source is mended under the same hash, so code with a problem must not be found by its signature.
    const key = `${slots.every(({ compiled }) => compiled) ? '' : '!'}${signatureOf(pico)}`;
    this.picoCodes.set(
      key,
      code,
      slots.reduce((sum, { compiled }) => sum + bytesOf(compiled), SMALLEST_BYTES),
    );
    this.keyOfList.set(pico.rulesets, key);
    return code;
  }

  private slot(reader: Reader, { rid, hash }: InstallRecord, ready?: Map<string, Compilation>): Slot {
    const source = hash === undefined ? undefined : reader.read(keys.source(hash));
    if (source === undefined) {
      const compiled = hash === undefined ? this.bundled(rid) : undefined;
      return compiled ? { rid, compiled } : { rid, problem: 'its source is missing' };
    }
    // The hash is taken again: a stored source that was altered must not pass for the original.
    const { compiled, diagnostics } = ready?.get(sha256(source)) ?? this.compile(source);
    if (compiled?.rid === rid) return { rid, compiled };
    const first = diagnostics?.find(({ severity }) => severity === 'error');
    const cause = first ? ` (${first.message} at ${first.line}:${first.column})` : '';
    return { rid, problem: `its stored source no longer compiles${cause}` };
  }

  private known(hash: string): Compilation | undefined {
    const compiled = this.large.get(hash)?.deref();
    return this.compilations.get(hash) ?? (compiled && { compiled });
  }

  private keep(source: string, hash: string, compilation: Compilation): Compilation {
    if (compilation.compiled && !isSmall(source)) {
      for (const [other, code] of this.large) if (!code.deref()) this.large.delete(other);
      this.large.set(hash, new WeakRef(compilation.compiled));
    }
    this.compilations.set(hash, compilation, SMALLEST_BYTES + source.length + bytesOf(compilation.compiled));
    return compilation;
  }

  /** Everyone who wants one source waits for the same job. */
  private compileElsewhere(source: string, hash: string): Promise<Compilation> {
    let job = this.underWay.get(hash);
    if (!job) {
      job = compileInWorker(source, hash, this.customModules)
        .catch(refused)
        .then((compilation) => this.keep(source, hash, this.known(hash) ?? compilation))
        .finally(() => this.underWay.delete(hash));
      this.underWay.set(hash, job);
    }
    return job;
  }
}

/** Source that passes the checks may still be too much for JavaScript. */
function refused(error: unknown): Compilation {
  if (!(error instanceof PicoError)) throw error;
  const { code, message } = error;
  return { diagnostics: [{ severity: 'error', code, message, line: 1, column: 0, endLine: 1, endColumn: 0 }] };
}

type Parts = Omit<CompiledRuleset, 'rid' | 'ast' | 'outline' | 'bundled'>;

/** Only a bundled ruleset keeps its tree. For any other, reading `ast` parses the source again. */
function rulesetOf(parts: Parts, readOutline?: () => Outline, bundledTree?: () => Ruleset): CompiledRuleset {
  let outline: Outline | undefined;
  const tree = () => bundledTree?.() ?? parsedCode(parts.source).ast;
  return {
    ...parts,
    rid: parts.program.rid,
    bundled: bundledTree !== undefined,
    get ast() {
      return tree();
    },
    get outline() {
      return (outline ??= readOutline?.() ?? outlineOf(tree()));
    },
  };
}

/** The weight is a measured estimate of the text, its bytecode, the rules' plans, the schema and the outline. */
function linkAndWeigh(artifact: Artifact, testing: Json, source: string): Program {
  const program = link(artifact, testing);
  bytesOfProgram.set(program, 4 * (source.length + artifact.script.text.length) + 1_500 * artifact.plans.length);
  return program;
}

function compileHere(source: string, hash: string, analysis: Analysis): Compilation {
  const { ast, ok, schema, diagnostics } = analysis;
  if (!ok || !ast) return { diagnostics };
  try {
    const testing = testingSurface(ast, schema);
    const program = linkAndWeigh(build(ast), testing, source);
    const parts = { hash, source, program, schema, warnings: diagnostics, testing };
    return { compiled: rulesetOf(parts) };
  } catch (error) {
    return refused(error);
  }
}

async function compileInWorker(source: string, hash: string, customModules: string[]): Promise<Compilation> {
  const { diagnostics, code } = await runJob('compile', source, customModules);
  if (!code) return { diagnostics };
  const [schema, testing] = [await unpackLater(code.schema), await unpackLater(code.testing)];
  const program = linkAndWeigh(await unpackArtifact(code.artifact), testing, source);
  await new Promise(setImmediate);
  const { outline } = code;
  return {
    compiled: rulesetOf({ hash, source, program, schema, warnings: diagnostics, testing }, () => unpack(outline)),
  };
}

/** The same ruleset, compiled to report its steps. */
export function tracedProgram(compiled: CompiledRuleset): Program {
  let program = tracedPrograms.get(compiled);
  if (!program) {
    program = link(build(compiled.ast, { traced: true }), compiled.testing);
    tracedPrograms.set(compiled, program);
  }
  return program;
}

/** Undefined when `tracedProgram(compiled)` is quick already. */
export function prepareTraced(compiled: CompiledRuleset): Promise<void> | undefined {
  if (compiled.bundled || isSmall(compiled.source) || tracedPrograms.has(compiled)) return undefined;
  return runJob('compileTraced', compiled.source)
    .then(unpackArtifact)
    .then(
      (artifact) => void tracedPrograms.set(compiled, tracedPrograms.get(compiled) ?? link(artifact, compiled.testing)),
    );
}
