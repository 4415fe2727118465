import { existsSync } from 'node:fs';
import { join } from 'node:path';

/** Everything the engine writes in its home. In a home that pico-engine has used, it leaves that engine's log alone. */
export function homePaths(home: string) {
  return {
    store: join(home, 'store'),
    internalToken: join(home, 'internal-token'),
    secretKey: join(home, 'secret-key'),
    runFile: join(home, 'engine.json'),
    log: join(home, existsSync(join(home, 'db')) ? 'picomesh.log' : 'pico-engine.log'),
  };
}

/** `<home>/engine.json`, there while the engine runs. A killed engine leaves it behind. */
export interface RunFile {
  pid: number;
  baseUrl: string;
  /** Where the process itself listens. */
  localUrl: string;
}
