import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { addAuthenticator } from '../../support/browser.ts';
import { cleanUpLater, tempFolder } from '../../support/cleanup.ts';
import { openWorkspace, textOf } from '../workspace.ts';

async function lendAuthenticator(page: Page): Promise<void> {
  const session = await addAuthenticator(page);
  cleanUpLater(() => session.detach());
}

export function accountSuite(): void {
  test('a passkey added after the first link signs in again, and returns to a waiting consent page', async () => {
    const ui = await openWorkspace();
    await lendAuthenticator(ui.page);
    await ui.signIn('/#/engine');
    await ui.button('Add a passkey').click();
    await ui.field('Label').fill('Laptop');
    await ui.answer('Continue');
    await textOf(ui.region('Passkeys')).toContain('Laptop');

    // Another tab of the same person adds a second passkey, on another device, and removes it.
    const other = await ui.page.context().newPage();
    await addAuthenticator(other);
    await other.goto(ui.page.url());
    await ui.button('Add a passkey', other).click();
    await other.keyboard.type('Phone\n');
    await textOf(ui.region('Passkeys')).toMatch(/Laptop.*Phone/);
    await ui.button('Remove Phone', other).click();
    await ui.button('Remove', other).click();
    await textOf(ui.region('Passkeys')).not.toContain('Phone');
    await other.close();

    await ui.button('Sign out').click();
    await ui.button('Sign in with a passkey').waitFor();
    expect(await ui.violations()).toEqual([]);
    await ui.page.goto(`${ui.engine.baseUrl}/?oauth_return=${encodeURIComponent('/oauth/authorize?client_id=x')}`);
    await ui.button('Sign in with a passkey').click();
    await ui.page.waitForURL('**/oauth/authorize?client_id=x');

    await ui.page.goto(`${ui.engine.baseUrl}/?oauth_return=${encodeURIComponent('/api/health')}`);
    await textOf(ui.page.locator('h1')).toBe('Mesh');
  });

  test('an invite gives a mesh of its own, once, and says if its ruleset did not install', async () => {
    const ui = await openWorkspace();
    await ui.engine.root.child('Private');
    await lendAuthenticator(ui.page);
    await ui.signIn('/#/engine');
    await ui.button('Invite someone').click();
    const file = join(tempFolder(), 'needy.krl');
    writeFileSync(file, 'ruleset test.needy { meta { use module test.missing } }');
    await ui.field('Ruleset URL').fill(pathToFileURL(file).href);
    await ui.button('Create invite').click();
    const link = (await ui.group('invite link').innerText()).trim();

    await ui.page.context().clearCookies();
    await ui.page.goto(link);
    await ui.field('Your name').fill('Guest');
    await ui.button('Create a passkey and a mesh').click();
    await ui.page.getByText('1 pico ·').waitFor();
    await ui.page.getByText(/ruleset was not installed.*test.missing/).waitFor();
    expect(await ui.page.evaluate(`fetch('api/ui-context').then((answer) => answer.json())`)).not.toHaveProperty(
      'home',
    );
    await ui.link('Engine').click();
    await textOf(ui.region('The whole engine')).toContain('every mesh on it');
    await textOf(ui.region('Engines')).toMatch(/1 mesh Guest$/);
    await ui.page.goto(link);
    await textOf(ui.page.getByRole('alert')).toContain('used or has expired');
  });
}
