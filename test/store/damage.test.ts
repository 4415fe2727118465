import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Level } from 'level';
import { beforeAll, expect, test } from 'vitest';
import { type Backend, openLevelBackend } from '../../src/store/index.ts';
import { seeded } from '../faults/workload.ts';
import { copyOfFolder, tempFolder } from '../support/cleanup.ts';
import { startTestEngine } from '../support/engine.ts';

const DAMAGED = { code: 'store_damaged', message: expect.stringContaining('engine restore') };
const COUNT = 400;
const keyOf = (n: number) => `k/${String(n).padStart(4, '0')}`;
const noise = (text: string) => JSON.stringify(createHash('sha512').update(text).digest('hex').repeat(2));

const find = (folder: string, pattern: RegExp) =>
  fs.readdirSync(folder).flatMap((name) => (pattern.test(name) ? join(folder, name) : []));
const contents = (folder: string) => find(folder, /./).map((path) => [path, fs.readFileSync(path, 'base64')]);
const all = (backend: Backend) => Readable.from(backend.scan({ prefix: '' })).toArray();

function flip(path: string, share: number): void {
  const bytes = fs.readFileSync(path);
  bytes[Math.floor(share * bytes.length)]! ^= 4;
  fs.writeFileSync(path, bytes, { flag: 'r+' });
}

const cut = (path: string, share: number) => fs.truncateSync(path, Math.floor(share * fs.statSync(path).size));

const expected = new Map<string, string>();
/** Each has two tables and a log, the killed one a journal too, and later writes hide earlier ones. */
const stores = { stopped: '', killed: '' };

beforeAll(async () => {
  stores.stopped = tempFolder();
  for (let round = 1; round <= 3; round++) {
    const backend = await openLevelBackend(stores.stopped);
    for (let first = 0; first < COUNT; first += 40) {
      const keys = Array.from({ length: 40 / round }, (_, n) => keyOf(first + n * round));
      const batch = new Map(keys.map((key, n) => [key, round > 1 && n % 5 === 0 ? undefined : noise(key + round)]));
      await backend.write(batch);
      for (const [key, text] of batch) {
        if (text === undefined) expected.delete(key);
        else expected.set(key, text);
      }
    }
    if (round === 3) stores.killed = copyOfFolder(stores.stopped);
    await backend.close();
  }
});

test.each(['stopped', 'killed'] as const)(
  'whichever file of a %s store is missing, cut or altered, it is refused untouched',
  async (state) => {
    const random = seeded(11);
    const shares = [0, 0.5, 0.9999, random(), random(), random()];
    const harms = [
      (path: string) => fs.rmSync(path),
      ...shares.map((share) => (path: string) => cut(path, share)),
      ...shares.map((share) => (path: string) => flip(path, share)),
    ];
    const names = fs.readdirSync(stores[state]).filter((name) => /^(CURRENT|MANIFEST|journal|\d)/.test(name));
    expect(names).toHaveLength(state === 'killed' ? 6 : 5);
    for (const name of names) {
      for (const harm of harms) {
        const folder = copyOfFolder(stores[state]);
        harm(join(folder, name));
        const before = contents(folder);
        await expect(openLevelBackend(folder), name).rejects.toMatchObject(DAMAGED);
        expect(contents(folder)).toEqual(before);
      }
    }
  },
);

test('a torn write, zeros at the end of the log and a lost seal are not damage', async () => {
  const [log] = find(stores.killed, /\.log$/);
  const journal = fs.readFileSync(join(stores.killed, 'journal.log'));
  const accidents = [
    (folder: string) => fs.appendFileSync(find(folder, /\.log$/)[0]!, fs.readFileSync(log!).subarray(0, 100)),
    (folder: string) => fs.appendFileSync(find(folder, /\.log$/)[0]!, Buffer.alloc(5_000)),
    (folder: string) => fs.appendFileSync(join(folder, 'journal.log'), journal.subarray(8, 100)),
    (folder: string) => fs.appendFileSync(join(folder, 'journal.log'), Buffer.alloc(5_000)),
    (folder: string) => fs.rmSync(join(folder, 'SEAL')),
    (folder: string) => flip(join(folder, 'SEAL'), 0.4),
  ];
  for (const accident of accidents) {
    const folder = copyOfFolder(stores.killed);
    accident(folder);
    const backend = await openLevelBackend(folder);
    expect(new Map(await all(backend))).toEqual(expected);
    await backend.close();
  }
});

