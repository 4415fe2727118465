import { expect, test } from 'vitest';
import { openFridge, textOf } from '../workspace.ts';

const PANEL = `ruleset test.panel {
  meta { shares board }
  global {
    apiKey = "sk-in-the-source"
    /**
     * The fridge at a glance.
     * @view "Dashboard"
     */
    board = function() { <<<h1>All #{1 + 1} doors closed</h1><script>document.write("by script")</script> >> }
  }
  rule login { select when panel login  always { ent:password := event:attrs{"password"} } }
}`;

export function screenSuite(): void {
  test('show goes to a rule, a log entry and a page, and read_screen masks what is secret', async () => {
    const { ui, pico, page, engine } = await openFridge('testing?example=cold');
    await pico.install(PANEL);
    const read = async () => (await engine.op('read_screen')).text;
    const show = async (view: string) => (await engine.op('show', { eci: 'Fridge', view })).text;

    await ui.field('password').pressSequentially('hunter2');
    await ui.button('Send').click();
    await ui.group('Directives').waitFor();
    const sent = await read();
    expect(sent).toMatch(
      /\[link, current: Testing\].*\[field celsius: 3\].*\[field password: ••••••\].*group "Rules":/s,
    );
    expect(sent).not.toContain('hunter2');

    await show('warn');
    await textOf(page.locator('.cm-activeLine')).toContain('rule warn');
    expect(await show('test.panel')).toContain('apiKey = "••••••"');
    const { eid } = await pico.event('panel:login', { user: 'ada', password: 'tiger-lily' });
    expect(await show(eid)).toMatch(/## panel:login.*"ada"/s);
    expect((await read()) + (await show('about'))).not.toContain('tiger-lily');
    expect(await show('Dashboard')).toMatch(/page "Dashboard":\s+# All 2 doors closed/);
    await textOf(page.frameLocator('iframe').locator('body')).toBe('All 2 doors closed');

    await show(pico.eci);
    await ui.button('Connect an agent').click();
    await ui.button('Continue').click();
    await ui.button('Give it a token').click();
    await ui.button('Create a token').click();
    const token = (await ui.group('token').innerText()).trim();
    expect(await read()).toMatch(/group "token":\s+••••••/);
    expect(await read()).not.toContain(token.slice(-20));
  });
}
