import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { packagePath } from '../../src/package.ts';

export type EngineProcess = Awaited<ReturnType<typeof launch>['ready']>;

/** Starts the built engine as a process of its own. The caller must end it. */
export function launch(home: string, nodeFlags: string[] = [], flags: string[] = []) {
  const args = [...nodeFlags, packagePath('dist/bin/engine.js'), 'start', '--home', home, '--port', '0', ...flags];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');

  async function connect() {
    let isListening = false;
    for await (const line of createInterface(child.stdout)) if ((isListening = line.startsWith('Listening at'))) break;
    if (!isListening) throw new Error('The engine did not start.');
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
    return { post, op };
  }
  return { child, exited, ready: connect() };
}