test('a large store opens at once, but gives nothing from an altered table, and does not open again', async () => {
  for (const share of [0.01, 0.5, 0.97, 0.99]) {
    const folder = copyOfFolder(stores.stopped);
    flip(find(folder, /\.ldb$/)[0]!, share);
    const backend = await openLevelBackend(folder, 0);
    expect(backend.get('outside every table')).toBeUndefined();
    expect(() => backend.get(keyOf(1))).toThrow('has been altered');
    await expect(backend.write(new Map([['a', '1']]))).rejects.toMatchObject(DAMAGED);
    await backend.close();
    await expect(openLevelBackend(folder, 0)).rejects.toMatchObject(DAMAGED);
  }
});

test('merging an altered table into new ones does not hide the damage', async () => {
  const folder = copyOfFolder(stores.stopped);
  const [table] = find(folder, /\.ldb$/);
  // A whole store's tables get their second names, and then the engine is killed.
  const backend = await openLevelBackend(folder, 0);
  const killed = copyOfFolder(folder);
  await backend.close();
  const altered = table!.replace(folder, killed);
  for (const path of [altered, `${altered}.kept`]) flip(path, 0.1);
  const db = new Level(killed) as any;
  await db.open();
  await db.compactRange('a', 'z');
  await db.close();
  await expect(openLevelBackend(killed, 0)).rejects.toMatchObject(DAMAGED);
  expect(fs.existsSync(`${altered}.kept`)).toBe(true);
});

test('an entry that changed unseen fails its own checksum', async () => {
  const folder = copyOfFolder(stores.stopped);
  const db = new Level(folder);
  await db.put(keyOf(1), (await db.get(keyOf(1))).replace(/.$/, 'x"'));
  await db.close();
  const backend = await openLevelBackend(folder);
  expect(() => backend.get(keyOf(1))).toThrow('does not match its checksum');
  await backend.close();
});

test('the seal follows LevelDB to a new log', async () => {
  const folder = tempFolder();
  const backend = await openLevelBackend(folder);
  for (const text of ['1'.repeat(17_000_000), '2', '3']) await backend.write(new Map([['key', text]]));
  await backend.close();
  cut(find(folder, /\.log$/).at(-1)!, 0.5);
  await expect(openLevelBackend(folder)).rejects.toThrow('cut short');
});

test('a key of wide characters is found whatever its length', async () => {
  const backend = await openLevelBackend(tempFolder());
  const keys = Array.from({ length: 1_200 }, (_, length) => `k${'语'.repeat(length)}`);
  await backend.write(new Map(keys.map((key) => [key, '1'])));
  expect(keys.filter((key) => backend.get(key) !== '1')).toEqual([]);
  await backend.close();
});

test.each([
  ['a table is altered', (store: string) => flip(find(store, /\.ldb$/)[0]!, 0.5)],
  ['a table is deleted', (store: string) => fs.rmSync(find(store, /\.ldb$/)[0]!)],
  ['CURRENT is deleted', (store: string) => fs.rmSync(join(store, 'CURRENT'))],
  ['the log is deleted', (store: string) => fs.rmSync(find(store, /\.log$/)[0]!)],
  ['the log is altered', (store: string) => flip(find(store, /\.log$/)[0]!, 0.5)],
  ['the journal is deleted', (store: string) => fs.rmSync(join(store, 'journal.log'))],
  ['the journal is altered', (store: string) => flip(join(store, 'journal.log'), 0.5)],
])('when %s under a running engine, it gives no backup and stops', async (_, harm) => {
  const engine = await startTestEngine();
  await engine.restart();
  for (const name of ['one', 'two']) await engine.root.post(`a:${name}`);
  await engine.idle();
  harm(join(engine.home, 'store'));
  const response = await engine.fetch('/api/backup', { headers: engine.ownerHeaders });
  expect([response.status, await response.json()]).toMatchObject([503, { code: 'store_damaged' }]);
  expect(await engine.running.closed).toMatchObject(DAMAGED);
  await expect(engine.restart()).rejects.toMatchObject(DAMAGED);
});

test.each([/^\d+\.log$/, /^journal/])('nothing is acknowledged once the file %s has been deleted', async (name) => {
  const engine = await startTestEngine();
  await engine.idle();
  fs.rmSync(find(join(engine.home, 'store'), name)[0]!);
  await expect(engine.root.post('a:b')).rejects.toMatchObject({ status: 503, code: 'store_damaged' });
});
