import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { memoryBackend, openStore } from '../../src/store/index.ts';
import { Overlay } from '../../src/store/overlay.ts';
import { Table, WritableTable } from '../../src/store/table.ts';

const name = fc.oneof(
  fc.nat(25).map((n) => `${'long-'.repeat(40)}${n}`),
  fc.constantFrom('__proto__', '0', '7', '', 'a/b', '\ud800', '\udc00', 'constructor'),
);
const item = fc.oneof(fc.constant(null), fc.nat(9), fc.constant('x'.repeat(600)));
const step = fc.oneof(
  { weight: 6, arbitrary: fc.tuple(fc.constant('set'), name, item) },
  { weight: 4, arbitrary: fc.tuple(fc.constant('delete'), name) },
  {
    weight: 1,
    arbitrary: fc.tuple(fc.constant('assign'), fc.array(fc.tuple(name, item), { maxLength: 25, size: 'max' })),
  },
  { weight: 1, arbitrary: fc.tuple(fc.constant('extend'), fc.array(fc.tuple(name, item))) },
);

test('a table holds what a map would, in the same order, and leaves no key behind', async () => {
  const property = fc.asyncProperty(fc.array(step, { maxLength: 60, size: 'max' }), async (steps: any[]) => {
    const data = new Map<string, string>();
    const store = await openStore(memoryBackend(data), 100_000);
    const commit = (change: (table: WritableTable) => void) => {
      const overlay = new Overlay(store);
      change(new WritableTable(overlay, 't'));
      store.commit(overlay.changes);
    };
    let model: [string, any][] = [];
    for (const [kind, first, second] of steps) {
      if (kind === 'set') model.push([first, second]);
      else if (kind === 'delete') model = model.filter(([key]) => key !== first);
      else model = kind === 'assign' ? first : [...model, ...first];
      model = Object.entries(Object.fromEntries(model));
      commit((table) =>
        kind === 'set'
          ? table.set(first, second)
          : kind === 'delete'
            ? table.delete(first)
            : table.assign(Object.fromEntries(model)),
      );
    }
    await store.durable();
    const reopened = new Table(await openStore(memoryBackend(data), 100_000), 't');
    expect(Object.entries(reopened.map())).toEqual(model);
    expect(model.map(([key]) => reopened.get(key))).toEqual(model.map(([, value]) => value));
    expect(reopened.count()).toBe(model.length);
    commit((table) => table.assign(undefined));
    await store.durable();
    expect([...data.keys()]).toEqual(['format']);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test('changing or adding one entry of a large map writes little', async () => {
  const store = await openStore(memoryBackend(), 100_000);
  const filling = new Overlay(store);
  new WritableTable(filling, 't').assign(Object.fromEntries(Array.from({ length: 20_000 }, (_, i) => [`key${i}`, i])));
  store.commit(filling.changes);
  for (const key of ['key777', 'new']) {
    const overlay = new Overlay(store);
    new WritableTable(overlay, 't').set(key, 1);
    expect(JSON.stringify([...overlay.changes]).length).toBeLessThan(1_500);
  }
});

test('a table is listed from any place without reading what comes later, even while it changes', async () => {
  const overlay = new Overlay(await openStore(memoryBackend(), 100_000));
  const table = new WritableTable<number>(overlay, 't');
  const all = Array.from({ length: 3_000 }, (_, i) => `key${i}`);
  for (const [i, key] of all.entries()) table.set(key, i);
  expect([...table.keys({ offset: 2_990 })]).toEqual(all.slice(2_990));
  expect([...table.keys({ after: 'key1500', offset: 1 })]).toEqual(all.slice(1_502));

  const read = vi.spyOn(overlay, 'read');
  const [first] = table.entries({ after: 'key1500' });
  expect(first).toEqual(['key1501', 1_501]);
  expect(read.mock.calls.length).toBeLessThan(10);

  const seen: number[] = [];
  for (const [, i] of table.entries()) {
    seen.push(i);
    for (let gone = i; gone < i + 500; gone++) table.delete(`key${gone}`);
  }
  expect(seen).toEqual([0, 500, 1_000, 1_500, 2_000, 2_500]);
});
