import { expect, test } from 'vitest';
import type { Engine } from '../../src/engine/api.ts';
import { type Backend, memoryBackend } from '../../src/store/index.ts';
import { openBareEngine } from '../support/bare-engine.ts';
import { failAtEveryBatch, prepared, runUntilFailure } from './simulation.ts';

test.each([1, 4, 9])(
  'whichever batch the store fails at, each acknowledged event takes effect once (seed %i)',
  (seed) => failAtEveryBatch(seed, async (data) => async () => memoryBackend(data)),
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
