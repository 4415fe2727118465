import { expect, test } from 'vitest';
import { eventually, FRIDGE, openFridge, openWorkspace, textOf } from '../workspace.ts';

export function testingSuite(): void {
  test('a new user creates a pico, writes a ruleset, runs a preset and reads all three outcomes', async () => {
    const ui = await openWorkspace();
    await ui.signIn();
    await ui.button('New pico').click();
    await ui.field('Name').fill('Kitchen');
    await ui.answer('Create');
    await ui.link('Write a ruleset').click();

    await ui.write('KRL source', FRIDGE.replace('celsius > 8', 'celcius > 8'));
    await textOf(ui.group('Problems')).toMatch(/celcius.*line 31/);
    await ui.page.reload();
    await textOf(ui.group('Problems')).toContain('celcius');
    await ui.write('KRL source', FRIDGE);
    await ui.page.keyboard.press('ControlOrMeta+Enter');
    await ui.page.getByText('Installed test.fridge: 4 tools added').waitFor();

    await ui.link('Testing').click();
    await ui.button('cold').click();
    await ui.field('celsius').press('ControlOrMeta+Enter');
    const outcome = (rule: string) =>
      textOf(
        ui
          .group('Rules')
          .getByRole('listitem')
          .filter({ has: ui.link(rule) }),
      );
    await outcome('record').toMatch(/test.fridge fired$/);
    await outcome('warn').toMatch(/not fired .*celsius > 8.* celsius: 3/);
    await outcome('probe').toMatch(/not selected .*\^p\[0-9\]\+\$/);
    await textOf(ui.group('Directives')).toContain('stored');
    await textOf(ui.group('State')).toMatch(/ent:log .*was null now \[3\]/);

    await ui.button('warm').click();
    await ui.button('Send').click();
    await textOf(ui.group('Raised')).toContain('fridge:too_warm: {celsius: 12}');
  });

  test('a form keeps what was typed, says what is wrong at the field, and sends nothing', async () => {
    const { ui, pico } = await openFridge('testing');
    await ui.field('celsius').fill('chilly');
    await ui.button('Send').click();
    await textOf(ui.page.getByRole('alert')).toContain('Enter a number');
    expect(await ui.field('celsius').getAttribute('aria-invalid')).toBe('true');

    await ui.link('Logs').click();
    await ui.link('Testing').click();
    expect(await ui.field('celsius').inputValue()).toBe('chilly');
    expect(await pico.query('test.fridge', 'readings')).toEqual([]);
  });

  test('a saved request and the history outlive a restart, without their secrets', async () => {
    const { ui, pico, page, engine } = await openFridge('testing');
    await ui.field('celsius').fill('5');
    await ui.field('probe').fill('p2');
    await ui.field('password').fill('hunter2');
    await ui.button('Copy as @example').click();
    await eventually(() => ui.clipboard()).toBe(' * @example "example" {"celsius":5,"probe":"p2"}');
    await ui.button('Send').click();
    await textOf(ui.group('Directives')).toContain('hunter2');
    await ui.button('Save').click();
    await ui.field('Name').fill('Five degrees');
    await ui.answer('Save');

    await engine.stop();
    await textOf(page.getByRole('alert')).toContain('connection to the engine is lost');
    await engine.restart();
    await page.getByRole('alert').waitFor({ state: 'detached' });

    await page.reload();
    await ui.button('Saved').click();
    await ui.link(/Five degrees/).click();
    await eventually(() => ui.field('celsius').inputValue()).toBe('5');
    expect(await ui.field('password').inputValue()).toBe('');
    await ui.button('History').click();
    await ui.link(/fridge:reading/).click();
    await textOf(ui.region('Result')).toMatch(/from the history.*record.*••••••/);
    const stored = await engine.op('list_entities', { eci: pico.eci, rid: 'io.picolabs.pico-engine-ui' });
    expect(JSON.stringify(stored)).toContain('Five degrees');
    expect(JSON.stringify(stored)).not.toContain('hunter2');
  });

  test('the console completes names, recalls expressions and refuses to write', async () => {
    const { ui, pico, page } = await openFridge('testing');
    await pico.event('fridge:reading', { celsius: 7 });
    const input = ui.field('KRL expression');
    const output = page.getByRole('log');
    await ui.write('KRL expression', 'readings().map(function(c) { c * 2 })');
    await input.press('Enter');
    await textOf(output).toContain('[14]');

    await input.press('ArrowUp');
    await textOf(input).toContain('readings().map');
    await ui.write('KRL expression', 'ent:log := []');
    await input.press('ControlOrMeta+Enter');
    await output.locator('.bad').waitFor();
    expect(await pico.query('test.fridge', 'readings')).toEqual([7]);

    await input.pressSequentially('ent:l');
    await page.getByRole('option', { name: 'ent:log' }).click();
    await textOf(input).toBe('ent:log');
  });

  test('"Try it" in the docs opens the example, ready to run', async () => {
    const { ui, pico, page } = await openFridge('rulesets/test.fridge/docs');
    await ui.link('Try it').nth(1).click();
    await eventually(() => ui.field('celsius').inputValue()).toBe('12');
    await ui.button('Send').click();
    await eventually(() => pico.query('test.fridge', 'readings')).toEqual([12]);

    await page.goBack();
    await ui.link('Try it').last().click();
    await ui.button('Run').click();
    await textOf(ui.group('Value')).toContain('[12]');

    await page.goto(`${ui.engine.baseUrl}/?rid=test.fridge&rule=record&example=cold`);
    await eventually(() => ui.field('celsius').inputValue()).toBe('3');
  });

  test("an unannotated ruleset gets forms too, and a chosen channel's policy applies", async () => {
    const { ui, pico } = await openFridge('testing');
    await pico.install(`ruleset old.echo {
      rule echo { select when echo say  send_directive("said", {"text": event:attrs{"text"}}) }
    }`);
    const narrow = await pico.channel({ tags: ['narrow'], eventPolicy: { allow: [], deny: [] } });
    await ui.link(/echo:say/).click();
    await ui.field('text').fill('<img src=x onerror=alert(1)>');
    await ui.button('Send').click();
    await textOf(ui.group('Directives')).toContain('<img src=x onerror=alert(1)>');

    await ui.button('Copy as curl').click();
    await eventually(() => ui.clipboard()).toContain(`$(cat '${ui.engine.home}/internal-token')`);
    await ui.field('Channel').selectOption(narrow.eci);
    await ui.button('Send').click();
    await textOf(ui.region('Result')).toContain('Not allowed by channel policy');
    await ui.button('Copy as curl').click();
    await eventually(() => ui.clipboard()).toContain(`/sky/event/${narrow.eci}/none/echo/say`);
  });

  test('edits can be dry-run on real state before they are installed', async () => {
    const { ui, pico } = await openFridge('rulesets');
    await ui.write('KRL source', FRIDGE.replace('celsius > 8', 'celsius > 2'));
    await ui.link('Dry-run it first').click();
    await ui.button('cold').click();
    await ui.button('Dry run').click();
    await textOf(ui.region('Result')).toMatch(/dry run of your edits.*fridge:too_warm/);
    expect(await pico.query('test.fridge', 'readings')).toEqual([]);
  });

  test('any event can be typed, and its dry run stops at an outside call until that is answered', async () => {
    const { ui, pico, engine } = await openFridge('testing?any=event');
    await pico.install(`ruleset test.caller {
      rule call { select when web fetch  send_directive("got", {"body": http:get(event:attrs{"url"}){"content"}}) }
    }`);
    await ui.field('Domain').fill('web');
    await ui.field('Name').fill('fetch');
    await ui.button('Add an attribute').click();
    await ui.dialog.getByLabel('Name').fill('url');
    await ui.answer('Add');
    await ui.field('url').fill(`${engine.baseUrl}/api/health`);
    await ui.button('Dry run').click();
    await ui.button('Answer it and go on').click();
    await ui.field('What it gives').fill('{"content": "canned"}');
    await ui.answer('Run again');
    await textOf(ui.group('Directives')).toContain('canned');
  });
}
