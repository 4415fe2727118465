import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { tempFolder } from '../../support/cleanup.ts';
import { eventually, FRIDGE, openFridge, textOf } from '../workspace.ts';

export function changingSuite(): void {
  test('a breaking edit is flagged, tested, traced to its fault and reverted', async () => {
    const { ui, pico } = await openFridge('rulesets');
    const broken = FRIDGE.replace('readings, armed', 'readings').replace('celsius > 8', 'celsius(8)');
    await ui.write('KRL source', broken);
    await ui.link('Tests').click();
    await ui.region('1 passed, 2 failed').waitFor();
    await ui.link('Source').click();
    await ui.button('Install').click();
    await textOf(ui.dialog).toMatch(/would break.*armed/);
    await ui.answer('Install anyway');

    await ui.link('Testing').click();
    await ui.button('warm').click();
    await ui.button('Trace').click();
    await textOf(ui.group('Steps')).toContain('rule warn line 28 celsius: 12 line 30');
    await ui.link('test.fridge, line 31').click();
    await textOf(ui.page.locator('.cm-activeLine')).toContain('celsius(8)');

    await ui.link('Versions').click();
    await textOf(ui.group('Changes')).toContain('+ if celsius(8) then');
    await ui.button('Revert to this version').click();
    await ui.page.getByText('Reverted test.fridge').waitFor();
    expect(await pico.query('test.fridge', 'armed')).toBe(true);
  });

  test('a ruleset is installed by URL, flushed, uninstalled and brought back', async () => {
    const { ui, pico } = await openFridge('rulesets');
    const file = join(tempFolder(), 'answer.krl');
    const save = (value: string) =>
      writeFileSync(file, `ruleset test.answer { meta { shares n } global { n = ${value} } }`);
    save('1 +');
    await ui.button('Install from a URL…').click();
    await ui.field('URL').fill(pathToFileURL(file).href);
    await ui.button('Install', ui.dialog).click();
    await textOf(ui.dialog.getByRole('alert')).toContain('n = 1 +');
    save('1');
    await ui.answer('Install');

    save('2');
    await ui.button('Flush').click();
    await eventually(() => pico.query('test.answer', 'n')).toBe(2);
    await ui.button('Uninstall').click();
    await ui.answer('Uninstall');
    await expect(pico.query('test.answer', 'n')).rejects.toThrow('test.answer');
    await ui.button('Undo').click();
    await ui.link('test.answer').waitFor();
  });

  test('an event is renamed after a preview, and the code page finds who selects and raises it', async () => {
    const { ui, pico } = await openFridge('rulesets');
    await ui.button('Rename…').click();
    await ui.button('An event').click();
    await ui.field('Present name').fill('fridge:too_warm');
    await ui.field('New name').fill('fridge:alarm');
    await ui.button('Preview').click();
    await textOf(ui.dialog).toContain('raise fridge event "alarm"');
    await ui.answer('Make these edits');

    await ui.link('Code').click();
    await textOf(ui.group('Graph of events and rules')).toMatch(/raise .*warn test.fridge fridge:alarm/);
    await pico.install(
      `ruleset test.any { rule r { select when some go  always { raise fridge event event:attrs{"n"} } } }`,
    );
    await eventually(() => ui.group('Graph of events and rules').getByText('maybe').count()).toBe(2);
    await ui.button('List').click();
    await textOf(ui.region('Event flow')).toContain('warn test.fridge raises fridge:alarm');
    await ui.field('Search the code').fill('fridge:alarm');
    await textOf(ui.group('Raised, scheduled or sent by')).toContain('rule warn raises it on /Fridge');
    await ui.field('Search the code').fill('test.fridge/ent:log');
    await textOf(ui.group('References')).toMatch(/rule reset clear/);
  });

  test('undoing a restore takes away the picos that it brought back', async () => {
    const { ui, pico, engine } = await openFridge('about');
    const shelf = await pico.child('Shelf');
    await engine.op('create_snapshot', { eci: pico.eci });
    await engine.op('delete_pico', { eci: shelf.eci, permanent: true });
    await ui.button('Restore…').click();
    await ui.answer('Restore');
    await ui.page.getByText('1 child,').waitFor();
    await ui.button('Undo').click();
    await ui.page.getByText('Undone.').waitFor();
    await ui.page.getByText('0 children,').waitFor();
  });

  test('a snapshot puts state back, and an exported pico is imported with it', async () => {
    const { ui, pico, page, engine } = await openFridge('about');
    await pico.event('fridge:reading', { celsius: 4 });
    await ui.button('Take a snapshot').click();
    await ui.answer('Take it');
    await pico.event('fridge:reset');
    await ui.button('Restore…').click();
    await textOf(ui.dialog).toContain('put back ent:log');
    await ui.answer('Restore');
    await textOf(ui.region('State')).toContain('ent:log: [4]');

    const [saved] = await Promise.all([page.waitForEvent('download'), ui.button('Export').click()]);
    await engine.op('delete_pico', { eci: pico.eci });
    await page.getByText('There is no such pico').waitFor();
    await ui.open(engine.root, 'about');
    await ui.button('Import a child…').click();
    await ui.field('Archive').setInputFiles(await saved.path());
    await ui.answer('Import');
    expect(await pico.query('test.fridge', 'readings')).toEqual([4]);
  });
}
