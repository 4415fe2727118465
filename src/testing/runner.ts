// Runs one ruleset's examples, in source order, on one fresh pico.
import type { Caller, CompiledRuleset, InstallRequest } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { briefJson, type Json, type JsonMap } from '../json.ts';
import { formatDiagnostic } from '../krl/diagnostic-format.ts';
import { hasType, typeOfValue } from '../surface/constraints.ts';
import { runJob } from '../worker/index.ts';
import { BranchTracer, type CoverageSum, coverageOf } from './coverage.ts';
import { type Example, examplesOf } from './examples.ts';
import { unmet } from './expectations.ts';
import type { SuiteResult, TestResult } from './report.ts';
import { openSandbox, type Sandbox, type SandboxOptions } from './sandbox.ts';

const OWNER: Caller = { kind: 'owner', anyCall: true };

export interface Subject extends InstallRequest {
  source: string;
  file?: string;
}

export interface TestOptions extends SandboxOptions {
  /** A ruleset that is used as a module. Bundled ones need not be given. */
  module(rid: string): Subject | undefined;
  /** Also gets the branches that the examples took. */
  coverage?: CoverageSum;
}

/** A sandbox, and the pico in it that runs the examples. */
type Bench = { sandbox: Sandbox; pico: PicoInfo; tracer: BranchTracer };

/** Installs the modules, deepest first, and then the ruleset. The engine names a module that is missing or in a cycle. */
async function install(bench: Bench, subject: Subject, options: TestOptions, seen = new Set<string>()): Promise<void> {
  const { pico } = bench;
  const { engine } = bench.sandbox;
  const { url, source, config } = subject;
  const { compiled } = await engine.compileAsync(source);
  if (compiled) seen.add(compiled.rid);
  for (const rid of compiled?.program.uses ?? []) {
    const module = seen.has(rid)
      ? undefined
      : (options.module(rid) ?? engine.bundled().find((each) => each.rid === rid));
    if (module) await install(bench, module, options, seen);
  }
  const bundled = engine.bundled().find((each) => each.source === source);
  if (!bundled) await engine.install(pico.id, { url, source, config });
  else if (!pico.rids.includes(bundled.rid)) await engine.install(pico.id, { url: `bundled:${bundled.rid}`, config });
}

/** Makes the example's call. Gives the names that its expectations see, and what is wrong already. */
async function perform(
  { sandbox: { engine }, pico }: Bench,
  rid: string,
  { target, step }: Example,
): Promise<{ names: JsonMap; problems: string[]; remark?: string }> {
  const eci = pico.uiEci;
  if (step.kind === 'event') {
    const { outcomes, directives, failure } = await engine.event({ eci, ...step }, OWNER);
    const outcome = outcomes.find((each) => each.rid === rid && each.rule === target);
    const names = { fired: outcome?.status === 'fired', directives: directives as unknown as Json, result: null };
    return {
      names,
      problems: failure ? [failure.error] : [],
      remark: outcome?.reason && `The rule did not fire: ${outcome.reason}.`,
    };
  }
  if (step.kind === 'skip') return { names: {}, problems: [] };
  const { args, returns } = step;
  const byName = Object.keys(args).map((name) => `${name} = __args{[${JSON.stringify(name)}]}`);
  const result = await (step.kind === 'query'
    ? engine.query({ eci, rid, name: target, args }, OWNER)
    : engine.evaluate(pico.id, rid, `${target}(${byName.join(', ')})`, { __args: args }));
  const problems = hasType(result, returns)
    ? []
    : [`It declares @returns ${returns}, but gave the ${typeOfValue(result)} ${briefJson(result)}.`];
  return { names: { fired: false, directives: [], result }, problems };
}

async function problemsOf(bench: Bench, rid: string, example: Example): Promise<string[]> {
  const { sandbox, pico, tracer } = bench;
  tracer.isOn = true;
  const { names, problems, remark } = await perform(bench, rid, example);
  await sandbox.settle();
  tracer.isOn = false;
  for (const source of example.expect) {
    const problem = await unmet(source, (text) => sandbox.engine.evaluate(pico.id, rid, text, names));
    if (problem) problems.push(problem);
  }
  return problems.length > 0 && remark ? [...problems, remark] : problems;
}

async function runExamples(bench: Bench, compiled: CompiledRuleset): Promise<TestResult[]> {
  const results: TestResult[] = [];
  let isStuck = false;
  for (const example of examplesOf(compiled)) {
    const { target, name, line, step } = example;
    const add = (status: TestResult['status'], message?: string) =>
      results.push({ target, name, line, status, message });
    if (step.kind === 'skip' || isStuck) {
      add('skipped', step.kind === 'skip' ? step.why : 'An earlier example left the pico busy.');
      continue;
    }
    bench.sandbox.takeTrouble();
    const problems = await problemsOf(bench, compiled.rid, example).catch((error: unknown) => {
      if (!(error instanceof PicoError)) throw error;
      isStuck = error.code === 'never_idle';
      return [error.message];
    });
    const { unanswered, faults } = bench.sandbox.takeTrouble();
    const [outside] = unanswered;
    problems.push(...faults.slice(0, 3).map(({ title, error }) => `${title}, which it set off, failed: ${error}`));
    if (outside && !isStuck) add('skipped', `It calls outside (${outside}). Give the result in answers.`);
    else if (problems.length > 0) add('failed', problems.join('\n'));
    else add('passed');
  }
  return results;
}

export async function testRuleset(subject: Subject, options: TestOptions): Promise<SuiteResult> {
  const { source, file } = subject;
  // An install only warns about a bad annotation, and would then leave its example out.
  const { ok, rid, diagnostics } = await runJob('check', source);
  if (!ok || rid === null) {
    const errors = diagnostics.filter(({ severity }) => severity === 'error').slice(0, 5);
    const error = errors.map((each) => formatDiagnostic(each, source, file ?? 'the source')).join('\n');
    return { rid, file, error, tests: [] };
  }
  const tracer = new BranchTracer();
  const sandbox = await openSandbox(options, tracer);
  try {
    const { engine, root } = sandbox;
    const bench = { sandbox, tracer, pico: (await engine.createPico(root.id, { name: 'Test' })).pico };
    await sandbox.settle();
    tracer.reset();
    await install(bench, subject, options);
    await sandbox.settle();
    // A ruleset that is only for roots, as io.picolabs.oauth is, uninstalls itself from a child.
    if (!engine.pico(bench.pico.id)?.rids.includes(rid)) {
      bench.pico = root;
      await install(bench, subject, options);
      await sandbox.settle();
    }
    const compiled = (await engine.compileAsync(source)).compiled as CompiledRuleset;
    const tests = await runExamples(bench, compiled);
    options.coverage?.add(compiled, tracer.takenIn(rid));
    return { rid, file, tests, coverage: coverageOf(compiled, tracer.takenIn(rid)) };
  } catch (error) {
    if (!(error instanceof PicoError)) throw error;
    return { rid, file, error: error.message, tests: [] };
  } finally {
    await sandbox.close();
  }
}
