// `engine test`: the examples of KRL files as tests. It needs no running engine and touches no home.
import { readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { decodeSource } from '../../krl/syntax/decode.ts';
import { parseRuleset } from '../../krl/syntax/parse.ts';
import { parseInput } from '../../ops/input.ts';
import { junitOf, reportOf, showReport, type SuiteResult } from '../../testing/report.ts';
import { type Subject, type TestOptions, testRuleset } from '../../testing/runner.ts';
import { findOperation } from '../../ops/index.ts';
import { findInputs, readBytes, writeFile } from '../krl/files.ts';
import { parseJson } from './operations.ts';
import { print } from './output.ts';
import { configOf, type GlobalFlags } from './settings.ts';

interface TestFlags extends GlobalFlags {
  junit?: string;
  coverage?: boolean;
  answers?: string;
  rulesetConfig?: string;
}

function subjectAt(file: string): Subject {
  return { file, url: pathToFileURL(file).href, source: decodeSource(readBytes(file)) };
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
  const { paths } = await findInputs(args);
  const findModule = moduleFinder(paths);
  const rulesetRoots = paths.map((path) => dirname(resolve(path)));
  const suites: SuiteResult[] = [];
  for (const file of paths) {
    try {
      const options = { limits, rulesetRoots, answers, module: (rid: string) => findModule(file, rid) };
      suites.push(await testRuleset({ ...subjectAt(file), config }, options));
    } catch (error) {
      if (!(error instanceof PicoError)) throw error;
      suites.push({ rid: null, file, error: error.message, tests: [] });
    }
  }
  const report = reportOf(suites);
  print(flags, report, showReport(report, flags.coverage));
  if (flags.junit) writeFile(flags.junit, junitOf(report));
  if (!report.ok) process.exitCode = 1;
}
