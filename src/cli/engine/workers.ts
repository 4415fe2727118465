// `--workers`: several engines on one home and one port. This process only keeps them running.
import cluster, { type Worker } from 'node:cluster';
import { once } from 'node:events';
import type { Config, RunFile } from '../../config/index.ts';
import { type ErrorBody, foreignCode, PicoError } from '../../errors.ts';
import { lockHome, newInternalToken, writeRunFile } from '../../start/home.ts';
import { type Undo, unwind } from '../../start/undo.ts';

/** Set in a worker, to the internal token that all of them share. */
const WORKER_VARIABLE = 'PICO_ENGINE_WORKER_TOKEN';
const RESPAWN_MS = 1_000;

export type WorkerReport = { failure: ErrorBody } | Omit<RunFile, 'pid'>;

/** Gives the token in a worker, and keeps it from the programs that the worker starts. */
export function takeWorkerToken(): string | undefined {
  const token = process.env[WORKER_VARIABLE];
  delete process.env[WORKER_VARIABLE];
  return cluster.isWorker ? token : undefined;
}

/** Resolves when every worker answers requests. They last until SIGINT or SIGTERM, and this process with them. */
export async function superviseWorkers(config: Config, count: number): Promise<{ baseUrl: string }> {
  if (config.store === undefined) {
    const message =
      'Several workers need PostgreSQL, since only one can open the embedded store. Add --store postgres://…';
    throw new PicoError('invalid', 'invalid_config', message);
  }
  const undo: Undo = [await lockHome(config.home)];
  const token = newInternalToken(config.home);
  const workers = new Set<Worker>();
  let state: 'starting' | 'running' | 'stopping' = 'starting';

  function fork(): Promise<WorkerReport> {
    const worker = cluster.fork({ [WORKER_VARIABLE]: token });
    workers.add(worker);
    return new Promise((resolve) => {
      worker.on('error', () => {}).once('message', resolve);
      worker.once('exit', () => {
        workers.delete(worker);
        resolve({ failure: { code: 'start_failed', error: "A worker died while starting. See the engine's log." } });
        setTimeout(() => state === 'running' && void fork(), RESPAWN_MS);
      });
    });
  }

  async function stop(): Promise<void> {
    state = 'stopping';
    const signalled = [...workers].filter((worker) => worker.process.kill('SIGTERM'));
    await Promise.all(signalled.map((worker) => once(worker, 'exit')));
    await unwind(undo);
  }

  const onSignal = () => state !== 'stopping' && void stop().then(() => process.exit());
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  const reports = await Promise.all(Array.from({ length: count }, fork));
  const report = reports.find((each) => 'failure' in each) ?? reports[0]!;
  if ('failure' in report) {
    await stop();
    throw new PicoError('unavailable', foreignCode(report.failure.code), report.failure.error);
  }
  state = 'running';
  undo.push(writeRunFile(config.home, report));
  return report;
}
