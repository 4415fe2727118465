import { expect, test } from 'vitest';
import { FakeClock } from '../../support/engine.ts';
import { startMockServer } from '../../support/mock-server.ts';
import { startModelServer } from '../../support/model-server.ts';
import { eventually, openWorkspace, textOf } from '../workspace.ts';

const VAULT = `ruleset test.vault {
  meta { shares opened }
  global { opened = function() { ent:opened.defaultsTo([]) } }
  /**
   * Open a door.
   * @attr door String
   * @attr pin String optional
   * @secret pin
   * @confirm owner
   */
  rule open { select when vault open  always { ent:opened := opened().append(event:attrs{"door"}) } }
}`;

const UI = { rid: 'io.picolabs.pico-engine-ui', name: 'testingHistory' };

const PAGER = `ruleset test.pager {
  rule page {
    select when pager page
    http:post(event:attrs{"url"}, headers = {"X-Key": meta:rulesetConfig{"key"}}, retry = true)
  }
}`;

export function waitingSuite(): void {
  test('the inbox counts held events, shows what each would do, and decides only the one in view', async () => {
    const ui = await openWorkspace();
    const { engine, page } = ui;
    const pico = await engine.root.child('Vault', VAULT);
    const { access_token, grantId } = await engine.op('create_token', { eci: pico.eci, label: 'Guard' });
    const ask = async (door: string): Promise<string> => {
      const headers = { authorization: `Bearer ${access_token}` };
      return (await engine.post(`/c/${pico.eci}/event-wait/vault/open`, { door, pin: 'p-4711' }, headers)).held;
    };
    const open = ui.region('Held event');
    await ui.signIn('/#/inbox');
    await page.getByText('Nothing waits for you').waitFor();
    const [, side, back] = [await ask('front'), await ask('side'), await ask('back'), await ask('roof')];
    await ui.link('Inbox 4 waiting').waitFor();
    await textOf(open).toMatch(/Open a door\. From Guard to \/Vault.*"front".*••••••.*ent:opened.*now \["front"\]/);
    expect(await ui.violations()).toEqual([]);

    await ui.clickTwice(ui.button('Approve'));
    await textOf(open).toContain('Approved by the owner');
    await ui.link('Inbox 3 waiting').waitFor();
    await ui.link('Open it in the log').click();
    await textOf(page.getByRole('navigation', { name: 'Log' })).toMatch(/1 of 1 fired.*vault:open held/);
    await ui.link('an approval').click();

    await page.getByRole('navigation', { name: 'Held events' }).getByRole('link').first().click();
    await textOf(open).toContain('"side"');
    await engine.op('decide_approval', { id: side, approve: false });
    await textOf(open).toMatch(/"side".*Rejected by the owner.*Nothing ran/);

    await engine.op('revoke_grant', { id: grantId });
    await page.goto(`${engine.baseUrl}/#/inbox/${back}`);
    await ui.button('Approve').click();
    await textOf(open.getByRole('alert')).toContain('it did not run');
    await ui.field('Ended ones too').check();
    await textOf(page.getByRole('navigation', { name: 'Held events' })).toMatch(/waiting.*refused.*rejected.*approved/);
    expect(await pico.query('test.vault', 'opened')).toEqual(['front']);
  });

  test('a secret is set and never shown, and the calls that carry it are retried and dropped', async () => {
    const ui = await openWorkspace({ clock: new FakeClock() });
    const { engine, page } = ui;
    const host = await startMockServer((_, response) => void response.writeHead(503).end());
    await ui.signIn('/#/deploy/secrets');
    await ui.button('Add a secret').click();
    await ui.field('Name').pressSequentially('pager');
    await ui.field('Value').pressSequentially('k-12345678\n');
    await textOf(ui.dialog.getByRole('alert')).toBe('This is required.');
    await ui.field('Hosts').pressSequentially(host.url);
    expect((await engine.op('read_screen')).text).toContain('[field Value: ••••••]');
    await ui.answer('Save');
    await ui.button('Copy the reference to pager').click();
    await eventually(() => ui.clipboard()).toBe('{"$secret":"pager"}');

    const pico = await engine.root.child('Pager');
    await pico.install(PAGER, { key: JSON.parse(await ui.clipboard()) });
    await pico.event('pager:page', { url: `${host.url}/down` });
    await pico.event('pager:page', { url: host.serve('/gone', (_, response) => void response.writeHead(410).end()) });
    await ui.link('Tasks').click();
    const tasks = ui.region('Outside calls');
    await textOf(tasks).toMatch(/retrying http:post.*\/Pager.*503.*given up.*410/);
    expect(await ui.violations()).toEqual([]);
    await ui.button('Given up').click();
    await textOf(tasks).not.toContain('503');
    await ui.button(/^Drop http:post/).click();
    await ui.answer('Drop it');
    await ui.button('All').click();
    await textOf(tasks).toMatch(/503\. Try now$/);
    host.serve('/down', 'ok');
    await ui.button('Try now').click();
    await textOf(tasks).toContain('Nothing waits to go out');
    expect(host.requests.at(-1)).toMatchObject({ path: '/down', headers: { 'x-key': 'k-12345678' } });

    // Only the call that was given up counts as not delivered.
    await ui.open(pico, 'logs');
    await ui.link(/pager:page retried/).click();
    await textOf(ui.region('Entry')).toMatch(/503.*listed under Tasks/);
    expect(await ui.link(/pager:page not delivered/).count()).toBe(1);

    await page.goto(`${engine.baseUrl}/#/deploy/secrets`);
    await ui.button('Delete pager').click();
    await ui.answer('Delete');
    await textOf(ui.region('Secrets')).toContain('has no secrets');
  });

  test("an agent's transcript grows while it is open, waits for the inbox, and takes a follow-up", async () => {
    const model = await startModelServer([
      { thought: 'It is locked.', calls: [['vault_open', { door: 'front' }]] },
      'The **front** door is open.',
      { calls: [['vault_open', { door: 'back' }]] },
    ]);
    const ui = await openWorkspace({ models: { default: model.config() } });
    const { engine, page } = ui;
    const pico = await engine.root.child('Vault', VAULT);
    await ui.signIn('/#/tasks/agents');
    await page.getByText('No agent has had a task yet').waitFor();
    const { id } = await engine.op('run_task', { goal: 'Let me in.', channel: pico.eci });
    await textOf(ui.region('Task')).toMatch(/^waiting.*Let me in\. Thinking: It is locked\. vault_open/);
    await ui.link('Decide in the inbox').click();
    await ui.button('Approve').click();
    await page.goBack();
    await textOf(ui.group('Transcript')).toMatch(/vault_open The front door is open\.$/);
    expect(await ui.violations()).toEqual([]);

    await ui.field('Say more').pressSequentially('Now the back.');
    await ui.clickTwice(ui.button('Send'));
    await ui.link('Decide in the inbox').waitFor();
    await textOf(ui.group('Transcript')).toMatch(/is open\. Now the back\. vault_open$/);
    await ui.button('Stop').click();
    await ui.answer('Stop it');
    await textOf(ui.region('Task')).toMatch(/^cancelled/);
    expect((await engine.op('get_task', { id })).status).toBe('cancelled');
    expect(await pico.query('test.vault', 'opened')).toEqual(['front']);
  });

  test('what is tagged @secret or named like a secret reaches neither the history, the log nor an agent', async () => {
    const ui = await openWorkspace();
    const { engine, page } = ui;
    const pico = await engine.root.child('Vault', VAULT.replace('ent:opened :=', 'ent:password := "hunter2"; $&'));
    await ui.signIn(`/#/pico/${pico.uiEci}/testing`);
    await ui.field('door').pressSequentially('front');
    await ui.field('pin').pressSequentially('p-4711\n');
    await ui.group('Rules').waitFor();
    await ui.field('KRL expression').pressSequentially('ent:password\n');
    await textOf(page.getByRole('log')).toContain('hunter2');
    expect((await engine.op('read_screen')).text).not.toMatch(/4711|hunter2/);

    const history = async () => JSON.stringify(await engine.op('query', { ...UI, eci: pico.uiEci }));
    await eventually(history).toMatch(/(?=.*front).*ent:password/);
    expect(await history()).not.toMatch(/4711|hunter2/);
    await ui.link('log').click();
    await textOf(ui.group('Attributes')).toContain('{door: "front", pin: "••••••"}');
  });
}
