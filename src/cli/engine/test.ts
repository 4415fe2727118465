// `engine test`: the examples of KRL files, and scenarios, as tests. It needs no running engine and touches no home.
import { readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { cannedRunners } from '../../agents/canned.ts';
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { decodeSource } from '../../krl/syntax/decode.ts';
import { parseRuleset } from '../../krl/syntax/parse.ts';
import { parseInput } from '../../ops/input.ts';
import { CoverageSum } from '../../testing/coverage.ts';
import { junitOf, reportOf, type ScenarioResult, showReport, type SuiteResult } from '../../testing/report.ts';
import { type Subject, type TestOptions, testRuleset } from '../../testing/runner.ts';
import { findOperation } from '../../ops/index.ts';
import { findInputs, hasEnding, readBytes, writeFile } from '../krl/files.ts';
import { parseJson } from './operations.ts';
import { print } from './output.ts';
import { configOf, type GlobalFlags } from './settings.ts';

interface TestFlags extends GlobalFlags {
  junit?: string;
  coverage?: boolean;
  minCoverage?: number;
  requireTests?: boolean;
  answers?: string;
  rulesetConfig?: string;
}

const SCENARIO_ENDINGS = ['.scenario.yaml', '.scenario.yml'];

const readText = (file: string) => decodeSource(readBytes(file));

function subjectAt(file: string): Subject {
  return { file, url: pathToFileURL(file).href, source: readText(file) };
}

/** Finds a module among the files that were named, or beside the one that is tested. */
function moduleFinder(paths: string[]): (beside: string, rid: string) => Subject | undefined {
  const known = new Map<string, { rid?: string; subject?: Subject }>();
  function read(path: string) {
    if (!known.has(path)) {
      try {
        const subject = subjectAt(path);
        known.set(path, { subject, rid: parseRuleset(subject.source).ast?.rid.text });
      } catch {
        // A file that cannot be read is no module. If it was named, its own test says why.
        known.set(path, {});
      }
    }
    return known.get(path);
  }
  return (beside, rid) => {
    const siblings = readdirSync(dirname(beside))
      .filter((name) => /\.krl$/i.test(name))
      .sort();
    const candidates = [...siblings.map((name) => join(dirname(beside), name)), ...paths];
    return read(candidates.find((path) => read(path)?.rid === rid) ?? '')?.subject;
  };
}

export async function test(args: string[], flags: TestFlags): Promise<void> {
  const given: JsonMap = {};
  if (flags.answers) given.answers = await parseJson('answers', flags.answers);
  if (flags.rulesetConfig) given.config = await parseJson('ruleset-config', flags.rulesetConfig);
  const { answers, config } = parseInput(findOperation('run_tests'), given) as Pick<TestOptions, 'answers'> &
    Pick<Subject, 'config'>;
  const { limits } = configOf(flags);
  const { paths } = await findInputs(args.length > 0 ? args : ['.'], ['.krl', ...SCENARIO_ENDINGS]);
  const isScenario = (path: string) => hasEnding(path, ['.yaml', '.yml']);
  const findModule = moduleFinder(paths.filter((path) => !isScenario(path)));
  const coverage = new CoverageSum();
  const rulesetRoots = paths.map((path) => dirname(resolve(path)));
  const shared = { limits, answers, coverage, rulesetRoots, cannedRunners };
  const suites: SuiteResult[] = [];
  const scenarios: ScenarioResult[] = [];
  for (const file of paths) {
    try {
      if (isScenario(file)) {
        const { runScenario } = await import('../../testing/scenario.ts');
        scenarios.push(await runScenario({ ...shared, file, text: readText(file), read: readText }));
      } else {
        const module = (rid: string) => findModule(file, rid);
        suites.push(await testRuleset({ ...subjectAt(file), config }, { ...shared, module }));
      }
    } catch (error) {
      if (!(error instanceof PicoError)) throw error;
      suites.push({ rid: null, file, error: error.message, tests: [] });
    }
  }
  const { minCoverage, requireTests } = flags;
  const report = reportOf(suites, { scenarios, coverage: coverage.total(minCoverage), requireTests });
  print(flags, report, showReport(report, flags.coverage));
  if (flags.junit) writeFile(flags.junit, junitOf(report));
  if (!report.ok) process.exitCode = 1;
}
