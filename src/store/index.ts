import { PicoError } from '../errors.ts';
import { GroupCommitStore } from './group-commit.ts';
import { keys } from './keys.ts';
import type { Backend, Store } from './store.ts';

export { memoryBackend, openLevelBackend } from './backends.ts';
export { keys } from './keys.ts';
export type { Backend, Store } from './store.ts';

/** Raise this, with a migration here, whenever the key layout or a stored document changes its meaning. */
export const FORMAT_VERSION = 1;

/** Takes over the backend: closing the store closes it. `cacheSize` is in characters. */
export async function openStore(backend: Backend, cacheSize: number): Promise<Store> {
  const store = new GroupCommitStore(backend, cacheSize);
  const format = store.read<number>(keys.format);
  if (format === undefined) {
    store.commit([[keys.format, FORMAT_VERSION]]);
    await store.durable();
  } else if (format !== FORMAT_VERSION) {
    await store.close();
    throw new PicoError(
      'conflict',
      'store_format_newer',
      `This store has format ${format}, and this release reads format ${FORMAT_VERSION}. Upgrade picomesh; the store is unchanged.`,
    );
  }
  return store;
}
