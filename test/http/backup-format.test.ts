import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { readBackup, restoreBackup, writeBackup } from '../../src/store/backup.ts';
import { tempFolder } from '../support/cleanup.ts';

const ENTRIES: [string, string][] = [
  ['a', '"one\\ntwo"'],
  ['b/é\n😀', '{"n":1}'],
];
const backupOf = (entries: [string, string][]) => buffer(Readable.from(writeBackup(Readable.from(entries))));
const read = (...chunks: Uint8Array[]) => Readable.from(readBackup(chunks)).toArray();

test('entries come back however the bytes are split', async () => {
  expect(await read(...[...(await backupOf(ENTRIES))].map((byte) => Uint8Array.of(byte)))).toEqual(ENTRIES);
  const many = Array.from({ length: 600 }, (_, n): [string, string] => [`k${n}`, 'x'.repeat(1_000)]);
  expect(await read(await backupOf(many))).toEqual(many);
});

test('a changed byte or a cut is noticed wherever it is', async () => {
  const bytes = await backupOf(ENTRIES);
  const refused = { code: expect.stringMatching(/backup/) };
  for (let at = 0; at < bytes.length - 1; at++) {
    await expect(read(bytes.with(at, bytes[at]! ^ 1))).rejects.toMatchObject(refused);
    await expect(read(bytes.subarray(0, at))).rejects.toMatchObject(refused);
  }
  await expect(read(bytes, bytes)).rejects.toThrow('something follows its checksum');
});

test('another file and a newer format are told apart', async () => {
  await expect(read(Buffer.from('<html>'))).rejects.toMatchObject({ code: 'not_a_backup' });
  await expect(read(Buffer.from('{"picomeshBackup":2}\n'))).rejects.toMatchObject({ code: 'backup_newer' });
});

test('a restore leaves nothing when the backup is damaged, and never replaces a store', async () => {
  const [home, bytes] = [tempFolder(), await backupOf(ENTRIES)];
  const folder = join(home, 'store');
  await expect(restoreBackup([bytes.subarray(0, -9)], folder)).rejects.toMatchObject({ code: 'backup_damaged' });
  expect(readdirSync(home)).toEqual([]);
  expect(await restoreBackup([bytes], folder)).toBe(2);
  await expect(restoreBackup([bytes], folder)).rejects.toMatchObject({ code: 'store_exists' });
});
