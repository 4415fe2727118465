import { type Browser, type CDPSession, chromium, type Page } from 'playwright-core';
import { describeWith, findProgram } from './programs.ts';

export const CHROMIUM = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

export function launchBrowser(): Promise<Browser> {
  const executablePath = findProgram(...CHROMIUM);
  if (!executablePath) throw new Error(`Chromium is not on PATH (looked for ${CHROMIUM.join(', ')})`);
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

export const describeInBrowser = (title: string, body: () => void) => describeWith([CHROMIUM], title, body);
