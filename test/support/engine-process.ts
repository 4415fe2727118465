// The built engine as a process of its own, on a database. Benchmarks use it too.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { ConfigOptions } from '../../src/config/index.ts';
import { packagePath } from '../../src/package.ts';

export type EngineProcess = Awaited<ReturnType<typeof spawnWithConfig>>;

/** An answer that is not 200 throws an error with its `status` and `code`. */
export async function spawnWithConfig(config: ConfigOptions, ...flags: string[]) {
  const home = mkdtempSync(join(tmpdir(), 'picomesh-process-'));
  const file = join(home, 'config.json');
  writeFileSync(file, JSON.stringify({ home, port: 0, ...config }));
  const args = [packagePath('dist/bin/engine.js'), 'start', '-c', file, ...flags];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  for await (const line of createInterface(child.stdout)) if (line.startsWith('Listening at')) break;
  const url: string = JSON.parse(readFileSync(join(home, 'engine.json'), 'utf8')).localUrl;
  const token = readFileSync(join(home, 'internal-token'), 'utf8').trim();

  async function post(path: string, body: unknown = {}, headers: Record<string, string> = {}): Promise<any> {
    const init = { method: 'POST', headers: { 'content-type': 'application/json', ...headers } };
    const response = await fetch(url + path, { ...init, body: JSON.stringify(body) });
    const answer: any = await response.json();
    if (response.ok) return answer;
    throw Object.assign(new Error(answer.error), { status: response.status, code: answer.code });
  }

  return {
    child,
    home,
    url,
    post,
    op: (name: string, input: object = {}) => post(`/api/ops/${name}`, input, { 'x-pico-internal': token }),
    /** Gives its exit code. */
    async end(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
      child.kill(signal);
      const [code] = await exited;
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
      return code;
    },
  };
}
