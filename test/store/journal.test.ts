// Small batches go through the journal, and nobody can tell: not by reading, and not after a kill or a power cut.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Level } from 'level';
import { expect, test } from 'vitest';
import { type Backend, FORMAT_VERSION, keys, openLevelBackend, openStore } from '../../src/store/index.ts';
import type { Range } from '../../src/store/store.ts';
import { seeded } from '../faults/workload.ts';
import { cleanUpLater, copyOfFolder, tempFolder } from '../support/cleanup.ts';

const scanned = (backend: Backend, range: Range = { prefix: '' }) => Readable.from(backend.scan(range)).toArray();
const byBytes = (a: string, b: string) => Buffer.compare(Buffer.from(a), Buffer.from(b));
const sorted = (model: Map<string, string>) => [...model].sort(([a], [b]) => byBytes(a, b));

async function contentsOf(folder: string) {
  const backend = await openLevelBackend(folder);
  return scanned(backend).finally(() => backend.close());
}

async function openStoreIn(folder = tempFolder()) {
  const backend = await openLevelBackend(folder);
  cleanUpLater(() => backend.close());
  const model = new Map<string, string>();
  async function write(...changes: [string, string | undefined][]) {
    await backend.write(new Map(changes));
    for (const [key, text] of changes) {
      if (text === undefined) model.delete(key);
      else model.set(key, text);
    }
  }
  /** It ends the journal's round. The next batch begins a new one. */
  async function writeLarge(...changes: [string, string][]) {
    await write(...changes, ['large', '0'.repeat(200_000)]);
    for (let n = 0; n < 8; n++) await write(['direct', String(n)]);
  }
  await write(['first', '0']);
  return { folder, backend, model, write, writeLarge, path: (name: string) => join(folder, name) };
}

test('reads, scans, snapshots and a killed copy all give what was written', async () => {
  const { folder, backend, model, write } = await openStoreIn();
  const random = seeded(13);
  const pick = <T>(list: T[]) => list[Math.floor(random() * list.length)]!;
  // JavaScript and LevelDB put the last two letters in different orders.
  const letters = ['a', 'b', ' ', '1', '\n', 'é', '\uffee', '😀'];
  const key = () => pick(['x/', 'y/']) + pick(letters) + pick(['', ...letters]);
  const text = () => JSON.stringify(pick(letters).repeat(pick([0, 1, 3, 50, 15_000])));
  const snapshots = [];
  for (let step = 0; step < 600; step++) {
    const length = step % 250 === 249 ? 60 : pick([1, 2, 5]);
    await write(...Array.from({ length }, (): any => [key(), random() < 0.3 ? undefined : text()]));
    const asked = key();
    expect(backend.get(asked)).toBe(model.get(asked));
    const [prefix, limit] = [pick(['x/', 'y/', 'x/a']), pick([undefined, 1, 4])];
    const after = pick([undefined, prefix + pick(letters)]);
    const wanted = sorted(model).filter(([each]) => each.startsWith(prefix) && byBytes(each, after ?? '') > 0);
    expect(await scanned(backend, { prefix, after, limit })).toEqual(wanted.slice(0, limit));
    if (step % 40 !== 0) continue;
    snapshots.push({ snapshot: backend.snapshot!(), scan: backend.scan({ prefix: '' }), entries: sorted(model) });
    expect(await contentsOf(copyOfFolder(folder))).toEqual(sorted(model));
  }
  for (const { snapshot, scan, entries } of snapshots) {
    expect(await Readable.from(scan).toArray()).toEqual(entries);
    for (const each of model.keys()) expect(snapshot.get(each)).toBe(new Map(entries).get(each));
    snapshot.close();
  }
  expect(fs.statSync(join(folder, 'journal.log')).size).toBeLessThan(2_400_000);
  await backend.close();
  expect(fs.readdirSync(folder)).not.toContain('journal.log');
  expect(await contentsOf(folder)).toEqual(sorted(model));
}, 60_000);

