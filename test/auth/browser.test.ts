import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { addAuthenticator, describeInBrowser, launchBrowser } from '../support/browser.ts';
import { startMockServer } from '../support/mock-server.ts';
import { newProvider, OFFICIAL_CLIENTS as CLIENTS } from './hosts.ts';
import { CodeFlow, HOUR, newLamp, startWithFakeClock } from './support.ts';

describeInBrowser('signing in with a browser', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());

  async function newPage(): Promise<Page> {
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    await addAuthenticator(page);
    return page;
  }

  test.each(['2025', '2026'] as const)(
    'a %s MCP client that knows only the URL gets consent, calls a tool, refreshes, and is cut off on revocation',
    async (era) => {
      const [engine, host, page] = await Promise.all([
        startWithFakeClock(),
        startMockServer(() => 'Connected.'),
        newPage(),
      ]);
      const lamp = await newLamp(engine.root);
      await page.goto((await engine.op('create_sign_in_link', { path: '/#/engine' })).url);
      await page.getByRole('main').getByRole('button', { name: 'Add a passkey' }).click();
      await page.getByRole('button', { name: 'Continue' }).click();
      await page.getByRole('button', { name: 'Remove Passkey 1' }).waitFor();
      await page.goto('about:blank');
      await page.context().clearCookies();

      const provider = newProvider(`${host.url}/callback`);
      const stranger = CLIENTS[era](new URL(lamp.mcpUrl), provider);
      await expect(stranger.connect()).rejects.toThrow(/unauthorized/i);
      await page.goto(provider.prompts[0]!.href);
      await page.getByRole('button', { name: 'Sign in with a passkey' }).click();
      await page.getByRole('heading', { name: 'Let Desk agent use Hall lamp?' }).waitFor();
      const offered = await page.locator('li code').allTextContents();
      await page.getByRole('button', { name: 'Allow', exact: true }).click();
      await stranger.finish(new URL((await host.received())[0]!.url, host.url).searchParams);

      const { client, connect } = CLIENTS[era](new URL(lamp.mcpUrl), provider);
      await connect();
      onTestFinished(() => client.close());
      expect((await client.listTools()).tools.map(({ name }) => name).sort()).toEqual(offered.sort());
      await client.callTool({ name: 'lamp_on', arguments: {} });

      const first = provider.kept.tokens;
      await engine.advance(HOUR + 1000);
      expect(await client.callTool({ name: 'lamp_isOn', arguments: {} })).toMatchObject({
        structuredContent: { result: true },
      });
      expect(provider.kept.tokens.refresh_token).not.toBe(first.refresh_token);

      const [{ id, clientName }] = (await engine.op('list_grants')).grants;
      expect(clientName).toBe('Desk agent');
      await engine.op('revoke_grant', { id });
      await expect(client.callTool({ name: 'lamp_wipe', arguments: {} })).rejects.toThrow(/unauthorized/i);
      expect((await engine.op('grant_calls', { id })).calls).toMatchObject([
        { tool: 'lamp_isOn' },
        { tool: 'lamp_on' },
      ]);
      await expect(lamp.event('lamp:wipe')).rejects.toMatchObject({ code: 'token_required' });
      expect(await engine.op('query', { eci: lamp.uiEci, rid: 'lamp', name: 'isOn' })).toMatchObject({ result: true });
    },
  );

  test("a used link says so, and another site's page can neither frame the consent nor act as the owner", async () => {
    const [engine, other, page] = await Promise.all([startWithFakeClock(), startMockServer(), newPage()]);
    const lamp = await newLamp(engine.root);
    const { url } = await engine.op('create_sign_in_link', { path: '/auth/session' });
    await page.goto(url);
    await page.getByText('"authenticated":true').waitFor();
    await page.goto(url);
    await page.getByRole('alert').getByText('has been used').waitFor();

    const query = new URLSearchParams(await (await CodeFlow.register(engine, lamp.mcpUrl)).query());
    other.serve('/', (_request, response) => {
      response.setHeader('content-type', 'text/html');
      return `<iframe src="${engine.baseUrl}/oauth/authorize?${query.toString()}"></iframe>
        <a href="${engine.baseUrl}/c/${lamp.uiEci}/query/lamp/__testing">Click me</a>`;
    });
    // Another port of localhost is the same site, so the browser does send the cookie.
    await page.goto(`http://localhost:${other.port}/`);
    expect(page.frames()[1]!.url()).not.toContain('/oauth/authorize');
    await page.getByRole('link').click();
    await page.getByText('owner_required').waitFor();
  });
});
