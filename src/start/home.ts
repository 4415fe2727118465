import { randomBytes } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { homePaths, type RunFile } from '../config/index.ts';
import { messageOf, PicoError } from '../errors.ts';
import { lockFolder } from '../store/level/backend.ts';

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
export function writePrivateFile(path: string, text: string, { flush = false } = {}): void {
  inHome(() => {
    const partial = `${path}.new`;
    rmSync(partial, { force: true });
    writeFileSync(partial, text, { mode: 0o600, flag: 'wx', flush });
    renameSync(partial, path);
  });
}

/** Keeps a second engine off a home that has no store to do that. Gives the step that lets go. */
export function lockHome(home: string): Promise<() => Promise<void>> {
  makePrivateFolder(home);
  return lockFolder(join(home, 'lock'));
}

export function newInternalToken(home: string): string {
  const token = randomBytes(32).toString('base64url');
  writePrivateFile(homePaths(home).internalToken, token);
  return token;
}

/** Says that this process is the home's engine. Gives the step that takes that back. */
export function writeRunFile(home: string, { baseUrl, localUrl }: Omit<RunFile, 'pid'>): () => void {
  const { runFile } = homePaths(home);
  writePrivateFile(runFile, `${JSON.stringify({ pid: process.pid, baseUrl, localUrl } satisfies RunFile)}\n`);
  return () => rmSync(runFile, { force: true });
}
