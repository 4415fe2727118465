// What the UI's map costs the browser at 10,000 picos: CPU time of the page's main thread.
import { chromium } from 'playwright-core';
import { startOurs } from './engines.ts';
import { printTable } from './load.ts';

const FRAMES = 60;
const SEARCH = 'site 77 sensor 9';

export async function map(): Promise<void> {
  const { client, stop } = await startOurs();
  const manifest = 'picos: {"Site {n}": {count: 100, children: {"Sensor {n}": {count: 99}}}}';
  await client.call('/api/ops/apply', { manifest });
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
  const page = await browser.newPage();
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable', { timeDomain: 'threadTicks' });
  const busyMs = async () =>
    (await session.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration')!.value * 1000;

  const rows = [['Step', 'CPU time', 'Boxes in the page']];
  async function measure(step: string, times: number, act: () => Promise<unknown>) {
    const before = await busyMs();
    await act();
    await page.evaluate('new Promise((done) => requestAnimationFrame(() => setTimeout(done)))');
    const each = ((await busyMs()) - before) / times;
    rows.push([step, `${each.toFixed(each < 10 ? 1 : 0)} ms`, String(await page.locator('.pico-box').count())]);
  }
  const opened = () => page.getByText('10,001 picos').waitFor({ timeout: 120_000 });
  async function drag() {
    await page.mouse.move(1200, 640);
    await page.mouse.down();
    await page.mouse.move(900, 90, { steps: FRAMES });
    await page.mouse.up();
  }

  await page.goto((await client.call('/api/ops/create_sign_in_link', {})).url);
  await opened();
  await measure('Unfold a site', 1, () => page.getByRole('button', { name: 'Unfold Site 10:' }).dispatchEvent('click'));
  await measure('One key of a search', SEARCH.length, () => page.getByLabel('Find a pico').pressSequentially(SEARCH));

  // As if the user had unfolded every pico.
  const { picos } = await client.call('/api/ops/mesh_map', { limit: 10_000 });
  const view = JSON.stringify({ folds: Object.fromEntries(picos.map(({ parentId }: any) => [parentId, 100])) });
  await page.evaluate(`localStorage.setItem('picomesh:map ${picos[0].id}', '${view}')`);
  await page.getByRole('button', { name: 'Show the whole map' }).click();
  await page.reload();
  await opened();
  await measure('One frame of a drag, all unfolded', FRAMES, drag);
  for (let step = 0; step < 3; step++) await page.getByRole('button', { name: 'Zoom out' }).click();
  await measure('The same, zoomed out as far as it goes', FRAMES, drag);
  printTable(rows);
  await browser.close();
  await stop();
}
