import { expect, test } from 'vitest';
import { startMockServer } from '../../support/mock-server.ts';
import { eventually, openFridge, textOf } from '../workspace.ts';

const SHAKY = `ruleset test.shaky {
  rule count { select when shaky fail  always { ent:count := 1; ent:same := "as before" } }
  rule fail { select when shaky fail  pre { n = 1  x = n() } }
  rule lose { select when shaky lose  event:send({"eci": "mistyped", "domain": "a", "type": "b"})  always { ent:same := "as before" } }
}`;

export function failuresSuite(): void {
  test('a send that was not delivered says so, and a failed Send shows what it committed', async () => {
    const { ui, pico, page } = await openFridge('testing');
    await pico.install(SHAKY);
    await ui.link(/shaky:lose/).click();
    await ui.button('Send').click();
    await textOf(ui.region('Result').getByRole('alert')).toMatch(/Not delivered.*mistyped/);

    await ui.link(/shaky:fail/).click();
    await ui.button('Send').click();
    await textOf(ui.region('Result')).toMatch(/failed.*was committed.*ent:count/);
    await textOf(ui.group('State')).not.toContain('ent:same');

    await ui.link('Logs').click();
    await ui.field('Failed only').check();
    await ui.link(/shaky:lose not delivered/).waitFor();

    await ui.link('Mesh').click();
    await ui.link(/^1 fault/).click();
    await textOf(page.getByRole('navigation', { name: 'Results' })).toContain('/Fridge 1 fault');
    await ui.link('Engine').click();
    await textOf(ui.group('Picos by recent load')).toMatch(/\/Fridge [\d.]+ m?s \d+ \d+ 1/);
  });

  test('a followed event is drawn with a fault two picos away, and its box leads to that log', async () => {
    const { ui, pico, page, engine } = await openFridge('testing');
    const relay = (eci: string, type: string) =>
      `ruleset test.relay { rule pass { select when shaky pass  event:send({"eci": "${eci}", "domain": "shaky", "type": "${type}"}) } }`;
    const far = await engine.root.child('Far', SHAKY);
    const near = await engine.root.child('Near', relay(far.eci, 'fail'));
    await pico.install(relay(near.eci, 'pass'));
    await ui.link(/shaky:pass/).click();
    await ui.field('Follow it across picos').check();
    await ui.button('Send').click();
    await textOf(ui.group('Graph of what it led to')).toBe(
      'shaky:pass /Fridge shaky:pass /Near shaky:fail failed · /Far',
    );
    await ui.link('shaky:fail failed · /Far').click();
    await textOf(page.locator('h1')).toBe('Far');
    await textOf(ui.region('Entry')).toMatch(/^shaky:fail.*From Near/);
  });

  test('a relationship request that cannot arrive is refused, or shown as not delivered', async () => {
    const { ui, pico } = await openFridge('relationships');
    const elsewhere = await startMockServer();
    await ui.button('Request a relationship').click();
    await ui.button('One outside it').click();
    await ui.field('Its well-known ECI').pressSequentially('mistyped\n');
    await textOf(ui.dialog.getByRole('alert')).toContain('would not arrive');
    expect(await pico.query('io.picolabs.subscription', 'outbound')).toEqual([]);

    await ui.field("Its engine's URL").fill(elsewhere.url);
    await ui.answer('Request');
    await textOf(ui.group('Not delivered')).toMatch(/mistyped.*404/);
    await eventually(() => ui.group('Waiting for an answer').count()).toBe(0);

    // One that arrives at a later attempt does wait for an answer.
    let status = 503;
    const flaky = await startMockServer((_, response) => void response.writeHead(status).end('{}'));
    await pico.event('wrangler:subscription', { wellKnown_Tx: 'late', Tx_host: flaky.url });
    await textOf(ui.group('Not delivered')).toMatch(/late.*503/);
    status = 200;
    await textOf(ui.group('Waiting for an answer')).toContain('late');
  });
}
