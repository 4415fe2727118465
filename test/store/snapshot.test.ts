import fc from 'fast-check';
import { expect, test } from 'vitest';
import { memoryBackend, openLevelBackend, openStore } from '../../src/store/index.ts';
import { tempFolder } from '../support/cleanup.ts';

const KEYS = ['a', 'b', 'c', 'd'];
const step = fc.oneof(
  fc.record({ key: fc.constantFrom(...KEYS), value: fc.option(fc.nat(), { nil: undefined }) }),
  fc.constantFrom('snapshot', 'sync', 'begin writing'),
);

test.each([
  ['LevelDB', () => openLevelBackend(tempFolder())],
  ['a backend without snapshots', async () => memoryBackend()],
])('on %s, a snapshot holds what was committed before it and nothing later', async (_, open) => {
  const store = await openStore(await open(), 1_000);
  const model = new Map();
  const property = fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 40 }), async (steps) => {
    const taken = [];
    for (const each of steps) {
      if (each === 'snapshot') taken.push({ snapshot: store.snapshot(), expected: KEYS.map((key) => model.get(key)) });
      else if (each === 'sync') await store.durable();
      else if (each === 'begin writing') await new Promise(setImmediate);
      else {
        store.commit([[each.key, each.value]]);
        model.set(each.key, each.value);
      }
    }
    for (const { snapshot, expected } of taken) {
      expect(KEYS.map((key) => snapshot.read(key))).toEqual(expected);
      snapshot.close();
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
  await store.close();
});
