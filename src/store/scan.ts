import type { Key, Store } from './store.ts';

const PAGE = 100;

/** Every document under a prefix, in key order, holding only a page of them at a time. */
export async function* scanAll<T>(
  store: Pick<Store, 'scan'>,
  prefix: Key<T>,
): AsyncIterable<[key: Key<T>, document: T]> {
  for (let after: string | undefined; ; ) {
    const page = await store.scan<T>({ prefix, after, limit: PAGE });
    if (page.length === 0) return;
    yield* page;
    if (page.isLast) return;
    after = page.at(-1)?.[0];
  }
}
