// Running the engine in this process.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../../config/index.ts';
import { PicoError } from '../../errors.ts';
import { errorBody, post } from '../../ops/client/connection.ts';
import type { RunningEngine } from '../../start.ts';
import { fail, print } from './output.ts';
import { quoted } from './own-command.ts';
import { configOf, type GlobalFlags, runningEngine } from './settings.ts';
import { tuneV8 } from './tuning.ts';
import type { WorkerReport } from './workers.ts';

const PORTS_TRIED = 10;

/** Gives the config, with another port if one is given. */
type ConfigAt = (port?: number) => Config;

/** Tries the ports after a busy one in order, so that the same one, and with it every URL, is likely next time. */
async function listen(configAt: ConfigAt, anyPort: boolean, workerToken?: string): Promise<RunningEngine> {
  const { startEngine } = await import('../../start.ts');
  const wanted = configAt().port;
  // A base URL that does not follow the port would send callers to whatever holds it.
  const mayMove = anyPort && configAt(0).baseUrl === undefined;
  for (let step = 0; ; step++) {
    const port = step < PORTS_TRIED && wanted + step <= 65_535 ? wanted + step : 0;
    try {
      return await startEngine({ ...configAt(step === 0 ? undefined : port), workerToken });
    } catch (error) {
      if (!(error instanceof PicoError && error.code === 'port_in_use' && mayMove && port !== 0)) throw error;
    }
  }
}

/** Starts an engine that lasts until SIGINT or SIGTERM, and ends the process with it. */
export async function serve(
  flags: GlobalFlags,
  configAt: ConfigAt,
  anyPort: boolean,
  workerToken?: string,
): Promise<RunningEngine> {
  // These stay installed: npm and the terminal each send the signal, and the second must not cut the drain short.
  const signalled = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
  const running = await listen(configAt, anyPort, workerToken);
  tuneV8();
  void Promise.race([signalled, running.closed])
    .then(() => running.close())
    .then(() => running.closed)
    .then(
      (failure) => failure && fail(flags, failure),
      (error: unknown) => fail(flags, error),
    )
    .then(() => process.exit());
  return running;
}

/** Without the flags that chose the home, the command would stop another engine. */
function stopCommand(flags: GlobalFlags): string {
  const isChosen = flags.home !== undefined || flags.config !== undefined;
  return isChosen ? `engine stop --home ${quoted(configOf(flags).home)}` : 'engine stop';
}

/** Someone who comes from pico-engine, and finds none of their picos, is told where those are. */
async function importNote(flags: GlobalFlags, running: RunningEngine): Promise<string | undefined> {
  const { home, store } = running.config;
  if (store !== undefined || !existsSync(join(home, 'db'))) return undefined;
  if (!(await import('../../archive/home/blank.ts')).isBlank(running.store)) return undefined;
  const command = `engine import_home ${quoted(home)}${flags.home === undefined ? '' : ` --home ${quoted(home)}`}`;
  return `This engine is empty, and its home has pico-engine's data. To bring that over, stop it and run \`${command}\`.`;
}

async function startInBackground(flags: GlobalFlags, anyPort: boolean): Promise<void> {
  const { ensureEngine } = await import('./background.ts');
  const already = await runningEngine(flags);
  let note: string | undefined;
  const connection = already ?? (await ensureEngine(flags, { anyPort, onNote: (given) => (note = given) }));
  const baseUrl = (await post(connection, 'engine_status', {})).baseUrl as string;
  const state = already ? 'It was already running.' : `\`${stopCommand(flags)}\` ends it.`;
  print(
    flags,
    { baseUrl, pid: connection.pid, started: !already, note },
    `Listening at ${baseUrl}\n${state}\n${note ?? ''}`,
  );
}

/** One of `--workers`. Its supervisor speaks for it. */
async function startWorker(flags: GlobalFlags, token: string): Promise<void> {
  const report: WorkerReport = await serve(flags, () => configOf(flags), false, token).then(
    ({ baseUrl, localUrl }) => ({ baseUrl, localUrl }),
    (error: unknown) => ({ failure: errorBody(error) }),
  );
  process.send?.(report, () => 'failure' in report && process.exit(1));
}

export async function start(
  flags: GlobalFlags & { background?: boolean; anyPort?: boolean; report?: boolean; workers?: number },
): Promise<void> {
  const { anyPort = false, workers = 1 } = flags;
  const workerToken = workers > 1 ? (await import('./workers.ts')).takeWorkerToken() : undefined;
  if (workerToken) return startWorker(flags, workerToken);
  if (flags.background) return startInBackground(flags, anyPort);
  // The process that spawned this one may be gone by now, which is no reason to stop.
  const report = (message: object) =>
    flags.report && process.send?.(message, () => process.connected && process.disconnect?.());
  try {
    const started = await (workers > 1
      ? (await import('./workers.ts')).superviseWorkers(configOf(flags), workers)
      : serve(flags, (port = flags.port) => configOf({ ...flags, port }), anyPort));
    const { baseUrl } = started;
    const note = 'config' in started ? await importNote(flags, started as RunningEngine) : undefined;
    print(flags, { baseUrl, pid: process.pid, started: true, note }, `Listening at ${baseUrl}\n${note ?? ''}`);
    report({ note });
  } catch (error) {
    report({ failure: errorBody(error) });
    throw error;
  }
}
