import { Level } from 'level';
import { messageOf, PicoError } from '../errors.ts';
import type { Backend, Range } from './store.ts';

const LAST_CHARACTER = '\u{10ffff}';

export async function openLevelBackend(folder: string): Promise<Backend> {
  const db = new Level<string, string>(folder, { writeBufferSize: 16 * 2 ** 20 });
  try {
    await db.open();
  } catch (error) {
    const cause = (error as { cause?: { code?: string } }).cause;
    if (cause?.code === 'LEVEL_LOCKED') {
      const message = `Another engine is using ${folder}. Stop it with \`engine stop\`, or choose another --home.`;
      throw new PicoError('conflict', 'home_in_use', message);
    }
    throw new PicoError('unavailable', 'store_unreadable', `Cannot open ${folder}: ${messageOf(cause ?? error)}`);
  }
  return {
    get: (key) => db.getSync(key),
    scan: ({ prefix, after, limit }) =>
      db.iterator({
        ...(after === undefined ? { gte: prefix } : { gt: after }),
        lt: prefix + LAST_CHARACTER,
        limit: limit ?? Number.POSITIVE_INFINITY,
      }),
    write(changes) {
      const batch = db.batch();
      for (const [key, text] of changes) {
        if (text === undefined) batch.del(key);
        else batch.put(key, text);
      }
      return batch.write({ sync: true });
    },
    close: () => db.close(),
  };
}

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
