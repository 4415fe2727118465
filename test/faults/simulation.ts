// Fails the store at each batch of a workload in turn, and checks what a new start makes of it.
import { expect } from 'vitest';
import type { Engine } from '../../src/engine/api.ts';
import { type Backend, memoryBackend } from '../../src/store/index.ts';
import { openBareEngine } from '../support/bare-engine.ts';
import { expectWhole, job, type Stage, seeded, setUp } from './workload.ts';

type Data = Map<string, string>;

/** Fails its nth write, which reaches the disk or not as `lands` says. Nothing is written after that. */
function failingAt(inner: Backend, nth: number, lands: boolean): Backend & { failed: boolean } {
  let writes = 0;
  return {
    isRemote: inner.isRemote,
    get: (key) => inner.get(key),
    scan: (range) => inner.scan(range),
    close: () => inner.close(),
    failed: false,
    async write(batch) {
      if (++writes < nth || (writes === nth && lands)) await inner.write(batch);
      if (writes < nth) return;
      this.failed = true;
      throw new Error('no space left on device');
    },
  };
}

export async function prepared(): Promise<{ data: Data; stage: Stage }> {
  const data: Data = new Map();
  const { engine, store } = await openBareEngine(memoryBackend(data));
  const stage = await setUp(engine);
  await engine.close();
  await store.close();
  return { data, stage };
}

async function work(engine: Engine, { eci }: Stage, seed: number): Promise<string[]> {
  const random = seeded(seed);
  const acknowledged: string[] = [];
  for (let serial = 0; serial < 8; serial++) {
    const { name, id, waits } = job(serial, random);
    const call = engine[waits ? 'event' : 'post']({ eci, domain: 'work', name, attrs: { id } }, { kind: 'outside' });
    await call.then(
      () => acknowledged.push(id),
      (error) => expect(['store_failed', 'engine_stopping']).toContain(error.code),
    );
  }
  return acknowledged;
}

export async function runUntilFailure(
  backend: Backend,
  during: (engine: Engine) => Promise<string[]>,
): Promise<string[]> {
  const { engine, store } = await openBareEngine(backend);
  const started = await engine.start().then(
    () => true,
    () => false,
  );
  const acknowledged = started ? await during(engine) : [];
  if (started) await engine.idle();
  await engine.close();
  await store.close();
  return acknowledged;
}

/** `storeWith` makes a store that holds the data, and gives a way to open it again and again. */
export async function failAtEveryBatch(seed: number, storeWith: (data: Data) => Promise<() => Promise<Backend>>) {
  const base = await prepared();
  const random = seeded(seed);
  let boundaries = 0;
  for (let failed = true; failed; ) {
    boundaries++;
    for (const lands of [false, true]) {
      const open = await storeWith(new Map(base.data));
      const backend = failingAt(await open(), boundaries, lands);
      const acknowledged = await runUntilFailure(backend, (engine) => work(engine, base.stage, seed));
      failed = backend.failed;
      // The recovery is cut short too.
      await runUntilFailure(failingAt(await open(), 1 + Math.floor(random() * 4), random() < 0.5), async () => []);
      const { engine, store } = await openBareEngine(await open());
      await engine.start();
      await expectWhole(engine, store, base.stage, acknowledged);
      await engine.close();
    }
  }
  expect(boundaries).toBeGreaterThan(8);
}
