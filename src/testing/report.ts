// The result of running examples, as data, as text and as JUnit XML.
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

const suiteResult = z.object({
  rid: z.string().nullable(),
  file: z.string().optional(),
  error: z.string().optional().describe('Why it could not be installed. That counts as one failure.'),
  tests: z.array(testResult),
  coverage: z.object({ rules: covered.describe('The rules that fired.'), branches: covered }).optional(),
});

export const testReport = z.object({
  ok: z.boolean().describe('Nothing failed.'),
  ...counts,
  rulesets: z.array(suiteResult),
});

export type TestResult = z.output<typeof testResult>;
export type SuiteResult = z.output<typeof suiteResult>;
export type TestReport = z.output<typeof testReport>;

const MISSED_SHOWN = 10;

export function reportOf(rulesets: SuiteResult[]): TestReport {
  const count = (status: TestResult['status']) =>
    rulesets.flatMap(({ tests }) => tests).filter((test) => test.status === status).length;
  const failed = count('failed') + rulesets.filter(({ error }) => error !== undefined).length;
  return { ok: failed === 0, passed: count('passed'), failed, skipped: count('skipped'), rulesets };
}

const indented = (text: string) => text.replace(/^/gm, '        ');
const MARKS = { passed: 'pass', failed: 'FAIL', skipped: 'skip' };

function showSuite({ rid, file, error, tests, coverage }: SuiteResult, withMissed: boolean): string[] {
  const lines = [rid && file ? `${rid} (${file})` : (rid ?? file ?? 'the source')];
  if (error !== undefined) lines.push('  FAIL  it could not be installed', indented(error));
  else if (tests.length === 0) lines.push('  It has no @example.');
  for (const { status, target, name, line, message } of tests)
    lines.push(
      `  ${MARKS[status]}  ${target}: ${name}${message ? ` (line ${line})` : ''}`,
      ...(message ? [indented(message)] : []),
    );
  if (!coverage) return lines;
  const { rules, branches } = coverage;
  const missed = withMissed ? branches.missed : [];
  return [
    ...lines,
    `  Covered ${rules.covered} of ${rules.total} rules and ${branches.covered} of ${branches.total} branches.`,
    ...missed.map(({ line, label }) => `    not taken, line ${line}: ${label}`),
  ];
}

/** A short list of the branches that were not taken is always shown, and with `allMissed` a long one too. */
export function showReport({ rulesets, passed, failed, skipped }: TestReport, allMissed = false): string {
  const suites = rulesets.flatMap((suite) =>
    showSuite(suite, allMissed || (suite.coverage?.branches.missed.length ?? 0) <= MISSED_SHOWN),
  );
  return [...suites, `${passed} passed, ${failed} failed, ${skipped} skipped`].join('\n');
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
  return ['<?xml version="1.0" encoding="UTF-8"?>', ...element('testsuites', totals(report), suites), ''].join('\n');
}
