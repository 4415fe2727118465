import { expect, test } from 'vitest';
import { eventually, FRIDGE, openFridge, openWorkspace, textOf } from '../workspace.ts';

const MANIFEST = `
sources:
  fridge.krl: ${JSON.stringify(FRIDGE)}
picos:
  "f{n}": {count: 3, rulesets: [fridge.krl]}`;

export function operatingSuite(): void {
  test("a channel is made strict and opened to a subtree's agent, which gets the mesh URL and a token for it", async () => {
    const { ui, pico, page, engine } = await openFridge('channels');
    await page.getByLabel(/^Strict/).check();
    await page.getByLabel(/agents of a subtree/).check();
    await ui.button('Save').click();
    await eventually(() => engine.engine.channel(pico.eci)).toMatchObject({
      strict: true,
      mcpPolicy: { allow: [{ surface: 'channel' }, { surface: 'mesh' }] },
    });

    await ui.button('Agent for the subtree…').click();
    await textOf(ui.group('MCP URL')).toContain(`/mcp/mesh/${pico.uiEci}`);
    await ui.button('Give it a token').click();
    await ui.button('Create a token').click();
    const authorization = `Bearer ${(await ui.group('token').innerText()).trim()}`;
    const access = await engine.auth.checkBearer({ authorization }, engine.engine.channel(pico.uiEci)!, 'mesh');
    expect(access.scopes).toContain('mesh:act');
  });

  test('a manifest is planned and applied, new source is rolled out, and the picos are queried together', async () => {
    const ui = await openWorkspace();
    const { engine, page } = ui;
    await ui.signIn('/#/deploy');
    await ui.field('YAML').fill(MANIFEST.replace('rulesets', 'rulsets'));
    await ui.button('Plan').click();
    await textOf(page.getByRole('alert')).toContain('rulsets');
    await ui.field('YAML').fill(MANIFEST);
    await page.keyboard.press('ControlOrMeta+Enter');
    await textOf(ui.region('6 changes to make')).toContain('create pico /f1');

    await engine.root.child('f1');
    await ui.button('Apply').click();
    await textOf(ui.region('5 changes to make')).toContain('Nothing was applied');
    await page.keyboard.press('Enter');
    await ui.region('5 changes made').waitFor();
    expect(await ui.violations()).toEqual([]);

    for (const [eci, celsius] of Object.entries({ f1: 4, f2: 9, f3: 1 })) {
      await engine.op('raise_event', { eci, domain: 'fridge', name: 'reading', attrs: { celsius } });
    }
    await ui.open({ uiEci: 'f1' }, 'rulesets');
    const migrating = (ending: string) =>
      FRIDGE.replace(/}$/, `rule migrate { select when engine ruleset_upgraded  pre { x = ${ending} } } }`);
    await ui.write('KRL source', migrating('ent:log[0] > 8 => ent:log() | 0'));
    await ui.button('Roll out…').click();
    await ui.button('Rehearse').click();
    await textOf(ui.region('Rollouts')).toMatch(/failed on 1 of 3 picos.*\/f2:/);
    await ui.field('Source').fill(migrating('0'));
    await ui.clickTwice(ui.button('Roll out'));
    await textOf(ui.region('Rollouts').getByRole('listitem')).toMatch(/^done.*Installed on 3 of 3 picos/);
    expect(await ui.violations()).toEqual([]);

    await ui.link('Query').click();
    await ui.button('readings()').click();
    await ui.field('Where').pressSequentially('result[0] > 2');
    await ui.field('Largest first').check();
    await ui.field('Order by').pressSequentially('result[0]\n');
    await textOf(ui.group('Answers')).toBe('Pico Result /f2 [9] /f1 [4]');
    expect(await ui.violations()).toEqual([]);
  });
}
