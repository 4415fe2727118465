import { DEFAULT_LIMITS } from '../../src/config/limits.ts';
import { createEngine } from '../../src/engine/index.ts';
import { type Backend, openStore } from '../../src/store/index.ts';

/** An engine with no server and no network, for tests that start hundreds. */
export async function openBareEngine(backend: Backend) {
  const limits = { ...DEFAULT_LIMITS, drainMs: 1_000 };
  const store = await openStore(backend, limits.cacheSize);
  const settings = {
    baseUrl: 'http://engine.invalid',
    limits,
    globalDeny: { events: [], queries: [] },
    wildcardSkyRequireBearer: false,
    rulesetRoots: [],
  };
  const engine = createEngine({ settings, store, fetcher: () => Promise.reject(new Error('no network')) });
  return { engine, store };
}
