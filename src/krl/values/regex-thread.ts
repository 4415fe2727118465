/** Runs one slow match where it keeps nobody waiting. Such matches are rare, so each gets a new thread, in turn. */
export type ThreadResult = { kind: 'done'; match: RegExpExecArray | null } | { kind: 'timeout' } | { kind: 'failed' };

const PROGRAM = `
  import('node:worker_threads').then(async ({ parentPort, workerData: { regex, text, from, timeout } }) => {
    const { runInNewContext } = await import('node:vm');
    regex.lastIndex = from;
    try {
      const match = runInNewContext('exec()', { exec: () => regex.exec(text) }, { timeout });
      if (match) match.input = '';
      parentPort.postMessage({ kind: 'done', match });
    } catch (error) {
      parentPort.postMessage({ kind: error.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? 'timeout' : 'failed' });
    }
  })`;

let queue: Promise<unknown> = Promise.resolve();

/** Never rejects. */
export function execOnThread(regex: RegExp, text: string, from: number, timeoutMs: number): Promise<ThreadResult> {
  const run = async (): Promise<ThreadResult> => {
    const { Worker } = await import('node:worker_threads');
    const workerData = { regex, text, from, timeout: Math.ceil(timeoutMs) };
    return new Promise((resolve, reject) => {
      new Worker(PROGRAM, { eval: true, execArgv: [], workerData }).once('message', resolve).once('error', reject);
    });
  };
  const result = queue.then(run).catch((): ThreadResult => ({ kind: 'failed' }));
  queue = result;
  return result;
}
