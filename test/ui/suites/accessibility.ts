import { expect, test } from 'vitest';
import { FRIDGE, openFridge } from '../workspace.ts';

export function accessibilitySuite(): void {
  // Between them the two runs cover both themes and both layouts.
  test.each([
    ['light', 1280],
    ['dark', 390],
  ] as const)(
    'axe finds nothing serious in any view, and none scrolls sideways (%s, %d px)',
    async (colorScheme, width) => {
      const { ui, pico, page, engine } = await openFridge('testing?example=cold');
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      const scan = async (readyText: string) => {
        await page.locator('main, dialog').getByText(readyText).first().waitFor();
        expect(await ui.violations(), page.url()).toEqual([]);
        expect(await page.evaluate('document.documentElement.scrollWidth'), page.url()).toBeLessThanOrEqual(width);
      };

      await pico.install(FRIDGE.replace('celsius > 8', 'celsius > 9'));
      await ui.button('Trace').click();
      await scan('not selected');
      await pico.event('fridge:reading', { celsius: 3 });
      for (const [view, readyText] of Object.entries({
        'rulesets/test.fridge/source': 'Install',
        'rulesets/test.fridge/docs': 'Try it',
        'rulesets/test.fridge/tests': 'Branches taken',
        'rulesets/test.fridge/versions': 'celsius > 9',
        relationships: 'No relationships yet',
        logs: 'not selected',
        about: 'ent:log',
        channels: 'An agent gets',
      })) {
        await ui.open(pico, view);
        await scan(readyText);
      }
      await ui.button('Connect an agent').click();
      await ui.button('Continue').click();
      await scan('claude mcp add');
      await page.goto(`${engine.baseUrl}/#/engine`);
      await scan('No open invites');
      await page.goto(`${engine.baseUrl}/#/deploy/secrets`);
      await scan('has no secrets');
      await page.goto(`${engine.baseUrl}/#/code`);
      await scan('fridge:too_warm');
      await page.goto(`${engine.baseUrl}/#/`);
      await scan('test.fridge');
      await page.keyboard.press('ControlOrMeta+k');
      await scan('Jump to');
    },
  );
}
