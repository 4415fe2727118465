import { expect, test } from 'vitest';
import { GroupCommitStore } from '../../src/store/group-commit.ts';
import { type Backend, memoryBackend, openStore } from '../../src/store/index.ts';
import { type MigrationStep, migrate } from '../../src/store/migration.ts';

const STEPS: MigrationStep[] = [
  { format: 1, prefix: 'n/', rewrite: (writer, key) => writer.write(key, 'an earlier format had this step') },
  { format: 2, prefix: 'n/', rewrite: (writer, key, count) => writer.write(key, Number(count) + 1) },
  { format: 2, prefix: 'n/', rewrite: (writer, key, count) => writer.write(key, Number(count) * 10) },
];
const entries = (value: string) => Array.from({ length: 1_200 }, (_, n): [string, string] => [`n/${n}`, value]);

test('wherever a migration is cut short, the next start finishes it and repeats nothing', async () => {
  let cuts = 0;
  for (let isCut = true; isCut; cuts++) {
    const data = new Map([['format', '1'], ...entries('1')]);
    const inner = memoryBackend(data);
    let writes = 0;
    const dying: Backend = {
      ...inner,
      write: (batch) => (writes++ < cuts ? inner.write(batch) : Promise.reject(new Error('killed'))),
    };
    isCut = await migrate(new GroupCommitStore(dying, 1_000), STEPS).then(
      () => false,
      () => true,
    );
    // The release before must not take a store that has begun to change.
    expect(data.get('format')).toBe(cuts === 0 ? '1' : '2');
    await migrate(new GroupCommitStore(inner, 1_000), STEPS);
    expect(data).toEqual(new Map([['format', '2'], ...entries('20')]));
  }
  expect(cuts).toBeGreaterThan(6);
});

test('data without a format number is not taken for a new store', async () => {
  const data = new Map(entries('1'));
  await expect(openStore(memoryBackend(data), 1_000)).rejects.toMatchObject({ code: 'store_damaged' });
  expect(data).toEqual(new Map(entries('1')));
});
