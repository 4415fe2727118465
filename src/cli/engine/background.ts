// An engine in a process of its own, which outlives the command that started it.
import { spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { foreignCode, type ErrorBody, PicoError } from '../../errors.ts';
import { type Connection, findEngine, isAlive } from '../../ops/client/connection.ts';
import { print } from './output.ts';
import { configOf, type GlobalFlags, runningEngine } from './settings.ts';

const PATIENCE_MS = 60_000;

/** What `engine start` tells the process that spawned it. */
export type StartReport = { failure?: ErrorBody; note?: string };

function spawnEngine(flags: GlobalFlags & { workers?: number }, home: string, anyPort: boolean): Promise<StartReport> {
  const { config, port, host, store, clusterUrl, workers } = flags;
  const given = Object.entries({ config, home, port, host, store, 'cluster-url': clusterUrl, workers }).flatMap(
    ([name, value]) => (value === undefined ? [] : [`--${name}=${value}`]),
  );
  const args = [
    ...process.execArgv,
    process.argv[1]!,
    'start',
    '--report',
    ...given,
    ...(anyPort ? ['--any-port'] : []),
  ];
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const outputPath = join(home, 'background.log');
  const output = openSync(outputPath, 'a', 0o600);
  const child = spawn(process.execPath, args, {
    detached: true,
    windowsHide: true,
    stdio: ['ignore', output, output, 'ipc'],
  });
  closeSync(output);
  return new Promise<StartReport>((resolve, reject) => {
    child.once('message', resolve).once('error', reject);
    child.once('close', () =>
      resolve({ failure: { code: 'start_failed', error: `The engine died while starting. See ${outputPath}.` } }),
    );
  }).finally(() => {
    if (child.connected) child.disconnect();
    child.unref();
  });
}

/** Attaches to the home's engine or starts it. The store's lock settles a race, so there is never a second. */
export async function ensureEngine(
  flags: GlobalFlags,
  { anyPort = true, onNote }: { anyPort?: boolean; onNote?: (note: string) => void } = {},
): Promise<Connection> {
  const { home } = configOf(flags);
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await runningEngine(flags);
    if (found) return found;
    const { failure, note } = await spawnEngine(flags, home, anyPort);
    if (note) onNote?.(note);
    if (failure && failure.code !== 'home_in_use')
      throw new PicoError('unavailable', foreignCode(failure.code), failure.error);
    if (Date.now() > deadline) {
      const message = `A process holds the home ${home} but does not answer as its engine. End it, or use another home.`;
      throw new PicoError('unavailable', 'engine_silent', message);
    }
    // The engine that holds the lock is still starting, or is on its way out.
    if (failure) await sleep(500);
  }
}

export async function stop(flags: GlobalFlags): Promise<void> {
  const { home } = configOf(flags);
  const pid = (await findEngine(home))?.pid;
  if (pid === undefined) return print(flags, { stopped: false, home }, `No engine is running on the home ${home}.`);
  process.kill(pid, 'SIGTERM');
  const deadline = Date.now() + PATIENCE_MS;
  while (isAlive(pid)) {
    if (Date.now() > deadline)
      throw new PicoError(
        'unavailable',
        'engine_silent',
        `The engine (process ${pid}) was asked to stop and is still running.`,
      );
    await sleep(25);
  }
  print(flags, { stopped: true, home, pid }, `Stopped the engine on ${home}.`);
}
