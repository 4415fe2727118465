// The built `engine` command, run as a user would: in a folder, with a home of its own and no other settings.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../src/package.ts';
import { cleanUpLater, tempFolder } from '../support/cleanup.ts';

export const ENGINE = packagePath('dist/bin/engine.js');

export class Running {
  stdout = '';
  stderr = '';
  readonly exited: Promise<number | null>;
  private read = 0;

  constructor(readonly child: ChildProcessWithoutNullStreams) {
    child.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.exited = once(child, 'close').then(([code]) => code);
  }

  /** Waits for new output that matches, and gives all that is new. */
  async until(pattern: RegExp): Promise<string> {
    while (!pattern.test(this.stdout.slice(this.read))) {
      const more = await Promise.race([once(this.child.stdout, 'data'), this.exited.then(() => undefined)]);
      if (!more) throw new Error(`It ended without printing ${pattern}:\n${this.stdout}${this.stderr}`);
    }
    const text = this.stdout.slice(this.read);
    this.read = this.stdout.length;
    return text;
  }

  end(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.child.kill(signal);
    return this.exited;
  }
}

export class Workspace {
  readonly folder = tempFolder();
  readonly home = join(this.folder, 'home');
  readonly env: Record<string, string> = {
    PATH: process.env.PATH!,
    HOME: this.folder,
    PICO_ENGINE_HOME: this.home,
    PORT: '0',
  };
  private readonly children: Running[] = [];

  constructor() {
    cleanUpLater(async () => {
      await Promise.all(this.children.map((child) => child.end('SIGKILL')));
      if (this.pid() !== undefined) await this.run('stop');
    });
  }

  pid(): number | undefined {
    const runFile = join(this.home, 'engine.json');
    return existsSync(runFile) ? JSON.parse(readFileSync(runFile, 'utf8')).pid : undefined;
  }

  spawn(...args: string[]): Running {
    const running = new Running(spawn(process.execPath, [ENGINE, ...args], { cwd: this.folder, env: this.env }));
    this.children.push(running);
    return running;
  }

  async run(...args: string[]): Promise<{ code: number | null; stdout: string; stderr: string }> {
    const running = this.spawn(...args);
    running.child.stdin.end();
    const code = await running.exited;
    return { code, stdout: running.stdout, stderr: running.stderr };
  }

  async json(...args: string[]): Promise<any> {
    return JSON.parse((await this.run(...args, '--json')).stdout);
  }
}
