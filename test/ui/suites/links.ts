import { expect, test } from 'vitest';
import { eventually, openFridge, textOf } from '../workspace.ts';

const DOOR = `ruleset test.door {
  /*
  rule alarm { select when door never }
  */
  /**
   * Opened, and then left open.
   * @example "both" {"side": "front"}
   */
  rule alarm {
    select when door opened then door ajar
    noop()
  }
  /**
   * Count a knock.
   * @example "plain" {}
   */
  rule count { select when door knock  send_directive("counted") }
  /**
   * Note who knocked.
   * @attr who String
   */
  rule note { select when door knock  noop() }
}`;

export function linksSuite(): void {
  test('a link to a rule or a line lands on it: past a comment, among edits, and on the pico that has it', async () => {
    const { ui, pico, page, engine } = await openFridge('about');
    await pico.install('ruleset test.door { rule old { select when door old } }');
    const porch = await engine.root.child('Porch', DOOR);
    const activeLine = () => textOf(page.locator('.cm-activeLine'));
    await ui.link('Code').click();
    await ui.link('alarm test.door').click();
    await textOf(page.locator('h1')).toBe('Porch');
    await activeLine().toBe(' rule alarm {');

    await page.keyboard.press('ControlOrMeta+Home');
    await page.keyboard.type('// one\n// two\n');
    await ui.open(porch, 'rulesets/test.door/source?line=17');
    await activeLine().toContain('rule count');
  });

  test('"Try it" works on a rule for a sequence, and a preset needs only what its own rule needs', async () => {
    const { ui, pico, page } = await openFridge('about');
    await pico.install(DOOR);
    await ui.open(pico, 'rulesets/test.door/docs');
    await ui.link('Try it').first().click();
    await textOf(page.getByRole('form', { name: 'Request' })).toMatch(/^door:opened.*waits for several events/);
    await eventually(() => ui.field('side').inputValue()).toBe('front');

    await ui.link(/door:knock/).click();
    await ui.button('plain').click();
    await ui.button('Send').click();
    await textOf(ui.group('Directives')).toContain('counted');
    expect(await page.getByRole('alert').count()).toBe(0);
  });
}
