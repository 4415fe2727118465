// What the command prints: JSON with `--json`, otherwise text for people.
import { errorBody } from '../../ops/client/connection.ts';
import type { GlobalFlags } from './settings.ts';

/** Names and logs come from rulesets and their callers, so they may not steer the terminal. */
function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (control) => (control === '\r' ? '' : '\uFFFD'));
}

/** The fields that hold what a pico, a caller or a server chose to say. */
const ONE_LINE_FIELDS = new Set([
  'name',
  'path',
  'label',
  'title',
  'header',
  'entries',
  'domain',
  'reason',
  'goal',
  'error',
]);

/** A copy of an answer in which no name or logged text can start a line, and so pass for the command's own words. */
export function withoutForgedLines<T>(value: T, isOneLine = false): T {
  if (typeof value === 'string') return (isOneLine ? value.replace(/\r?\n|[\u2028\u2029]/g, '\\n') : value) as T;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item: unknown) => withoutForgedLines(item, isOneLine)) as T;
  const fields = Object.entries(value).map(([key, field]) => [
    key,
    withoutForgedLines(field, ONE_LINE_FIELDS.has(key)),
  ]);
  return Object.fromEntries(fields) as T;
}

export function print(flags: GlobalFlags, value: object, text: string): void {
  process.stdout.write(`${flags.json ? JSON.stringify(value, null, 2) : printable(text.trimEnd())}\n`);
}

/** For a command that keeps running: with `--json`, one object to a line. */
export function printLine(flags: GlobalFlags, value: object, text: string): void {
  process.stdout.write(`${flags.json ? JSON.stringify(value) : printable(text)}\n`);
}

export function fail(flags: GlobalFlags, error: unknown): void {
  process.exitCode = 1;
  const body = errorBody(error);
  if (flags.json) print(flags, body, '');
  else process.stderr.write(`${printable(body.error)}\n`);
}
