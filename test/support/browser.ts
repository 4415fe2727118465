import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { describe, test } from 'vitest';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const MISSING = `Chromium is not on PATH (looked for ${NAMES.join(', ')})`;

const executablePath = NAMES.flatMap((name) =>
  (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)),
).find((path) => existsSync(path));

export function launchBrowser(): Promise<Browser> {
  if (!executablePath) throw new Error(MISSING);
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** `describe` for tests that need Chromium. Without it they are reported as not run, which under CI is a failure. */
export function describeInBrowser(title: string, body: () => void): void {
  if (executablePath) {
    describe(title, { timeout: 180_000 }, body);
    return;
  }
  test(title, (context) => {
    if (process.env.CI) throw new Error(`${MISSING}, and CI must run the browser tests.`);
    console.warn(`The browser tests "${title}" did NOT run: ${MISSING}.`);
    context.skip(MISSING);
  });
}
