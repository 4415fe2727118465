import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { packagePath } from '../../src/package.ts';
import { cleanUpLater } from '../support/cleanup.ts';

/** The built engine as a process of its own. */
export async function spawnEngine(home: string, nodeFlags: string[] = []) {
  const args = [...nodeFlags, packagePath('dist/bin/engine.js'), 'start', '--home', home, '--port', '0'];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  cleanUpLater(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  for await (const line of createInterface(child.stdout)) if (line.startsWith('Listening at')) break;
  const { localUrl } = JSON.parse(readFileSync(join(home, 'engine.json'), 'utf8'));
  const token = readFileSync(join(home, 'internal-token'), 'utf8').trim();

  async function post(path: string, body: unknown, headers: Record<string, string> = {}) {
    const init = { method: 'POST', headers: { 'content-type': 'application/json', ...headers } };
    const response = await fetch(localUrl + path, {
      ...init,
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    return { status: response.status, body: JSON.parse(await response.text()) };
  }
  const op = (name: string, input: object = {}) => post(`/api/ops/${name}`, input, { 'x-pico-internal': token });
  return { child, exited, post, op };
}
