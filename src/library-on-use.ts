import { createRequire } from 'node:module';

/** For a library that is slow to load and that synchronous code needs. The function loads it at its first call. */
export function libraryOnUse<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= createRequire(import.meta.url)(name) as Library);
}
