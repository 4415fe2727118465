import { expect, test } from 'vitest';
import { eventually, openWorkspace, textOf } from '../workspace.ts';

export function mapSuite(): void {
  test('it opens readable, unfolds, finds distant picos with their paths, and is remembered', async () => {
    const ui = await openWorkspace();
    const { engine, root } = ui.engine;
    const { page } = ui;
    const under = (parentId: string, names: string[]) =>
      Promise.all(names.map(async (name) => (await engine.createPico(parentId, { name })).pico.id));
    const sites = await under(
      root.id,
      Array.from({ length: 40 }, (_, index) => `Site ${index}`),
    );
    for (const site of [sites[2]!, sites[39]!]) {
      for (const room of await under(site, ['Hall', 'Cellar'])) await under(room, ['Temperature']);
    }
    await under(sites[5]!, ['a', 'b', 'c', 'd', 'e', 'f']);
    await ui.signIn();
    const map = page.getByRole('list', { name: 'Picos' });
    await textOf(map).toMatch(/Site 25 .*14 more 18 picos in all/);
    expect((await ui.link(/^Site 0/, map).boundingBox())!.width).toBeGreaterThan(150);

    await ui.clickTwice(ui.button('Unfold Site 2: 4 picos'));
    const hall = ui.link(/^Hall/, map);
    const unfolded = (await hall.boundingBox())!;
    expect(unfolded.x + unfolded.width).toBeLessThan(1280);
    await ui.button('Zoom out').click();
    const before = await hall.boundingBox();
    await hall.click();
    await ui.link('Relationships').click();
    await ui.button('Request a relationship').click();
    await ui.dialog.getByRole('combobox').pressSequentially('39 temp');
    await textOf(ui.dialog.getByRole('listbox')).toBe(
      'Temperature /Site 39/Hall/Temperature Temperature /Site 39/Cellar/Temperature',
    );
    await ui.dialog.getByRole('combobox').fill('3 site');
    await textOf(ui.dialog.getByRole('listbox')).toMatch(/^Site 3 \/Site 3 Site 13 /);
    await ui.answer('Cancel');
    await ui.link('Mesh').click();
    await eventually(() => hall.boundingBox()).toEqual(before);

    await ui.field('Find a pico').pressSequentially('cellar');
    await textOf(page.getByRole('navigation', { name: 'Results' })).toMatch(/\/Site 2\/Cellar .*\/Site 39\/Cellar/);
    for (const path of ['/Site 2/Cellar', '/Site 39/Cellar']) {
      const { y, height } = (await map.getByTitle(path).boundingBox())!;
      expect([y > 0, y + height < 720]).toEqual([true, true]);
    }
    await ui.button('Show the whole map').click();
    await eventually(() => hall.boundingBox()).toEqual(before);
    await ui.button('Back to the overview').click();
    await ui.button(/^14 more/).click();
    await textOf(map).toContain('Site 39');
  });
}
