// The main paths in a stock Firefox, which Playwright cannot drive. Puppeteer can, over WebDriver BiDi.
import { launch, type Page } from 'puppeteer-core';
import { expect, test } from 'vitest';
import { cleanUpLater } from '../support/cleanup.ts';
import { startTestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { describeWith, findProgram } from '../support/programs.ts';
import { eventually, FRIDGE } from './workspace.ts';

const NAMES = ['firefox-esr', 'firefox'];

/** It must talk to nothing but the engine. */
const QUIET = {
  'app.normandy.enabled': false,
  'app.update.enabled': false,
  'browser.region.network.url': '',
  'browser.safebrowsing.update.enabled': false,
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'dom.push.connection.enabled': false,
  'extensions.update.enabled': false,
  'media.gmp-manager.updateEnabled': false,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'network.dns.disablePrefetch': true,
  'network.trr.mode': 5,
  'network.sntp.pools': '',
  'services.settings.server': 'data:,',
  'toolkit.telemetry.enabled': false,
  'toolkit.telemetry.unified': false,
};

/** Sends every request for a host that is not local to a server of the test's own, which forwards nothing. */
const confinedTo = (port: number) => ({
  'network.proxy.type': 1,
  'network.proxy.http': '127.0.0.1',
  'network.proxy.http_port': port,
  'network.proxy.ssl': '127.0.0.1',
  'network.proxy.ssl_port': port,
  'network.proxy.allow_bypass': false,
  'network.proxy.failover_direct': false,
});

function helpers(page: Page) {
  const named = (name: string) =>
    page.locator(
      `::-p-xpath((//dialog | //body[not(.//dialog)])//*[self::a or self::button][@aria-label="${name}" or starts-with(normalize-space(), "${name}")])`,
    );
  return {
    click: (name: string) => named(name).click(),
    sees: (text: string) =>
      eventually(async () => String(await page.evaluate('document.body.innerText')).replace(/\s+/g, ' ')).toContain(
        text,
      ),
    withControl: async (key: 'a' | 'k' | 'Enter') => {
      await page.keyboard.down('Control');
      await page.keyboard.press(key);
      await page.keyboard.up('Control');
    },
  };
}

describeWith([NAMES], 'the UI in Firefox', () => {
  test('signs in, makes a pico, installs, sends, follows the log, grants a token, approves and draws', async () => {
    const engine = await startTestEngine();
    const proxy = await startMockServer();
    const browser = await launch({
      browser: 'firefox',
      executablePath: findProgram(...NAMES),
      extraPrefsFirefox: { ...QUIET, ...confinedTo(proxy.port) },
      timeout: 120_000,
    });
    cleanUpLater(() => browser.close());
    const page = await browser.newPage();
    const faults: unknown[] = [];
    page.on('pageerror', (error) => faults.push(error));
    page.setDefaultTimeout(60_000);
    await page.setViewport({ width: 1280, height: 720 });
    const { click, sees, withControl } = helpers(page);

    await page.goto((await engine.op('create_sign_in_link')).url);
    await click('New pico');
    await page.locator('dialog input').wait();
    await page.keyboard.type('Kitchen\n');
    await click('Write a ruleset');
    await page.locator('.cm-content').click();
    await withControl('a');
    await page.keyboard.type('ruleset test.typed { rule on { select when a b always { ent:on := true\n');
    await withControl('Enter');
    await sees('Installed test.typed');
    await engine.op('install_ruleset', { eci: 'Kitchen', source: FRIDGE });

    await engine.op('show', { eci: 'Kitchen', view: 'testing?rid=test.fridge' });
    await click('warm');
    await click('Send');
    await sees('fridge:too_warm: {celsius: 12}');
    expect((await engine.op('read_screen')).text).toContain('[field celsius: 12]');

    await click('Logs');
    await engine.op('raise_event', { eci: 'Kitchen', domain: 'a', name: 'b' });
    await sees('a:b 1 of 1 fired');
    expect((await engine.op('eval_krl', { eci: 'Kitchen', rid: 'test.typed', expression: 'ent:on' })).result).toBe(
      true,
    );

    await click('Channels');
    await page.locator('[aria-label="fridge_reading"]').click();
    await sees('would get 1 tool');
    await click('Create the channel');
    await click('Connect an agent');
    await click('Continue');
    await click('Give it a token');
    await click('Create a token');
    await sees('Copy it now');
    await click('Close');

    const guarded = await engine.root.child(
      'Door',
      FRIDGE.replace('Forget the readings.', '$&\n   * @confirm owner\n'),
    );
    await guarded.event('fridge:reset');
    await click('Inbox');
    await click('Approve');
    await sees('Approved by the owner');
    await click('Query');
    await click('readings()');
    await click('Run');
    await sees('/Kitchen [12]');

    await click('Code');
    await sees('warn test.fridge fridge:too_warm');
    await click('Mesh');
    await sees('Kitchen test.typed, test.fridge');
    await withControl('k');
    await page.locator('dialog input').wait();
    await page.keyboard.type('engine\n');
    await sees('healthy');
    expect(faults).toEqual([]);
  });
});