test('a key that is deleted, new again and deleted again within one round stays deleted', async () => {
  const { backend, write, writeLarge } = await openStoreIn();
  await writeLarge(['node', '"of a deleted pico"']);
  await write(['node', undefined]);
  await backend.write(new Map([['node', '"of the restored pico"']]), ['node']);
  await write(['node', undefined]);
  expect(backend.get('node')).toBeUndefined();
});

test('a new key that is deleted within the round stays deleted, and so does one that LevelDB had by then', async () => {
  const { folder, backend, model, write, writeLarge } = await openStoreIn();
  await backend.write(new Map(Object.entries({ brief: '1', lasting: '2' })), ['brief', 'lasting']);
  await write(['brief', undefined]);
  await writeLarge();
  await write(['lasting', undefined]);
  expect(await scanned(backend)).toEqual(sorted(model));
  expect(await contentsOf(copyOfFolder(folder))).toEqual(sorted(model));
});

test('records that LevelDB has taken never undo what came after them', async () => {
  const { folder, model, write, writeLarge, path } = await openStoreIn();
  for (const text of ['1', '2', '3']) await write(['key', text]);
  await writeLarge(['key', '4']);
  expect(await contentsOf(copyOfFolder(folder))).toEqual(sorted(model));
  // This record is as long as the one beneath it, so the rest of the old round follows it unharmed.
  await write(['new', '6']);
  expect(fs.readFileSync(path('journal.log'), 'latin1')).toMatch(/new6.*key2/s);
  expect(await contentsOf(copyOfFolder(folder))).toEqual(sorted(model));
});

test('a power cut may leave an old seal and a torn record', async () => {
  const { folder, model, write, writeLarge, path } = await openStoreIn();
  for (let n = 0; n < 20; n++) await write([`key${n}`, '1']);
  const oldSeal = fs.readFileSync(path('SEAL'));
  await writeLarge();
  await write(['acknowledged', '3']);
  const acknowledged = sorted(model);
  await write(['torn', '4']);
  const copy = copyOfFolder(folder);
  const journal = fs.readFileSync(path('journal.log'));
  fs.writeFileSync(join(copy, 'journal.log'), journal.with(journal.indexOf('torn'), 0));
  fs.writeFileSync(join(copy, 'SEAL'), oldSeal);
  expect(await contentsOf(copy)).toEqual(acknowledged);
});

test('a start that is killed once LevelDB has the journal loses nothing', async () => {
  const { folder, model, write, path } = await openStoreIn();
  for (const text of ['1', '2', undefined, '3']) await write(['key', text]);
  const copy = copyOfFolder(folder);
  await contentsOf(copy);
  for (const name of ['journal.log', 'SEAL']) fs.copyFileSync(path(name), join(copy, name));
  expect(await contentsOf(copy)).toEqual(sorted(model));
});

test('a start takes what a dying engine acknowledged after the files were checked', async () => {
  const { folder, model, write, path } = await openStoreIn();
  await write(['key', '1']);
  const copy = copyOfFolder(folder);
  await write(['key', '2']);
  const opening = contentsOf(copy);
  for (const name of ['journal.log', 'SEAL']) fs.copyFileSync(path(name), join(copy, name));
  expect(await opening).toEqual(sorted(model));
});

test('a journal from an earlier round is refused', async () => {
  const { folder, write, writeLarge, path } = await openStoreIn();
  await write(['key', '1']);
  const earlier = fs.readFileSync(path('journal.log'));
  await writeLarge(['key', '2']);
  const copy = copyOfFolder(folder);
  fs.writeFileSync(join(copy, 'journal.log'), earlier);
  await expect(openLevelBackend(copy)).rejects.toMatchObject({ code: 'store_damaged' });
});

test('an older release sees the new format of a store that was killed in its migration', async () => {
  const old = new Level(tempFolder());
  await old.put(keys.format, '1');
  await old.close();
  const store = await openStore(await openLevelBackend(old.location), 1_000);
  const killed = new Level(copyOfFolder(old.location));
  expect(await killed.get(keys.format)).toBe(String(FORMAT_VERSION));
  await Promise.all([killed.close(), store.close()]);
});
