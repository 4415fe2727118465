import type { Backend, Range } from './store.ts';

/** For throw-away engines. `data` outlives the backend, so a test can reopen it. */
export function memoryBackend(data = new Map<string, string>()): Backend {
  const within = (key: string, { prefix, after }: Range): boolean =>
    key.startsWith(prefix) && (after === undefined || key > after);
  return {
    get: (key) => data.get(key),
    scan(range) {
      const entries = [...data].filter(([key]) => within(key, range)).sort(([a], [b]) => (a < b ? -1 : 1));
      return (async function* () {
        yield* entries.slice(0, range.limit);
      })();
    },
    async write(changes) {
      for (const [key, text] of changes) {
        if (text === undefined) data.delete(key);
        else data.set(key, text);
      }
    },
    async close() {},
  };
}
