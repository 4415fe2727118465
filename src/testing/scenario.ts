// Runs a scenario: builds its mesh in a throw-away engine, then takes its steps on a simulated clock.
import { basename, dirname, resolve } from 'node:path';
import { Applier, planManifest } from '../deploy/index.ts';
import { tagOfName } from '../deploy/plan-channels.ts';
import type { SourceOptions } from '../deploy/sources.ts';
import { YamlFile } from '../deploy/yaml-file.ts';
import type { CompiledRuleset } from '../engine/api.ts';
import { WRANGLER_RID } from '../engine/platform.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import type { Json, JsonMap } from '../json.ts';
import { unlessEmpty } from '../surface/collections.ts';
import { findPico, pathOf } from '../tools/paths.ts';
import { PicoTree } from '../tools/pico-tree.ts';
import { SimulatedClock } from './clock.ts';
import { BranchTracer, CoverageSum } from './coverage.ts';
import { unmet } from './expectations.ts';
import type { ScenarioResult } from './report.ts';
import { openSandbox, type Sandbox, type SandboxOptions } from './sandbox.ts';
import { durationMs, type Step, scenarioFormat } from './scenario-format.ts';

const DEFAULT_START = '2030-01-01T00:00:00Z';
const MAX_TIMER_RUNS = 100_000;
const SHOWN_FAULTS = 3;
const SHOWN_ASSUMED = 10;

export interface ScenarioOptions extends Omit<SandboxOptions, 'clock'> {
  /** The scenario's own path, if it is a file. */
  file?: string;
  text: string;
  /** Reads the manifest that it names. */
  read: (path: string) => string | Promise<string>;
  /** Reads a ruleset's URL. Default: any local file. */
  fetch?: SourceOptions['fetch'];
  coverage: CoverageSum;
}

class ScenarioRun {
  private directives: Json = [];

  constructor(
    private readonly sandbox: Sandbox,
    private readonly clock: SimulatedClock,
    private readonly tracer: BranchTracer,
  ) {}

  async build(mesh: string | JsonMap, { file, read, fetch }: ScenarioOptions): Promise<void> {
    const { engine, store, root } = this.sandbox;
    const isFile = typeof mesh === 'string';
    const path = isFile ? resolve(dirname(file ?? '/'), mesh.replaceAll('\\', '/')) : file && resolve(file);
    const plan = await planManifest({
      engine,
      store,
      top: root,
      file: path,
      text: isFile ? await read(path ?? mesh) : JSON.stringify(mesh),
      fetch: fetch ?? ((url) => engine.fetchSource(url)),
      isSecretSet: () => true,
    });
    await new Applier(plan).build();
  }

  /** Does the work and lets the mesh come to rest. Gives what went wrong, there or anywhere in the mesh. */
  async problemsOf(work: () => Promise<string | undefined | void>): Promise<string[]> {
    const { sandbox, clock } = this;
    const problems: string[] = [];
    try {
      const problem = await work();
      if (problem) problems.push(problem);
      await clock.advance(0, () => sandbox.settle());
    } catch (error) {
      if (!(error instanceof PicoError)) throw error;
      problems.push(error.message);
    }
    const { unanswered, faults } = sandbox.takeTrouble();
    if (unanswered[0]) return [`It calls outside (${unanswered[0]}). Give the result in answers.`];
    const elsewhere = faults
      .slice(0, SHOWN_FAULTS)
      .map(({ picoId, title, error }) => `${title} failed on ${pathOf(sandbox.engine, picoId)}: ${error}`);
    return [...problems, ...elsewhere];
  }

  async take({ send, advance, expect, answers }: Step): Promise<string | undefined> {
    if (answers) this.sandbox.answers = [...answers, ...this.sandbox.answers];
    if (advance) await this.advance(durationMs(advance));
    return (send && this.send(send)) ?? (expect && this.expect(expect));
  }

  /** The mesh's own rulesets. Branches are counted by rid, so one that runs in two versions cannot be measured. */
  async rulesets(): Promise<CompiledRuleset[]> {
    const { engine, root } = this.sandbox;
    const tree = PicoTree.of(engine);
    const top = tree.node(root.id);
    const found = new Map<string, CompiledRuleset>();
    for await (const { id } of tree.walk(top ? [top] : []))
      for (const { compiled } of engine.rulesets(id))
        if (compiled && !compiled.bundled) found.set(compiled.hash, compiled);
    const all = [...found.values()];
    return all.filter((each) => !all.some((other) => other !== each && other.rid === each.rid));
  }

