// A sync may hold the main thread only while the engine would do nothing else, and the disk is quick.
import { performance } from 'node:perf_hooks';
import { afterEach, expect, test, vi } from 'vitest';
import { Syncer } from '../../src/store/level/syncer.ts';

const disk = vi.hoisted(() => ({ now: 0, idleTime: 0, ms: 0, idleShare: 0, error: null as Error | null }));

vi.mock('node:fs', () => ({
  fdatasync(_file, done) {
    disk.now += disk.ms;
    disk.idleTime += disk.ms * disk.idleShare;
    queueMicrotask(() => done(disk.error));
  },
  fdatasyncSync() {
    disk.now += disk.ms;
    if (disk.error) throw disk.error;
  },
}));

afterEach(() => void vi.restoreAllMocks());

/** Gives a function that makes so many syncs under these conditions, and counts those on the main thread. */
function newSyncer() {
  vi.spyOn(performance, 'now').mockImplementation(() => disk.now);
  vi.spyOn(performance, 'nodeTiming', 'get').mockReturnValue(disk as never);
  const syncer = new Syncer(0);
  return async (syncs: number, conditions: Partial<typeof disk>) => {
    Object.assign(disk, { ms: 0.3, idleShare: 1, error: null }, conditions);
    let here = 0;
    for (let i = 0; i < syncs; i++) await (syncer.sync() ?? here++);
    return here;
  };
}

test('an idle engine syncs on its main thread, and leaves it soon after it has other work', async () => {
  const syncs = newSyncer();
  expect(await syncs(110, {})).toBeGreaterThan(100);
  expect(await syncs(30, { idleShare: 0.1 })).toBeLessThan(25);
  expect(await syncs(100, { idleShare: 0.1 })).toBe(0);
});

test('a disk that turns slow holds the main thread for one sync', async () => {
  const syncs = newSyncer();
  await syncs(2, {});
  expect(await syncs(100, { ms: 20 })).toBe(1);
});

test.each([0, 2])('a sync that fails is reported, after %i good ones', async (good) => {
  const syncs = newSyncer();
  await syncs(good, {});
  await expect(syncs(1, { error: new Error('EIO') })).rejects.toThrow('EIO');
});
