// Running a ruleset's examples, and scenarios, as tests.
import { dirname } from 'node:path';
import { z } from 'zod';
import { answers } from './calls.ts';
import { fetchAsOwner, type OperationContext } from './context.ts';
import { defineOperation } from './define.ts';
import { record, text } from './fields.ts';
import { invalidArguments } from './input.ts';
import { installedRuleset, isBundled } from './installed.ts';
import { readText } from './files.ts';
import { sourceAt } from './install.ts';
import { junitOf, reportOf, showReport, type SuiteResult, testReport } from '../testing/report.ts';
import type { Subject } from '../testing/runner.ts';

async function subjectsOf(
  context: OperationContext,
  { source, url, rid }: { source?: string; url?: string; rid?: string },
): Promise<Subject[]> {
  const { engine, pico } = context;
  if ([source, url, rid].filter((each) => each !== undefined).length > 1)
    throw invalidArguments('run_tests', [{ argument: 'source', problem: 'and "url" and "rid" exclude each other' }]);
  if (source !== undefined) return [{ source }];
  if (url !== undefined) return [{ source: await sourceAt(context, url), file: url }];
  const chosen =
    rid === undefined ? engine.rulesets(pico.id).filter((each) => !isBundled(each)) : [installedRuleset(context, rid)];
  if (chosen.length > 0) return chosen.map(({ source, config }) => ({ source, config }));
  const problem = `or "url" is required, since the pico "${pico.name}" has only bundled rulesets`;
  throw invalidArguments('run_tests', [{ argument: 'source', problem }]);
}

const runTests = defineOperation({
  name: 'run_tests',
  description:
    'Test a ruleset: run each @example in a throw-away engine, and check its @expect lines and declared return type. ' +
    'Gives the failures, and rule and branch coverage. No live pico is touched and nothing calls outside.',
  effect: 'read',
  listing: 'everyday',
  input: {
    source: text(
      'The whole ruleset. The command and the developer server also take the path of a .krl file.',
    ).optional(),
    url: text('Where to fetch it, instead.').optional(),
    rid: text('A ruleset installed on the pico, instead. Default: all of them that are not bundled.').optional(),
    eci: text('The pico that has `rid`, and any modules that the ruleset uses. Default: the root pico.').optional(),
    config: record('What the ruleset reads as meta:rulesetConfig.').optional(),
    answers: answers.describe('Results for HTTP calls. An example that makes a call which none fits is skipped.'),
    junit: z.boolean().optional().describe('Also give the report as JUnit XML.'),
  },
  positional: ['source'],
  output: testReport.extend({ junit: z.string().optional() }),
  failed: ({ ok }) => !ok,
  show: (output) => output.junit ?? showReport(output),
  async run(input, context) {
    const { testRuleset } = await import('../testing/runner.ts');
    const { cannedRunners } = await import('../agents/canned.ts');
    const { limits, rulesetRoots } = context.engine.settings;
    const installed = context.engine
      .rulesets(context.pico.id)
      .map(({ rid, source, config }) => ({ rid, source, config }));
    const options = {
      limits,
      rulesetRoots,
      cannedRunners,
      answers: input.answers,
      module: (rid: string) => installed.find((each) => each.rid === rid),
    };
    const suites: SuiteResult[] = [];
    for (const subject of await subjectsOf(context, input))
      suites.push(await testRuleset({ ...subject, config: input.config ?? subject.config }, options));
    const report = reportOf(suites);
    return { ...report, junit: input.junit ? junitOf(report) : undefined };
  },
});

const runScenario = defineOperation({
  name: 'run_scenario',
  description:
    'Test a whole mesh: build a manifest in a throw-away engine, then send events, move the clock and check the state. ' +
    'read_docs has the form under "deploy". No live pico is touched and nothing calls outside.',
  effect: 'read',
  input: {
    file: text("The scenario, a YAML file on the engine's machine.").optional(),
    scenario: text('The scenario itself, instead, with its manifest written under `mesh`.').optional(),
  },
  positional: ['file'],
  output: testReport,
  failed: ({ ok }) => !ok,
  show: (output) => showReport(output),
  async run({ file, scenario }, context) {
    const [{ runScenario }, { CoverageSum }] = await Promise.all([
      import('../testing/scenario.ts'),
      import('../testing/coverage.ts'),
    ]);
    const read = (path: string) => readText(context, 'file', path);
    const text = file === undefined ? scenario : await read(file);
    if (text === undefined || (file !== undefined && scenario !== undefined))
      throw invalidArguments('run_scenario', [
        { argument: 'file', problem: 'or "scenario" is required, and not both' },
      ]);
    const { limits, rulesetRoots } = context.engine.settings;
    const { cannedRunners } = await import('../agents/canned.ts');
    const coverage = new CoverageSum();
    const result = await runScenario({
      limits,
      cannedRunners,
      rulesetRoots: file === undefined ? rulesetRoots : [...rulesetRoots, dirname(file)],
      file,
      text,
      read,
      fetch: (url) => fetchAsOwner(context, url),
      coverage,
    });
    return reportOf([], { scenarios: [result], coverage: coverage.total() });
  },
});

export const testOperations = [runTests, runScenario];
