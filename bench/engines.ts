// The engines under test. Both kinds are driven through the routes they have in common.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { packagePath } from '../src/package.ts';
import { PERMIT_ALL } from '../src/policy/index.ts';

const UI = 'io.picolabs.pico-engine-ui';
const scratch = mkdtempSync(join(tmpdir(), 'picomesh-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

export const newHome = () => mkdtempSync(join(scratch, 'home-'));

export class Client {
  constructor(
    readonly url: string,
    private readonly headers: Record<string, string> = {},
  ) {}

  /** Gives the JSON answer, whatever the status. */
  async ask(path: string, body?: object): Promise<any> {
    const headers = { 'content-type': 'application/json', ...this.headers };
    const response = await fetch(this.url + path, {
      method: body ? 'POST' : 'GET',
      headers,
      body: JSON.stringify(body),
    });
    return JSON.parse((await response.text()) || 'null');
  }

  async call(path: string, body?: object): Promise<any> {
    const answer = await this.ask(path, body);
    if (answer?.error) throw new Error(`${path}: ${answer.error}`);
    return answer;
  }

  /** Makes a child of the root with this ruleset, and gives a channel that permits everything. */
  async newPico(source?: string): Promise<string> {
    const event = (eci: string, name: string, attrs: object) =>
      this.call(`/c/${eci}/event-wait/engine_ui/${name}`, attrs);
    const root = (await this.call('/api/ui-context')).eci;
    await event(root, 'new', { name: 'bench' });
    const child = (await this.call(`/c/${root}/query/${UI}/box`)).children.at(-1);
    if (source) {
      const file = join(mkdtempSync(join(scratch, 'krl-')), 'bench.krl');
      writeFileSync(file, source);
      await event(child, 'install', { url: pathToFileURL(file).href, config: {} });
    }
    await event(child, 'new_channel', { tags: ['bench'], ...PERMIT_ALL });
    const { channels } = await this.call(`/c/${child}/query/${UI}/pico`);
    return channels.find(({ tags }: { tags: string[] }) => tags.includes('bench')).id;
  }
}

/**
 * Starts the built engine as shipped: synced writes, event log on.
 * `BENCH_NODE_FLAGS` can ask for a profile, and `BENCH_ENGINE` can name another build's `engine.js`.
 */
export async function startOurs(home = newHome()) {
  const start = performance.now();
  const flags = process.env.BENCH_NODE_FLAGS?.split(' ') ?? [];
  const program = process.env.BENCH_ENGINE ?? packagePath('dist/bin/engine.js');
  const args = [...flags, program, 'start', '--home', home, '--port', '0'];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  process.on('exit', () => child.kill());
  for await (const line of createInterface(child.stdout)) if (line.startsWith('Listening at')) break;
  const startMs = performance.now() - start;
  const { localUrl } = JSON.parse(readFileSync(join(home, 'engine.json'), 'utf8'));
  const client = new Client(localUrl, { 'x-pico-internal': readFileSync(join(home, 'internal-token'), 'utf8').trim() });
  async function stop() {
    child.kill();
    await once(child, 'exit');
  }
  return { client, startMs, pid: child.pid!, stop };
}
