// The chat panel in Chromium, against an agent on the official ACP SDK.
import { expect, test } from 'vitest';
import { describeInBrowser } from '../support/browser.ts';
import { eventually, FRIDGE, openWorkspace, textOf, useBrowser, type Workspace } from '../ui/workspace.ts';
import { acpAgent } from './support.ts';

async function openChat(config: object) {
  const ui = await openWorkspace();
  await ui.engine.restart(config);
  const pico = await ui.engine.root.child('Fridge', FRIDGE);
  await ui.signIn(`/#/pico/${pico.uiEci}/about`);
  await ui.button('Chat').click();
  return { ui, pico, page: ui.page, log: ui.page.getByRole('log', { name: 'Conversation' }) };
}

async function say(ui: Workspace, text: string) {
  await ui.button('Stop').waitFor({ state: 'detached' });
  await ui.field('Message').pressSequentially(text);
  await ui.field('Message').press('Enter');
  await eventually(() => ui.field('Message').inputValue()).toBe('');
}

describeInBrowser('the chat panel', () => {
  useBrowser();

  test('with no agent and no model it says how to get one', async () => {
    const { PATH } = process.env;
    process.env.PATH = '';
    try {
      const { page } = await openChat({});
      await textOf(page.getByRole('complementary', { name: 'Chat' })).toContain('no agent to talk to yet');
    } finally {
      process.env.PATH = PATH;
    }
  });

  test('a conversation streams in safely, asks, stops, survives a reload and says when its agent has died', async () => {
    const { ui, pico, page, log } = await openChat({ chatAgents: { mine: acpAgent() } });
    await ui.field('Agent').selectOption('mine');
    await textOf(ui.field('Its channel')).toMatch(/^test/);
    expect(await ui.violations()).toEqual([]);
    await ui.button('Start').dblclick();

    await say(ui, 'tour');
    await textOf(log).toContain('picture manual');
    await textOf(log).toMatch(/Let me look.*Read the fridge.*مرحبا 世界 🧊 <img src=x onerror/);
    await ui.link('warn', log).click();
    await eventually(() => page.url()).toMatch(/rulesets\/test.fridge\/source\?line=/);
    expect(await log.locator('img').count()).toBe(0);
    expect(await log.getByRole('link').allInnerTexts()).toEqual(['Fridge', 'warn', 'manual']);
    expect(await ui.link('Fridge', log).getAttribute('href')).toContain(pico.uiEci);

    await say(ui, 'edit');
    await textOf(ui.group('Permission')).toContain('-limit = 8 +limit = 5');
    await page.reload();
    await textOf(ui.group('Permission')).toContain('edit fridge.krl');
    expect(await ui.violations()).toEqual([]);
    await ui.button('Allow').dblclick();
    await textOf(log).toMatch(/You answered “Allow”.*Outcome: yes/);

    await say(ui, 'wait');
    await textOf(log).toContain('Waiting.');
    await ui.button('Stop').click();
    await textOf(log).toContain('Stopped.');

    await ui.field('Message').fill('die');
    await ui.button('Send').click();
    await textOf(log).toContain('mine has died: it exited with code 3. out of ideas');
    await ui.button('Start a new conversation').click();
    await textOf(ui.group('Conversations')).toMatch(/^Conversations tour ended$/i);
  });
});
