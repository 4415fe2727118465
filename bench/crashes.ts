// Kills the engine again and again under mixed work, and throws if anything acknowledged was lost or doubled.
import { crashRepeatedly } from '../test/faults/crashes.ts';
import { newHome } from './engines.ts';

export async function crashes(kills: number): Promise<void> {
  const seed = Number(process.env.SEED ?? Date.now() % 1_000_000);
  console.log(`Seed ${seed}. Set SEED to repeat its choices.`);
  const { events, restores } = await crashRepeatedly(newHome(), kills, seed, (done) => {
    if (done % 50 === 0) console.log(`${done} kills`);
  });
  console.log(
    `${kills} kills, ${events} acknowledged events, ${restores} restores and deletions: nothing lost or doubled.`,
  );
}
