import { expect, test } from 'vitest';
import { eventually, FRIDGE, openFridge, openWorkspace, textOf } from '../workspace.ts';

const RELAY = `ruleset test.relay {
  rule pass {
    select when relay pass
    event:send({"eci": event:attrs{"to"}, "domain": "fridge", "type": "reading", "attrs": {"celsius": 9}})
  }
}`;

export function meshSuite(): void {
  test('the map follows the mesh live, shows names as text, and asks before a delete that can be undone', async () => {
    const ui = await openWorkspace();
    await ui.signIn();
    const map = ui.page.getByRole('list', { name: 'Picos' });
    const pico = await ui.engine.root.child('<b>Cellar</b>', FRIDGE);
    await textOf(map).toContain('<b>Cellar</b> test.fridge');
    await eventually(async () => {
      await pico.event('fridge:reset');
      return ui.page.locator('.pulse').allTextContents();
    }).toContain('fridge:reset');

    await ui.link(/Cellar/, map).focus();
    await ui.button('Delete <b>Cellar</b>').click();
    await ui.answer('Cancel');
    expect(ui.engine.engine.pico(pico.id)).toBeDefined();
    await ui.link(/Cellar/, map).focus();
    await ui.button('Delete <b>Cellar</b>').click();
    await ui.answer('Delete');
    await textOf(map).not.toContain('Cellar');
    expect(ui.engine.engine.pico(pico.id)).toBeUndefined();
    await ui.button('Undo').click();
    await textOf(map).toContain('Cellar');
  });

  test('among 1,000 picos, one is found by search and by the jump dialog', async () => {
    const ui = await openWorkspace();
    const { engine, root } = ui.engine;
    await Promise.all(
      Array.from({ length: 999 }, (_, index) => engine.createPico(root.id, { name: `sensor ${index}` })),
    );
    await ui.signIn();
    await ui.page.getByText('1,000 picos').waitFor();
    await ui.field('Find a pico').fill('sensor 777');
    await ui.page.locator('.pico-box a[title="/sensor 777"]').click();
    await textOf(ui.page.locator('h1')).toBe('sensor 777');

    await ui.page.keyboard.press('ControlOrMeta+k');
    await ui.dialog.getByRole('combobox').fill('sensor 42');
    await ui.page.keyboard.press('Enter');
    await textOf(ui.page.locator('h1')).toBe('sensor 42');
  });

  test('narrowing a channel changes its tools as one types, and a token can be granted and revoked', async () => {
    const { ui, pico, engine } = await openFridge('channels');
    const offered = () =>
      ui
        .region('Tools')
        .getByRole('checkbox', { checked: true })
        .evaluateAll((boxes) => boxes.map((box) => box.ariaLabel));
    await ui.field('Events').fill('allow fridge:*');
    await ui.field('Queries').fill('allow test.fridge/readings');
    await eventually(offered).toEqual(['fridge_reading', 'fridge_reset', 'test_fridge_readings']);
    await ui.field('fridge_reset').click();
    await eventually(offered).toEqual(['fridge_reading', 'test_fridge_readings']);
    expect(await ui.field('Events').inputValue()).toBe('allow fridge:*\ndeny fridge:reset');
    await pico.event('fridge:reset');
    await ui.button('Save').click();
    await ui.page.getByText('An agent gets 2 tools').waitFor();
    await expect(pico.event('fridge:reset')).rejects.toThrow('Denied by channel policy');

    await ui.button('Connect an agent').click();
    await ui.button('Continue').click();
    await textOf(ui.group('client setup')).toContain(pico.mcpUrl);
    await expect(pico.event('fridge:reading')).rejects.toMatchObject({ status: 401 });
    await ui.button('Give it a token').click();
    await ui.field('Who it is for').fill('Chef');
    await ui.button('Create a token').click();
    const authorization = `Bearer ${(await ui.group('token').innerText()).trim()}`;
    const check = () => engine.auth.checkBearer({ authorization }, engine.engine.channel(pico.eci)!, 'mcp');
    await check();
    await ui.answer('Close');
    await ui.button('Revoke Chef').click();
    await ui.answer('Revoke');
    await expect(check()).rejects.toMatchObject({ code: 'invalid_token' });
  });

  test('the policy editor says what the ceiling forbids', async () => {
    const ui = await openWorkspace();
    await ui.signIn();
    await ui.button('New pico').click();
    await ui.field('Name').fill('Confined');
    await ui.dialog.getByRole('checkbox').check();
    await ui.field('Events').fill('allow fridge:reading');
    await ui.answer('Create');
    await ui.link('Channels').click();
    await ui.field('Events').fill('allow fridge:*');
    await textOf(ui.page.getByRole('alert')).toContain('exceeds pico policy ceiling');
    await Promise.all([ui.page.waitForResponse('**/create_channel'), ui.button('Create the channel').click()]);
    await ui.field('Events').fill('allow fridge:reading');
    await ui.page.getByRole('alert').waitFor({ state: 'detached' });
  });

  test('a relationship is requested, withdrawn, rejected, approved and ended', async () => {
    const { ui, pico, engine } = await openFridge('relationships');
    const peer = await engine.root.child('Pantry');
    const request = async () => {
      await ui.open(pico, 'relationships');
      await textOf(ui.page.locator('h1')).toBe('Fridge');
      await ui.button('Request a relationship').click();
      await ui.dialog.getByRole('option', { name: 'Pantry' }).click();
      await ui.answer('Request');
      await textOf(ui.group('Waiting for an answer')).toContain('Pantry');
    };
    const none = () => ui.page.getByText('No relationships yet').waitFor();

    await request();
    await ui.button('Cancel the request').click();
    await none();
    await request();
    await ui.open(peer, 'relationships');
    await ui.button('Reject').click();
    await none();
    await request();
    await ui.open(peer, 'relationships');
    await ui.button('Approve').click();
    await textOf(ui.group('Established')).toContain('Fridge');
    await ui.button('End').click();
    await ui.answer('End it');
    await eventually(() => pico.query('io.picolabs.subscription', 'established')).toEqual([]);
  });

  test("a stranger's request waits for the owner, and a paused pico's queue can be dropped", async () => {
    const { ui, pico, engine } = await openFridge('relationships');
    const { wellKnownEci } = await engine.op('describe_pico', { eci: pico.eci });
    await engine.post(`/c/${wellKnownEci}/event-wait/wrangler/subscription`, { wellKnown_Tx: 'somewhere-else' });
    await textOf(ui.group('Held for you')).toContain('somewhere-else');
    await ui.link('Relationships 1 waiting').waitFor();
    await ui.button('Reject').click();
    await ui.page.getByText('No relationships yet').waitFor();

    await ui.button('Pause this pico').click();
    await ui.button('Resume this pico').waitFor();
    await pico.post('fridge:reading', { celsius: 1 });
    await ui.link('Engine').click();
    await textOf(ui.group('Busy picos')).toContain('Fridge 1 paused');
    await ui.button('Drop').click();
    await ui.answer('Drop them');
    await ui.button('Resume').click();
    await ui.page.getByText('Every mailbox is empty').waitFor();
    expect(await pico.query('test.fridge', 'readings')).toEqual([]);
  });

  test('the log is live and filterable, and an event opens to what it caused elsewhere', async () => {
    const { ui, pico, engine } = await openFridge('about');
    const relay = await engine.root.child('Relay', RELAY);
    await relay.event('relay:pass', { to: pico.eci });
    await textOf(ui.region('State')).toContain('ent:log: [9]');

    await ui.open(relay, 'logs');
    await relay.event('relay:other');
    await ui.link(/relay:other/).waitFor();
    await ui.field('Filter the log').fill('time');
    await ui.page.getByText('No entry fits the filter').waitFor();
    await ui.field('Filter the log').fill('relay pass');
    await ui.link(/relay:other/).waitFor({ state: 'detached' });
    await ui.link(/relay:pass/).click();
    await textOf(ui.group('Caused')).toMatch(/fridge:reading in \/Fridge.*warn test.fridge fired/);
    await textOf(ui.group('Graph of what it led to')).toBe('relay:pass /Relay fridge:reading /Fridge');
    await ui.link('Open in the log of Fridge').click();
    await textOf(ui.region('Entry')).toContain('From Relay');
  });
}
