// The agents that can be started, and an agent's process, which never outlives the engine.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { ChatAgentConfig } from '../../config/config.generated.ts';

const GRACE_MS = 2_000;
const STDERR_KEPT = 1_500;
const IS_WINDOWS = process.platform === 'win32';

export interface ChatAgent extends ChatAgentConfig {
  name: string;
  title: string;
}

/** Claude Code speaks the protocol through an adapter, which has had two names. */
const KNOWN = [
  { name: 'claude', title: 'Claude Code', commands: ['claude-agent-acp', 'claude-code-acp'], args: [] },
  { name: 'gemini', title: 'Gemini CLI', commands: ['gemini'], args: ['--acp'] },
  { name: 'opencode', title: 'OpenCode', commands: ['opencode'], args: ['acp'] },
];

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** A relative entry of PATH would be looked up in the folder that the person picked, so it does not count. */
function onPath(command: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, IS_WINDOWS ? `${command}.exe` : command)).find(isProgram);
}

/** Those of the config, then those found on PATH under other names. */
export function chatAgents(configured: Record<string, ChatAgentConfig>): ChatAgent[] {
  const found = KNOWN.flatMap(({ commands, ...agent }) => {
    const command = commands.map(onPath).find(Boolean);
    return command === undefined || Object.hasOwn(configured, agent.name) ? [] : { ...agent, command };
  });
  return [...Object.entries(configured).map(([name, config]) => ({ ...config, name, title: name })), ...found];
}

export class AgentProcess {
  readonly child: ChildProcessWithoutNullStreams;
  /** Resolves when it has ended, with how, and its last words. */
  readonly ended: Promise<string>;

  constructor({ command, args = [], env }: ChatAgentConfig, folder: string) {
    // In a group of its own, so that what it starts ends with it.
    const { PICO_ENGINE_SECRET_KEY: _, ...inherited } = process.env;
    const options = { cwd: folder, env: { ...inherited, ...env }, detached: !IS_WINDOWS, windowsHide: true };
    const child = (this.child = spawn(command, args, options));
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr = (stderr + text).slice(-STDERR_KEPT)));
    child.stdin.on('error', () => {});
    const guard = this.startGuard();
    this.ended = new Promise((resolve) => {
      child.once('error', (error: NodeJS.ErrnoException) => {
        resolve(error.code === 'ENOENT' ? `its command ${command} was not found.` : `${error.message}.`);
      });
      child.once('exit', (code, signal) => {
        this.signal('SIGKILL');
        guard?.kill('SIGKILL');
        const how = signal ? `it was killed by ${signal}.` : `it exited with code ${code}.`;
        const report = () => resolve(`${how}\n${stripVTControlCharacters(stderr).trim()}`.trim());
        // A process that left the group may hold the pipes open for ever.
        child.once('close', report);
        setTimeout(report, GRACE_MS).unref();
      });
    });
  }

  /** A killed engine runs no code, but its end of this pipe closes, and the shell then ends the group. */
  private startGuard() {
    const { pid } = this.child;
    if (IS_WINDOWS || pid === undefined) return undefined;
    const guard = spawn('/bin/sh', ['-c', `read _; kill -s KILL -- -${pid}`], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    return guard.on('error', () => {});
  }

  private signal(name: NodeJS.Signals): void {
    const { pid } = this.child;
    try {
      if (pid !== undefined) process.kill(IS_WINDOWS ? pid : -pid, name);
    } catch {
      // It has gone already.
    }
  }

  async end(): Promise<void> {
    const { exitCode, signalCode, stdin } = this.child;
    if (exitCode !== null || signalCode !== null) return;
    stdin.end();
    this.signal('SIGTERM');
    const timer = setTimeout(() => this.signal('SIGKILL'), GRACE_MS);
    await this.ended;
    clearTimeout(timer);
  }
}
