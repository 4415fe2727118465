// The built UI in Chromium, signed in to a real engine. Run `npm run build` first; `npm test` does.
import axe from 'axe-core';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect } from 'vitest';
import { launchBrowser } from '../support/browser.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { startTestEngine, type TestEngine, type TestEngineOptions, type TestPico } from '../support/engine.ts';

export const FRIDGE = `ruleset test.fridge {
  meta { description "Watches a fridge."  shares readings, armed }
  global {
    /**
     * Stored readings, oldest first.
     * @param limit Number "how many to return"
     * @returns Array
     * @example "first two" {"limit": 2}
     */
    readings = function(limit = 10) { ent:log.defaultsTo([]).filter(function(r, i) { i < limit }) }

    /** Whether alarms are on. */
    armed = function() { true }
  }
  /**
   * Store a reading.
   * @attr celsius Number "measured temperature"
   * @attr password String optional
   * @example "cold" {"celsius": 3, "probe": "door"}
   * @example "warm" {"celsius": 12, "probe": "p1"}
   */
  rule record {
    select when fridge reading
    send_directive("stored", {"echo": event:attrs{"password"}})
    fired { ent:log := ent:log.defaultsTo([]).append(event:attrs{"celsius"}) }
  }
  /** Warn when it is warm. */
  rule warn {
    select when fridge reading
    pre { celsius = event:attrs{"celsius"} }
    if celsius > 8 then noop()
    fired { raise fridge event "too_warm" attributes {"celsius": celsius} }
  }
  /** Note numbered probes. */
  rule probe {
    select when fridge reading probe re#^p[0-9]+$#
    noop()
  }
  /** Forget the readings. */
  rule reset {
    select when fridge reset
    always { clear ent:log }
  }
}`;

let browser: Browser;
let page: Page;
/** What the page did that it never should. */
const faults: string[] = [];

/** Call it inside `describeInBrowser`. The tests share one page, since opening one costs more than most tests. */
export function useBrowser(): void {
  beforeAll(async () => {
    browser = await launchBrowser();
    page = await (await browser.newContext({ permissions: ['clipboard-read', 'clipboard-write'] })).newPage();
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => faults.push(error.stack ?? error.message));
    page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
  });
  afterAll(() => browser.close());
}

export class Workspace {
  constructor(
    readonly engine: TestEngine,
    readonly page: Page,
  ) {}

  async signIn(path = '/'): Promise<void> {
    const { url } = await this.engine.op('create_sign_in_link', { path });
    await this.page.goto(url);
    await this.page.getByText('Live', { exact: true }).waitFor({ state: 'attached' });
  }

  open(pico: Pick<TestPico, 'uiEci'>, view: string) {
    return this.page.goto(`${this.engine.baseUrl}/#/pico/${pico.uiEci}/${view}`);
  }

  button(name: string | RegExp, within: Page | Locator = this.page) {
    return within.getByRole('button', { name, exact: true });
  }

  link(name: string | RegExp, within: Page | Locator = this.page) {
    return within.getByRole('link', { name, exact: true });
  }

  field(label: string) {
    return this.page.getByLabel(label, { exact: true });
  }

  group(name: string) {
    return this.page.getByRole('group', { name, exact: true });
  }

  region(name: string) {
    return this.page.getByRole('region', { name, exact: true });
  }

  get dialog() {
    return this.page.getByRole('dialog');
  }

  /** Presses a dialog's button and waits for the dialog to go. */
  async answer(verb: string): Promise<void> {
    await this.button(verb, this.dialog).click();
    await this.dialog.waitFor({ state: 'detached' });
  }

  /** Replaces an editor's text as a paste would, without auto-closing brackets. */
  async write(label: string, text: string): Promise<void> {
    await this.field(label).press('ControlOrMeta+a');
    await this.page.keyboard.insertText(text);
  }

  /** Two clicks at one place, the second after the first has had its effect, as when a slow double click meets a fast engine. */
  async clickTwice(button: Locator): Promise<void> {
    await button.scrollIntoViewIfNeeded();
    const box = (await button.boundingBox())!;
    const at = [box.x + box.width / 2, box.y + box.height / 2] as const;
    // The page sends the second itself, so that a slow machine cannot stretch the gap.
    await this.page.evaluate(`window.secondClick = new Promise((resolve) => addEventListener('click', () => setTimeout(() => {
      const init = { bubbles: true, cancelable: true, detail: 1, clientX: ${at[0]}, clientY: ${at[1]} };
      resolve(document.elementFromPoint(${at.join()}).dispatchEvent(new MouseEvent('click', init)));
    }, 150), { once: true })); 0`);
    await this.page.mouse.click(...at);
    await this.page.evaluate('secondClick');
  }

  clipboard(): Promise<string> {
    return this.page.evaluate('navigator.clipboard.readText()');
  }

  /** What axe rates serious or critical on the page as it is now. */
  async violations(): Promise<string[]> {
    if (await this.page.evaluate('typeof axe === "undefined"')) await this.page.evaluate(axe.source);
    const { violations }: axe.AxeResults = await this.page.evaluate('axe.run({ resultTypes: ["violations"] })');
    return violations
      .filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
  }
}

/** The text of an element, polled until the assertion holds. */
export const textOf = (locator: Locator) =>
  expect.poll(async () => (await locator.innerText()).replace(/\s+/g, ' '), { timeout: 30_000 });

export const eventually = <Value>(read: () => Value | Promise<Value>) => expect.poll(read, { timeout: 30_000 });

/** A fresh engine, whose port gives it cookies and storage of its own. The test fails on any script error or CSP report. */
export async function openWorkspace(options?: TestEngineOptions): Promise<Workspace> {
  const engine = await startTestEngine(options);
  await page.setViewportSize({ width: 1280, height: 720 });
  cleanUpLater(async () => {
    await page.goto('about:blank');
    expect(faults.splice(0)).toEqual([]);
  });
  return new Workspace(engine, page);
}

/** Signed in, on one view of a pico that runs the fridge ruleset. */
export async function openFridge(view: string) {
  const ui = await openWorkspace();
  const pico = await ui.engine.root.child('Fridge', FRIDGE);
  await ui.signIn(`/#/pico/${pico.uiEci}/${view}`);
  return { ui, pico, page: ui.page, engine: ui.engine };
}
