import { expect, test } from 'vitest';
import { describeInBrowser, launchBrowser } from '../support/browser.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { startTestEngine } from '../support/engine.ts';
import { signIn } from './support.ts';

const PAGE = `ruleset page {
  meta { shares home, motto }
  global {
    home = function() { "<title>loading</title><script>document.title = 'ran'</script>" }
    motto = function() { "keep cool" }
  }
}`;

describeInBrowser('a page served by KRL', () => {
  test('runs scripts and calls its channel, but cannot act as the signed-in owner', async () => {
    const engine = await startTestEngine({ allowLocalhostChannelBypass: true });
    const pico = await engine.pico(PAGE);
    const browser = await launchBrowser();
    cleanUpLater(() => browser.close());
    const page = await browser.newPage();
    const [name, value] = (await signIn(engine)).cookie.split('=') as [string, string];
    await page.context().addCookies([{ name, value, url: engine.baseUrl, sameSite: 'Lax' }]);
    const createPico = () =>
      page.evaluate(`fetch('/api/ops/create_pico', {method: 'POST', mode: 'no-cors', credentials: 'include', body: '{"name": "x"}'})
        .then(() => {}, () => {})`);
    const read = (path: string) => page.evaluate(`fetch('${path}').then((answer) => answer.json())`);

    await page.goto(`${engine.baseUrl}/sky/cloud/${pico.eci}/page/home.html`);
    expect(await page.title()).toBe('ran');
    expect(await read(`/c/${pico.eci}/query/page/motto`)).toBe('keep cool');
    expect(await read('/api/ui-context')).not.toHaveProperty('eci');
    await createPico();
    expect(engine.engine.children(engine.root.id)).toHaveLength(1);

    // The same request works from the engine's own origin, so it was the sandbox that stopped it.
    await page.goto(`${engine.baseUrl}/api/health`);
    await createPico();
    expect(engine.engine.children(engine.root.id)).toHaveLength(2);
  });
});
