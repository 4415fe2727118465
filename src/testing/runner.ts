// Runs one ruleset's examples, in source order, on one fresh pico.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller, CompiledRuleset, InstallRequest } from '../engine/api.ts';
import { tracedProgram } from '../engine/index.ts';
import { PicoError } from '../errors.ts';
import { briefJson, type Json, type JsonMap } from '../json.ts';
import { formatDiagnostic } from '../krl/diagnostic-format.ts';
import { analyze } from '../surface/analyze.ts';
import { hasType, typeOfValue } from '../surface/constraints.ts';
import { type Example, examplesOf } from './examples.ts';
import { unmet } from './expectations.ts';
import type { SuiteResult, TestResult } from './report.ts';
import { openSandbox, type Sandbox, type SandboxOptions } from './sandbox.ts';

const OWNER: Caller = { kind: 'owner', anyCall: true };
const SETTLE_MS = 10_000;

export interface Subject extends InstallRequest {
  source: string;
  file?: string;
}

export interface TestOptions extends SandboxOptions {
  /** A ruleset that is used as a module. Bundled ones need not be given. */
  module(rid: string): Subject | undefined;
}

/** Which branches of one ruleset were taken while `isOn`. Expectations run with it off. */
class Coverage {
  readonly taken = new Set<number>();
  isOn = true;

  constructor(private readonly rid: string) {}

  rule(): void {}
  binding(): void {}
  branch(rid: string, index: number): void {
    if (this.isOn && rid === this.rid) this.taken.add(index);
  }

  of(compiled: CompiledRuleset): SuiteResult['coverage'] {
    const branches = tracedProgram(compiled).branches.map((branch, index) => ({
      ...branch,
      isTaken: this.taken.has(index),
    }));
    const tally = (all: typeof branches, labelOf: (branch: (typeof branches)[number]) => string) => {
      const missed = all
        .filter(({ isTaken }) => !isTaken)
        .map((branch) => ({ line: branch.line, label: labelOf(branch) }));
      return { covered: all.length - missed.length, total: all.length, missed: missed.sort((a, b) => a.line - b.line) };
    };
    return {
      rules: tally(
        branches.filter(({ label }) => label === 'fired'),
        ({ rule = '' }) => rule,
      ),
      branches: tally(branches, ({ rule, label }) => (rule ? `rule ${rule}: ${label}` : label)),
    };
  }
}

/** Installs the modules, deepest first, and then the ruleset. The engine names a module that is missing or in a cycle. */
async function install(
  sandbox: Sandbox,
  subject: Subject,
  options: TestOptions,
  seen = new Set<string>(),
): Promise<void> {
  const { engine, pico } = sandbox;
  const { url, source, config } = subject;
  const { compiled } = engine.compile(source);
  if (compiled) seen.add(compiled.rid);
  for (const rid of compiled?.program.uses ?? []) {
    const module = seen.has(rid)
      ? undefined
      : (options.module(rid) ?? engine.bundled().find((each) => each.rid === rid));
    if (module) await install(sandbox, module, options, seen);
  }
  const bundled = engine.bundled().find((each) => each.source === source);
  if (!bundled) await engine.install(pico.id, { url, source, config });
  else if (!pico.rids.includes(bundled.rid)) await engine.install(pico.id, { url: `bundled:${bundled.rid}`, config });
}

/** Lets the events that an example sent be handled. */
async function settle({ engine }: Sandbox): Promise<void> {
  const done = new AbortController();
  const isStuck = await Promise.race([engine.idle(), sleep(SETTLE_MS, true, { signal: done.signal })]).finally(() =>
    done.abort(),
  );
  if (isStuck)
    throw new PicoError(
      'failed',
      'never_idle',
      `The events that it set off were still going after ${SETTLE_MS / 1000} seconds.`,
    );
}

/** Makes the example's call. Gives the names that its expectations see, and what is wrong already. */
async function perform(
  sandbox: Sandbox,
  rid: string,
  { target, step }: Example,
): Promise<{ names: JsonMap; problems: string[]; remark?: string }> {
  const { engine, pico } = sandbox;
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

async function problemsOf(sandbox: Sandbox, rid: string, example: Example, coverage: Coverage): Promise<string[]> {
  const { engine, pico } = sandbox;
  const faults: string[] = [];
  const stopListening = engine.subscribe((notice) => {
    if (notice.type !== 'log' || notice.entry.kind !== 'event' || notice.entry.caller === 'owner') return;
    if (notice.entry.error) faults.push(`${notice.entry.title}, which it set off, failed: ${notice.entry.error.error}`);
  });
  try {
    coverage.isOn = true;
    const { names, problems, remark } = await perform(sandbox, rid, example);
    await settle(sandbox);
    coverage.isOn = false;
    for (const source of example.expect) {
      const problem = await unmet(source, (text) => engine.evaluate(pico.id, rid, text, names));
      if (problem) problems.push(problem);
    }
    return [...problems, ...faults.slice(0, 3), ...(problems.length > 0 && remark ? [remark] : [])];
  } finally {
    stopListening();
  }
}

async function runExamples(sandbox: Sandbox, compiled: CompiledRuleset, coverage: Coverage): Promise<TestResult[]> {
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
    sandbox.unanswered.length = 0;
    const problems = await problemsOf(sandbox, compiled.rid, example, coverage).catch((error: unknown) => {
      if (!(error instanceof PicoError)) throw error;
      isStuck = error.code === 'never_idle';
      return [error.message];
    });
    const [outside] = sandbox.unanswered;
    if (outside && !isStuck) add('skipped', `It calls outside (${outside}). Give the result in answers.`);
    else if (problems.length > 0) add('failed', problems.join('\n'));
    else add('passed');
  }
  return results;
}

export async function testRuleset(subject: Subject, options: TestOptions): Promise<SuiteResult> {
  const { source, file } = subject;
  // An install only warns about a bad annotation, and would then leave its example out.
  const { ast, rid, diagnostics } = analyze(source);
  if (rid === null) {
    const errors = diagnostics.filter(({ severity }) => severity === 'error').slice(0, 5);
    const error = errors.map((each) => formatDiagnostic(each, source, file ?? 'the source')).join('\n');
    return { rid: ast?.rid.text ?? null, file, error, tests: [] };
  }
  const coverage = new Coverage(rid);
  const sandbox = await openSandbox(options, coverage);
  try {
    coverage.taken.clear();
    await install(sandbox, subject, options);
    await settle(sandbox);
    const { engine, pico } = sandbox;
    // A ruleset that is only for roots, as io.picolabs.oauth is, uninstalls itself from a child.
    if (!engine.pico(pico.id)?.rids.includes(rid)) {
      sandbox.pico = engine.pico(pico.meshId) ?? pico;
      await install(sandbox, subject, options);
      await settle(sandbox);
    }
    const compiled = engine.compile(source).compiled as CompiledRuleset;
    return { rid, file, tests: await runExamples(sandbox, compiled, coverage), coverage: coverage.of(compiled) };
  } catch (error) {
    if (!(error instanceof PicoError)) throw error;
    return { rid, file, error: error.message, tests: [] };
  } finally {
    await sandbox.close();
  }
}
