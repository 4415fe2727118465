import { expect, test } from 'vitest';
import { eventually, FRIDGE, openFridge, textOf } from '../workspace.ts';

export function inputSuite(): void {
  test('Enter keeps what was typed while suggestions are open, and Tab takes one', async () => {
    const { ui, pico, page } = await openFridge('rulesets');
    await pico.event('fridge:reading', { celsius: 7 });
    const typeAndEnter = async (text: string) => {
      await page.keyboard.type(text);
      await page.getByRole('listbox').waitFor();
      await page.keyboard.press('Enter');
    };
    await ui.write('KRL source', 'ruleset a { rule b { select when a b always {\n');
    await typeAndEnter('ent:on := true');
    await typeAndEnter('ent:who := name');
    await textOf(ui.field('KRL source')).toMatch(/ent:on := true ent:who := name\s*$/);

    await ui.link('Testing').click();
    await ui.field('KRL expression').click();
    await typeAndEnter('true');
    await textOf(page.getByRole('log')).toBe('true true');
    await page.keyboard.type('ent:l');
    await page.getByRole('option', { name: 'ent:log' }).waitFor();
    await page.keyboard.press('Tab');
    await textOf(ui.field('KRL expression')).toBe('ent:log');
  });

  test('a second click neither decides the next row, nor sends again, nor undoes a pause', async () => {
    const { ui, pico, engine } = await openFridge('relationships');
    const { wellKnownEci } = await engine.op('describe_pico', { eci: pico.eci });
    for (const name of ['A', 'B', 'C']) {
      await (await engine.root.child(name)).event('wrangler:subscription', { wellKnown_Tx: wellKnownEci });
    }
    await eventually(() => ui.button('Reject').count()).toBe(3);
    await ui.clickTwice(ui.button('Reject').first());
    await eventually(() => ui.button('Reject').count()).toBe(2);
    await ui.clickTwice(ui.button('Approve').first());
    await textOf(ui.group('Established')).toContain('B');
    expect(await pico.query('io.picolabs.subscription', 'inbound')).toHaveLength(1);

    await ui.link('Testing').click();
    await ui.button('cold').click();
    await ui.clickTwice(ui.button('Send'));
    await ui.group('Rules').waitFor();
    expect(await pico.query('test.fridge', 'readings')).toEqual([3]);

    await ui.clickTwice(ui.button('Pause this pico'));
    await ui.button('Resume this pico').waitFor();
    await pico.post('fridge:reset');
    await ui.page.getByText('Paused · 1 event held').waitFor();
  });

  test('edits are not lost, left out or installed as a second ruleset without a word', async () => {
    const { ui, pico, page } = await openFridge('rulesets');
    const other = 'ruleset test.other { rule r { select when x y  send_directive("old") } }';
    await pico.install(other);
    await ui.write('KRL source', FRIDGE.replace('test.fridge', 'test.cooler'));
    await ui.button('Install').click();
    await textOf(ui.dialog).toContain('test.fridge stays installed');
    await ui.answer('Cancel');
    await ui.button('Discard edits').click();
    await ui.answer('Discard');

    await ui.link('test.other').click();
    await textOf(ui.field('KRL source')).toContain('"old"');
    await ui.write('KRL source', other.replace('old', 'new'));
    await ui.open(pico, 'testing?any=event');
    await ui.field('Domain').pressSequentially('x');
    await ui.field('Name').pressSequentially('y');
    await ui.button('Dry run').click();
    await textOf(ui.group('Directives')).toContain('new');

    await page.goBack();
    await ui.button('Uninstall').click();
    await textOf(ui.dialog).toContain('so do your edits');
    await ui.answer('Uninstall');
    await ui.button('Undo').click();
    await ui.link('test.other edited').waitFor();
  });

  test('a tag that will be stored otherwise says so, and a refusal names the field and goes when it is edited', async () => {
    const { ui, page } = await openFridge('channels/+new');
    await ui.field('Tags').pressSequentially('Küche');
    await page.getByText('Stored as “k-che”').waitFor();

    await ui.link('About').click();
    await ui.button('Take a snapshot').click();
    await ui.field('Label').fill('x'.repeat(201));
    await ui.button('Take it').click();
    await textOf(ui.dialog.getByRole('alert')).toBe('The label must be at most 200 long.');
    await ui.field('Label').press('x');
    await ui.dialog.getByRole('alert').waitFor({ state: 'detached' });
  });

  test('a saved request that was edited opens again as it was saved', async () => {
    const { ui, pico } = await openFridge('testing?example=cold');
    await ui.button('Save').click();
    await ui.answer('Save');
    await ui.button('Saved').click();
    await ui.link(/^event cold/).click();
    await ui.field('celsius').pressSequentially('99');
    await ui.link(/^event cold/).click();
    await eventually(() => ui.field('celsius').inputValue()).toBe('3');
    await ui.button('Send').click();
    await eventually(() => pico.query('test.fridge', 'readings')).toEqual([3]);
  });
}
