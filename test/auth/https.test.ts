// Passkeys and consent as they are deployed: in a browser, over TLS, behind a proxy and under a path prefix.
import { setTimeout as pause } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { addAuthenticator, CHROMIUM, launchBrowser } from '../support/browser.ts';
import { startMockServer } from '../support/mock-server.ts';
import { describeWith } from '../support/programs.ts';
import { PROXY, startBehindProxy } from '../support/proxy.ts';
import { CodeFlow, newLamp, openMcp } from './support.ts';

describeWith([CHROMIUM, ...PROXY], 'a browser behind nginx', () => {
  test('adds a passkey, signs in with it, and answers a consent page once however often it clicks', async () => {
    const [{ engine }, host, browser] = await Promise.all([startBehindProxy({}), startMockServer(), launchBrowser()]);
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ ignoreHTTPSErrors: true });
    const failed: string[] = [];
    page.on('response', (response) => response.status() === 404 && failed.push(response.url()));
    await addAuthenticator(page);
    const lamp = await newLamp(engine.root);

    await page.goto((await engine.op('create_sign_in_link', { path: '/#/engine' })).url);
    await page.getByRole('main').getByRole('button', { name: 'Add a passkey' }).click();
    await page.getByRole('button', { name: 'Continue' }).click();
    await page.getByRole('button', { name: 'Remove Passkey 1' }).waitFor();
    const cookie = { name: expect.stringContaining('pico-session'), path: '/picos', secure: true, httpOnly: true };
    expect(await page.context().cookies()).toContainEqual(expect.objectContaining(cookie));
    await page.goto('about:blank');
    await page.context().clearCookies();

    // The client is slow to answer, so the page is still there for the second click.
    const redirect_uri = host.serve('/callback', () => pause(400, 'Connected.'));
    host.serve('/favicon.ico', '');
    const flow = await CodeFlow.register(engine, '', { redirect_uris: [redirect_uri] });
    const query = new URLSearchParams(await flow.query({ redirect_uri }));
    await page.goto(`${engine.baseUrl}/oauth/authorize?${query.toString()}`);
    await page.getByRole('button', { name: 'Sign in with a passkey' }).click();
    await page.getByRole('radio', { name: /Hall lamp \(agent\)/ }).check();
    expect(await page.getByRole('checkbox', { name: /Require a token/ }).isChecked()).toBe(true);
    await page.getByRole('button', { name: 'Allow', exact: true }).evaluate((button: any) => {
      button.click();
      setTimeout(() => button.click(), 150);
    });
    await page.getByText('Connected.').waitFor();

    const replies = host.requests.filter(({ path }) => path === '/callback');
    expect([replies.length, failed]).toEqual([1, []]);
    const { body } = await flow.redeem(new URL(page.url()).searchParams.get('code')!, { redirect_uri });
    expect((await openMcp(engine, lamp.eci, body.access_token)).status).toBe(200);
    expect((await engine.op('list_grants')).grants).toMatchObject([{ eci: lamp.eci }]);
    await expect(lamp.event('lamp:on')).rejects.toMatchObject({ code: 'token_required' });
  });
});
