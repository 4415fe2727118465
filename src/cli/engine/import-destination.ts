// Where an import goes. The new store is built aside, and takes its place in one step.
import { cpSync, existsSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Config, homePaths } from '../../config/index.ts';
import { isBlank } from '../../archive/home/blank.ts';
import { PicoError } from '../../errors.ts';
import { writeBackup } from '../../store/backup.ts';
import { openLevelBackend, openStore, type Store } from '../../store/index.ts';
import { requireNotInUse } from '../../store/level/backend.ts';
import { isUnused } from '../../store/level/folder.ts';
import { timestamp } from './backup.ts';

/** A store in which nothing was built is never larger. */
const BLANK_BYTES = 2_000_000;

/** Opening a store changes its files, so a copy is looked at. */
async function holdsNothing(folder: string, scratch: string): Promise<boolean> {
  if (isUnused(folder)) return true;
  if (readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0) > BLANK_BYTES) return false;
  const copy = join(scratch, 'present');
  rmSync(copy, { recursive: true, force: true });
  cpSync(folder, copy, { recursive: true });
  let store: Store | undefined;
  try {
    store = await openStore(await openLevelBackend(copy), BLANK_BYTES);
    return isBlank(store);
  } catch {
    return false;
  } finally {
    await store?.close();
  }
}

/** An engine that was only started leaves a store with a bare root. That one may be replaced without `force`. */
export async function requireRoom({ home, store: url }: Config, scratch: string, force: boolean): Promise<void> {
  if (url !== undefined) return;
  const { store } = homePaths(home);
  await requireNotInUse(store);
  if (force || (await holdsNothing(store, scratch))) return;
  const advice = 'Import into a new one with --home, or add --force to move the present data aside.';
  throw new PicoError('conflict', 'store_exists', `The home ${home} holds data. ${advice}`);
}

async function fillDatabase(url: string, built: string, scratch: string, force: boolean): Promise<string | undefined> {
  const { restoreDatabase } = await import('../../cluster/transfer.ts');
  const backend = await openLevelBackend(built);
  async function* bytes() {
    for await (const chunk of writeBackup(backend.scan({ prefix: '' }))) yield Buffer.from(chunk);
  }
  try {
    const aside = force ? `picomesh_before_${timestamp().toLowerCase()}` : undefined;
    return (await restoreDatabase(bytes(), { url, scratchFolder: scratch, aside })).movedTo;
  } finally {
    await backend.close();
  }
}

/** Gives the place to which earlier data has moved. */
export async function moveIn(
  config: Config,
  built: string,
  scratch: string,
  force: boolean,
): Promise<string | undefined> {
  if (config.store !== undefined) return fillDatabase(config.store, built, scratch, force);
  // An engine may have been started meanwhile.
  await requireRoom(config, scratch, force);
  const { store } = homePaths(config.home);
  const movedTo = existsSync(store) ? `${store}.before-${timestamp()}` : undefined;
  if (movedTo) renameSync(store, movedTo);
  renameSync(built, store);
  return movedTo;
}
