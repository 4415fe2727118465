// Work on a whole mesh: the cold chain with 10,000 freezers, and what another pico waits meanwhile.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packagePath } from '../src/package.ts';
import { newHome, startOurs } from './engines.ts';
import { printTable, rounded } from './load.ts';

const FREEZERS_PER_SITE = 3_334;

export async function mesh(): Promise<void> {
  const folder = newHome();
  cpSync(packagePath('examples/cold-chain'), folder, { recursive: true });
  const file = join(folder, 'mesh.yaml');
  writeFileSync(file, readFileSync(file, 'utf8').replace('count: 5', `count: ${FREEZERS_PER_SITE}`));
  const source = readFileSync(join(folder, 'freezer.krl'), 'utf8').replace('version "1"', 'version "2"');
  const home = newHome();
  let engine = await startOurs(home);
  const op = (name: string, input: object) => engine.client.call(`/api/ops/${name}`, input);
  const { eci: neighbour } = await op('create_pico', { name: 'neighbour' });
  const rows = [['With 10,002 freezers', 'Takes', "Another pico's longest wait"]];

  async function measure(label: string, name: string, input: object, isRight: (output: any) => boolean) {
    const ask = () => op('query', { eci: neighbour, rid: 'io.picolabs.wrangler', name: 'name' });
    await ask();
    let longestMs = 0;
    let endedAt = 0;
    const start = performance.now();
    const work = op(name, input).finally(() => (endedAt = performance.now()));
    for (; endedAt === 0; await sleep(10)) {
      const asked = performance.now();
      await ask();
      longestMs = Math.max(longestMs, performance.now() - asked);
    }
    if (!isRight(await work)) throw new Error(`${label} gave ${JSON.stringify(await work).slice(0, 500)}`);
    rows.push([label, `${rounded((endedAt - start) / 1000)} s`, `${rounded(longestMs)} ms`]);
  }

  const select = { rid: 'cold.freezer' };
  const all = ({ total, failed }: any) => total === 3 * FREEZERS_PER_SITE && failed === 0;
  const reading = { select, domain: 'freezer', name: 'reading', attrs: { celsius: -20 } };
  const warmest = { select, ...select, name: 'status', orderBy: 'result{"celsius"}', descending: true, limit: 3 };
  await measure('`apply`, from nothing', 'apply', { file }, ({ changes }) => changes.length > 30_000);
  await measure('`apply` again', 'apply', { file }, ({ changes }) => changes.length === 0);
  await measure('An event to each', 'raise_event', reading, all);
  await measure('The three warmest', 'query', warmest, all);
  await engine.stop();
  engine = await startOurs(home);
  await measure('The same, just after a start', 'query', warmest, all);
  await measure('`rollout`', 'rollout', { source, select }, all);
  await engine.stop();
  printTable(rows);
}
