/**
 * The engine's own lists, such as a pico's children: a map under one key, kept by entry once it is large.
 * Changing or reading one entry costs that entry. Everything is done with point reads, which are synchronous:
 *
 *     <key>            the value itself, or the head of a paged map
 *     <key>/<n>        a page: some keys in order, linked to its neighbours
 *     <key>/"<entry>"  one entry, with the number of its page
 */
import { isJsonMap, type Json, type JsonMap, setOwn } from '../json.ts';
import { Cache } from './cache.ts';
import type { Reader, TableKey, Writer } from './store.ts';

const INLINE_SIZE = 2_000;
const PAGE_SIZE = 1_000;

interface Inline {
  value: Json;
}

interface Paged {
  first: number;
  last: number;
  count: number;
  /** Characters in all entries. */
  size: number;
}

interface Page {
  previous: number | null;
  next: number | null;
  keys: string[];
}

/** Where a listing starts. `after` costs nothing, and `offset` reads the names that it passes. */
export interface TableRange {
  offset?: number;
  /** A name. If it is not in the table, the listing starts at the beginning. */
  after?: string;
}

type Entry = [page: number, size: number, value: Json];

// Every write makes a new head, so a map is current exactly while its head is.
const wholeMaps = new Cache<{ head: Paged; map: JsonMap }>(32_000_000);

const sizeOf = (name: string, value: Json): number => name.length + JSON.stringify(value).length + 4;

export class Table<T = Json> {
  constructor(
    private readonly reader: Reader,
    protected readonly key: TableKey<T>,
  ) {}

  protected head(): Inline | Paged | undefined {
    return this.reader.read(this.key);
  }

  // Quoting keeps entries apart from pages, and keeps lone surrogates, which UTF-8 would merge.
  protected entryKey(name: string): string {
    return `${this.key}/${JSON.stringify(name)}`;
  }

  protected page(number: number): Page {
    return this.reader.read(`${this.key}/${number}`) as Page;
  }

  protected isPaged(): boolean {
    const head = this.head();
    return head !== undefined && 'size' in head;
  }

  count(): number {
    const head = this.head();
    return head && 'count' in head ? head.count : this.names().length;
  }

  value(): Json | undefined {
    const head = this.head();
    if (!head || 'value' in head) return head?.value;
    const cached = wholeMaps.get(this.key);
    if (cached?.head === head) return cached.map;
    const map: JsonMap = {};
    for (const [, page] of this.pages(head)) {
      for (const name of page.keys) setOwn(map, name, (this.reader.read(this.entryKey(name)) as Entry)[2]);
    }
    wholeMaps.set(this.key, { head, map }, head.size + head.count * 50);
    return map;
  }

  /** The entries; none if the value is not a map. */
  map(): Readonly<Record<string, T>> {
    const value = this.value();
    return (isJsonMap(value) ? value : {}) as Record<string, T>;
  }

  /** The entries' names, in order. */
  names(): string[] {
    return Object.keys(this.map());
  }

  get(name: string): T | undefined {
    if (this.isPaged()) return this.reader.read<Entry>(this.entryKey(name))?.[2] as T | undefined;
    const map = this.map();
    return Object.hasOwn(map, name) ? map[name] : undefined;
  }

  /**
   * The names in the order in which they were added, read a page at a time. The table may change between two steps:
   * a name that stays is then given once, and one that comes or goes may be given or not.
   */
  *keys({ offset = 0, after }: TableRange = {}): Generator<string> {
    const head = this.head();
    if (!head || 'value' in head) {
      const names = this.names();
      return yield* names.slice(offset + (after === undefined ? 0 : names.indexOf(after) + 1));
    }
    const start = after === undefined ? undefined : this.reader.read<Entry>(this.entryKey(after))?.[0];
    let skipped = offset + (start === undefined ? 0 : this.page(start).keys.indexOf(after as string) + 1);
    for (let number = start ?? head.first; number <= head.last; number++) {
      const page: Page | undefined = this.page(number);
      if (!page) continue;
      if (skipped < page.keys.length) yield* page.keys.slice(skipped);
      skipped = Math.max(0, skipped - page.keys.length);
      number = (page.next ?? head.last + 1) - 1;
    }
  }

  /** `keys`, with the entries. Stop when you have enough: nothing further is read. */
  *entries(range?: TableRange): Generator<[name: string, item: T]> {
    for (const name of this.keys(range)) {
      const item = this.get(name);
      if (item !== undefined) yield [name, item];
    }
  }

  protected *pages(head: Paged): Iterable<[number, Page]> {
    for (let number: number | null = head.first; number !== null; ) {
      const page: Page = this.page(number);
      yield [number, page];
      number = page.next;
    }
  }
}

export class WritableTable<T = Json> extends Table<T> {
  constructor(
    private readonly writer: Writer,
    key: TableKey<T>,
  ) {
    super(writer, key);
  }

