import { cleanUpLater } from '../support/cleanup.ts';
import { launch } from './launch.ts';

/** The built engine as a process of its own, which ends with the test. */
export async function spawnEngine(home: string, nodeFlags: string[] = []) {
  const { child, exited, ready } = launch(home, nodeFlags);
  cleanUpLater(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  return { child, exited, ...(await ready) };
}
