import { join } from 'node:path';

/** Everything the engine writes in its home. None of the names is one of pico-engine's data or log files. */
export function homePaths(home: string) {
  return {
    store: join(home, 'store'),
    internalToken: join(home, 'internal-token'),
    runFile: join(home, 'engine.json'),
    log: join(home, 'picomesh.log'),
  };
}

/** `<home>/engine.json`, there while the engine runs. A killed engine leaves it behind. */
export interface RunFile {
  pid: number;
  baseUrl: string;
  /** Where the process itself listens. */
  localUrl: string;
}
