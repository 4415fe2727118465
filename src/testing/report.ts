// The result of running examples and scenarios, as data, as text and as JUnit XML.
import { z } from 'zod';

const counts = { passed: z.int(), failed: z.int(), skipped: z.int() };

const testResult = z.object({
  target: z.string().describe('The rule or function.'),
  name: z.string().describe("The example's name."),
  line: z.int(),
  status: z.enum(['passed', 'failed', 'skipped']),
  message: z.string().optional().describe('Why it failed or was skipped.'),
});

const covered = z.object({
  covered: z.int(),
  total: z.int(),
  missed: z.array(z.object({ line: z.int(), label: z.string() })),
});

const rulesetCoverage = z.object({ rules: covered.describe('The rules that fired.'), branches: covered });

const suiteResult = z.object({
  rid: z.string().nullable(),
  file: z.string().optional(),
  error: z.string().optional().describe('Why it could not be installed. That counts as one failure.'),
  tests: z.array(testResult),
  coverage: rulesetCoverage.optional(),
});

const scenarioResult = z.object({
  name: z.string(),
  file: z.string().optional(),
  status: z.enum(['passed', 'failed']),
  steps: z.int().describe('How many steps passed.'),
  line: z.int().optional().describe('Where it failed.'),
  message: z.string().optional(),
  assumed: z
    .array(z.string())
    .optional()
    .describe('Requests with `retry` that had no answer, and were taken as delivered.'),
  coverage: z.number().optional().describe("The percentage of its mesh's branches that it took."),
});

const totalCoverage = z.object({
  percent: z.number(),
  floor: z.number().optional(),
  rulesets: z.array(rulesetCoverage.extend({ rid: z.string() })),
});

export const testReport = z.object({
  ok: z.boolean().describe('Nothing failed.'),
  ...counts,
  rulesets: z.array(suiteResult),
  scenarios: z.array(scenarioResult).optional(),
  coverage: totalCoverage.optional().describe('The branches that all the tests took together.'),
  notes: z.array(z.string()).optional().describe('That there were no tests, or that the floor was not met.'),
});

export type TestResult = z.output<typeof testResult>;
export type SuiteResult = z.output<typeof suiteResult>;
export type ScenarioResult = z.output<typeof scenarioResult>;
export type RulesetCoverage = z.output<typeof rulesetCoverage>;
export type TotalCoverage = z.output<typeof totalCoverage>;
export type TestReport = z.output<typeof testReport>;

const MISSED_SHOWN = 10;

/** A scenario counts as one test. With `requireTests`, a run in which none passed fails. */
export function reportOf(
  rulesets: SuiteResult[],
  { scenarios, coverage, requireTests }: Pick<TestReport, 'scenarios' | 'coverage'> & { requireTests?: boolean } = {},
): TestReport {
  const all = [...rulesets.flatMap(({ tests }) => tests), ...(scenarios ?? [])];
  const count = (status: TestResult['status']) => all.filter((test) => test.status === status).length;
  const failed = count('failed') + rulesets.filter(({ error }) => error !== undefined).length;
  const isEmpty = count('passed') + failed === 0;
  const isBelow = coverage !== undefined && coverage.percent < (coverage.floor ?? 0);
  const notes = [
    ...(isEmpty ? ['No tests were run: there is no @example that can run, and no scenario.'] : []),
    ...(isBelow ? [`Coverage is ${coverage.percent}%, below the floor of ${coverage.floor}%.`] : []),
  ];
  const ok = failed === 0 && !isBelow && !(isEmpty && requireTests);
  const counted = { ok, passed: count('passed'), failed, skipped: count('skipped') };
  return { ...counted, rulesets, scenarios, coverage, ...(notes.length > 0 && { notes }) };
}

const indented = (text: string) => text.replace(/^/gm, '        ');
const MARKS = { passed: 'pass', failed: 'FAIL', skipped: 'skip' };

function showSuite({ rid, file, error, tests, coverage }: SuiteResult, allMissed: boolean): string[] {
  const lines = [rid && file ? `${rid} (${file})` : (rid ?? file ?? 'the source')];
  if (error !== undefined) lines.push('  FAIL  it could not be installed', indented(error));
  else if (tests.length === 0) lines.push('  It has no @example.');
  for (const { status, target, name, line, message } of tests)
    lines.push(
      `  ${MARKS[status]}  ${target}: ${name}${message ? ` (line ${line})` : ''}`,
      ...(message ? [indented(message)] : []),
    );
  return coverage ? [...lines, ...showCoverage('Covered', coverage, allMissed)] : lines;
}

