// Tests that need a program of the system's, such as a browser or a server.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, test } from 'vitest';

/** Debian keeps servers in `/usr/sbin`, which is not on an ordinary user's path. */
const FOLDERS = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];

/** The path of the first of these names that is installed. */
export function findProgram(...names: string[]): string | undefined {
  return names.flatMap((name) => FOLDERS.map((folder) => join(folder, name))).find((path) => existsSync(path));
}

/**
 * `describe` for tests that need these programs; an inner list gives one program's several names.
 * Without them the tests are reported as not run, which under CI is a failure.
 */
export function describeWith(programs: (string | string[])[], title: string, body: () => void): void {
  const missing = programs.map((names) => [names].flat()).find((names) => !findProgram(...names));
  if (!missing) {
    describe(title, { timeout: 180_000 }, body);
    return;
  }
  const reason = `${missing.join(' or ')} is not on PATH`;
  test(title, (context) => {
    if (process.env.CI) throw new Error(`${reason}, and CI must run these tests.`);
    console.warn(`The tests "${title}" did NOT run: ${reason}.`);
    context.skip(reason);
  });
}
