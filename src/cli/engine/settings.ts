// The flags that every command takes, and the engine they point at.
import { type Config, loadConfig } from '../../config/index.ts';
import { PicoError } from '../../errors.ts';
import { type Connection, findEngine } from '../../ops/client/connection.ts';

export interface GlobalFlags {
  config?: string;
  home?: string;
  port?: number;
  host?: string;
  store?: string;
  clusterUrl?: string;
  json?: boolean;
}

export function configOf({ config, home, port, host, store, clusterUrl }: GlobalFlags): Config {
  return loadConfig({ file: config, overrides: { home, port, host, store, clusterUrl } });
}

/** The engine that these flags mean, if it runs. */
export function runningEngine(flags: GlobalFlags): Promise<Connection | undefined> {
  return findEngine(configOf(flags).home, process.env.PICO_ENGINE_BASE_URL);
}

export async function requireEngine(flags: GlobalFlags): Promise<Connection> {
  const connection = await runningEngine(flags);
  if (connection) return connection;
  const message = `No engine is running on the home ${configOf(flags).home}. Run \`engine start --background\`, or name another home with --home.`;
  throw new PicoError('unavailable', 'engine_not_running', message);
}