  private picoAt(path = '/'): Promise<PicoInfo> {
    return findPico({ engine: this.sandbox.engine, tops: [this.sandbox.root.id] }, path);
  }

  private async advance(ms: number): Promise<void> {
    let runs = 0;
    await this.clock.advance(ms, () => {
      if (++runs <= MAX_TIMER_RUNS) return this.sandbox.settle();
      throw new PicoError('failed', 'never_idle', `Timers fired more than ${MAX_TIMER_RUNS} times. Advance less far.`);
    });
  }

  private async send({ pico: path, event, attrs = {}, channel, fails }: NonNullable<Step['send']>) {
    const { engine } = this.sandbox;
    const pico = await this.picoAt(path);
    const [tag = ''] = channel === undefined ? [] : tagOfName(channel);
    const eci = tag ? engine.channels(pico.id).find(({ tags }) => tags.includes(tag))?.id : pico.uiEci;
    if (eci === undefined) return `${pathOf(engine, pico.id)} has no channel "${channel}".`;
    const colon = event.indexOf(':');
    const call = { eci, domain: event.slice(0, colon), name: event.slice(colon + 1), attrs };
    this.directives = [];
    let failure: { error: string; code: string } | undefined;
    try {
      const report = await engine.event(call, tag ? { kind: 'outside' } : { kind: 'owner', anyCall: true });
      this.directives = report.directives.map(({ name, options }) => ({ name, options }));
      failure = report.failure;
    } catch (error) {
      if (!(error instanceof PicoError)) throw error;
      failure = error.toJSON();
    }
    if (fails === undefined) return failure?.error;
    if (failure && (failure.code === fails || failure.error.includes(fails))) return undefined;
    return `Expected it to fail with "${fails}", but ${failure ? `the error was: ${failure.error}` : 'it succeeded.'}`;
  }

  private async expect({ pico: path, rid = WRANGLER_RID, that }: NonNullable<Step['expect']>) {
    const { engine, outsideCalls } = this.sandbox;
    const { id } = await this.picoAt(path);
    const names = { directives: this.directives, outsideCalls: [...outsideCalls] };
    this.tracer.isOn = false;
    try {
      return await unmet(that, (source) => engine.evaluate(id, rid, source, names));
    } finally {
      this.tracer.isOn = true;
    }
  }
}

/** It stops at the first step that fails, since those after it rest on it. */
export async function runScenario(options: ScenarioOptions): Promise<ScenarioResult> {
  const { file } = options;
  const yaml = new YamlFile(file ?? 'scenario', options.text);
  const scenario = yaml.read(scenarioFormat);
  const name = scenario?.name ?? basename(file ?? 'scenario').replace(/\.scenario\.ya?ml$/i, '');
  if (!scenario) {
    const message = yaml.mistakes.map(({ line, message }) => `Line ${line}: ${message}`).join('\n');
    return { name, file, status: 'failed', steps: 0, line: yaml.mistakes[0]?.line, message };
  }
  const clock = new SimulatedClock(scenario.start ?? DEFAULT_START);
  const tracer = new BranchTracer();
  const answers = [...(scenario.answers ?? []), ...(options.answers ?? [])];
  const sandbox = await openSandbox({ ...options, answers, clock }, tracer);
  try {
    const run = new ScenarioRun(sandbox, clock, tracer);
    let place: (string | number)[] = ['mesh'];
    let steps = 0;
    let problems = await run.problemsOf(async () => {
      for (const mesh of [scenario.mesh].flat()) await run.build(mesh, options);
    });
    for (const [index, step] of scenario.steps.entries()) {
      if (problems.length > 0) break;
      place = ['steps', index];
      problems = await run.problemsOf(() => run.take(step));
      if (problems.length === 0) steps++;
    }
    const own = new CoverageSum();
    for (const compiled of await run.rulesets())
      for (const sum of [own, options.coverage]) sum.add(compiled, tracer.takenIn(compiled.rid));
    const { percent } = own.total();
    if (problems.length === 0 && percent < (scenario.coverage ?? 0)) {
      place = ['coverage'];
      problems = [`It covers ${percent}% of the mesh's branches, and its floor is ${scenario.coverage}%.`];
    }
    const result = {
      name,
      file,
      steps,
      coverage: percent,
      ...unlessEmpty('assumed', [...sandbox.assumed].slice(0, SHOWN_ASSUMED)),
    };
    if (problems.length === 0) return { ...result, status: 'passed' };
    return { ...result, status: 'failed', line: yaml.locate(place, '').line, message: problems.join('\n') };
  } finally {
    await sandbox.close();
  }
}
