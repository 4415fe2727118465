// A PostgreSQL server of the tests' own, in a temporary folder and on loopback. Benchmarks use it too.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';

/** Debian keeps the server's programs off the path, in a folder for each version. */
const DEBIAN = '/usr/lib/postgresql';
const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];

export const POSTGRES_FOLDER = [
  ...(process.env.PATH ?? '').split(delimiter),
  ...versions.map((version) => join(DEBIAN, version, 'bin')),
].find((folder) => existsSync(join(folder, 'initdb')) && existsSync(join(folder, 'postgres')));

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function sql(url: string, text: string): Promise<any[]> {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  try {
    return (await client.query(text)).rows;
  } finally {
    await client.end();
  }
}

/** PostgreSQL refuses to run as root. */
function unprivileged(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/** Without `fsync` it still survives a kill of any process, which is all that tests do to it. */
export async function startPostgres({ fsync = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'picomesh-postgres-'));
  const user = unprivileged();
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder };
  const setUp = ['-D', folder, '-U', 'test', '-A', 'trust', '-E', 'UTF8', '--locale=C', '--no-sync'];
  await promisify(execFile)(join(POSTGRES_FOLDER!, 'initdb'), setUp, options);
  const port = await freePort();
  const urlOf = (database: string) => `postgres://test@127.0.0.1:${port}/${database}`;
  const settings = { port, fsync, listen_addresses: '127.0.0.1', unix_socket_directories: '', max_connections: 300 };
  let running: { pid: number; stop(signal: NodeJS.Signals): Promise<unknown> } | undefined;
  let databases = 0;

  async function start(): Promise<void> {
    const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
    const child = spawn(join(POSTGRES_FOLDER!, 'postgres'), ['-D', folder, ...flags], { ...options, stdio: 'ignore' });
    const exited = once(child, 'exit');
    running = { pid: child.pid!, stop: (signal) => (child.kill(signal), exited) };
    while (!(await sql(urlOf('postgres'), 'select').catch(() => undefined))) {
      if (child.exitCode !== null) throw new Error('PostgreSQL did not start.');
      await pause(50);
    }
  }

  /** As in a crash: it saves nothing, and recovers at the next start. */
  async function stop(): Promise<void> {
    await running?.stop('SIGQUIT');
    running = undefined;
  }

  await start();
  return {
    port,
    start,
    stop,
    pid: () => running!.pid,
    /** Gives the URL of a new, empty database. */
    async database(): Promise<string> {
      const name = `test${++databases}`;
      await sql(urlOf('postgres'), `create database ${name}`);
      return urlOf(name);
    },
    async remove(): Promise<void> {
      await stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
