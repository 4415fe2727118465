// `engine backup` and `engine restore`.
import { createReadStream, createWriteStream, existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { expandPath } from '../../config/config.ts';
import { homePaths } from '../../config/index.ts';
import { PicoError } from '../../errors.ts';
import { readAnswer, send } from '../../ops/client/connection.ts';
import { readBackup, restoreBackup, writeBackup } from '../../store/backup.ts';
import { openLevelBackend } from '../../store/index.ts';
import { print } from './output.ts';
import { configOf, type GlobalFlags, runningEngine } from './settings.ts';

const timestamp = () => new Date().toISOString().replace(/[-:]|\.\d+/g, '');

async function* backupOf(flags: GlobalFlags): AsyncGenerator<string | Uint8Array> {
  const connection = await runningEngine(flags);
  if (connection) {
    const response = await send(connection, '/api/backup');
    if (response.statusCode !== 200) await readAnswer(connection, response);
    return yield* response;
  }
  const { home } = configOf(flags);
  const { store } = homePaths(home);
  if (!existsSync(store))
    throw new PicoError('notFound', 'no_store', `The home ${home} holds no data. Name another with --home.`);
  const backend = await openLevelBackend(store);
  try {
    yield* writeBackup(backend.scan({ prefix: '' }));
  } finally {
    await backend.close();
  }
}

export async function backup(target: string | undefined, flags: GlobalFlags): Promise<void> {
  const file = expandPath(target ?? `picomesh-${timestamp()}.backup`);
  if (existsSync(file)) throw new PicoError('conflict', 'file_exists', `${file} exists. Give the name of a new file.`);
  if (!existsSync(dirname(file)))
    throw new PicoError('notFound', 'no_folder', `There is no folder ${dirname(file)} to write the backup in.`);
  const partial = `${file}.${process.pid}.partial`;
  let entries = 0;
  try {
    await pipeline(backupOf(flags), createWriteStream(partial, { mode: 0o600, flush: true }));
    // A backup gets its name only once it has been read back whole.
    for await (const _ of readBackup(createReadStream(partial))) entries++;
    renameSync(partial, file);
  } finally {
    rmSync(partial, { force: true });
  }
  const bytes = statSync(file).size;
  print(
    flags,
    { file, entries, bytes },
    `Wrote ${entries} entries (${bytes} bytes) to ${file}\nIt holds every ECI and key, so keep it private.`,
  );
}

export async function restore(source: string, flags: GlobalFlags & { force?: boolean }): Promise<void> {
  const file = expandPath(source);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new PicoError('notFound', 'file_unreadable', `There is no file ${file}.`);
  const { home } = configOf(flags);
  const { store } = homePaths(home);
  const occupied = existsSync(store);
  if (occupied && !flags.force) {
    const message = `The home ${home} holds data. Restore into a new one with --home, or add --force to move the present data aside.`;
    throw new PicoError('conflict', 'store_exists', message);
  }
  // Only the lock says for certain that no engine is using it. A store too damaged to open is what a restore is for.
  if (occupied)
    await openLevelBackend(store).then(
      (backend) => backend.close(),
      (error: unknown) => {
        if (error instanceof PicoError && error.code === 'home_in_use') throw error;
      },
    );
  const incoming = `${store}.restored-${process.pid}`;
  const entries = await restoreBackup(createReadStream(file), incoming);
  const movedTo = occupied ? `${store}.before-${timestamp()}` : undefined;
  if (movedTo) renameSync(store, movedTo);
  renameSync(incoming, store);
  print(
    flags,
    { home, entries, movedTo },
    `Restored ${entries} entries into ${home}${movedTo ? `\nIts earlier data is in ${movedTo}` : ''}`,
  );
}
