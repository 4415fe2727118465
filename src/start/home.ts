import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { messageOf, PicoError } from '../errors.ts';

function inHome(action: () => void): void {
  try {
    action();
  } catch (error) {
    const message = `Cannot write in the engine's home (${messageOf(error)}). Choose another with --home.`;
    throw new PicoError('unavailable', 'home_unwritable', message);
  }
}

/** A folder that exists keeps its permissions. */
export function makePrivateFolder(path: string): void {
  inHome(() => mkdirSync(path, { recursive: true, mode: 0o700 }));
}

/** Readers never see half the file, and it does not inherit an older one's permissions. */
export function writePrivateFile(path: string, text: string): void {
  inHome(() => {
    const partial = `${path}.new`;
    rmSync(partial, { force: true });
    writeFileSync(partial, text, { mode: 0o600, flag: 'wx' });
    renameSync(partial, path);
  });
}
