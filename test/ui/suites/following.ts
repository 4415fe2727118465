import { expect, test } from 'vitest';
import { eventually, openFridge, openWorkspace, textOf } from '../workspace.ts';

const HOARD = `ruleset test.hoard {
  rule fill {
    select when hoard fill
    always { ent:items := 1.range(event:attrs{"n"}).collect(function(n) { "key" + n }).map(function(v) { <<#{event:attrs{"text"}} is a text of some length, so that it is paged>> }) }
  }
  rule plan {
    select when hoard plan
    foreach 1.range(55) setting(n)
    always { schedule hoard event "due" at time:add(time:now(), {"days": n}) attributes {"number": n} }
  }
}`;

export function followingSuite(): void {
  test('the About tab follows children, names, snapshots and a restore, also in an open large map', async () => {
    const ui = await openWorkspace();
    const { engine } = ui;
    const site = await engine.root.child('Site');
    const pico = await site.child('Store', HOARD);
    await pico.event('hoard:fill', { n: 120, text: 'first' });
    await ui.signIn('/#/pico/Store/about');
    await ui.page.getByText('Map of 120').click();
    await textOf(ui.region('State')).toContain('first');

    await pico.child('Shelf');
    await engine.op('update_pico', { eci: site.eci, name: 'Depot' });
    await engine.op('create_snapshot', { eci: pico.eci, label: 'from elsewhere' });
    await textOf(ui.page.locator('main')).toMatch(/^Pico Depot Store.*1 child.*from elsewhere/);

    await ui.field('Name').press('End');
    await ui.page.keyboard.type('room\n');
    await textOf(ui.page.locator('h1')).toBe('Storeroom');
    await pico.event('hoard:fill', { n: 120, text: 'second' });
    await textOf(ui.region('State')).toContain('second');
    await ui.button('Restore…').click();
    await ui.answer('Restore');
    await textOf(ui.region('State')).not.toContain('second');
    await eventually(() => ui.field('Name').inputValue()).toBe('Store');

    await ui.button('Next').click();
    await ui.button('Next').click();
    await textOf(ui.group('Pages')).toContain('101 to 120 of 120');
    await pico.event('hoard:fill', { n: 60, text: 'third' });
    await textOf(ui.group('Pages')).toContain('51 to 60 of 60');

    await pico.event('hoard:plan');
    await ui.button('Next', ui.region('Timers')).click();
    await textOf(ui.region('Timers')).toContain('51 to 55 of 55');
    await ui.region('Timers').getByText('hoard:due').last().click();
    await textOf(ui.region('Timers')).toContain('number: 55');
  });

  test('saving a channel keeps what was changed elsewhere meanwhile', async () => {
    const { ui, pico, engine } = await openFridge('channels');
    const allow = (...names: string[]) => ({ allow: names.map((name) => ({ domain: 'fridge', name })), deny: [] });
    const change = (...names: string[]) => engine.op('update_channel', { eci: pico.eci, eventPolicy: allow(...names) });
    const stored = () => engine.engine.channel(pico.eci)!;
    await change('reading', 'reset', 'open');
    await eventually(() => ui.field('Events').inputValue()).toContain('open');

    await ui.field('Tags').press('End');
    await ui.page.keyboard.type(', door');
    await change('reading', 'reset');
    await ui.button('Save').click();
    await eventually(() => stored().tags).toEqual(['test', 'door']);
    expect(stored().eventPolicy).toEqual(allow('reading', 'reset'));

    await eventually(() => ui.field('Events').inputValue()).not.toContain('open');
    await ui.field('Events').press('ControlOrMeta+End');
    await ui.page.keyboard.type('\nallow fridge:close');
    await change('reading');
    await eventually(() => ui.field('Events').inputValue()).not.toContain('reset');
    await ui.button('Save').click();
    await eventually(() => stored().eventPolicy).toEqual(allow('reading', 'close'));
  });

  test('the Engine page follows invites, grants and refused calls, keeps ended grants in reach, and notices silence', async () => {
    const { ui, pico, page, engine } = await openFridge('about');
    await ui.link('Engine').click();
    await page.getByText('No open invites').waitFor();
    await engine.op('create_invite', { label: 'For Ada' });
    const readOnly = { eci: pico.eci, label: 'Chef', scopes: ['mesh:read'] };
    const { grantId, access_token } = await engine.op('create_token', readOnly);
    const headers = { authorization: `Bearer ${access_token}` };
    await expect(engine.post(`/c/${pico.eci}/event-wait/fridge/reset`, {}, headers)).rejects.toThrow('scope');
    await ui.button('1 call').click();
    await textOf(ui.dialog).toMatch(/fridge:reset .*scope/);
    await ui.answer('Close');
    await engine.op('revoke_grant', { id: grantId });
    await textOf(ui.region('Invites')).toContain('For Ada');
    await ui.field('Ended ones too').check();
    await textOf(ui.region('Grants')).toMatch(/Chef.*revoked/);

    const { promise: woken, resolve: wake } = withResolvers();
    await page.route('**/api/ui-context', (route) => woken.then(() => route.continue()), { times: 1 });
    await textOf(page.getByRole('alert')).toContain('not answering');
    wake();
    await page.getByText('Live', { exact: true }).waitFor();
  });
}

function withResolvers() {
  let resolve = () => {};
  return { promise: new Promise<void>((done) => (resolve = done)), resolve };
}
