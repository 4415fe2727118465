// How long `engine import_home` takes for a large home, and that it fits in a small heap.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { packagePath } from '../src/package.ts';
import { OldHome, SUBSCRIPTION } from '../test/home/old-home.ts';
import { newHome } from './engines.ts';

const HEAP_MB = 200;
const PER_SITE = 100;
const SENSOR = 'ruleset sensor { rule r { select when app ring always { ent:log := ent:log.append(time:now()) } } }';
const PEAK = `process.on('exit', () => process.send(process.resourceUsage()))`;

/** Each sensor has a subscription to its site, a timer and 100 readings. */
async function writeHome(picos: number): Promise<string> {
  const old = new OldHome();
  const root = old.root();
  const log = Array.from({ length: 100 }, (_, i) => ({ time: 1_700_000_000_000 + i, degrees: -18.5 }));
  while (old.picos.length < picos) {
    const site = root.child(`site ${old.picos.length}`);
    const established = [];
    while (established.length < PER_SITE && old.picos.length < picos) {
      const sensor = site.child(`sensor ${established.length}`).install(SENSOR).set('sensor', { log });
      const [ours, theirs] = site.busesWith(sensor, sensor.id);
      sensor.schedule('sensor', { timespec: '0 3 * * *' }).set(SUBSCRIPTION, { established: [theirs] });
      established.push(ours);
    }
    site.set(SUBSCRIPTION, { established });
  }
  return old.write(newHome());
}

export async function importHome(picos: number): Promise<void> {
  const args = [packagePath('dist/bin/engine.js'), 'import_home', await writeHome(picos), '--home', newHome()];
  const flags = [`--max-old-space-size=${HEAP_MB}`, `--import=data:text/javascript,${encodeURIComponent(PEAK)}`];
  const start = performance.now();
  const child = spawn(process.execPath, [...flags, ...args], { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  let usage: NodeJS.ResourceUsage | undefined;
  child.on('message', (message) => (usage = message as NodeJS.ResourceUsage));
  const [code] = await once(child, 'close');
  if (code !== 0 || !usage) throw new Error('The import failed.');
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  const cpu = ((usage.userCPUTime + usage.systemCPUTime) / 1e6).toFixed(1);
  const memory = `${Math.round(usage.maxRSS / 1024)} MB resident at most, with the heap limited to ${HEAP_MB} MB`;
  console.log(`Importing ${picos} picos: ${seconds} s (${cpu} s of CPU), ${memory}`);
}
