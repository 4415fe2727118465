import { expect, test } from 'vitest';
import type { Engine } from '../../src/engine/api.ts';
import { type Backend, memoryBackend } from '../../src/store/index.ts';
import { openBareEngine } from '../support/bare-engine.ts';
import { expectWhole, job, type Stage, seeded, setUp } from './workload.ts';

type Data = Map<string, string>;

/** Fails its nth write, which reaches the disk or not as `lands` says. Nothing is written after that. */
function failingAt(data: Data, nth: number, lands: boolean): Backend & { failed: boolean } {
  const inner = memoryBackend(data);
  let writes = 0;
  return {
    ...inner,
    failed: false,
    async write(batch) {
      if (++writes < nth || (writes === nth && lands)) await inner.write(batch);
      if (writes < nth) return;
      this.failed = true;
      throw new Error('no space left on device');
    },
  };
}

async function prepared(): Promise<{ data: Data; stage: Stage }> {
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

async function runUntilFailure(backend: Backend, during: (engine: Engine) => Promise<string[]>): Promise<string[]> {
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

test.each([1, 4, 9])(
  'whichever batch the store fails at, each acknowledged event takes effect once (seed %i)',
  async (seed) => {
    const base = await prepared();
    const random = seeded(seed);
    let boundaries = 0;
    for (let failed = true; failed; ) {
      boundaries++;
      for (const lands of [false, true]) {
        const data = new Map(base.data);
        const backend = failingAt(data, boundaries, lands);
        const acknowledged = await runUntilFailure(backend, (engine) => work(engine, base.stage, seed));
        failed = backend.failed;
        // The recovery is cut short too.
        await runUntilFailure(failingAt(data, 1 + Math.floor(random() * 4), random() < 0.5), async () => []);
        const { engine, store } = await openBareEngine(memoryBackend(data));
        await engine.start();
        await expectWhole(engine, store, base.stage, acknowledged);
        await engine.close();
      }
    }
    expect(boundaries).toBeGreaterThan(8);
  },
);

test('an event that the engine keeps dying on is set aside, and those behind it run', async () => {
  const { data, stage } = await prepared();
  const post = (engine: Engine, id: string) =>
    engine.post({ eci: stage.eci, domain: 'work', name: 'count', attrs: { id } }, { kind: 'outside' });
  // The engine "dies" whenever the poisoned event's effects are about to be written.
  const inner = memoryBackend(data);
  const deadly: Backend = {
    ...inner,
    async write(batch) {
      if ([...batch].some(([key, text]) => key.includes('/counted') && text?.includes('poison')))
        throw new Error('died');
      await inner.write(batch);
    },
  };
  await runUntilFailure(deadly, async (engine) => {
    await engine.setPaused(stage.hubId, true);
    await Promise.all([post(engine, 'poison'), post(engine, 'count-1')]);
    await engine.setPaused(stage.hubId, false).catch(() => {});
    return [];
  });
  data.delete(`paused/${stage.hubId}`);
  for (let start = 0; start < 4; start++) await runUntilFailure(deadly, async () => []);

  const { engine } = await openBareEngine(deadly);
  await engine.start();
  await engine.idle();
  expect(engine.entity(stage.hubId, 'hub', 'counted')).toEqual({ 'count-1': 1 });
  expect(engine.stats().setAside).toBe(1);
  expect(engine.log(stage.hubId).find(({ error }) => error?.code === 'set_aside')?.attrs).toEqual({ id: 'poison' });
  await engine.close();
});
