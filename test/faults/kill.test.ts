import { expect, test } from 'vitest';
import { tempFolder } from '../support/cleanup.ts';
import { startTestEngine } from '../support/engine.ts';
import { crashRepeatedly } from './crashes.ts';
import { spawnEngine } from './process.ts';
import { expectWhole, job, seeded, setUp } from './workload.ts';

/** Loads the engine from eight connections, and sends it the signal after a random number of answers. */
async function loadAndSignal(signals: NodeJS.Signals[]) {
  const home = tempFolder();
  const host = await startTestEngine({ home });
  const stage = await setUp(host.engine);
  await host.stop();
  const random = seeded(7);
  const acknowledged: string[] = [];
  const exits = [];
  let serial = 0;
  for (const signal of signals) {
    const engine = await spawnEngine(home);
    const signalAt = acknowledged.length + 10 + Math.floor(random() * 80);
    const client = async () => {
      for (;;) {
        const { name, id, waits } = job(serial++, random);
        const answer = await engine
          .post(`/c/${stage.eci}/${waits ? 'event-wait' : 'event'}/work/${name}`, { id })
          .catch(() => null);
        if (answer?.status !== 200) return;
        if (acknowledged.push(id) === signalAt) setTimeout(() => engine.child.kill(signal), random() * 10);
      }
    };
    await Promise.all(Array.from({ length: 8 }, client));
    exits.push(await engine.exited);
  }
  await host.restart({ port: 0 });
  await expectWhole(host.engine, host.store, stage, acknowledged);
  expect(acknowledged.length).toBeGreaterThan(signals.length * 10);
  return exits;
}

test('after kill -9 under mixed work, every acknowledged event has taken effect exactly once', async () => {
  const { events } = await crashRepeatedly(tempFolder(), 10, 7);
  expect(events).toBeGreaterThan(50);
}, 180_000);

test('SIGTERM under load drains, exits 0 and loses nothing', async () => {
  expect(await loadAndSignal(['SIGTERM'])).toEqual([[0, null]]);
});