  /** Replaces the whole value; `undefined` removes it. Entries that are still the same objects are not written again. */
  assign(value: Json | undefined): void {
    const isLargeMap = isJsonMap(value) && JSON.stringify(value).length > INLINE_SIZE;
    if (!isLargeMap) {
      this.dropPages();
      this.writer.write(this.key, value === undefined ? undefined : { value });
      return;
    }
    let old = this.isPaged() ? (this.value() as JsonMap) : undefined;
    if (!old || !keepsOrder(old, value)) {
      this.dropPages();
      this.writePage(0, { previous: null, next: null, keys: [] });
      this.writer.write(this.key, { first: 0, last: 0, count: 0, size: 0 } satisfies Paged);
      old = {};
    }
    for (const name of Object.keys(old)) if (!Object.hasOwn(value, name)) this.delete(name);
    for (const [name, item] of Object.entries(value)) {
      if (!Object.hasOwn(old, name) || old[name] !== item) this.set(name, item as T);
    }
    const head = this.head() as Paged;
    wholeMaps.set(this.key, { head, map: value }, head.size + head.count * 50);
  }

  /** Say when the name was just made up. On a remote store, looking for it would miss in every run of the transaction. */
  set(name: string, item: T, isNew = false): void {
    const head = this.head();
    if (!head || 'value' in head) {
      const map = { ...this.map() };
      setOwn(map, name, item);
      return this.assign(map as JsonMap);
    }
    const size = sizeOf(name, item as Json);
    const old = isNew ? undefined : this.writer.read<Entry>(this.entryKey(name));
    const last = old ? head.last : this.append(head.last, name);
    this.writer.write(this.entryKey(name), [old?.[0] ?? last, size, item]);
    const count = head.count + (old ? 0 : 1);
    this.writer.write(this.key, { first: head.first, last, count, size: head.size + size - (old?.[1] ?? 0) });
  }

  /** Adds a new name after `previous`, or without one at the start. */
  insert(name: string, item: T, previous: string | undefined): void {
    const head = this.head();
    const spliced = <Each>(list: Each[], names: string[], added: Each) =>
      list.toSpliced(names.indexOf(previous ?? name) + 1, 0, added);
    if (!head || 'value' in head) {
      return this.assign(
        Object.fromEntries(spliced(Object.entries(this.map()), this.names(), [name, item])) as JsonMap,
      );
    }
    const number = previous === undefined ? head.first : (this.writer.read(this.entryKey(previous)) as Entry)[0];
    const page = this.page(number);
    if (number === head.last && page.keys.at(-1) === previous) return this.set(name, item);
    const size = sizeOf(name, item as Json);
    this.writePage(number, { ...page, keys: spliced(page.keys, page.keys, name) });
    this.writer.write(this.entryKey(name), [number, size, item]);
    this.writer.write(this.key, { ...head, count: head.count + 1, size: head.size + size });
  }

  delete(name: string): void {
    if (this.get(name) === undefined) return;
    const head = this.head() as Inline | Paged;
    if ('value' in head) {
      return this.assign(Object.fromEntries(Object.entries(head.value as JsonMap).filter(([key]) => key !== name)));
    }
    const [number, size] = this.writer.read(this.entryKey(name)) as Entry;
    const { previous, next, keys } = this.page(number);
    const changed = { ...head, count: head.count - 1, size: head.size - size };
    this.writer.write(this.entryKey(name), undefined);
    if (keys.length > 1 || head.first === head.last) {
      this.writePage(number, { previous, next, keys: keys.filter((key) => key !== name) });
    } else {
      this.writePage(number, undefined);
      if (previous === null) changed.first = next as number;
      else this.writePage(previous, { ...this.page(previous), next });
      if (next === null) changed.last = previous as number;
      else this.writePage(next, { ...this.page(next), previous });
    }
    this.writer.write(this.key, changed);
  }

  /** Gives the page that took the name. */
  private append(last: number, name: string): number {
    const page = this.page(last);
    if (page.keys.reduce((size, key) => size + key.length + 3, 0) < PAGE_SIZE) {
      this.writePage(last, { ...page, keys: [...page.keys, name] });
      return last;
    }
    this.writePage(last, { ...page, next: last + 1 });
    this.writePage(last + 1, { previous: last, next: null, keys: [name] });
    return last + 1;
  }

  private dropPages(): void {
    const head = this.head();
    if (!head || 'value' in head) return;
    for (const [number, page] of this.pages(head)) {
      for (const name of page.keys) this.writer.write(this.entryKey(name), undefined);
      this.writePage(number, undefined);
    }
  }

  private writePage(number: number, page: Page | undefined): void {
    this.writer.write(`${this.key}/${number}`, page);
  }
}

/** True when deleting from `old` and then appending gives the key order of `next`. */
function keepsOrder(old: JsonMap, next: JsonMap): boolean {
  const merged: Record<string, true> = {};
  const wanted = Object.keys(next);
  for (const name of Object.keys(old)) if (Object.hasOwn(next, name)) setOwn(merged, name, true);
  for (const name of wanted) setOwn(merged, name, true);
  return Object.keys(merged).every((name, i) => name === wanted[i]);
}
