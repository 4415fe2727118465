// `engine backup`, `engine restore` and `engine verify`.
import { createReadStream, createWriteStream, existsSync, mkdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { expandPath } from '../../config/config.ts';
import { homePaths } from '../../config/index.ts';
import { PicoError } from '../../errors.ts';
import { readAnswer, send } from '../../ops/client/connection.ts';
import { readBackup, restoreBackup, writeBackup } from '../../store/backup.ts';
import { keys, openLevelBackend } from '../../store/index.ts';
import { requireNotInUse } from '../../store/level/backend.ts';
import { isUnused } from '../../store/level/folder.ts';
import { print } from './output.ts';
import { configOf, type GlobalFlags, runningEngine } from './settings.ts';

export const timestamp = () => new Date().toISOString().replace(/[-:]|\.\d+/g, '');

async function* backupOf(flags: GlobalFlags): AsyncGenerator<Uint8Array> {
  const { home, store: url } = configOf(flags);
  if (url !== undefined) {
    const { dumpDatabase } = await import('../../cluster/transfer.ts');
    for await (const chunk of writeBackup(dumpDatabase(url))) yield Buffer.from(chunk);
    return;
  }
  const connection = await runningEngine(flags);
  if (connection) {
    const response = await send(connection, '/api/backup');
    if (response.statusCode !== 200) await readAnswer(connection, response);
    return yield* response;
  }
  const { store } = homePaths(home);
  if (isUnused(store))
    throw new PicoError('notFound', 'no_store', `The home ${home} holds no data. Name another with --home.`);
  const backend = await openLevelBackend(store, Number.POSITIVE_INFINITY);
  try {
    const format = Number(backend.get(keys.format));
    for await (const chunk of writeBackup(backend.scan({ prefix: '' }), format)) yield Buffer.from(chunk);
  } finally {
    await backend.close();
  }
}

async function countEntries(bytes: AsyncIterable<Uint8Array>): Promise<number> {
  let entries = 0;
  for await (const _ of readBackup(bytes)) entries++;
  return entries;
}

/** A home is checked by reading a backup of it, which is not kept. */
export async function verify(target: string | undefined, flags: GlobalFlags): Promise<void> {
  const path = target === undefined ? configOf(flags).home : expandPath(target);
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found && target !== undefined) {
    throw new PicoError('notFound', 'file_unreadable', `There is no backup or home at ${path}.`);
  }
  if (found?.isFile()) {
    const entries = await countEntries(createReadStream(path));
    return print(flags, { ok: true, file: path, entries }, `The backup ${path} is whole: ${entries} entries.`);
  }
  const home =
    target !== undefined && homePaths(dirname(path)).store === path && !isUnused(path) ? dirname(path) : path;
  const entries = await countEntries(backupOf({ ...flags, home }));
  print(flags, { ok: true, home, entries }, `The store of ${home} is whole: ${entries} entries.`);
}

export async function backup(target: string | undefined, flags: GlobalFlags): Promise<void> {
  const file = expandPath(target ?? `picomesh-${timestamp()}.backup`);
  if (existsSync(file)) throw new PicoError('conflict', 'file_exists', `${file} exists. Give the name of a new file.`);
  if (!existsSync(dirname(file)))
    throw new PicoError('notFound', 'no_folder', `There is no folder ${dirname(file)} to write the backup in.`);
  const partial = `${file}.${process.pid}.partial`;
  let entries: number;
  try {
    await pipeline(backupOf(flags), createWriteStream(partial, { mode: 0o600, flush: true }));
    // A backup gets its name only once it has been read back whole.
    entries = await countEntries(createReadStream(partial));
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

async function restoreIntoDatabase(file: string, url: string, flags: GlobalFlags & { force?: boolean }): Promise<void> {
  const { restoreDatabase } = await import('../../cluster/transfer.ts');
  const { home } = configOf(flags);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const aside = flags.force ? `picomesh_before_${timestamp().toLowerCase()}` : undefined;
  const { entries, movedTo } = await restoreDatabase(createReadStream(file), { url, scratchFolder: home, aside });
  const earlier = movedTo ? `\nIts earlier data is in the schema ${movedTo}` : '';
  print(flags, { entries, movedTo }, `Restored ${entries} entries into the database${earlier}`);
}

export async function restore(source: string, flags: GlobalFlags & { force?: boolean }): Promise<void> {
  const file = expandPath(source);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new PicoError('notFound', 'file_unreadable', `There is no file ${file}.`);
  const { home, store: url } = configOf(flags);
  if (url !== undefined) return restoreIntoDatabase(file, url, flags);
  const { store } = homePaths(home);
  const occupied = existsSync(store);
  if (occupied && !flags.force) {
    const message = `The home ${home} holds data. Restore into a new one with --home, or add --force to move the present data aside.`;
    throw new PicoError('conflict', 'store_exists', message);
  }
  // Only the lock says for certain that no engine is using it.
  await requireNotInUse(store);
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
