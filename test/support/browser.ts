import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, type CDPSession, chromium, type Page } from 'playwright-core';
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

/** Gives the page a passkey device that always consents. It goes when the session is detached. */
export async function addAuthenticator(page: Page): Promise<CDPSession> {
  const session = await page.context().newCDPSession(page);
  await session.send('WebAuthn.enable');
  await session.send('WebAuthn.addVirtualAuthenticator', {
    options: {
      protocol: 'ctap2',
      transport: 'internal',
      hasResidentKey: true,
      hasUserVerification: true,
      isUserVerified: true,
    },
  });
  return session;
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
