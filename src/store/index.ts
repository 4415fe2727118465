import type { CacheRoom } from './cache.ts';
import { GroupCommitStore } from './group-commit.ts';
import { migrate } from './migration.ts';
import type { Backend, Store } from './store.ts';

export { keys } from './keys.ts';
export { openLevelBackend } from './level/backend.ts';
export { memoryBackend } from './memory.ts';
export { FORMAT_VERSION } from './migration.ts';
export type { Backend, Snapshot, Store } from './store.ts';

/** Brings the store to this release's format. Closing the store closes the backend. `cacheSize` is in characters. */
export async function openStore(backend: Backend, cacheSize: number | CacheRoom): Promise<Store> {
  const store = new GroupCommitStore(backend, cacheSize);
  try {
    await migrate(store);
  } catch (error) {
    await store.close();
    throw error;
  }
  return store;
}