/** A short list of the branches that were not taken is always shown, and with `allMissed` a long one too. */
function showCoverage(opening: string, { rules, branches }: RulesetCoverage, allMissed: boolean): string[] {
  const missed = allMissed || branches.missed.length <= MISSED_SHOWN ? branches.missed : [];
  return [
    `  ${opening} ${rules.covered} of ${rules.total} rules and ${branches.covered} of ${branches.total} branches.`,
    ...missed.map(({ line, label }) => `    not taken, line ${line}: ${label}`),
  ];
}

function showScenario({ name, file, status, steps, line, message, assumed = [] }: ScenarioResult): string[] {
  const place = line === undefined ? '' : ` (${file === undefined ? 'line ' : `${file}:`}${line})`;
  return [
    `  ${MARKS[status]}  ${name}${message ? place : `: ${steps} steps`}`,
    ...(message ? [indented(message)] : []),
    ...assumed.map((call) => indented(`Taken as delivered, since no answer fits: ${call}`)),
  ];
}

export function showReport(report: TestReport, allMissed = false): string {
  const { rulesets, scenarios = [], coverage, notes = [], passed, failed, skipped } = report;
  // What a ruleset's examples miss, a scenario may take.
  const total = scenarios.length > 0 ? coverage : undefined;
  return [
    ...rulesets.flatMap((suite) => showSuite(total ? { ...suite, coverage: undefined } : suite, allMissed)),
    ...(scenarios.length > 0 ? ['Scenarios', ...scenarios.flatMap(showScenario)] : []),
    ...(total ? [`Coverage: ${total.percent}% of all branches`] : []),
    ...(total?.rulesets ?? []).flatMap((each) => showCoverage(`${each.rid}:`, each, allMissed)),
    ...notes,
    `${passed} passed, ${failed} failed, ${skipped} skipped`,
  ].join('\n');
}

/** XML 1.0 cannot hold most control characters, even escaped. */
const xml = (text: string) =>
  text
    .replace(/[^\P{Cc}\t\n\r]|[\p{Cs}\uFFFE\uFFFF]/gu, '\uFFFD')
    .replace(/[<>&"\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);

function element(
  name: string,
  attributes: Record<string, string | number | undefined>,
  children: string[] = [],
): string[] {
  const pairs = Object.entries(attributes).map(([key, value]) =>
    value === undefined ? '' : ` ${key}="${xml(String(value))}"`,
  );
  const start = `<${name}${pairs.join('')}`;
  return children.length === 0 ? [`${start}/>`] : [`${start}>`, ...children.map((line) => `  ${line}`), `</${name}>`];
}

const totals = ({ passed, failed, skipped }: TestReport) => ({
  tests: passed + failed + skipped,
  failures: failed,
  errors: 0,
  skipped,
});

export function junitOf(report: TestReport): string {
  const suites = report.rulesets.flatMap((suite) => {
    const { rid, file, error, tests } = suite;
    const classname = rid ?? file ?? 'source';
    const install =
      error === undefined
        ? []
        : element('testcase', { classname, name: 'install', file }, element('failure', { message: error }));
    const cases = tests.flatMap(({ target, name, line, status, message }) => {
      const verdict = status === 'passed' ? [] : element(status === 'failed' ? 'failure' : 'skipped', { message });
      return element('testcase', { classname, name: `${target}: ${name}`, file, line }, verdict);
    });
    return element('testsuite', { name: classname, ...totals(reportOf([suite])) }, [...install, ...cases]);
  });
  const { scenarios = [] } = report;
  const cases = scenarios.flatMap(({ name, file, line, message }) => {
    const verdict = message === undefined ? [] : element('failure', { message });
    return element('testcase', { classname: 'scenarios', name, file, line }, verdict);
  });
  if (cases.length > 0)
    suites.push(...element('testsuite', { name: 'scenarios', ...totals(reportOf([], { scenarios })) }, cases));
  return ['<?xml version="1.0" encoding="UTF-8"?>', ...element('testsuites', totals(report), suites), ''].join('\n');
}
