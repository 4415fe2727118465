// What the command prints: JSON with `--json`, otherwise text for people.
import { errorBody } from '../../ops/client/connection.ts';
import type { GlobalFlags } from './settings.ts';

/** Names and logs come from rulesets and their callers, so they may not steer the terminal. */
function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (control) => (control === '\r' ? '' : '\uFFFD'));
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
